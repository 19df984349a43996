/* A layer that only renames a tensor still ends, so that layers and stamps stay in step. */
#include "kernel.h"

static bool fits(const void *parameters, const mj_step *step)
{
    (void)parameters, (void)step;
    return true;
}

static void run(const void *parameters, const mj_operands *operands)
{
    (void)parameters, (void)operands;
}

const mj_kernel mj_nothing_kernel = {0, fits, run};
