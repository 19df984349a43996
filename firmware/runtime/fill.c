#include "kernel.h"

typedef struct {
    uint32_t words;
    uint32_t pattern;
} fill;

static bool fits(const void *parameters, const mj_step *step)
{
    return mj_holds(step->output, ((const fill *)parameters)->words, 4);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const fill p = *(const fill *)parameters;
    uint32_t *output = operands->output;
    for (uint32_t i = 0; i < p.words; i++) {
        output[i] = p.pattern;
    }
}

const mj_kernel mj_fill_kernel = {sizeof(fill), fits, run};
