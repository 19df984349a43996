/* The geometry of an operator that removes the middle axis of [outer, count, inner]. */
#ifndef MJ_REDUCTION_H
#define MJ_REDUCTION_H

#include "kernel.h"

typedef struct {
    uint32_t outer, count, inner;
} mj_reduction;

static inline bool mj_reduction_fits(const mj_reduction *shape, const mj_step *step,
                                     uint32_t input_bytes, uint32_t output_bytes)
{
    const uint32_t outputs = mj_times(shape->outer, shape->inner);
    return mj_holds(step->input, mj_times(outputs, shape->count), input_bytes) &&
           mj_holds(step->output, outputs, output_bytes);
}

#endif
