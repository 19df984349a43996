#include "planes.h"

static int32_t pitch_of(const mj_window *window)
{
    return (mj_padded_length(&window->x) + 1) & ~1;
}

/* Dilated taps are not neighbours, so each takes an mj_taps of its own. */
static int32_t taps_per_word(const mj_window *window)
{
    return window->x.dilation == 1 ? 2 : 1;
}

static uint32_t count_of_taps(const mj_window *window)
{
    return mj_times(window->y.taps, (window->x.taps - 1) / taps_per_word(window) + 1);
}

bool mj_planes_fit(const mj_window *window, const mj_step *step, uint32_t element_bytes)
{
    const uint32_t channels = window->output_channels;
    if (!mj_window_fits(window, step, element_bytes) || channels % window->input_channels != 0 ||
        !mj_holds(step->second, mj_times(mj_times(window->y.taps, window->x.taps), channels), 1)) {
        return false;
    }
    const uint32_t plane_words = mj_times(mj_padded_length(&window->y), pitch_of(window) / 2);
    /* The scratch space holds offsets, which no output may change. */
    const mj_span scratch = step->scratch, output = step->output;
    const bool is_apart = scratch.offset >= output.offset + output.size_bytes ||
                          output.offset >= scratch.offset + scratch.size_bytes;
    return is_apart && mj_holds(step->scratch, plane_words, 4) &&
           mj_holds(step->scratch, plane_words + 2 * count_of_taps(window), 4);
}

mj_plane mj_make_plane(const mj_window *window, void *scratch, int32_t padding)
{
    const int32_t pitch = pitch_of(window), step = taps_per_word(window);
    mj_pair *word = scratch;
    for (int32_t left = mj_padded_length(&window->y) * pitch / 2; left > 0; left--) {
        *word++ = mj_make_pair(padding, padding);
    }
    mj_plane plane = {window, scratch, pitch, (mj_taps *)word, (mj_taps *)word};
    for (int32_t y = 0; y < window->y.taps; y++) {
#pragma nounroll
        for (int32_t x = 0; x < window->x.taps; x += step) {
            const int32_t offset = y * window->y.dilation * pitch + x * window->x.dilation;
            plane.taps_end++->offset_bytes = 2 * (uint32_t)offset;
        }
    }
    return plane;
}

void mj_set_taps(const mj_plane *plane, const int8_t *weights)
{
    const int32_t width = plane->window->x.taps;
    const int32_t pairs = taps_per_word(plane->window) == 2 ? width / 2 : 0;
    for (mj_taps *taps = plane->taps; taps != plane->taps_end;) {
#pragma nounroll
        for (int32_t left = pairs; left > 0; left--, weights += 2) {
            taps++->weights = mj_make_pair(weights[0], weights[1]);
        }
#pragma nounroll
        for (int32_t left = width - 2 * pairs; left > 0; left--) {
            taps++->weights = mj_make_pair(*weights++, 0);
        }
    }
}
