/* Picks slices from the middle axis of [outer, length, slice], by the int32 second operand. */
#include "dsp.h"

typedef struct {
    uint32_t outer, length, slice_bytes, index_count;
} gather;

static bool fits(const void *parameters, const mj_step *step)
{
    const gather *p = parameters;
    const uint32_t across_bytes = mj_times(p->outer, p->slice_bytes);
    return mj_holds(step->input, mj_times(across_bytes, p->length), 1) &&
           mj_holds(step->output, mj_times(across_bytes, p->index_count), 1) &&
           mj_holds(step->second, p->index_count, 4);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const gather p = *(const gather *)parameters;
    const int8_t *input = operands->input;
    const int32_t *indices = operands->second;
    int8_t *output = operands->output;
    for (uint32_t outer = 0; outer < p.outer; outer++, input += p.length * p.slice_bytes) {
        for (uint32_t i = 0; i < p.index_count; i++, output += p.slice_bytes) {
            /* The indices may be the model's input, and so anything at all. */
            const uint32_t index = (uint32_t)mj_clamped(indices[i], 0, (int32_t)p.length - 1);
            mj_copy_bytes(output, input + index * p.slice_bytes, p.slice_bytes);
        }
    }
}

const mj_kernel mj_gather_kernel = {sizeof(gather), fits, run};
