/* The larger or the smaller of two integers that have the same scale. */
#include "pairwise.h"

typedef struct {
    mj_pairwise pairwise;
    uint32_t takes_larger;
} extreme;

MJ_INLINE int32_t combine(const void *takes_larger, int32_t a, int32_t b, uint32_t element_bytes)
{
    (void)element_bytes;
    return (a > b) == *(const bool *)takes_larger ? a : b;
}

static void run(const void *parameters, const mj_operands *operands)
{
    const bool takes_larger = ((const extreme *)parameters)->takes_larger;
    mj_run_pairwise(parameters, operands, combine, &takes_larger);
}

const mj_kernel mj_extreme_kernel = {sizeof(extreme), mj_pairwise_fits, run};
