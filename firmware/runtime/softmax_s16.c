/* int16 softmax. The second operand holds two tables in Q15: e^x from -10 to 0, and 1 / (1 + x)
 * from 0 to 1. */
#include "interpolate.h"
#include "softmax.h"

typedef struct {
    uint32_t rows, classes;
    mj_scale to_table;
} softmax;

static bool fits(const void *parameters, const mj_step *step)
{
    const softmax *p = parameters;
    return mj_maps(step, mj_times(p->rows, p->classes), 2, 2) &&
           mj_holds(step->second, 2 * MJ_TABLE_ENTRIES, 2);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const softmax p = *(const softmax *)parameters;
    const int16_t *input = operands->input, *exponentials = operands->second;
    int16_t *output = operands->output;
    for (uint32_t row = 0; row < p.rows; row++, input += p.classes, output += p.classes) {
        const int32_t largest = mj_largest(input, p.classes, 2);
        uint32_t sum = 0;
#pragma nounroll
        for (uint32_t i = 0; i < p.classes; i++) {
            const int32_t position = mj_rescale(input[i] - largest, p.to_table, INT16_MAX);
            output[i] = mj_interpolate(exponentials, mj_to_int16(position));
            sum += (uint16_t)output[i];
        }
        /* The sum is 2^top (1 + x). It is under 2 only with a false table. */
        const int top = 31 - __builtin_clz(sum | 2);
        const int32_t one_plus_x_q16 = (int32_t)((((sum << (31 - top)) >> 14) + 1) >> 1);
        const int16_t x = mj_to_int16(one_plus_x_q16 - 3 * 32768);
        const int32_t reciprocal = mj_interpolate(exponentials + MJ_TABLE_ENTRIES, x);
#pragma nounroll
        for (uint32_t i = 0; i < p.classes; i++) {
            output[i] = mj_to_int16(mj_shift_right(output[i] * reciprocal, (uint32_t)top));
        }
    }
}

const mj_kernel mj_softmax_s16_kernel = {sizeof(softmax), fits, run};
