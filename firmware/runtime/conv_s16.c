/* Convolution of int16 inputs with int8 weights. */
#include "dense.h"

typedef struct {
    const mj_operands *operands;
    uint32_t terms, channels;
} context;

static bool fits(const void *parameters, const mj_step *step)
{
    const mj_window *window = parameters;
    const uint32_t channels = window->output_channels;
    return mj_patches_fit(window, step, 2) &&
           mj_weights_fit(step->second, channels, mj_patch_terms(window, 2)) &&
           mj_holds(step->channels, mj_times(channels, sizeof(mj_wide_channel) / 4), 4);
}

/* `earlier` is the part of a long sum that has been done before, or NULL. */
MJ_INLINE void finish(const mj_wide_channel channel, const int32_t *sums, const int64_t *earlier,
                      int16_t *output, uint32_t stride)
{
#pragma unroll
    for (uint32_t pixel = 0; pixel < MJ_TILE; pixel++) {
        uint64_t total = mj_wide_add(mj_wide_offset(&channel), sums[pixel], channel.multiplier);
        if (earlier) {
            total += (uint64_t)earlier[pixel] * (uint32_t)channel.multiplier;
        }
        output[pixel * stride] = mj_wide_output(total, channel.shift);
    }
}

MJ_INLINE void multiply_tile(const context *c, int16_t *output, bool is_long)
{
    const mj_wide_channel *channels = c->operands->channels;
    const uint32_t *weights = c->operands->second;
    for (uint32_t at = 0; at < c->channels; at += 2, weights += c->terms) {
        const mj_pair *patches = c->operands->scratch;
        int32_t sums[2 * MJ_TILE];
        int64_t earlier[2 * MJ_TILE] = {0};
        uint32_t done = 0;
        for (; is_long && c->terms - done > MJ_SAFE_TERMS; done += MJ_SAFE_TERMS) {
            mj_tile_sums(patches + MJ_TILE * done, weights + done, MJ_SAFE_TERMS, sums);
            for (int i = 0; i < 2 * MJ_TILE; i++) {
                earlier[i] += sums[i];
            }
        }
        mj_tile_sums(patches + MJ_TILE * done, weights + done, c->terms - done, sums);
#pragma nounroll
        for (uint32_t i = 0; i < 2 && at + i < c->channels; i++) {
            finish(channels[at + i], sums + MJ_TILE * i, is_long ? earlier + MJ_TILE * i : 0,
                   output + at + i, c->channels);
        }
    }
}

static void multiply_short_tile(const void *c, void *output)
{
    multiply_tile(c, output, false);
}

static void multiply_long_tile(const void *c, void *output)
{
    multiply_tile(c, output, true);
}

static void multiply_pixel(const void *any, void *output)
{
    const context *c = any;
    mj_dense_s16(c->operands->second, c->terms, c->operands->channels, c->channels,
                 c->operands->scratch, output);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const mj_window *window = parameters;
    const context c = {operands, mj_patch_terms(window, 2), (uint32_t)window->output_channels};
    const bool is_long = c.terms > MJ_SAFE_TERMS;
    const mj_convolution convolution = {2, 0, is_long ? multiply_long_tile : multiply_short_tile,
                                        multiply_pixel, &c};
    mj_convolve(&convolution, window, operands);
}

const mj_kernel mj_conv_s16_kernel = {sizeof(mj_window), fits, run};
