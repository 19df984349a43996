/* What integer addition and subtraction share. TFLM brings both operands to one finer scale, which
 * exactly halves the operand with the larger scale. The compiler puts that one first. */
#ifndef MJ_ADDITION_H
#define MJ_ADDITION_H

#include "pairwise.h"

/* The finer scale has this many steps in two of the first operand's. */
#define MJ_HEADROOM(element_bytes) ((element_bytes) == 1 ? 1 << 20 : 1 << 15)

typedef struct {
    int32_t offsets[2]; /* What the operands' zero points add, once they are given headroom. */
    mj_scale second, output; /* Both have negative powers. */
    int32_t zero_point;
} mj_addition;

/* b + a_sign * a, in steps of the finer scale. */
MJ_INLINE int32_t mj_fine_sum(const mj_addition *s, int32_t a_sign, int32_t a, int32_t b,
                              uint32_t element_bytes)
{
    const int32_t headroom = MJ_HEADROOM(element_bytes);
    const int32_t first = mj_add(s->offsets[0], a_sign * a * (headroom / 2));
    return mj_scale_down(mj_add(s->offsets[1], b * headroom), s->second, first);
}

#endif
