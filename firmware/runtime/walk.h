/* A walk through two strided views at once. A stride of 0 broadcasts. The kernel itself steps
 * through the last two axes, which make a sheet of rows. */
#ifndef MJ_WALK_H
#define MJ_WALK_H

#include "kernel.h"

#define MJ_WALK_AXES 5
#define MJ_SHEET_AXIS (MJ_WALK_AXES - 2)
#define MJ_ROW_AXIS (MJ_WALK_AXES - 1)

typedef struct {
    uint32_t lengths[MJ_WALK_AXES];
    int32_t strides[2][MJ_WALK_AXES]; /* In elements. */
} mj_walk;

typedef struct {
    uint32_t offsets[2]; /* Of the sheet's first element in each view. */
    uint32_t position[MJ_SHEET_AXIS];
} mj_sheet;

/* The elements that the walk visits. */
uint32_t mj_walk_size(const mj_walk *walk);

/* Whether a view stays in the span, if it begins at the span's element `start`. */
bool mj_walk_stays_in(const mj_walk *walk, uint32_t view, uint32_t start, mj_span span,
                      uint32_t element_bytes);

/* For a kernel that walks its input and second operand, and writes its output in order. */
bool mj_walk_fits(const mj_walk *walk, const mj_step *step, uint32_t element_bytes,
                  uint32_t output_bytes);

/* Moves on to the next sheet. False after the last. */
bool mj_next_sheet(const mj_walk *walk, mj_sheet *sheet);

/* Runs the statement with `first` and `second` at each position of the two views in turn. */
#define MJ_FOR_WALK(walk, ...)                                                                     \
    mj_sheet sheet = {0};                                                                          \
    do {                                                                                           \
        for (uint32_t row = 0; row < (walk)->lengths[MJ_SHEET_AXIS]; row++) {                      \
            uint32_t first = sheet.offsets[0] + row * (uint32_t)(walk)->strides[0][MJ_SHEET_AXIS]; \
            uint32_t second = sheet.offsets[1] + row * (uint32_t)(walk)->strides[1][MJ_SHEET_AXIS];\
            for (uint32_t left = (walk)->lengths[MJ_ROW_AXIS]; left > 0; left--) {                 \
                __VA_ARGS__;                                                                       \
                first += (uint32_t)(walk)->strides[0][MJ_ROW_AXIS];                                \
                second += (uint32_t)(walk)->strides[1][MJ_ROW_AXIS];                               \
            }                                                                                      \
        }                                                                                          \
    } while (mj_next_sheet(walk, &sheet))

#endif
