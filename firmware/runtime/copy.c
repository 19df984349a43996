/* Copies one strided view of bytes into another: slices, transposes, padding and their kin. */
#include "dsp.h"
#include "walk.h"

typedef struct {
    mj_walk walk;
    uint32_t input_start; /* A negative stride reaches back from here. */
} copy;

static bool fits(const void *parameters, const mj_step *step)
{
    const copy *p = parameters;
    const mj_walk *walk = &p->walk;
    return walk->strides[0][MJ_ROW_AXIS] == 1 && walk->strides[1][MJ_ROW_AXIS] == 1 &&
           mj_holds(step->output, mj_walk_size(walk), 1) &&
           mj_walk_stays_in(walk, 0, p->input_start, step->input, 1) &&
           mj_walk_stays_in(walk, 1, 0, step->output, 1);
}

MJ_INLINE void copy_sheet(const mj_walk *walk, const int8_t *from, int8_t *to, uint32_t row_bytes)
{
    const int32_t from_stride = walk->strides[0][MJ_SHEET_AXIS];
    const int32_t to_stride = walk->strides[1][MJ_SHEET_AXIS];
    uint32_t rows = walk->lengths[MJ_SHEET_AXIS];
#pragma nounroll
    do {
        const int8_t *source = from;
        int8_t *target = to;
#pragma nounroll
        for (uint32_t left = row_bytes / 16; left > 0; left--, source += 16, target += 16) {
            for (int at = 0; at < 16; at += 4) {
                mj_store_word(target + at, mj_load_word(source + at));
            }
        }
        mj_copy_bytes(target, source, row_bytes % 16);
        from += from_stride, to += to_stride;
    } while (--rows);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const copy *p = parameters;
    const uint32_t row_bytes = p->walk.lengths[MJ_ROW_AXIS];
    mj_sheet sheet = {.offsets = {p->input_start, 0}};
    do {
        const int8_t *from = (const int8_t *)operands->input + sheet.offsets[0];
        int8_t *to = (int8_t *)operands->output + sheet.offsets[1];
        /* A transpose moves one element at a time. */
        switch (row_bytes) {
        case 1: copy_sheet(&p->walk, from, to, 1); break;
        case 4: copy_sheet(&p->walk, from, to, 4); break;
        default: copy_sheet(&p->walk, from, to, row_bytes);
        }
    } while (mj_next_sheet(&p->walk, &sheet));
}

const mj_kernel mj_copy_kernel = {sizeof(copy), fits, run};
