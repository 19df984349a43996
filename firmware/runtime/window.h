/* The geometry of a convolution or a pooling over one image, channels last. */
#ifndef MJ_WINDOW_H
#define MJ_WINDOW_H

#include "kernel.h"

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

/* The input positions that an undilated window covers. */
static inline mj_range mj_covered(const mj_axis *axis, int32_t output)
{
    const int32_t start = mj_origin(axis, output), stop = start + axis->taps;
    return (mj_range){start < 0 ? 0 : start, stop > axis->input ? axis->input : stop};
}

#endif
