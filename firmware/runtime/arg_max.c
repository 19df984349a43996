/* The int32 position of the first largest, or smallest, of int8, int16 or float32 values. */
#include "dsp.h"
#include "reduction.h"

typedef struct {
    mj_reduction shape;
    uint32_t element_bytes;
    float sign; /* -1 finds the smallest. */
} arg_max;

static bool fits(const void *parameters, const mj_step *step)
{
    const arg_max *p = parameters;
    return mj_reduction_fits(&p->shape, step, p->element_bytes, sizeof(int32_t));
}

static float value_at(const arg_max *p, const void *input, uint32_t index)
{
    return p->sign * (p->element_bytes == 4 ? ((const float *)input)[index]
                                            : (float)mj_load(input, index, p->element_bytes));
}

static void run(const void *parameters, const mj_operands *operands)
{
    const arg_max *p = parameters;
    const mj_reduction shape = p->shape;
    uint32_t *output = operands->output;
    for (uint32_t outer = 0; outer < shape.outer; outer++) {
        for (uint32_t inner = 0; inner < shape.inner; inner++) {
            const uint32_t start = outer * shape.count * shape.inner + inner;
            float largest = -__builtin_inff();
            uint32_t best = 0;
#pragma nounroll
            for (uint32_t i = 0; i < shape.count; i++) {
                const float value = value_at(p, operands->input, start + i * shape.inner);
                if (value > largest) {
                    largest = value, best = i;
                }
            }
            *output++ = best;
        }
    }
}

const mj_kernel mj_arg_max_kernel = {sizeof(arg_max), fits, run};
