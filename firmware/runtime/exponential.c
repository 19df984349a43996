#include "exponential.h"

#include "kernel.h"

/* ln 2 is split so that its first part times an exponent is exact. */
#define LN2_HIGH 0.693359375f
#define LN2_LOW -2.12194440e-4f

typedef union {
    uint32_t bits;
    float value;
} float_bits;

/* e^x - less. Subtracting here keeps the digits of a result near zero. */
MJ_INLINE float exp_less(float x, float less)
{
    if (!(x > -87.0f && x < 88.3f)) {
        return x < 0 ? -less : x * __builtin_inff();
    }
    /* x = n ln 2 + r */
    const float n = __builtin_roundf(x * 1.44269504f);
    const float r = x - n * LN2_HIGH - n * LN2_LOW;
    const float tail = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040)));
    const float rise = r + r * r * (1.0f / 2 + r * (1.0f / 6 + r * tail));
    const float_bits power_of_two = {(uint32_t)((int32_t)n + 127) << 23};
    return rise * power_of_two.value + (power_of_two.value - less);
}

__attribute__((noinline)) float mj_exp(float x)
{
    return exp_less(x, 0);
}

__attribute__((noinline)) float mj_expm1(float x)
{
    return exp_less(x, 1);
}

float mj_log(float x)
{
    if (!(x > 0 && x <= __FLT_MAX__)) {
        return x == 0 ? -__builtin_inff() : x > 0 ? x : __builtin_nanf("");
    }
    /* x = 2^n m, with m between the square roots of 1/2 and 2. */
    const bool is_subnormal = x < __FLT_MIN__;
    float_bits m = {.value = is_subnormal ? x * 0x1p24f : x};
    const int32_t exponent = (int32_t)(m.bits - 0x3F3504F3u) >> 23;
    m.bits -= (uint32_t)exponent << 23;
    const float n = (float)(exponent - 24 * is_subnormal);
    const float s = (m.value - 1) / (m.value + 1), s2 = s * s;
    const float series = 2 + s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7 + s2 * (2.0f / 9))));
    return n * LN2_HIGH + (n * LN2_LOW + s * series);
}

float mj_logistic(float x)
{
    const float decay = mj_exp(-__builtin_fabsf(x));
    return (x < 0 ? decay : 1) / (1 + decay);
}

float mj_tanh(float x)
{
    const float fall = mj_expm1(-2 * __builtin_fabsf(x));
    return (x < 0 ? fall : -fall) / (2 + fall);
}
