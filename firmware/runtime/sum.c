/* The sum or the mean of int8 or int16 values. */
#include "fixed_point.h"
#include "reduction.h"

typedef struct {
    mj_reduction shape;
    uint32_t element_bytes;
    int32_t bias; /* Removes the input's zero point from the sum. */
    /* For a mean these also divide, so the Q31 mantissa may be too small for an mj_scale. */
    int32_t factor, mantissa;
    uint32_t right_shift;
    int32_t output_zero_point;
} sum;

static bool fits(const void *parameters, const mj_step *step)
{
    const sum *p = parameters;
    return mj_is_int8_or_int16(p->element_bytes) &&
           mj_reduction_fits(&p->shape, step, p->element_bytes, p->element_bytes);
}

MJ_INLINE int32_t add_up(const sum *p, const void *input, uint32_t at, uint32_t element_bytes)
{
    int32_t total = p->bias;
#pragma unroll 4
    for (uint32_t i = 0; i < p->shape.count; i++, at += p->shape.inner) {
        total = mj_add(total, mj_load(input, at, element_bytes));
    }
    return total;
}

static void run(const void *parameters, const mj_operands *operands)
{
    const sum *p = parameters;
    uint32_t done = 0;
    for (uint32_t outer = 0; outer < p->shape.outer; outer++) {
        for (uint32_t inner = 0; inner < p->shape.inner; inner++) {
            const uint32_t start = outer * p->shape.count * p->shape.inner + inner;
            const int32_t total = p->element_bytes == 1 ? add_up(p, operands->input, start, 1)
                                                        : add_up(p, operands->input, start, 2);
            const int32_t scaled = mj_times_q31(mj_multiply(total, p->factor), p->mantissa);
            const int32_t rounded = mj_shift_right(scaled, p->right_shift);
            mj_store_saturated(operands->output, done++, p->element_bytes,
                               mj_add(rounded, p->output_zero_point));
        }
    }
}

const mj_kernel mj_sum_kernel = {sizeof(sum), fits, run};
