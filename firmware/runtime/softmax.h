/* What the int8 softmax and its logarithm share. The compiler tabulates the exponential in Q31,
 * for each distance that a value can lie below its row's largest. */
#ifndef MJ_SOFTMAX_H
#define MJ_SOFTMAX_H

#include "fixed_point.h"

#define MJ_SUM_INTEGER_BITS 12

MJ_INLINE int32_t mj_largest(const void *input, uint32_t count, uint32_t element_bytes)
{
    int32_t largest = INT32_MIN;
#pragma nounroll
    for (uint32_t i = 0; i < count; i++) {
        const int32_t value = mj_load(input, i, element_bytes);
        largest = value > largest ? value : largest;
    }
    return largest;
}

static inline uint32_t mj_sum_of_exponentials(const int8_t *input, uint32_t count, int32_t largest,
                                              const int32_t *exponentials)
{
    uint64_t sum = 0;
#pragma nounroll
    for (uint32_t i = 0; i < count; i++) {
        const int32_t exponential = exponentials[(uint8_t)(largest - input[i])];
        sum += (uint32_t)mj_shift_right(exponential, MJ_SUM_INTEGER_BITS);
    }
    /* Past 32 bits every share rounds to zero anyway. The sum is 0 only with a false table. */
    return sum == 0 || sum > UINT32_MAX ? UINT32_MAX : (uint32_t)sum;
}

#endif
