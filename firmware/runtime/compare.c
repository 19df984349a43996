/* Compares int8 or float32 operands, with broadcasting. Each output is a byte of 0 or 1. */
#include "fixed_point.h"
#include "walk.h"

#define HEADROOM 256

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

typedef struct {
    mj_walk walk;
    uint32_t element_bytes;
    uint32_t true_outcomes;
    int32_t zero_points[2];
    mj_scale scales[2];
} compare;

static bool fits(const void *parameters, const mj_step *step)
{
    const compare *p = parameters;
    return mj_walk_fits(&p->walk, step, p->element_bytes, 1);
}

MJ_INLINE float value_at(const compare *p, const void *values, uint32_t index, int operand)
{
    if (p->element_bytes == sizeof(float)) {
        return ((const float *)values)[index];
    }
    const int32_t steps = mj_subtract(((const int8_t *)values)[index], p->zero_points[operand]);
    return (float)mj_rescale(mj_multiply(steps, HEADROOM), p->scales[operand], 0);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const compare *p = parameters;
    uint8_t *output = operands->output;
    MJ_FOR_WALK(&p->walk, {
        const float a = value_at(p, operands->input, first, 0);
        const float b = value_at(p, operands->second, second, 1);
        const uint32_t outcome = a < b ? LESS : a > b ? GREATER : a == b ? EQUAL : UNORDERED;
        *output++ = (outcome & p->true_outcomes) != 0;
    });
}

const mj_kernel mj_compare_kernel = {sizeof(compare), fits, run};
