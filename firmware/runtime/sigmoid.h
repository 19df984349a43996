/* The int16 logistic function and tanh, in Q15. Both interpolate one table of the logistic
 * function, in Q16 and in steps of 1/24. Their argument is in steps of 1 / (3 * 4096). */
#ifndef MJ_SIGMOID_H
#define MJ_SIGMOID_H

#include "dsp.h"

#define MJ_SIGMOID_ENTRIES 256

/* Brings a stored value to the argument's steps. */
typedef struct {
    int32_t multiplier, rounding;
    uint32_t shift;
} mj_sigmoid_scale;

MJ_INLINE int32_t mj_sigmoid_argument(int32_t stored, mj_sigmoid_scale scale)
{
    return mj_add(mj_multiply(stored, scale.multiplier), scale.rounding) >> (scale.shift & 31);
}

/* The table at |argument| / 2^bits, with that many more fractional bits. */
MJ_INLINE int32_t mj_upper_half(const uint16_t *table, int32_t argument, int bits, int32_t beyond)
{
    const uint32_t size = argument < 0 ? -(uint32_t)argument : (uint32_t)argument;
    const uint32_t index = size >> bits;
    if (index >= MJ_SIGMOID_ENTRIES - 1) {
        return beyond;
    }
    const int32_t lower = table[index], part = (int32_t)(size & ((1u << bits) - 1));
    return (lower << bits) + part * (table[index + 1] - lower);
}

MJ_INLINE int16_t mj_logistic_q15(const uint16_t *table, int32_t argument)
{
    const int32_t upper = mj_upper_half(table, argument, 9, INT16_MAX << 10);
    return (int16_t)(((argument >= 0 ? upper : (1 << 25) - 1 - upper) + (1 << 9)) >> 10);
}

MJ_INLINE int16_t mj_tanh_q15(const uint16_t *table, int32_t argument)
{
    const int32_t upper = mj_upper_half(table, argument, 8, UINT16_MAX << 8) - (1 << 23);
    return (int16_t)(((argument >= 0 ? upper : -1 - upper) + (1 << 7)) >> 8);
}

#endif
