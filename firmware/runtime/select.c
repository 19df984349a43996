/* Copies the input's elements to the output only where the second operand's byte is true. */
#include "dsp.h"
#include "walk.h"

typedef struct {
    mj_walk walk;
    uint32_t element_bytes;
} selection;

static bool fits(const void *parameters, const mj_step *step)
{
    const selection *p = parameters;
    return mj_holds(step->output, mj_walk_size(&p->walk), p->element_bytes) &&
           mj_walk_stays_in(&p->walk, 0, 0, step->input, p->element_bytes) &&
           mj_walk_stays_in(&p->walk, 1, 0, step->second, 1);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const selection *p = parameters;
    const uint32_t bytes = p->element_bytes;
    const int8_t *input = operands->input, *conditions = operands->second;
    int8_t *output = operands->output;
    MJ_FOR_WALK(&p->walk, {
        if (conditions[second]) {
            mj_copy_bytes(output, input + first * bytes, bytes);
        }
        output += bytes;
    });
}

const mj_kernel mj_select_kernel = {sizeof(selection), fits, run};
