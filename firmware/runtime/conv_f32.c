/* float32 convolution, four pixels and four channels at a time.
 *
 * Multiplying and adding are left as two instructions. LLVM marks the Cortex-M33's VMLA and VFMA as
 * slower than the pair, so they would lower the count of instructions and raise the time. Each sum
 * runs in TFLM's order, and so rounds as it does there. */
#include "dense.h"

typedef struct {
    mj_window window;
    float lowest, highest;
} conv;

typedef struct {
    const conv *p;
    const mj_operands *operands;
    uint32_t terms;
} context;

static bool fits(const void *parameters, const mj_step *step)
{
    const mj_window *window = parameters;
    const uint32_t channels = window->output_channels;
    return mj_patches_fit(window, step, 4) && mj_holds(step->channels, channels, 4) &&
           mj_holds(step->second, mj_times(mj_patch_terms(window, 4), channels), 4);
}

MJ_INLINE void multiply_channels(const context *c, uint32_t first, uint32_t count, float *output)
{
    const float *patches = c->operands->scratch;
    const float *weights = (const float *)c->operands->second + first * c->terms;
    float sums[MJ_TILE][MJ_FLOAT_GROUP];
    const float *last = patches + MJ_TILE * (c->terms - 1);
#pragma unroll
    for (uint32_t i = 0; i < MJ_TILE * count; i++) {
        sums[i / count][i % count] = patches[i / count] * weights[i % count];
    }
#pragma unroll 2
    while (patches != last) {
        patches += MJ_TILE, weights += count;
#pragma unroll
        for (uint32_t i = 0; i < MJ_TILE * count; i++) {
            sums[i / count][i % count] += patches[i / count] * weights[i % count];
        }
    }
    const float lowest = c->p->lowest, highest = c->p->highest;
    float biases[MJ_FLOAT_GROUP];
    for (uint32_t i = 0; i < count; i++) {
        biases[i] = ((const float *)c->operands->channels)[first + i];
    }
    const int32_t stride = c->p->window.output_channels;
#pragma unroll
    for (uint32_t pixel = 0; pixel < MJ_TILE; pixel++, output += stride) {
        for (uint32_t i = 0; i < count; i++) {
            const float value = sums[pixel][i] + biases[i];
            output[first + i] = __builtin_fminf(__builtin_fmaxf(value, lowest), highest);
        }
    }
}

static void multiply_tile(const void *any, void *output)
{
    const context *c = any;
    const uint32_t channels = c->p->window.output_channels;
    uint32_t done = 0;
    for (; done + MJ_FLOAT_GROUP <= channels; done += MJ_FLOAT_GROUP) {
        multiply_channels(c, done, MJ_FLOAT_GROUP, output);
    }
#pragma nounroll
    for (; done < channels; done++) {
        multiply_channels(c, done, 1, output);
    }
}

static void multiply_pixel(const void *any, void *pixel)
{
    const context *c = any;
    const uint32_t channels = c->p->window.output_channels;
    float *output = pixel;
    mj_dense_f32(c->operands->second, c->terms, c->operands->channels, channels,
                 c->operands->scratch, output);
#pragma nounroll
    for (uint32_t i = 0; i < channels; i++) {
        output[i] = __builtin_fminf(__builtin_fmaxf(output[i], c->p->lowest), c->p->highest);
    }
}

static void run(const void *parameters, const mj_operands *operands)
{
    const conv *p = parameters;
    const context c = {p, operands, mj_patch_terms(&p->window, 4)};
    const mj_convolution convolution = {4, 0, multiply_tile, multiply_pixel, &c};
    mj_convolve(&convolution, &p->window, operands);
}

const mj_kernel mj_conv_f32_kernel = {sizeof(conv), fits, run};
