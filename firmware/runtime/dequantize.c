/* int8, uint8, int16 or int32 to float32. */
#include "dsp.h"

typedef struct {
    uint32_t count, input_bytes;
    float scale;
    int32_t zero_point;
    int32_t mask; /* 0xFF reads a byte as unsigned. */
} dequantize;

static bool fits(const void *parameters, const mj_step *step)
{
    const dequantize *p = parameters;
    return mj_maps(step, p->count, p->input_bytes, sizeof(float));
}

static void run(const void *parameters, const mj_operands *operands)
{
    const dequantize p = *(const dequantize *)parameters;
    const void *input = operands->input;
    float *output = operands->output;
#pragma nounroll
    for (uint32_t i = 0; i < p.count; i++) {
        const int32_t stored = mj_load(input, i, p.input_bytes) & p.mask;
        output[i] = p.scale * (float)mj_subtract(stored, p.zero_point);
    }
}

const mj_kernel mj_dequantize_kernel = {sizeof(dequantize), fits, run};
