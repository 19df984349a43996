/* The loops of a function of two int8 or two int16 operands, with broadcasting. */
#ifndef MJ_PAIRWISE_H
#define MJ_PAIRWISE_H

#include "fixed_point.h"
#include "walk.h"

/* The first of such a kernel's parameters. */
typedef struct {
    mj_walk walk;
    uint32_t element_bytes;
} mj_pairwise;

/* Returns the output before it is saturated. */
typedef int32_t mj_combine(const void *constants, int32_t a, int32_t b, uint32_t element_bytes);

static inline bool mj_pairwise_fits(const void *parameters, const mj_step *step)
{
    const mj_pairwise *p = parameters;
    return mj_is_int8_or_int16(p->element_bytes) &&
           mj_walk_fits(&p->walk, step, p->element_bytes, p->element_bytes);
}

MJ_INLINE void mj_combine_row(mj_combine *combine, const void *constants, const int8_t *a,
                              int32_t a_stride, const int8_t *b, int32_t b_stride, int8_t *output,
                              const int8_t *end, uint32_t bytes)
{
#pragma nounroll
    do {
        const int32_t value = combine(constants, mj_load(a, 0, bytes), mj_load(b, 0, bytes), bytes);
        mj_store_saturated(output, 0, bytes, value);
        a += mj_multiply(a_stride, (int32_t)bytes), b += mj_multiply(b_stride, (int32_t)bytes);
    } while ((output += bytes) != end);
}

MJ_INLINE void mj_combine_all(mj_combine *combine, const void *constants, const mj_walk *walk,
                              const mj_operands *operands, uint32_t bytes)
{
    const int32_t a_stride = walk->strides[0][MJ_ROW_AXIS];
    const int32_t b_stride = walk->strides[1][MJ_ROW_AXIS];
    int8_t *output = operands->output;
    mj_sheet sheet = {0};
    do {
        uint32_t a_at = sheet.offsets[0], b_at = sheet.offsets[1];
#pragma nounroll
        for (uint32_t rows = walk->lengths[MJ_SHEET_AXIS]; rows > 0; rows--) {
            const int8_t *a = (const int8_t *)operands->input + a_at * bytes;
            const int8_t *b = (const int8_t *)operands->second + b_at * bytes;
            int8_t *end = output + walk->lengths[MJ_ROW_AXIS] * bytes;
            if (a_stride == 1 && b_stride == 1) {
                mj_combine_row(combine, constants, a, 1, b, 1, output, end, bytes);
            } else {
                mj_combine_row(combine, constants, a, a_stride, b, b_stride, output, end, bytes);
            }
            a_at += (uint32_t)walk->strides[0][MJ_SHEET_AXIS];
            b_at += (uint32_t)walk->strides[1][MJ_SHEET_AXIS];
            output = end;
        }
    } while (mj_next_sheet(walk, &sheet));
}

/* `constants` should be a local copy. Otherwise each byte written might change them, for all
 * that the compiler knows, and they would not stay in registers. */
MJ_INLINE void mj_run_pairwise(const mj_pairwise *p, const mj_operands *operands,
                               mj_combine *combine, const void *constants)
{
    if (p->element_bytes == 1) {
        mj_combine_all(combine, constants, &p->walk, operands, 1);
    } else {
        mj_combine_all(combine, constants, &p->walk, operands, 2);
    }
}

#endif
