/* The geometry of a convolution or a pooling over one image, channels last. */
#ifndef MJ_WINDOW_H
#define MJ_WINDOW_H

#include "dsp.h"

typedef struct {
    int32_t input, output, taps, stride, dilation;
    int32_t padding; /* Before the first input. */
} mj_axis;

typedef struct {
    mj_axis y, x;
    int32_t input_channels, output_channels;
} mj_window;

/* Whether the geometry is sound, and the step's input and output hold it. */
bool mj_window_fits(const mj_window *window, const mj_step *step, uint32_t element_bytes);

/* The input position under an output's first tap. */
static inline int32_t mj_origin(const mj_axis *axis, int32_t output)
{
    return output * axis->stride - axis->padding;
}

static inline bool mj_is_inside(const mj_axis *axis, int32_t position)
{
    return (uint32_t)position < (uint32_t)axis->input;
}

typedef struct {
    int32_t start, stop;
} mj_range;

/* From the first tap of the first output to the last tap of the last. */
static inline int32_t mj_reach(const mj_axis *axis)
{
    return (axis->output - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
}

static inline int32_t mj_padded_length(const mj_axis *axis)
{
    const int32_t reach = mj_reach(axis), filled = axis->padding + axis->input;
    return reach > filled ? reach : filled;
}

static inline bool mj_is_3x3(const mj_window *window)
{
    return window->y.taps == 3 && window->x.taps == 3 && window->y.dilation == 1 &&
           window->x.dilation == 1;
}

/* Steps through the windows' top left corners in a padded plane, row after row. */
typedef struct {
    int32_t offset, step, row_skip;
    int32_t left_in_row, width;
} mj_corners;

MJ_INLINE mj_corners mj_first_corner(const mj_window *window, int32_t pitch, int32_t element_size)
{
    const int32_t width = window->x.output;
    const int32_t row_step = mj_multiply(window->y.stride, pitch);
    const int32_t skip = mj_subtract(row_step, width * window->x.stride);
    return (mj_corners){0, element_size * window->x.stride, mj_multiply(element_size, skip), width,
                        width};
}

MJ_INLINE int32_t mj_next_corner(mj_corners *corners)
{
    const int32_t offset = corners->offset;
    corners->offset += corners->step;
    if (__builtin_expect(--corners->left_in_row == 0, 0)) {
        corners->offset = mj_add(corners->offset, corners->row_skip);
        corners->left_in_row = corners->width;
    }
    return offset;
}

/* The input positions that an undilated window covers. */
static inline mj_range mj_covered(const mj_axis *axis, int32_t output)
{
    const int32_t start = mj_origin(axis, output), stop = start + axis->taps;
    return (mj_range){start < 0 ? 0 : start, stop > axis->input ? axis->input : stop};
}

#endif
