/* An integer ReLU whose slope below zero is the second operand. */
#include "pairwise.h"

typedef struct {
    int32_t zero_points[3]; /* Of the input, the slopes and the output. */
    mj_scale above, below;
} scaling;

typedef struct {
    mj_pairwise pairwise;
    scaling scaling;
} prelu;

MJ_INLINE int32_t combine(const void *constants, int32_t a, int32_t b, uint32_t element_bytes)
{
    (void)element_bytes;
    const scaling *s = constants;
    const int32_t value = mj_subtract(a, s->zero_points[0]);
    if (value >= 0) {
        return mj_rescale(value, s->above, s->zero_points[2]);
    }
    const int32_t slope = mj_subtract(b, s->zero_points[1]);
    return mj_rescale(mj_multiply(value, slope), s->below, s->zero_points[2]);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const scaling constants = ((const prelu *)parameters)->scaling;
    mj_run_pairwise(parameters, operands, combine, &constants);
}

const mj_kernel mj_prelu_kernel = {sizeof(prelu), mj_pairwise_fits, run};
