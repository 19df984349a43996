/* float32 depthwise convolution, several channels at a time. The weights are [row][tap][channel]. */
#include "window.h"

#define GROUP 8

typedef struct {
    mj_window window;
    float lowest, highest;
} depthwise;

/* The taps of one output pixel that lie on the input. Steps are in floats. */
typedef struct {
    const float *input, *weights;
    int32_t rows, columns;
    int32_t input_step, input_row_step, weights_step, weights_row_step;
} taps;

static bool fits(const void *parameters, const mj_step *step)
{
    const mj_window *window = parameters;
    const uint32_t count = mj_times(window->y.taps, window->x.taps);
    const uint32_t channels = window->output_channels;
    return mj_window_fits(window, step, sizeof(float)) && channels % window->input_channels == 0 &&
           mj_holds(step->second, mj_times(count, channels), sizeof(float)) &&
           mj_holds(step->channels, channels, sizeof(float));
}

static mj_range taps_inside(const mj_axis *axis, int32_t origin)
{
    const int32_t first = origin < 0 ? (axis->dilation - 1 - origin) / axis->dilation : 0;
    const int32_t stop = (axis->input - origin + axis->dilation - 1) / axis->dilation;
    return (mj_range){first, stop < axis->taps ? stop : axis->taps};
}

MJ_INLINE void filter_channels(const depthwise *p, const taps *t, int32_t source, int32_t channel,
                               const float *biases, float *output, int count)
{
    float sums[GROUP] = {0};
#pragma nounroll
    for (int32_t row = 0; row < t->rows; row++) {
        const float *input = t->input + row * t->input_row_step + source;
        const float *weights = t->weights + row * t->weights_row_step + channel;
        int32_t left = t->columns;
#pragma nounroll
        do {
            for (int i = 0; i < count; i++) {
                sums[i] += input[i] * weights[i];
            }
            input += t->input_step, weights += t->weights_step;
        } while (--left);
    }
    const float lowest = p->lowest, highest = p->highest;
#pragma unroll
    for (int i = 0; i < count; i++) {
        const float value = sums[i] + biases[channel + i];
        output[channel + i] = __builtin_fminf(__builtin_fmaxf(value, lowest), highest);
    }
}

MJ_NOINLINE void filter_pixel(const depthwise *p, const taps *t, const float *biases, float *output)
{
    const int32_t channels = p->window.output_channels;
    const int32_t multiplier = channels / p->window.input_channels;
    int32_t done = 0;
    for (; multiplier == 1 && done + GROUP <= channels; done += GROUP) {
        filter_channels(p, t, done, done, biases, output, GROUP);
    }
    for (; done < channels; done++) {
        filter_channels(p, t, done / multiplier, done, biases, output, 1);
    }
}

static void run(const void *parameters, const mj_operands *operands)
{
    const depthwise *p = parameters;
    const mj_window *window = &p->window;
    const int32_t depth = window->input_channels, channels = window->output_channels;
    taps t = {
        .input_step = (int32_t)mj_times(window->x.dilation, depth),
        .input_row_step = (int32_t)mj_times(window->y.dilation, window->x.input * depth),
        .weights_step = channels,
        .weights_row_step = window->x.taps * channels,
    };
    float *output = operands->output;
    for (int32_t y = 0; y < window->y.output; y++) {
        const int32_t top = mj_origin(&window->y, y);
        const mj_range rows = taps_inside(&window->y, top);
        for (int32_t x = 0; x < window->x.output; x++, output += channels) {
            const int32_t left = mj_origin(&window->x, x);
            const mj_range columns = taps_inside(&window->x, left);
            t.columns = columns.stop - columns.start;
            t.rows = t.columns > 0 ? rows.stop - rows.start : 0;
            if (t.rows > 0) {
                const int32_t pixel = (top + rows.start * window->y.dilation) * window->x.input +
                                      left + columns.start * window->x.dilation;
                t.input = (const float *)operands->input + pixel * depth;
                t.weights = (const float *)operands->second +
                            (rows.start * window->x.taps + columns.start) * channels;
            }
            filter_pixel(p, &t, operands->channels, output);
        }
    }
}

const mj_kernel mj_depthwise_f32_kernel = {sizeof(depthwise), fits, run};
