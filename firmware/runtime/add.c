#include "addition.h"

typedef struct {
    mj_pairwise pairwise;
    mj_addition scaling;
} add;

MJ_INLINE int32_t combine(const void *constants, int32_t a, int32_t b, uint32_t element_bytes)
{
    const mj_addition *s = constants;
    return mj_scale_down(mj_fine_sum(s, 1, a, b, element_bytes), s->output, s->zero_point);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const mj_addition constants = ((const add *)parameters)->scaling;
    mj_run_pairwise(parameters, operands, combine, &constants);
}

const mj_kernel mj_add_kernel = {sizeof(add), mj_pairwise_fits, run};
