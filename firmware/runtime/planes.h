/* Integer depthwise convolution, a channel at a time.
 *
 * The channel is first copied into an int16 plane with a border of padding. So no tap needs a
 * bounds check, one SMLAD does two neighbouring taps, and the output may overwrite the input. The
 * weights of each output channel lie together. */
#ifndef MJ_PLANES_H
#define MJ_PLANES_H

#include "fixed_point.h"
#include "window.h"

#define MJ_RUN 4 /* Outputs that are summed together. */

/* Two neighbouring taps, or one and a weight of zero. */
typedef struct {
    uint32_t offset_bytes;
    mj_pair weights;
} mj_taps;

typedef struct {
    const mj_window *window;
    int16_t *values;
    int32_t pitch; /* It is even, so that each row starts a word. */
    mj_taps *taps, *taps_end;
} mj_plane;

/* Whether the window, the weights and the scratch space fit. */
bool mj_planes_fit(const mj_window *window, const mj_step *step, uint32_t element_bytes);

/* Sets up the scratch space, with `padding` in the border. */
mj_plane mj_make_plane(const mj_window *window, void *scratch, int32_t padding);

void mj_set_taps(const mj_plane *plane, const int8_t *weights);

/* Turns one sum into the output at `output`. */
typedef void mj_finish(const void *constants, int32_t sum, int8_t *output);

/* Copies one channel of the input. Each row starts with the values that do not fill a pass. */
MJ_INLINE void mj_fill_plane(const mj_plane *plane, const int8_t *input, uint32_t bytes)
{
    const mj_window *window = plane->window;
    const int32_t width = window->x.input, skip = plane->pitch - width, odd = width % 6;
    int32_t stride = window->input_channels * (int32_t)bytes;
    int32_t three = mj_multiply(3, stride), five = mj_multiply(5, stride);
    MJ_OPAQUE(three);
    MJ_OPAQUE(five);
    int16_t *value = plane->values + window->y.padding * plane->pitch + window->x.padding;
    int32_t rows = window->y.input;
#pragma nounroll
    do {
        const int16_t *end = value + width;
#pragma nounroll
        for (int32_t left = odd; left > 0; left--, input += stride) {
            *value++ = (int16_t)mj_load(input, 0, bytes);
        }
#pragma nounroll
        for (; value != end; value += 6, input += 2 * three) {
            MJ_OPAQUE(input);
            MJ_OPAQUE(stride);
            MJ_OPAQUE(three);
#pragma unroll
            for (int32_t i = 0; i < 6; i++) {
                const int32_t offset = i == 3 ? three : i == 5 ? five : i * stride;
                value[i] = (int16_t)mj_load(input + offset, 0, bytes);
            }
        }
        value += skip;
    } while (--rows);
}

MJ_INLINE void mj_filter_run(const mj_plane *plane, mj_corners *corners, mj_finish *finish,
                             const void *constants, int8_t *output, int32_t stride, int32_t count)
{
    const int8_t *firsts[MJ_RUN];
    for (int32_t i = 0; i < count; i++) {
        firsts[i] = (const int8_t *)plane->values + mj_next_corner(corners);
        MJ_OPAQUE(firsts[i]);
    }
    const uint32_t *taps = &plane->taps->offset_bytes, *end = &plane->taps_end->offset_bytes;
    int32_t sums[MJ_RUN] = {0};
#pragma nounroll
    do {
        const mj_two_words pair = mj_take_two(&taps);
        for (int32_t i = 0; i < count; i++) {
            sums[i] = mj_dot(mj_load_word(firsts[i] + pair.first), pair.second, sums[i]);
        }
    } while (taps != end);
#pragma unroll
    for (int32_t i = 0; i < count; i++) {
        finish(constants, sums[i], output + i * stride);
    }
}

/* For any filter, once its taps are set. */
MJ_INLINE void mj_filter_plane(const mj_plane *plane, mj_finish *finish, const void *constants,
                               int8_t *output, int32_t bytes)
{
    const mj_window *window = plane->window;
    const int32_t stride = window->output_channels * bytes;
    mj_corners corners = mj_first_corner(window, plane->pitch, sizeof(int16_t));
    int32_t left = window->y.output * window->x.output;
    for (; left >= MJ_RUN; left -= MJ_RUN, output += MJ_RUN * stride) {
        mj_filter_run(plane, &corners, finish, constants, output, stride, MJ_RUN);
    }
#pragma nounroll
    for (; left > 0; left--, output += stride) {
        mj_filter_run(plane, &corners, finish, constants, output, stride, 1);
    }
}

#endif
