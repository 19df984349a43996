#include "addition.h"

typedef struct {
    mj_addition addition;
    /* 1 for b - a, and -1 for a - b. Negating b itself would round its halves the other way. */
    int32_t sign;
} scaling;

typedef struct {
    mj_pairwise pairwise;
    scaling scaling;
} sub;

MJ_INLINE int32_t combine(const void *constants, int32_t a, int32_t b, uint32_t element_bytes)
{
    const scaling *s = constants;
    const int32_t gap = mj_multiply(s->sign, mj_fine_sum(&s->addition, -1, a, b, element_bytes));
    return mj_scale_down(gap, s->addition.output, s->addition.zero_point);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const scaling constants = ((const sub *)parameters)->scaling;
    mj_run_pairwise(parameters, operands, combine, &constants);
}

const mj_kernel mj_sub_kernel = {sizeof(sub), mj_pairwise_fits, run};
