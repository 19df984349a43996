#include "pairwise.h"

typedef struct {
    int32_t zero_points[3]; /* Of the two operands and the output. */
    mj_scale scale;
} scaling;

typedef struct {
    mj_pairwise pairwise;
    scaling scaling;
} mul;

MJ_INLINE int32_t combine(const void *constants, int32_t a, int32_t b, uint32_t element_bytes)
{
    const scaling *s = constants;
    if (element_bytes == 1) { /* The zero point of int16 is always 0. */
        a = mj_subtract(a, s->zero_points[0]), b = mj_subtract(b, s->zero_points[1]);
    }
    return mj_rescale(mj_multiply(a, b), s->scale, s->zero_points[2]);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const scaling constants = ((const mul *)parameters)->scaling;
    mj_run_pairwise(parameters, operands, combine, &constants);
}

const mj_kernel mj_mul_kernel = {sizeof(mul), mj_pairwise_fits, run};
