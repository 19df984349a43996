/* Any smooth function of one int16, from a table. */
#include "interpolate.h"

static bool fits(const void *parameters, const mj_step *step)
{
    return mj_maps(step, *(const uint32_t *)parameters, 2, 2) &&
           mj_holds(step->second, MJ_TABLE_ENTRIES, 2);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const uint32_t count = *(const uint32_t *)parameters;
    const int16_t *input = operands->input, *table = operands->second;
    int16_t *output = operands->output;
#pragma nounroll
    for (uint32_t i = 0; i < count; i++) {
        output[i] = mj_interpolate(table, input[i]);
    }
}

const mj_kernel mj_lookup_s16_kernel = {sizeof(uint32_t), fits, run};
