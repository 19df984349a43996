/* The Cortex-M33's DSP instructions. Each has a twin in plain C, so that the kernels also run on
 * a PC under sanitisers. */
#ifndef MJ_DSP_H
#define MJ_DSP_H

#include "kernel.h"

/* Two int16 values in one word, the first in the low half. */
typedef uint32_t mj_pair;

typedef struct {
    uint32_t first, second;
} mj_two_words;

MJ_INLINE uint32_t mj_load_word(const void *unaligned)
{
    uint32_t word;
    __builtin_memcpy(&word, unaligned, sizeof word);
    return word;
}

MJ_INLINE void mj_store_word(void *unaligned, uint32_t word)
{
    __builtin_memcpy(unaligned, &word, sizeof word);
}

/* A word at a time, whatever the alignment, which the C library's memcpy does not promise. `to` may
 * overlap `from` if it comes first. */
MJ_INLINE void mj_copy_bytes(int8_t *to, const int8_t *from, uint32_t count)
{
#pragma nounroll
    for (; count >= 4; count -= 4, to += 4, from += 4) {
        mj_store_word(to, mj_load_word(from));
    }
#pragma nounroll
    for (; count > 0; count--) {
        *to++ = *from++;
    }
}

MJ_INLINE mj_pair mj_make_pair(int32_t first, int32_t second)
{
    return ((uint32_t)first & 0xFFFFu) | (uint32_t)second << 16;
}

/* Integers wrap, as they do in TensorFlow Lite Micro (TFLM). */
MJ_INLINE int32_t mj_add(int32_t a, int32_t b)
{
    return (int32_t)((uint32_t)a + (uint32_t)b);
}

MJ_INLINE int32_t mj_subtract(int32_t a, int32_t b)
{
    return (int32_t)((uint32_t)a - (uint32_t)b);
}

MJ_INLINE int32_t mj_multiply(int32_t a, int32_t b)
{
    return (int32_t)((uint32_t)a * (uint32_t)b);
}

MJ_INLINE int32_t mj_clamped(int32_t value, int32_t lowest, int32_t highest)
{
    return value < lowest ? lowest : value > highest ? highest : value;
}

#if defined(__ARM_FEATURE_DSP)

/* These two move the pointer on. The compiler seldom finds LDRD and STRD by itself. */
MJ_INLINE mj_two_words mj_take_two(const uint32_t **from)
{
    mj_two_words words;
    __asm__ volatile("ldrd %0, %1, [%2], #8"
                     : "=r"(words.first), "=r"(words.second), "+r"(*from)
                     :
                     : "memory");
    return words;
}

MJ_INLINE void mj_put_two(uint32_t **to, uint32_t first, uint32_t second)
{
    __asm__ volatile("strd %1, %2, [%0], #8" : "+&r"(*to) : "r"(first), "r"(second) : "memory");
}

/* Makes the compiler finish these sums before the next load. It runs out of registers otherwise. */
MJ_INLINE void mj_keep_in_order(int32_t *a, int32_t *b)
{
    __asm__ volatile("" : "+r"(*a), "+r"(*b) : : "memory");
}

MJ_INLINE mj_pair mj_even_bytes(uint32_t word)
{
    return __builtin_arm_sxtb16(word);
}

MJ_INLINE mj_pair mj_odd_bytes(uint32_t word)
{
    mj_pair pair;
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(pair) : "r"(word));
    return pair;
}

MJ_INLINE mj_pair mj_even_bytes_plus(uint32_t word, mj_pair offsets)
{
    return __builtin_arm_sxtab16(offsets, word);
}

MJ_INLINE mj_pair mj_odd_bytes_plus(uint32_t word, mj_pair offsets)
{
    mj_pair pair;
    __asm__("sxtab16 %0, %1, %2, ror #8" : "=r"(pair) : "r"(offsets), "r"(word));
    return pair;
}

MJ_INLINE int32_t mj_dot(mj_pair a, mj_pair b, int32_t sum)
{
    return __builtin_arm_smlad(a, b, sum);
}

/* For each int8 or int16 of the words: `if_not_less` where a >= b, and `if_less` elsewhere. */
MJ_INLINE uint32_t mj_select(uint32_t a, uint32_t b, uint32_t if_not_less, uint32_t if_less,
                             uint32_t element_bytes)
{
    uint32_t chosen, unused;
    if (element_bytes == 1) {
        __asm__("ssub8 %1, %2, %3\n sel %0, %4, %5"
                : "=r"(chosen), "=&r"(unused)
                : "r"(a), "r"(b), "r"(if_not_less), "r"(if_less));
    } else {
        __asm__("ssub16 %1, %2, %3\n sel %0, %4, %5"
                : "=r"(chosen), "=&r"(unused)
                : "r"(a), "r"(b), "r"(if_not_less), "r"(if_less));
    }
    return chosen;
}

