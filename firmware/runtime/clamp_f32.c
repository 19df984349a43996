/* ReLU and its bounded forms, alone or after the layer that they are fused with. */
#include "kernel.h"

typedef struct {
    uint32_t count;
    float lowest, highest;
} clamp;

static bool fits(const void *parameters, const mj_step *step)
{
    return mj_maps(step, ((const clamp *)parameters)->count, sizeof(float), sizeof(float));
}

static void run(const void *parameters, const mj_operands *operands)
{
    const clamp p = *(const clamp *)parameters;
    const float *input = operands->input;
    float *output = operands->output;
    for (uint32_t i = 0; i < p.count; i++) {
        output[i] = __builtin_fminf(__builtin_fmaxf(input[i], p.lowest), p.highest);
    }
}

const mj_kernel mj_clamp_f32_kernel = {sizeof(clamp), fits, run};
