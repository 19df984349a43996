/* float32 softmax, or its logarithm. */
#include "exponential.h"
#include "kernel.h"

typedef struct {
    uint32_t rows, classes;
    float beta;
    uint32_t takes_logarithm;
} softmax;

static bool fits(const void *parameters, const mj_step *step)
{
    const softmax *p = parameters;
    return mj_maps(step, mj_times(p->rows, p->classes), sizeof(float), sizeof(float));
}

static void run(const void *parameters, const mj_operands *operands)
{
    const softmax p = *(const softmax *)parameters;
    const float *input = operands->input;
    float *output = operands->output;
    for (uint32_t row = 0; row < p.rows; row++, input += p.classes, output += p.classes) {
        float largest = -__FLT_MAX__, sum = 0;
#pragma nounroll
        for (uint32_t i = 0; i < p.classes; i++) {
            largest = __builtin_fmaxf(largest, input[i]);
        }
#pragma nounroll
        for (uint32_t i = 0; i < p.classes; i++) {
            const float exponent = (input[i] - largest) * p.beta, exponential = mj_exp(exponent);
            output[i] = p.takes_logarithm ? exponent : exponential;
            sum += exponential;
        }
        const float log_sum = p.takes_logarithm ? mj_log(sum) : 0;
#pragma nounroll
        for (uint32_t i = 0; i < p.classes; i++) {
            output[i] = p.takes_logarithm ? output[i] - log_sum : output[i] / sum;
        }
    }
}

const mj_kernel mj_softmax_f32_kernel = {sizeof(softmax), fits, run};