MJ_INLINE int8_t mj_to_int8(int32_t value)
{
    return (int8_t)__builtin_arm_ssat(value, 8);
}

MJ_INLINE int16_t mj_to_int16(int32_t value)
{
    return (int16_t)__builtin_arm_ssat(value, 16);
}

/* The compiler would call the maths library, to set errno. */
MJ_INLINE float mj_sqrt(float x)
{
    __asm__("vsqrt.f32 %0, %0" : "+t"(x));
    return x;
}

/* sum + a * b / 2^32, with halves rounded up. */
MJ_INLINE int32_t mj_add_high_product(int32_t sum, int32_t a, int32_t b)
{
    __asm__("smmlar %0, %1, %2, %3" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
    return sum;
}

/* sum - a * b / 2^32, with halves rounded up. */
MJ_INLINE int32_t mj_subtract_high_product(int32_t sum, int32_t a, int32_t b)
{
    __asm__("smmlsr %0, %1, %2, %3" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
    return sum;
}

#else

MJ_INLINE mj_two_words mj_take_two(const uint32_t **from)
{
    *from += 2;
    return (mj_two_words){(*from)[-2], (*from)[-1]};
}

MJ_INLINE void mj_put_two(uint32_t **to, uint32_t first, uint32_t second)
{
    *(*to)++ = first;
    *(*to)++ = second;
}

MJ_INLINE void mj_keep_in_order(int32_t *a, int32_t *b)
{
    (void)a, (void)b;
}

MJ_INLINE mj_pair mj_even_bytes_plus(uint32_t word, mj_pair offsets)
{
    return mj_make_pair((int8_t)word + (int16_t)offsets,
                        (int8_t)(word >> 16) + (int16_t)(offsets >> 16));
}

MJ_INLINE mj_pair mj_odd_bytes_plus(uint32_t word, mj_pair offsets)
{
    return mj_even_bytes_plus(word >> 8, offsets);
}

MJ_INLINE mj_pair mj_even_bytes(uint32_t word)
{
    return mj_even_bytes_plus(word, 0);
}

MJ_INLINE mj_pair mj_odd_bytes(uint32_t word)
{
    return mj_odd_bytes_plus(word, 0);
}

MJ_INLINE int32_t mj_dot(mj_pair a, mj_pair b, int32_t sum)
{
    return mj_add(mj_add(sum, (int16_t)a * (int16_t)b), (int16_t)(a >> 16) * (int16_t)(b >> 16));
}

MJ_INLINE uint32_t mj_select(uint32_t a, uint32_t b, uint32_t if_not_less, uint32_t if_less,
                             uint32_t element_bytes)
{
    const uint32_t bits = 8 * element_bytes, sign = 1u << (bits - 1);
    uint32_t chosen = 0;
    for (uint32_t at = 0; at < 32; at += bits) {
        const uint32_t lane = (2 * sign - 1) << at;
        const bool is_less = ((a ^ sign << at) & lane) < ((b ^ sign << at) & lane);
        chosen |= (is_less ? if_less : if_not_less) & lane;
    }
    return chosen;
}

MJ_INLINE int8_t mj_to_int8(int32_t value)
{
    return (int8_t)mj_clamped(value, INT8_MIN, INT8_MAX);
}

MJ_INLINE int16_t mj_to_int16(int32_t value)
{
    return (int16_t)mj_clamped(value, INT16_MIN, INT16_MAX);
}

MJ_INLINE float mj_sqrt(float x)
{
    return __builtin_sqrtf(x);
}

MJ_INLINE int32_t mj_add_high_product(int32_t sum, int32_t a, int32_t b)
{
    return mj_add(sum, (int32_t)(((int64_t)a * b + 0x80000000) >> 32));
}

MJ_INLINE int32_t mj_subtract_high_product(int32_t sum, int32_t a, int32_t b)
{
    return mj_add(sum, (int32_t)((0x80000000 - (int64_t)a * b) >> 32));
}

#endif

/* One int8, int16 or int32 of an array. */
MJ_INLINE int32_t mj_load(const void *array, uint32_t index, uint32_t element_bytes)
{
    return element_bytes == 1   ? ((const int8_t *)array)[index]
           : element_bytes == 2 ? ((const int16_t *)array)[index]
                                : ((const int32_t *)array)[index];
}

MJ_INLINE void mj_store_saturated(void *array, uint32_t index, uint32_t element_bytes,
                                  int32_t value)
{
    if (element_bytes == 1) {
        ((int8_t *)array)[index] = mj_to_int8(value);
    } else if (element_bytes == 2) {
        ((int16_t *)array)[index] = mj_to_int16(value);
    } else {
        ((int32_t *)array)[index] = value;
    }
}

#endif
