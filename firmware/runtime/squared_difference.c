/* The square of the difference of two integers. Both are brought to one finer scale first. */
#include "pairwise.h"

typedef struct {
    int32_t zero_points[3]; /* Of the two operands and the output. */
    mj_scale scales[3];
    int32_t headroom;
} scaling;

typedef struct {
    mj_pairwise pairwise;
    scaling scaling;
} difference;

MJ_INLINE int32_t refined(const scaling *s, int32_t stored, int operand)
{
    const int32_t raised = mj_multiply(mj_subtract(stored, s->zero_points[operand]), s->headroom);
    return mj_rescale(raised, s->scales[operand], 0);
}

MJ_INLINE int32_t combine(const void *constants, int32_t a, int32_t b, uint32_t element_bytes)
{
    (void)element_bytes;
    const scaling *s = constants;
    const int32_t gap = mj_subtract(refined(s, a, 0), refined(s, b, 1));
    return mj_rescale(mj_multiply(gap, gap), s->scales[2], s->zero_points[2]);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const scaling constants = ((const difference *)parameters)->scaling;
    mj_run_pairwise(parameters, operands, combine, &constants);
}

const mj_kernel mj_squared_difference_kernel = {sizeof(difference), mj_pairwise_fits, run};
