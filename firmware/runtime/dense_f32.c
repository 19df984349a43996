#include "dense.h"

typedef struct {
    uint32_t inputs, units;
} dense;

static bool fits(const void *parameters, const mj_step *step)
{
    const dense *p = parameters;
    return mj_holds(step->input, p->inputs, 4) && mj_holds(step->output, p->units, 4) &&
           mj_holds(step->second, mj_times(p->inputs, p->units), 4) &&
           mj_holds(step->channels, p->units, 4);
}

/* `groups` groups of `width` units each, so that each input is loaded once for all of them. */
MJ_INLINE void multiply(const float *weights, uint32_t inputs, const float *biases,
                        const float *input, float *output, uint32_t groups, uint32_t width)
{
    float sums[2][MJ_FLOAT_GROUP] = {{0}};
#pragma unroll 4
    for (uint32_t i = 0; i < inputs; i++) {
        for (uint32_t group = 0; group < groups; group++) {
            for (uint32_t unit = 0; unit < width; unit++) {
                sums[group][unit] += input[i] * weights[(group * inputs + i) * width + unit];
            }
        }
    }
#pragma unroll
    for (uint32_t unit = 0; unit < groups * width; unit++) {
        output[unit] = sums[unit / width][unit % width] + biases[unit];
    }
}

__attribute__((noinline)) void mj_dense_f32(const float *weights, uint32_t inputs,
                                            const float *biases, uint32_t units, const float *input,
                                            float *output)
{
    uint32_t done = 0;
    for (; done + 2 * MJ_FLOAT_GROUP <= units; done += 2 * MJ_FLOAT_GROUP) {
        multiply(weights + done * inputs, inputs, biases + done, input, output + done, 2,
                 MJ_FLOAT_GROUP);
    }
    if (done + MJ_FLOAT_GROUP <= units) {
        multiply(weights + done * inputs, inputs, biases + done, input, output + done, 1,
                 MJ_FLOAT_GROUP);
        done += MJ_FLOAT_GROUP;
    }
#pragma nounroll
    for (; done < units; done++) {
        multiply(weights + done * inputs, inputs, biases + done, input, output + done, 1, 1);
    }
}

static void run(const void *parameters, const mj_operands *operands)
{
    const dense *p = parameters;
    mj_dense_f32(operands->second, p->inputs, operands->channels, p->units, operands->input,
                 operands->output);
}

const mj_kernel mj_dense_f32_kernel = {sizeof(dense), fits, run};
