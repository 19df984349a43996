#include "products.h"

#if defined(__ARM_FEATURE_DSP)

/* The loop holds eight terms, and is entered where the remainder is left to do. */
__attribute__((naked)) void mj_tile_sums(const mj_pair *patches, const uint32_t *weights,
                                         uint32_t terms, int32_t sums[2 * MJ_TILE])
{
    __asm__("push {r3-r11, lr}\n"
            "add r4, r0, r2, lsl #4\n"
            "sub r2, #1\n  and r2, #7\n  mov r3, #" MJ_TEXT(MJ_TERM_BYTES) "\n"
            "adr.w r5, 2f + 1\n  mls r5, r2, r3, r5\n"
            "strd r4, r5, [sp, #-8]!\n"
            "mov r7, #0\n  mov r11, #0\n" MJ_FIRST_TERM "ldr pc, [sp, #4]\n"
            "1: .rept 8\n" MJ_NEXT_TERM ".endr\n"
            "2: ldr r2, [sp]\n  cmp r0, r2\n  bne 1b\n"
            "ldr r0, [sp, #8]\n"
            "strd r4, r5, [r0]\n        strd r6, r7, [r0, #8]\n"
            "strd r8, r9, [r0, #16]\n   strd r10, r11, [r0, #24]\n"
            "add sp, #12\n  pop {r4-r11, pc}");
}

#else

void mj_tile_sums(const mj_pair *patches, const uint32_t *weights, uint32_t terms,
                  int32_t sums[2 * MJ_TILE])
{
    for (uint32_t pixel = 0; pixel < MJ_TILE; pixel++) {
        int32_t a = 0, b = 0;
        for (uint32_t term = 0; term < terms; term++) {
            a = mj_dot(patches[MJ_TILE * term + pixel], mj_even_bytes(weights[term]), a);
            b = mj_dot(patches[MJ_TILE * term + pixel], mj_odd_bytes(weights[term]), b);
        }
        sums[pixel] = a, sums[MJ_TILE + pixel] = b;
    }
}

#endif
