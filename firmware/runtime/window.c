#include "window.h"

/* Positions stay so far inside int32 that their sums cannot overflow. */
#define MAX_REACH (1u << 24)

static bool axis_fits(const mj_axis *axis)
{
    return mj_times(axis->output, axis->stride) < MAX_REACH &&
           mj_times(axis->taps, axis->dilation) < MAX_REACH && (uint32_t)axis->input < MAX_REACH &&
           (uint32_t)axis->padding < MAX_REACH;
}

bool mj_window_fits(const mj_window *window, const mj_step *step, uint32_t element_bytes)
{
    const uint32_t inputs = mj_times(window->y.input, window->x.input);
    const uint32_t outputs = mj_times(window->y.output, window->x.output);
    return axis_fits(&window->y) && axis_fits(&window->x) &&
           mj_holds(step->input, mj_times(inputs, window->input_channels), element_bytes) &&
           mj_holds(step->output, mj_times(outputs, window->output_channels), element_bytes);
}
