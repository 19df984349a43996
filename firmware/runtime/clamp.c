/* Keeps int8 or int16 values within bounds, a word of them at a time. */
#include "dsp.h"

typedef struct {
    uint32_t words, element_bytes;
    uint32_t lowest, highest; /* Each repeated to fill its word. */
} clamp;

static bool fits(const void *parameters, const mj_step *step)
{
    return mj_maps(step, ((const clamp *)parameters)->words, 4, 4);
}

MJ_INLINE void clamp_words(const clamp p, const uint32_t *input, uint32_t *output, uint32_t bytes)
{
#pragma unroll 4
    for (uint32_t i = 0; i < p.words; i++) {
        const uint32_t raised = mj_select(input[i], p.lowest, input[i], p.lowest, bytes);
        output[i] = mj_select(raised, p.highest, p.highest, raised, bytes);
    }
}

static void run(const void *parameters, const mj_operands *operands)
{
    const clamp *p = parameters;
    if (p->element_bytes == 1) {
        clamp_words(*p, operands->input, operands->output, 1);
    } else {
        clamp_words(*p, operands->input, operands->output, 2);
    }
}

const mj_kernel mj_clamp_kernel = {sizeof(clamp), fits, run};
