/* int8 convolution. */
#include "products.h"

#define UNROLLED_TERMS 16

typedef struct {
    mj_window window;
    int32_t input_zero_point, output_zero_point;
    /* The assembly takes this many pairs of channels. Their scales must have negative powers. */
    uint32_t quick_pairs;
} conv;

typedef struct {
    /* For the assembly, which copies these words to its stack. */
    const void *channels_less_8;
    uint32_t remainder_bytes; /* Of the code for the terms that do not fill the loop. */
    const void *patches_end;  /* One less if negative outputs need rounding. */
    int32_t zero_point, stride, three_strides;
    const void *last_channels_less_8;
    const mj_pair *patches;
    const uint32_t *weights; /* The assembly reads this one too. */

    const mj_channel *channels;
    uint32_t terms, quick_channels;
} context;

static bool fits(const void *parameters, const mj_step *step)
{
    const conv *p = parameters;
    const uint32_t channels = p->window.output_channels;
    return mj_patches_fit(&p->window, step, 1) && p->quick_pairs <= channels / 2 &&
           mj_weights_fit(step->second, channels, mj_patch_terms(&p->window, 1)) &&
           mj_holds(step->channels, mj_times(channels, sizeof(mj_channel) / 4), 4);
}

MJ_NOINLINE void multiply_slowly(const context *c, int8_t *output, uint32_t first, uint32_t stop)
{
    const mj_channel *channels = c->channels;
    int32_t sums[2 * MJ_TILE];
    for (uint32_t at = first; at < stop; at++) {
        if (at % 2 == 0) {
            mj_tile_sums(c->patches, c->weights + at / 2 * c->terms, c->terms, sums);
        }
#pragma nounroll
        for (uint32_t pixel = 0; pixel < MJ_TILE; pixel++) {
            const int32_t sum = mj_add(sums[at % 2 * MJ_TILE + pixel], channels[at].bias);
            output[pixel * (uint32_t)c->stride + at] =
                mj_to_int8(mj_rescale(sum, channels[at].scale, c->zero_point));
        }
    }
}

#if defined(__ARM_FEATURE_DSP)

#define SCALE(sum, rounding) MJ_SCALE_TO_INT8(sum, "r0", "r2", rounding)
#define STORE(s0, s1, s2, s3)                                                                      \
    "strb " s1 ", [lr, r0]\n  strb " s2 ", [lr, r0, lsl #1]\n  strb " s3 ", [lr, r2]\n"            \
    "strb " s0 ", [lr], #1\n"
#define FINISH_PAIR(rounding)                                                                      \
    "ldrd lr, r12, [sp]\n  ldrd r0, r2, [r12, #12]\n"                                              \
    SCALE("r4", rounding) SCALE("r5", rounding) SCALE("r6", rounding) SCALE("r7", rounding)        \
    "ldrd r0, r2, [r12, #24]!\n"                                                                   \
    SCALE("r8", rounding) SCALE("r9", rounding) SCALE("r10", rounding) SCALE("r11", rounding)      \
    "ldrd r0, r2, [sp, #20]\n" STORE("r4", "r5", "r6", "r7") STORE("r8", "r9", "r10", "r11")       \
    "ldrd r2, r0, [sp, #28]\n  strd lr, r12, [sp]\n  cmp r12, r2\n  bne 0b\n"                      \
    "add sp, #36\n  pop {r4-r11, pc}\n"

/* The stack holds the output pointer, and then the context's first eight words. r12 points 8 bytes
 * before the pair's channels, so that loading the last scale also moves it on. */
__attribute__((naked)) static void multiply_quickly(const void *context, void *output)
{
    __asm__("push {r4-r11, lr}\n"
            "ldm r0, {r2-r10}\n"
            "adr.w r0, 2f + 1\n  sub r3, r0, r3\n"
            "push {r1-r9}\n"
            "mov r0, r9\n  mov r1, r10\n  mov r12, r2\n"
            "0: ldr r7, [r12, #8]\n  ldr r11, [r12, #20]\n" MJ_FIRST_TERM "ldr pc, [sp, #8]\n"
            "1: .rept " MJ_TEXT(UNROLLED_TERMS) "\n" MJ_NEXT_TERM ".endr\n"
            "2: ldrd r2, r3, [sp, #12]\n  cmp r0, r2\n  blo 1b\n  bne 3f\n" FINISH_PAIR(MJ_UPWARDS)
            "3:\n" FINISH_PAIR(MJ_AWAY_FROM_ZERO));
}

#else

static void multiply_quickly(const void *c, void *output)
{
    multiply_slowly(c, output, 0, ((const context *)c)->quick_channels);
}

#endif

static void multiply_tile(const void *any, void *output)
{
    const context *c = any;
    if (c->quick_channels > 0) {
        multiply_quickly(c, output);
    }
    multiply_slowly(c, output, c->quick_channels, (uint32_t)c->stride);
}

static void multiply_pixel(const void *any, void *pixel)
{
    const context c = *(const context *)any;
    const uint32_t *weights = c.weights;
    const mj_channel *channel = c.channels;
    int8_t *output = pixel;
    for (int32_t left = c.stride; left > 0; left -= 2, weights += c.terms, channel += 2) {
        const uint64_t sums = mj_pixel_sums(c.patches, weights, c.terms);
        for (int32_t i = 0; i < 2 && i < left; i++) {
            const int32_t sum = mj_add((int32_t)(uint32_t)(sums >> 32 * i), channel[i].bias);
            *output++ = mj_to_int8(mj_rescale(sum, channel[i].scale, c.zero_point));
        }
    }
}

static void run(const void *parameters, const mj_operands *operands)
{
    const conv *p = parameters;
    const int32_t channels = p->window.output_channels, *biases = operands->channels;
    const uint32_t terms = mj_patch_terms(&p->window, 1), stride = sizeof(mj_channel) / 4;
    const context c = {
        .channels_less_8 = biases - 2,
        .remainder_bytes = (terms - 1) % UNROLLED_TERMS * MJ_TERM_BYTES,
        .patches_end = (const int8_t *)operands->scratch + 4 * MJ_TILE * terms -
                       (p->output_zero_point != INT8_MIN),
        .zero_point = p->output_zero_point,
        .stride = channels,
        .three_strides = mj_multiply(3, channels),
        .last_channels_less_8 = biases + 2 * p->quick_pairs * stride - 2,
        .patches = operands->scratch,
        .weights = operands->second,
        .channels = operands->channels,
        .terms = terms,
        .quick_channels = 2 * p->quick_pairs,
    };
    const bool all_quick = c.quick_channels == (uint32_t)channels;
    const mj_convolution convolution = {
        1, p->input_zero_point, all_quick ? multiply_quickly : multiply_tile, multiply_pixel, &c};
    mj_convolve(&convolution, &p->window, operands);
}

const mj_kernel mj_conv_s8_kernel = {sizeof(conv), fits, run};
