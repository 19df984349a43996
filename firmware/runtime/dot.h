/* The sum of products of two rows that need no alignment. */
#ifndef MJ_DOT_H
#define MJ_DOT_H

#include "dsp.h"

MJ_INLINE int32_t mj_dot_s8(const int8_t *a, int32_t a_zero_point, const int8_t *b,
                            int32_t b_zero_point, uint32_t count)
{
    const int32_t a_offset = -(int8_t)a_zero_point, b_offset = -(int8_t)b_zero_point;
    const mj_pair a_offsets = mj_make_pair(a_offset, a_offset);
    const mj_pair b_offsets = mj_make_pair(b_offset, b_offset);
    int32_t sum = 0;
#pragma nounroll
    for (uint32_t left = count / 4; left > 0; left--, a += 4, b += 4) {
        const uint32_t x = mj_load_word(a), y = mj_load_word(b);
        sum = mj_dot(mj_even_bytes_plus(x, a_offsets), mj_even_bytes_plus(y, b_offsets), sum);
        sum = mj_dot(mj_odd_bytes_plus(x, a_offsets), mj_odd_bytes_plus(y, b_offsets), sum);
    }
#pragma nounroll
    for (uint32_t left = count % 4; left > 0; left--) {
        sum = mj_add(sum, (*a++ + a_offset) * (*b++ + b_offset));
    }
    return sum;
}

MJ_INLINE int32_t mj_dot_s16(const int16_t *a, const int16_t *b, uint32_t count)
{
    int32_t sum = count % 2 ? *a++ * *b++ : 0;
#pragma nounroll
    for (uint32_t left = count / 2; left > 0; left--, a += 2, b += 2) {
        sum = mj_dot(mj_load_word(a), mj_load_word(b), sum);
    }
    return sum;
}

MJ_INLINE float mj_dot_f32(const float *a, const float *b, uint32_t count)
{
    float sum = 0;
#pragma unroll 4
    for (uint32_t i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

#endif
