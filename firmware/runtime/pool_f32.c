#include "pool.h"

#define GROUP 4 /* Channels that are pooled together. */

static bool fits(const void *parameters, const mj_step *step)
{
    const mj_pool *p = parameters;
    return p->element_bytes == sizeof(float) && mj_pool_fits(p, step);
}

MJ_INLINE void pool_channels(uint32_t kind, const int8_t *input, mj_area area, float *output,
                             int count)
{
    float values[GROUP];
    for (int i = 0; i < count; i++) {
        values[i] = kind == MJ_MEAN ? 0 : kind == MJ_MAXIMUM ? -__FLT_MAX__ : __FLT_MAX__;
    }
    MJ_FOR_AREA(input, area, for (int i = 0; i < count; i++) {
        const float value = ((const float *)at)[i];
        values[i] = kind == MJ_MEAN      ? values[i] + value
                    : kind == MJ_MAXIMUM ? __builtin_fmaxf(values[i], value)
                                         : __builtin_fminf(values[i], value);
    });
    for (int i = 0; i < count; i++) {
        output[i] = kind == MJ_MEAN ? values[i] / (float)(area.rows * area.columns) : values[i];
    }
}

MJ_INLINE void pool_pixel(uint32_t kind, const int8_t *input, mj_area area, int8_t *output,
                          uint32_t bytes)
{
    uint32_t done = 0;
#pragma nounroll
    for (; done + GROUP * bytes <= (uint32_t)area.column_stride; done += GROUP * bytes) {
        pool_channels(kind, input + done, area, (float *)(output + done), GROUP);
    }
#pragma nounroll
    for (; done < (uint32_t)area.column_stride; done += bytes) {
        pool_channels(kind, input + done, area, (float *)(output + done), 1);
    }
}

static void run(const void *parameters, const mj_operands *operands)
{
    const mj_pool *p = parameters;
    if (p->kind == MJ_MEAN) {
        mj_run_pool(&p->window, operands, pool_pixel, MJ_MEAN, sizeof(float));
    } else if (p->kind == MJ_MAXIMUM) {
        mj_run_pool(&p->window, operands, pool_pixel, MJ_MAXIMUM, sizeof(float));
    } else {
        mj_run_pool(&p->window, operands, pool_pixel, MJ_MINIMUM, sizeof(float));
    }
}

const mj_kernel mj_pool_f32_kernel = {sizeof(mj_pool), fits, run};
