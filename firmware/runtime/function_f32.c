/* Functions of one float32 value. */
#include "exponential.h"
#include "dsp.h"

/* In the order of FLOAT_FUNCTIONS in firmware/compiler/activations.py. */
enum {
    ABS, CEIL, ELU, EXP, FLOOR, GELU, HARD_SWISH, LEAKY_RELU, LOG, LOGISTIC, NEG, ROUND, RSQRT,
    SQRT, SQUARE, TANH,
};

typedef struct {
    uint32_t count, kind;
    float slope; /* Of a leaky ReLU, below zero. */
    uint32_t approximates; /* Of a GELU. */
} function;

static bool fits(const void *parameters, const mj_step *step)
{
    return mj_maps(step, ((const function *)parameters)->count, sizeof(float), sizeof(float));
}

/* x times the normal distribution at x, by Abramowitz and Stegun's formula 7.1.26 for erfc. */
static float gelu(float x)
{
    const float t = 1 / (1 + 0.3275911f * 0.70710678f * __builtin_fabsf(x));
    const float rest = 1.421413741f + t * (-1.453152027f + t * 1.061405429f);
    const float series = 0.254829592f + t * (-0.284496736f + t * rest);
    const float tail = 0.5f * t * series * mj_exp(-0.5f * x * x);
    return x * (x < 0 ? tail : 1 - tail);
}

static float approximate_gelu(float x)
{
    return 0.5f * x * (1 + mj_tanh(0.79788456f * (x + 0.044715f * x * x * x)));
}

#define FOR_EACH(expression)                                                                       \
    _Pragma("nounroll") for (const float *end = input + p.count; input != end; input++) {          \
        const float x = *input;                                                                    \
        *output++ = (expression);                                                                  \
    }                                                                                              \
    break

static void run(const void *parameters, const mj_operands *operands)
{
    const function p = *(const function *)parameters;
    const float *input = operands->input;
    float *output = operands->output;
    switch (p.kind) {
    case ABS: FOR_EACH(__builtin_fabsf(x));
    case CEIL: FOR_EACH(__builtin_ceilf(x));
    case ELU: FOR_EACH(x < 0 ? mj_expm1(x) : x);
    case EXP: FOR_EACH(mj_exp(x));
    case FLOOR: FOR_EACH(__builtin_floorf(x));
    case GELU: FOR_EACH(p.approximates ? approximate_gelu(x) : gelu(x));
    case HARD_SWISH: FOR_EACH(x * __builtin_fminf(__builtin_fmaxf(x + 3, 0), 6) / 6);
    case LEAKY_RELU: FOR_EACH(x > 0 ? x : x * p.slope);
    case LOG: FOR_EACH(mj_log(x));
    case LOGISTIC: FOR_EACH(mj_logistic(x));
    case NEG: FOR_EACH(-x);
    case ROUND: FOR_EACH(__builtin_rintf(x));
    case RSQRT: FOR_EACH(1 / mj_sqrt(x));
    case SQRT: FOR_EACH(mj_sqrt(x));
    case SQUARE: FOR_EACH(x * x);
    case TANH: FOR_EACH(mj_tanh(x));
    }
}

const mj_kernel mj_function_f32_kernel = {sizeof(function), fits, run};
