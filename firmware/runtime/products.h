/* Sums of products of int16 patches and int8 weights, for two output channels at once.
 *
 * The weights are stored as [pair of channels][term]. If a term's weights are a c
 * for the first channel and A C for the second, its word holds a A c C, so that SXTB16 yields
 * either pair. An odd number of channels is filled up with one of zeros. */
#ifndef MJ_PRODUCTS_H
#define MJ_PRODUCTS_H

#include "fixed_point.h"
#include "patches.h"

/* This many terms of int16 inputs cannot overflow an int32. */
#define MJ_SAFE_TERMS 248

static inline bool mj_weights_fit(mj_span span, uint32_t channels, uint32_t terms)
{
    return mj_holds(span, mj_times(channels / 2 + channels % 2, terms), 4);
}

/* For one patch. The first channel's sum is in the low half. */
uint64_t mj_pixel_sums(const mj_pair *patch, const uint32_t *weights, uint32_t terms);

/* For a tile's patches: the four sums of the first channel, then those of the second. */
void mj_tile_sums(const mj_pair *patches, const uint32_t *weights, uint32_t terms,
                  int32_t sums[2 * MJ_TILE]);

/* One term of a tile in assembly: 13 instructions of 4 bytes each for 16 MACs. It takes all 14
 * registers, which no compiler manages. r0 points to the patches and r1 to the weights. The sums
 * are r4 to r7 and r8 to r11, and the arguments name the registers that they start from. */
#define MJ_TERM_BYTES 52
#define MJ_TERM_FROM(a0, a1, a2, a3, b0, b1, b2, b3)                                               \
    "ldr r3, [r1], #4\n             ldrd r12, lr, [r0], #8\n"                                      \
    "sxtb16 r2, r3\n                sxtb16 r3, r3, ror #8\n"                                       \
    "smlad r4, r12, r2, " #a0 "\n   smlad r8, r12, r3, " #b0 "\n"                                  \
    "smlad r5, lr, r2, " #a1 "\n    smlad r9, lr, r3, " #b1 "\n"                                   \
    "ldrd r12, lr, [r0], #8\n"                                                                     \
    "smlad r6, r12, r2, " #a2 "\n   smlad r10, r12, r3, " #b2 "\n"                                 \
    "smlad r7, lr, r2, " #a3 "\n    smlad r11, lr, r3, " #b3 "\n"
#define MJ_QUOTED(text) #text
#define MJ_TEXT(macro) MJ_QUOTED(macro)
#define MJ_FIRST_TERM MJ_TERM_FROM(r7, r7, r7, r7, r11, r11, r11, r11)
#define MJ_NEXT_TERM MJ_TERM_FROM(r4, r5, r6, r7, r8, r9, r10, r11)

#endif
