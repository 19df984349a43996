/* Pooling of int16, and of the int8 windows that pool_s8.c cannot take. */
#include "dsp.h"
#include "pool.h"

static bool fits(const void *parameters, const mj_step *step)
{
    const mj_pool *p = parameters;
    return mj_is_int8_or_int16(p->element_bytes) && mj_pool_fits(p, step);
}

MJ_INLINE void pool_pixel(uint32_t kind, const int8_t *input, mj_area area, int8_t *output,
                          uint32_t bytes)
{
#pragma nounroll
    for (const int8_t *end = input + area.column_stride; input != end; input += bytes) {
        int32_t value = kind == MJ_MEAN ? 0 : mj_load(input, 0, bytes);
        if (kind == MJ_MEAN) {
            MJ_FOR_AREA(input, area, value = mj_add(value, mj_load(at, 0, bytes)));
            value = mj_mean_of(value, area.rows * area.columns);
        } else if (kind == MJ_MAXIMUM) {
            MJ_FOR_AREA(input, area, value = mj_clamped(mj_load(at, 0, bytes), value, INT32_MAX));
        } else {
            MJ_FOR_AREA(input, area, value = mj_clamped(mj_load(at, 0, bytes), INT32_MIN, value));
        }
        mj_store_saturated(output, 0, bytes, value);
        output += bytes;
    }
}

static void run(const void *parameters, const mj_operands *operands)
{
    const mj_pool *p = parameters;
    if (p->element_bytes == 1) {
        mj_run_pool(&p->window, operands, pool_pixel, p->kind, 1);
    } else {
        mj_run_pool(&p->window, operands, pool_pixel, p->kind, 2);
    }
}

const mj_kernel mj_pool_kernel = {sizeof(mj_pool), fits, run};
