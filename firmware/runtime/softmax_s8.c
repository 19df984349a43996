/* The softmax of int8 values, as int8 or int16. */
#include "softmax.h"

typedef struct {
    uint32_t rows, classes, output_bytes;
} softmax;

static bool fits(const void *parameters, const mj_step *step)
{
    const softmax *p = parameters;
    return mj_is_int8_or_int16(p->output_bytes) && mj_holds(step->second, 256, 4) &&
           mj_maps(step, mj_times(p->rows, p->classes), 1, p->output_bytes);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const softmax p = *(const softmax *)parameters;
    const int32_t *exponentials = operands->second, lowest = -(1 << (8 * p.output_bytes - 1));
    for (uint32_t start = 0; start < p.rows * p.classes; start += p.classes) {
        const int8_t *input = (const int8_t *)operands->input + start;
        const int32_t largest = mj_largest(input, p.classes, 1);
        const uint32_t sum = mj_sum_of_exponentials(input, p.classes, largest, exponentials);
        const uint32_t headroom = (uint32_t)__builtin_clz(sum);
        const int32_t reciprocal = mj_reciprocal_of_one_plus((sum << headroom) - 0x80000000u);
        const uint32_t shift = MJ_SUM_INTEGER_BITS - headroom + 31 - 8 * p.output_bytes;
#pragma nounroll
        for (uint32_t i = 0; i < p.classes; i++) {
            const int32_t exponential = exponentials[(uint8_t)(largest - input[i])];
            const int32_t share = mj_shift_right(mj_times_q31(reciprocal, exponential), shift);
            mj_store_saturated(operands->output, start + i, p.output_bytes, mj_add(share, lowest));
        }
    }
}

const mj_kernel mj_softmax_s8_kernel = {sizeof(softmax), fits, run};
