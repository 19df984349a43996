/* Scales each row to a length of one: float32, or int8 to 128ths. */
#include "dot.h"
#include "fixed_point.h"

#define SHORTEST 1e-6f

typedef struct {
    uint32_t rows, depth, element_bytes;
    int32_t zero_point;
} l2_norm;

static bool fits(const void *parameters, const mj_step *step)
{
    const l2_norm *p = parameters;
    return mj_maps(step, mj_times(p->rows, p->depth), p->element_bytes, p->element_bytes);
}

static void normalize_floats(const float *input, uint32_t depth, float *output)
{
    const float length = __builtin_fmaxf(mj_sqrt(mj_dot_f32(input, input, depth)), SHORTEST);
#pragma nounroll
    for (uint32_t i = 0; i < depth; i++) {
        output[i] = input[i] / length;
    }
}

/* 1 / sqrt(x) as a Q31 mantissa and an exponent, by TFLM's five Newton-Raphson steps in Q28. */
static int32_t inverse_square_root(int32_t x, int32_t *exponent)
{
    if (x <= 1) {
        *exponent = 0;
        return INT32_MAX;
    }
    const int32_t bit_pairs = (__builtin_clz((uint32_t)x) - 1) / 2 - 1;
    const int32_t normal = bit_pairs < 0 ? x >> 2 : x << 2 * bit_pairs;
    const int32_t half = mj_shift_right(normal >> 1, 1);
    int32_t estimate = 1 << 28;
#pragma nounroll
    for (int step = 0; step < 5; step++) {
        const int32_t cube = 64 * mj_times_q31(mj_times_q31(estimate, estimate), estimate);
        estimate = 8 * (mj_times_q31(3 << 27, estimate) - mj_times_q31(half, cube));
    }
    const int32_t mantissa = mj_times_q31(estimate, MJ_SQRT_HALF_Q31);
    *exponent = bit_pairs > 11 ? 0 : bit_pairs - 11;
    return bit_pairs > 11 ? mantissa << (bit_pairs - 11) : mantissa;
}

static void normalize_bytes(const int8_t *input, uint32_t depth, int8_t zero_point, int8_t *output)
{
    int32_t exponent;
    const int32_t squares = mj_dot_s8(input, zero_point, input, zero_point, depth);
    const int32_t mantissa = inverse_square_root(squares, &exponent), shift = exponent + 7;
#pragma nounroll
    for (uint32_t i = 0; i < depth; i++) {
        const int32_t raised = (input[i] - zero_point) * (1 << (shift > 0 ? shift : 0));
        const int32_t product = mj_times_q31(raised, mantissa);
        output[i] = mj_to_int8(mj_shift_right(product, shift < 0 ? -shift : 0));
    }
}

static void run(const void *parameters, const mj_operands *operands)
{
    const l2_norm *p = parameters;
    for (uint32_t start = 0; start < p->rows * p->depth; start += p->depth) {
        if (p->element_bytes == sizeof(float)) {
            normalize_floats((const float *)operands->input + start, p->depth,
                             (float *)operands->output + start);
        } else {
            normalize_bytes((const int8_t *)operands->input + start, p->depth,
                            (int8_t)p->zero_point, (int8_t *)operands->output + start);
        }
    }
}

const mj_kernel mj_l2_norm_kernel = {sizeof(l2_norm), fits, run};
