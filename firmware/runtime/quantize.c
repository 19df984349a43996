/* float32 to int8, uint8, int16 or int32. */
#include "dsp.h"

#define LARGEST_INT32_FLOAT 2147483520.0f

typedef struct {
    uint32_t count, output_bytes;
    float scale;
    float lowest, highest; /* In steps from the zero point. */
    int32_t zero_point;
} quantize;

static bool fits(const void *parameters, const mj_step *step)
{
    const quantize *p = parameters;
    return mj_maps(step, p->count, sizeof(float), p->output_bytes) && p->lowest >= INT32_MIN &&
           p->lowest <= p->highest && p->highest <= LARGEST_INT32_FLOAT;
}

MJ_INLINE void convert(const quantize p, const float *input, int8_t *output, uint32_t bytes)
{
#pragma nounroll
    for (const float *end = input + p.count; input != end; input++, output += bytes) {
        const float steps = __builtin_fminf(__builtin_fmaxf(*input / p.scale, p.lowest), p.highest);
        /* Only a cast gives int32, and a cast drops the fraction. */
        const int32_t whole = (int32_t)(bytes == 4 ? steps : __builtin_roundf(steps));
        const int32_t value = mj_add(whole, p.zero_point);
        __builtin_memcpy(output, &value, bytes);
    }
}

static void run(const void *parameters, const mj_operands *operands)
{
    const quantize *p = parameters;
    switch (p->output_bytes) {
    case 1: convert(*p, operands->input, operands->output, 1); break;
    case 2: convert(*p, operands->input, operands->output, 2); break;
    default: convert(*p, operands->input, operands->output, 4);
    }
}

const mj_kernel mj_quantize_kernel = {sizeof(quantize), fits, run};
