/* Any function of one byte: activations, and conversions between int8 and uint8. */
#include "kernel.h"

static bool fits(const void *parameters, const mj_step *step)
{
    const uint32_t count = *(const uint32_t *)parameters;
    return mj_maps(step, count, 1, 1) && mj_holds(step->second, 256, 1);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const uint32_t count = *(const uint32_t *)parameters;
    const uint8_t *input = operands->input, *table = operands->second;
    uint8_t *output = operands->output;
    for (uint32_t i = 0; i < count; i++) {
        output[i] = table[input[i]];
    }
}

const mj_kernel mj_lookup_kernel = {sizeof(uint32_t), fits, run};
