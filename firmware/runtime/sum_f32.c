/* The sum or the mean of float32 values. */
#include "reduction.h"

typedef struct {
    mj_reduction shape;
    float divisor;
} sum;

static bool fits(const void *parameters, const mj_step *step)
{
    return mj_reduction_fits(parameters, step, sizeof(float), sizeof(float));
}

static void run(const void *parameters, const mj_operands *operands)
{
    const sum *p = parameters;
    const mj_reduction shape = p->shape;
    const float *input = operands->input;
    float *output = operands->output;
    for (uint32_t outer = 0; outer < shape.outer; outer++, input += shape.count * shape.inner) {
        for (uint32_t inner = 0; inner < shape.inner; inner++) {
            float total = 0;
            for (uint32_t i = 0; i < shape.count; i++) {
                total += input[i * shape.inner + inner];
            }
            *output++ = total / p->divisor;
        }
    }
}

const mj_kernel mj_sum_f32_kernel = {sizeof(sum), fits, run};
