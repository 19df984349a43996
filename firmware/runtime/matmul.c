/* The product of two matrices that are both computed, as in attention. The input is
 * [rows, depth] and the second operand [columns, depth], both of one type. */
#include "dot.h"
#include "fixed_point.h"

typedef struct {
    uint32_t rows, columns, depth, element_bytes;
    int32_t zero_points[3]; /* Of the two operands and the output. */
    mj_scale scale;         /* For int8. */
    mj_wide_channel wide;   /* For int16. */
} matmul;

static bool fits(const void *parameters, const mj_step *step)
{
    const matmul *p = parameters;
    return mj_holds(step->input, mj_times(p->rows, p->depth), p->element_bytes) &&
           mj_holds(step->second, mj_times(p->columns, p->depth), p->element_bytes) &&
           mj_holds(step->output, mj_times(p->rows, p->columns), p->element_bytes);
}

static int16_t dot_s16(const matmul *p, const int16_t *a, const int16_t *b)
{
    int64_t sum = 0;
#pragma unroll 4
    for (uint32_t i = 0; i < p->depth; i++) {
        sum += (int64_t)a[i] * b[i];
    }
    const uint64_t product = (uint64_t)sum * (uint32_t)p->wide.multiplier;
    return mj_wide_output(mj_wide_offset(&p->wide) + product, p->wide.shift);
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
                const int32_t sum = mj_dot_s8(a, p->zero_points[0], b, p->zero_points[1], p->depth);
                *output = mj_to_int8(mj_rescale(sum, p->scale, p->zero_points[2]));
            } else if (p->element_bytes == 2) {
                *(int16_t *)output = dot_s16(p, a, b);
            } else {
                *(float *)output = mj_dot_f32(a, b, p->depth);
            }
        }
    }
}

const mj_kernel mj_matmul_kernel = {sizeof(matmul), fits, run};
