/* The product of two matrices that are both computed, as in attention. The input is
 * [rows, depth] and the second operand [columns, depth], both of int8 or both of float32. */
#include "fixed_point.h"

typedef struct {
    uint32_t rows, columns, depth, element_bytes;
    int32_t zero_points[3]; /* Of the two operands and the output. */
    mj_scale scale;
} matmul;

static bool fits(const void *parameters, const mj_step *step)
{
    const matmul *p = parameters;
    return p->element_bytes != 2 &&
           mj_holds(step->input, mj_times(p->rows, p->depth), p->element_bytes) &&
           mj_holds(step->second, mj_times(p->columns, p->depth), p->element_bytes) &&
           mj_holds(step->output, mj_times(p->rows, p->columns), p->element_bytes);
}

static int8_t dot_s8(const matmul *p, const int8_t *a, const int8_t *b)
{
    const int32_t a_offset = mj_subtract(0, p->zero_points[0]);
    const int32_t b_offset = mj_subtract(0, p->zero_points[1]);
    const mj_pair a_offsets = mj_make_pair(a_offset, a_offset);
    const mj_pair b_offsets = mj_make_pair(b_offset, b_offset);
    int32_t sum = 0;
#pragma nounroll
    for (uint32_t left = p->depth / 4; left > 0; left--, a += 4, b += 4) {
        const uint32_t x = mj_load_word(a), y = mj_load_word(b);
        sum = mj_dot(mj_even_bytes_plus(x, a_offsets), mj_even_bytes_plus(y, b_offsets), sum);
        sum = mj_dot(mj_odd_bytes_plus(x, a_offsets), mj_odd_bytes_plus(y, b_offsets), sum);
    }
#pragma nounroll
    for (uint32_t left = p->depth % 4; left > 0; left--) {
        sum = mj_add(sum, mj_multiply(mj_add(*a++, a_offset), mj_add(*b++, b_offset)));
    }
    return mj_to_int8(mj_rescale(sum, p->scale, p->zero_points[2]));
}

static float dot_f32(const float *a, const float *b, uint32_t depth)
{
    float sum = 0;
#pragma unroll 4
    for (uint32_t i = 0; i < depth; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

static void run(const void *parameters, const mj_operands *operands)
{
    const matmul *p = parameters;
    const uint32_t row_bytes = p->depth * p->element_bytes;
    int8_t *output = operands->output;
    for (uint32_t row = 0; row < p->rows; row++) {
        const void *a = (const int8_t *)operands->input + row * row_bytes;
        for (uint32_t column = 0; column < p->columns; column++, output += p->element_bytes) {
            const void *b = (const int8_t *)operands->second + column * row_bytes;
            if (p->element_bytes == 1) {
                *output = dot_s8(p, a, b);
            } else {
                *(float *)output = dot_f32(a, b, p->depth);
            }
        }
    }
}

const mj_kernel mj_matmul_kernel = {sizeof(matmul), fits, run};
