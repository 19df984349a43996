/* TensorFlow Lite Micro's (TFLM's) rounding, to the bit. "Qn" has n fractional bits. */
#ifndef MJ_FIXED_POINT_H
#define MJ_FIXED_POINT_H

#include "dsp.h"

#define MJ_SQRT_HALF_Q31 1518500250

/* A multiplier, in the form that takes the fewest instructions: (1 + fraction / 2^32) times a
 * power of two. The fraction is twice TFLM's Q31 mantissa, read as signed. A positive `power` is
 * that power of two itself. A negative one is -2^32 times it, for multipliers under one half. */
typedef struct {
    int32_t fraction;
    int32_t power;
} mj_scale;

/* What turns a sum of int8 products into an output. */
typedef struct {
    int32_t bias;
    mj_scale scale;
} mj_channel;

/* The same for int16, where TFLM sums in 64 bits and rounds once:
 * (sum * multiplier + offset) / 2^(32 + shift). The offset holds the bias and the rounding. */
typedef struct {
    uint32_t offset_low, offset_high;
    int32_t multiplier;
    int32_t shift; /* Negative only for a multiplier of one half or more. */
} mj_wide_channel;

/* For a scale with a negative power, as nearly all have. */
MJ_INLINE int32_t mj_scale_down(int32_t value, mj_scale scale, int32_t offset)
{
    value = mj_add_high_product(value, value, scale.fraction);
    /* One less makes a negative half round away from zero. */
    return mj_subtract_high_product(offset, mj_add(value, value >> 31), scale.power);
}

/* The same and then mj_to_int8, in assembly, with the offset in r3. After a ReLU the offset is -128
 * and every negative value saturates, so MJ_UPWARDS gives the same outputs in less time. */
#define MJ_SCALE_TO_INT8(sum, fraction, power, rounding)                                           \
    "smmlar " sum ", " sum ", " fraction ", " sum "\n" rounding(sum)                               \
    "smmlsr " sum ", " sum ", " power ", r3\n  ssat " sum ", #8, " sum "\n"
#define MJ_AWAY_FROM_ZERO(sum) "add " sum ", " sum ", " sum ", asr #31\n"
#define MJ_UPWARDS(sum)

/* value * scale + offset, rounded twice. */
MJ_INLINE int32_t mj_rescale(int32_t value, mj_scale scale, int32_t offset)
{
    if (__builtin_expect(scale.power < 0, 1)) {
        return mj_scale_down(value, scale, offset);
    }
    value = mj_multiply(value, scale.power);
    return mj_add(mj_add_high_product(value, value, scale.fraction), offset);
}

MJ_INLINE uint64_t mj_wide_offset(const mj_wide_channel *channel)
{
    return (uint64_t)channel->offset_high << 32 | channel->offset_low;
}

MJ_INLINE uint64_t mj_wide_add(uint64_t total, int32_t sum, int32_t multiplier)
{
    return total + (uint64_t)((int64_t)sum * multiplier);
}

MJ_INLINE int16_t mj_wide_output(uint64_t total, int32_t shift)
{
    if (__builtin_expect(shift >= 0, 1)) {
        return mj_to_int16((int32_t)(total >> 32) >> (shift & 31));
    }
    return mj_to_int16((int32_t)((int64_t)total >> (shift & 31)));
}

MJ_INLINE int32_t mj_times_q31(int32_t a, int32_t b)
{
    return (int32_t)(((int64_t)a * b + (1 << 30)) >> 31);
}

/* value / 2^shift, with halves rounded away from zero. */
MJ_INLINE int32_t mj_shift_right(int32_t value, uint32_t shift)
{
    if (shift == 0 || shift > 31) {
        return shift == 0 ? value : 0;
    }
    const int32_t doubled = mj_add(value, value >> 31) >> (shift - 1);
    return (doubled >> 1) + (doubled & 1);
}

/* 1 / (1 + x) in Q31, for x in [0, 1): three Newton-Raphson steps in Q29 from 48/17 - 32/17 d. */
static inline int32_t mj_reciprocal_of_one_plus(uint32_t x)
{
    const int32_t half_denominator = (int32_t)((x + 0x80000000u) >> 1);
    int32_t estimate = 1515870810 + mj_times_q31(half_denominator, -1010580540);
#pragma nounroll
    for (int step = 0; step < 3; step++) {
        const int32_t error = mj_subtract(1 << 29, mj_times_q31(half_denominator, estimate));
        estimate = mj_add(estimate, mj_multiply(4, mj_times_q31(estimate, error)));
    }
    return estimate >= 1 << 30 ? INT32_MAX : mj_multiply(2, estimate);
}

#endif
