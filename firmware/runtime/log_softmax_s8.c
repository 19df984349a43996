/* The logarithm of the softmax of int8 values, in sixteenths below 127. */
#include "softmax.h"

#define Q31(real) ((int32_t)((real) * 2147483648.0 + 0.5))
#define ROOT4_OF_2 1.189207115002721

typedef struct {
    uint32_t rows, classes;
    mj_scale to_q26;
    int32_t radius; /* A value further than this below the largest gives the lowest output. */
} log_softmax;

static bool fits(const void *parameters, const mj_step *step)
{
    const log_softmax *p = parameters;
    return mj_maps(step, mj_times(p->rows, p->classes), 1, 1) && mj_holds(step->second, 256, 4);
}

static int32_t saturating_left_shift(int32_t value, int bits)
{
    return value > INT32_MAX >> bits ? INT32_MAX : value << bits;
}

/* ln(x) in Q26, for x >= 1 in Q19, rounded at the same places as in TFLM. A power of the square
 * root of two brings x near the fourth root of 1/2, where a rational function is accurate. */
static int32_t logarithm(int32_t x)
{
    const int whole_shift = __builtin_clz((uint32_t)x) - 1;
    const int half_shift = __builtin_clz((uint32_t)mj_times_q31(x, MJ_SQRT_HALF_Q31)) - 1;
    const int32_t first =
        saturating_left_shift(mj_times_q31(x << whole_shift, MJ_SQRT_HALF_Q31), 1);
    const int32_t second = saturating_left_shift(x, half_shift);
    const int32_t r = first < second ? first : second;
    const int32_t first_quarters = 4 * (MJ_SUM_INTEGER_BITS - whole_shift) - 3;
    const int32_t second_quarters = 4 * (MJ_SUM_INTEGER_BITS - half_shift) - 1;
    const int32_t quarters = first_quarters > second_quarters ? first_quarters : second_quarters;

    const int32_t centre = Q31(1 / ROOT4_OF_2);
    const int32_t mean = (int32_t)(((int64_t)r + centre + 1) / 2), q = 2 * (r - centre);
    const int32_t q2 = mj_times_q31(q, q);
    const int32_t numerator =
        mj_times_q31(q, r) + mj_times_q31(mj_times_q31(q, q2), Q31(11.0 / 240 * ROOT4_OF_2));
    const int32_t series =
        Q31(2 / ROOT4_OF_2 - ROOT4_OF_2) + q + mj_times_q31(Q31(ROOT4_OF_2 / 20), q2);
    const int32_t excess = mj_times_q31(mean, series) + mj_times_q31(Q31(ROOT4_OF_2 / 4), q);
    const int32_t ratio =
        mj_times_q31(mj_shift_right(numerator, 6), mj_reciprocal_of_one_plus((uint32_t)excess));
    return 2 * (mj_times_q31(quarters * (1 << 23), Q31(0.6931471805599453)) + ratio);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const log_softmax p = *(const log_softmax *)parameters;
    const int8_t *input = operands->input;
    int8_t *output = operands->output;
    for (uint32_t row = 0; row < p.rows; row++, input += p.classes, output += p.classes) {
        const int32_t largest = mj_largest(input, p.classes, 1);
        const uint32_t sum = mj_sum_of_exponentials(input, p.classes, largest, operands->second);
        const int32_t log_sum = logarithm(sum > INT32_MAX ? INT32_MAX : (int32_t)sum);
#pragma nounroll
        for (uint32_t i = 0; i < p.classes; i++) {
            const int32_t distance = largest - input[i];
            const int64_t value = (int64_t)mj_rescale(-distance, p.to_q26, 0) - log_sum;
            output[i] = distance > p.radius || value < INT32_MIN / 4 * 3
                            ? INT8_MIN
                            : mj_to_int8(mj_shift_right((int32_t)value, 22) + INT8_MAX);
        }
    }
}

const mj_kernel mj_log_softmax_s8_kernel = {sizeof(log_softmax), fits, run};
