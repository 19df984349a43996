/* Functions of one float32 value. */
#include "exponential.h"
#include "kernel.h"

/* In the order of FLOAT_FUNCTIONS in firmware/compiler/activations.py. */
enum {
    ABS, CEIL, ELU, EXP, FLOOR, HARD_SWISH, LEAKY_RELU, LOG, LOGISTIC, NEG, ROUND, RSQRT, SQRT,
    SQUARE, TANH,
};

typedef struct {
    uint32_t count, kind;
    float slope; /* Of a leaky ReLU, below zero. */
} function;

static bool fits(const void *parameters, const mj_step *step)
{
    return mj_maps(step, ((const function *)parameters)->count, sizeof(float), sizeof(float));
}

/* The compiler would call the maths library, to set errno. */
MJ_INLINE float square_root(float x)
{
#if defined(__ARM_FEATURE_DSP)
    __asm__("vsqrt.f32 %0, %0" : "+t"(x));
    return x;
#else
    return __builtin_sqrtf(x);
#endif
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
    case HARD_SWISH: FOR_EACH(x * __builtin_fminf(__builtin_fmaxf(x + 3, 0), 6) / 6);
    case LEAKY_RELU: FOR_EACH(x > 0 ? x : x * p.slope);
    case LOG: FOR_EACH(mj_log(x));
    case LOGISTIC: FOR_EACH(mj_logistic(x));
    case NEG: FOR_EACH(-x);
    case ROUND: FOR_EACH(__builtin_rintf(x));
    case RSQRT: FOR_EACH(1 / square_root(x));
    case SQRT: FOR_EACH(square_root(x));
    case SQUARE: FOR_EACH(x * x);
    case TANH: FOR_EACH(mj_tanh(x));
    }
}

const mj_kernel mj_function_f32_kernel = {sizeof(function), fits, run};
