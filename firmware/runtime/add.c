/* Integer addition. TFLM brings both operands to one finer scale, which exactly halves the operand
 * with the larger scale. The compiler puts that one first. */
#include "pairwise.h"

typedef struct {
    int32_t offsets[2]; /* What the operands' zero points add, once they are given headroom. */
    mj_scale second, output; /* Both have negative powers. */
    int32_t zero_point;
} scaling;

typedef struct {
    mj_pairwise pairwise;
    scaling scaling;
} add;

MJ_INLINE int32_t combine(const void *constants, int32_t a, int32_t b, uint32_t element_bytes)
{
    const scaling *s = constants;
    const int32_t headroom = MJ_HEADROOM(element_bytes);
    const int32_t first = mj_add(s->offsets[0], a * (headroom / 2));
    const int32_t sum = mj_scale_down(mj_add(s->offsets[1], b * headroom), s->second, first);
    return mj_scale_down(sum, s->output, s->zero_point);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const scaling constants = ((const add *)parameters)->scaling;
    mj_run_pairwise(parameters, operands, combine, &constants);
}

const mj_kernel mj_add_kernel = {sizeof(add), mj_pairwise_fits, run};
