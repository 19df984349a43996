/* Depthwise convolution of int16 inputs with int8 weights. The compiler refuses a filter so large
 * that its sum could overflow an int32. */
#include "planes.h"

static bool fits(const void *parameters, const mj_step *step)
{
    const mj_window *window = parameters;
    const uint32_t words = mj_times(window->output_channels, sizeof(mj_wide_channel) / 4);
    return mj_planes_fit(window, step, 2) && mj_holds(step->channels, words, 4);
}

MJ_NOINLINE void fill_plane(const mj_plane *plane, const int16_t *input)
{
    mj_fill_plane(plane, (const int8_t *)input, 2);
}

MJ_INLINE void finish(const void *constants, int32_t sum, int8_t *output)
{
    const mj_wide_channel *channel = constants;
    const uint64_t total = mj_wide_add(mj_wide_offset(channel), sum, channel->multiplier);
    *(int16_t *)output = mj_wide_output(total, channel->shift);
}

MJ_NOINLINE void filter(const mj_plane *plane, const mj_wide_channel *channel, int16_t *output)
{
    const mj_wide_channel constants = *channel;
    mj_filter_plane(plane, finish, &constants, (int8_t *)output, 2);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const mj_window *window = parameters;
    const int32_t multiplier = window->output_channels / window->input_channels;
    const mj_plane plane = mj_make_plane(window, operands->scratch, 0);
    const int8_t *weights = operands->second;
    for (int32_t at = 0; at < window->output_channels; at++) {
        if (at % multiplier == 0) {
            fill_plane(&plane, (const int16_t *)operands->input + at / multiplier);
        }
        mj_set_taps(&plane, weights + at * window->y.taps * window->x.taps);
        filter(&plane, (const mj_wide_channel *)operands->channels + at,
               (int16_t *)operands->output + at);
    }
}

const mj_kernel mj_depthwise_s16_kernel = {sizeof(mj_window), fits, run};
