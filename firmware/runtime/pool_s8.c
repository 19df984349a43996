/* int8 pooling, four channels at a time: the maximum, or the mean of up to 256 values, whose sum
 * fits in 16 bits. */
#include "dsp.h"
#include "pool.h"

static bool fits(const void *parameters, const mj_step *step)
{
    const mj_pool *p = parameters;
    return p->element_bytes == 1 && p->window.input_channels >= 4 && mj_pool_fits(p, step);
}

MJ_INLINE void pool_quad(uint32_t kind, const int8_t *input, mj_area area, int8_t *output)
{
    if (kind == MJ_MAXIMUM) {
        uint32_t largest = 0x80808080u;
        MJ_FOR_AREA(input, area, {
            const uint32_t quad = mj_load_word(at);
            largest = mj_select(quad, largest, quad, largest, 1);
        });
        mj_store_word(output, largest);
        return;
    }
    mj_pair even = 0, odd = 0;
    MJ_FOR_AREA(input, area, {
        const uint32_t quad = mj_load_word(at);
        even = mj_even_bytes_plus(quad, even), odd = mj_odd_bytes_plus(quad, odd);
    });
    const int32_t count = area.rows * area.columns;
    output[0] = (int8_t)mj_mean_of((int16_t)even, count);
    output[1] = (int8_t)mj_mean_of((int16_t)odd, count);
    output[2] = (int8_t)mj_mean_of((int32_t)even >> 16, count);
    output[3] = (int8_t)mj_mean_of((int32_t)odd >> 16, count);
}

MJ_INLINE void pool_pixel(uint32_t kind, const int8_t *input, mj_area area, int8_t *output,
                          uint32_t element_bytes)
{
    (void)element_bytes;
    /* From the last quad down. The first two overlap if the channels do not come out even. */
#pragma nounroll
    for (int32_t channel = area.column_stride - 4; channel > -4; channel -= 4) {
        const int32_t first = channel < 0 ? 0 : channel;
        pool_quad(kind, input + first, area, output + first);
    }
}

MJ_NOINLINE void take_maxima(const mj_window *window, const mj_operands *operands)
{
    mj_run_pool(window, operands, pool_pixel, MJ_MAXIMUM, 1);
}

MJ_NOINLINE void take_means(const mj_window *window, const mj_operands *operands)
{
    mj_run_pool(window, operands, pool_pixel, MJ_MEAN, 1);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const mj_pool *p = parameters;
    (p->kind == MJ_MAXIMUM ? take_maxima : take_means)(&p->window, operands);
}

const mj_kernel mj_pool_s8_kernel = {sizeof(mj_pool), fits, run};
