#include "sigmoid.h"

typedef struct {
    uint32_t count, is_tanh;
    mj_sigmoid_scale scale;
} sigmoid;

static bool fits(const void *parameters, const mj_step *step)
{
    return mj_maps(step, ((const sigmoid *)parameters)->count, 2, 2) &&
           mj_holds(step->second, MJ_SIGMOID_ENTRIES, 2);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const sigmoid p = *(const sigmoid *)parameters;
    const int16_t *input = operands->input;
    const uint16_t *table = operands->second;
    int16_t *output = operands->output;
#pragma nounroll
    for (uint32_t i = 0; i < p.count; i++) {
        const int32_t argument = mj_sigmoid_argument(input[i], p.scale);
        output[i] = p.is_tanh ? mj_tanh_q15(table, argument) : mj_logistic_q15(table, argument);
    }
}

const mj_kernel mj_sigmoid_s16_kernel = {sizeof(sigmoid), fits, run};
