/* float32 depthwise convolution, a channel at a time.
 *
 * As for integers, the channel is first copied into a plane with a border of zeros. So no tap needs
 * a bounds check, and the output may overwrite the input. The weights of each output channel lie
 * together. */
#include "window.h"

#define RUN 4 /* Outputs that are summed together. */

typedef struct {
    mj_window window;
    float lowest, highest;
} depthwise;

typedef struct {
    const float *plane, *weights;
    float bias, lowest, highest;
    int32_t pitch, stride; /* From one row of the plane, and one output, to the next. */
} channel;

static bool fits(const void *parameters, const mj_step *step)
{
    const mj_window *window = parameters;
    const uint32_t taps = mj_times(window->y.taps, window->x.taps);
    const uint32_t channels = window->output_channels;
    return mj_window_fits(window, step, sizeof(float)) && channels % window->input_channels == 0 &&
           mj_holds(step->second, mj_times(taps, channels), sizeof(float)) &&
           mj_holds(step->channels, channels, sizeof(float)) &&
           mj_holds(step->scratch,
                    mj_times(mj_padded_length(&window->y), mj_padded_length(&window->x)), 4);
}

MJ_NOINLINE void fill_plane(const mj_window *window, const uint32_t *input, uint32_t *plane,
                            int32_t pitch)
{
    const int32_t width = window->x.input, stride = window->input_channels;
    plane += window->y.padding * pitch + window->x.padding;
    for (int32_t rows = window->y.input; rows > 0; rows--, plane += pitch) {
#pragma unroll 4
        for (int32_t x = 0; x < width; x++, input += stride) {
            plane[x] = *input;
        }
    }
}

MJ_INLINE float finish(const channel *c, float sum)
{
    return __builtin_fminf(__builtin_fmaxf(sum + c->bias, c->lowest), c->highest);
}

MJ_INLINE float sum_3x3(const float *const rows[3], int x, const float weights[9])
{
    float sum = rows[0][x] * weights[0];
#pragma unroll
    for (int tap = 1; tap < 9; tap++) {
        sum += rows[tap / 3][x + tap % 3] * weights[tap];
    }
    return sum;
}

/* The weights stay in registers, and two neighbouring outputs share their loads. */
MJ_NOINLINE void filter_3x3(const mj_window *window, const channel *given, float *output)
{
    const channel c = *given;
    const int32_t step = window->x.stride, width = window->x.output;
    float weights[9];
    for (int tap = 0; tap < 9; tap++) {
        weights[tap] = c.weights[tap];
    }
    for (int32_t y = 0; y < window->y.output; y++) {
        const float *top = c.plane + y * window->y.stride * c.pitch;
        int32_t left = width;
#pragma nounroll
        for (; step == 1 && left >= 2; left -= 2, top += 2, output += 2 * c.stride) {
            const float *const rows[] = {top, top + c.pitch, top + 2 * c.pitch};
            const float first = sum_3x3(rows, 0, weights), second = sum_3x3(rows, 1, weights);
            output[0] = finish(&c, first), output[c.stride] = finish(&c, second);
        }
#pragma nounroll
        for (; left > 0; left--, top += step, output += c.stride) {
            const float *const rows[] = {top, top + c.pitch, top + 2 * c.pitch};
            *output = finish(&c, sum_3x3(rows, 0, weights));
        }
    }
}

MJ_INLINE void filter_run(const mj_window *window, const channel *c, mj_corners *corners,
                          float *output, int count)
{
    const float *taps[RUN], *weight = c->weights;
    float sums[RUN] = {0};
    for (int i = 0; i < count; i++) {
        taps[i] = c->plane + mj_next_corner(corners);
    }
    const int32_t dilation = window->x.dilation;
    const int32_t row_step = mj_multiply(window->y.dilation, c->pitch);
#pragma nounroll
    for (int32_t y = 0; y < window->y.taps; y++) {
        int32_t at = y * row_step, left = window->x.taps;
#pragma nounroll
        do {
            for (int i = 0; i < count; i++) {
                sums[i] += taps[i][at] * *weight;
            }
            at += dilation, weight++;
        } while (--left);
    }
    for (int i = 0; i < count; i++) {
        output[i * c->stride] = finish(c, sums[i]);
    }
}

MJ_NOINLINE void filter_any(const mj_window *window, const channel *given, float *output)
{
    const channel c = *given;
    mj_corners corners = mj_first_corner(window, c.pitch, 1);
    int32_t left = window->y.output * window->x.output;
    for (; left >= RUN; left -= RUN, output += RUN * c.stride) {
        filter_run(window, &c, &corners, output, RUN);
    }
    for (; left > 0; left--, output += c.stride) {
        filter_run(window, &c, &corners, output, 1);
    }
}

static void run(const void *parameters, const mj_operands *operands)
{
    const depthwise *p = parameters;
    const mj_window *window = &p->window;
    const int32_t channels = window->output_channels, pitch = mj_padded_length(&window->x);
    const int32_t multiplier = channels / window->input_channels;
    float *plane = operands->scratch;
    for (int32_t left = mj_padded_length(&window->y) * pitch; left > 0; left--) {
        plane[left - 1] = 0;
    }
    channel c = {plane, operands->second, 0, p->lowest, p->highest, pitch, channels};
    for (int32_t at = 0; at < channels; at++, c.weights += window->y.taps * window->x.taps) {
        if (at % multiplier == 0) {
            fill_plane(window, (const uint32_t *)operands->input + at / multiplier,
                       operands->scratch, pitch);
        }
        c.bias = ((const float *)operands->channels)[at];
        (mj_is_3x3(window) ? filter_3x3 : filter_any)(window, &c, (float *)operands->output + at);
    }
}

const mj_kernel mj_depthwise_f32_kernel = {sizeof(depthwise), fits, run};
