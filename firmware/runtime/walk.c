#include "walk.h"

uint32_t mj_walk_size(const mj_walk *walk)
{
    uint32_t size = 1;
#pragma nounroll
    for (uint32_t axis = 0; axis < MJ_WALK_AXES; axis++) {
        size = mj_times(size, walk->lengths[axis]);
    }
    return size;
}

bool mj_walk_stays_in(const mj_walk *walk, uint32_t view, uint32_t start, mj_span span,
                      uint32_t element_bytes)
{
    int64_t lowest = start, highest = start;
#pragma nounroll
    for (uint32_t axis = 0; axis < MJ_WALK_AXES; axis++) {
        const int32_t stride = walk->strides[view][axis];
        *(stride < 0 ? &lowest : &highest) += (int64_t)(walk->lengths[axis] - 1) * stride;
        if (lowest < 0 || highest >= INT32_MAX) {
            return false;
        }
    }
    return mj_holds(span, (uint32_t)highest + 1, element_bytes);
}

bool mj_walk_fits(const mj_walk *walk, const mj_step *step, uint32_t element_bytes,
                  uint32_t output_bytes)
{
    return mj_holds(step->output, mj_walk_size(walk), output_bytes) &&
           mj_walk_stays_in(walk, 0, 0, step->input, element_bytes) &&
           mj_walk_stays_in(walk, 1, 0, step->second, element_bytes);
}

bool mj_next_sheet(const mj_walk *walk, mj_sheet *sheet)
{
#pragma nounroll
    for (int32_t axis = MJ_SHEET_AXIS - 1; axis >= 0; axis--) {
        const bool wraps = sheet->position[axis] + 1 == walk->lengths[axis];
        const uint32_t move = wraps ? -sheet->position[axis] : 1;
        sheet->position[axis] += move;
        sheet->offsets[0] += move * (uint32_t)walk->strides[0][axis];
        sheet->offsets[1] += move * (uint32_t)walk->strides[1][axis];
        if (!wraps) {
            return true;
        }
    }
    return false;
}
