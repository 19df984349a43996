/* The loops that the pooling kernels share. */
#ifndef MJ_POOL_H
#define MJ_POOL_H

#include "window.h"

enum { MJ_MEAN, MJ_MAXIMUM, MJ_MINIMUM }; /* Padding does not count in a mean. */

typedef struct {
    mj_window window;
    uint32_t kind, element_bytes;
} mj_pool;

/* The part of the input that one window covers. Strides are in bytes. */
typedef struct {
    int32_t rows, columns, row_stride, column_stride;
} mj_area;

/* Pools every channel of one output pixel. */
typedef void mj_pool_pixel(uint32_t kind, const int8_t *input, mj_area area, int8_t *output,
                           uint32_t element_bytes);

static inline bool mj_no_window_is_empty(const mj_axis *axis)
{
    return axis->dilation == 1 && axis->padding < axis->taps &&
           mj_origin(axis, axis->output - 1) < axis->input;
}

static inline bool mj_pool_fits(const mj_pool *p, const mj_step *step)
{
    const mj_window *window = &p->window;
    return mj_window_fits(window, step, p->element_bytes) && mj_no_window_is_empty(&window->y) &&
           mj_no_window_is_empty(&window->x) && window->input_channels == window->output_channels;
}

MJ_INLINE void mj_run_pool(const mj_window *window, const mj_operands *operands,
                           mj_pool_pixel *pool_pixel, uint32_t kind, uint32_t element_bytes)
{
    const int32_t pixel_bytes = window->input_channels * (int32_t)element_bytes;
    const int32_t line_bytes = window->x.input * pixel_bytes;
    int8_t *output = operands->output;
    for (int32_t y = 0; y < window->y.output; y++) {
        const mj_range rows = mj_covered(&window->y, y);
        const int8_t *line = (const int8_t *)operands->input + rows.start * line_bytes;
        for (int32_t x = 0; x < window->x.output; x++, output += pixel_bytes) {
            const mj_range columns = mj_covered(&window->x, x);
            const mj_area area = {rows.stop - rows.start, columns.stop - columns.start, line_bytes,
                                  pixel_bytes};
            pool_pixel(kind, line + columns.start * pixel_bytes, area, output, element_bytes);
        }
    }
}

/* Runs the statement with `at` pointing to each position of the area in turn. */
#define MJ_FOR_AREA(input, area, ...)                                                              \
    do {                                                                                           \
        const int8_t *line = (input);                                                              \
        int32_t rows = (area).rows;                                                                \
        _Pragma("nounroll") do {                                                                   \
            const int8_t *at = line;                                                               \
            int32_t columns = (area).columns;                                                      \
            _Pragma("nounroll") do {                                                               \
                __VA_ARGS__;                                                                       \
                at += (area).column_stride;                                                        \
            } while (--columns);                                                                   \
            line += (area).row_stride;                                                             \
        } while (--rows);                                                                          \
    } while (0)

/* With halves rounded away from zero. */
MJ_INLINE int32_t mj_mean_of(int32_t sum, int32_t count)
{
    return (int32_t)((uint32_t)sum + (uint32_t)(sum > 0 ? count / 2 : -(count / 2))) / count;
}

#endif
