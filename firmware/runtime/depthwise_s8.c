/* int8 depthwise convolution. The input's zero point is folded into the biases. */
#include "planes.h"

typedef struct {
    mj_window window;
    int32_t input_zero_point, output_zero_point;
} depthwise;

typedef struct {
    mj_channel channel;
    int32_t zero_point;
} scaling;

static bool fits(const void *parameters, const mj_step *step)
{
    const mj_window *window = parameters;
    return mj_planes_fit(window, step, 1) &&
           mj_holds(step->channels, mj_times(window->output_channels, sizeof(mj_channel) / 4), 4);
}

MJ_NOINLINE void fill_plane(const mj_plane *plane, const int8_t *input)
{
    mj_fill_plane(plane, input, 1);
}

MJ_INLINE void finish(const void *constants, int32_t sum, int8_t *output)
{
    const scaling *s = constants;
    *output = mj_to_int8(mj_rescale(mj_add(sum, s->channel.bias), s->channel.scale, s->zero_point));
}

MJ_NOINLINE void filter_any(const mj_plane *plane, const int8_t *weights, const mj_channel *channel,
                            int32_t zero_point, int8_t *output)
{
    const scaling constants = {*channel, zero_point};
    mj_set_taps(plane, weights);
    mj_filter_plane(plane, finish, &constants, output, 1);
}

/* What the assembly for 3 x 3 filters needs, and which does not change from channel to channel. */
typedef struct {
    const int16_t *values;
    int32_t pitch_bytes, zero_point;
    int32_t stride;       /* From one output of a channel to the next. */
    int32_t paired_bytes; /* Of output, in the part of a row that is done two at a time. */
    int32_t row_bytes, all_bytes;
    int32_t skip_bytes; /* Of the plane, from the end of a row of outputs to the next row. */
} small_filter;

#if defined(__ARM_FEATURE_DSP)

/* A row's weights a b c are held as the pairs a b and b c, in r4 to r9. Two neighbouring outputs
 * then share two words of each row of the plane. r0 points into the plane, and r1 to the output.
 * r2 is the plane's pitch, r3 the zero point, r10 and r11 the sums, and r12 and lr are spare.
 *
 *   stack   0 bias, 4 scale, 12 stride, 16 end of the pairs, 20 stride, 24 end of the row,
 *           28 end of all, 32 row_bytes, 36 skip_bytes */
#define WEIGHTS(ab, bc, at)                                                                        \
    "ldrsb " ab ", [r1, #" at "]\n  ldrsb " bc ", [r1, #" at " + 1]\n"                             \
    "ldrsb lr, [r1, #" at " + 2]\n"                                                                \
    "pkhbt " ab ", " ab ", " bc ", lsl #16\n  pkhbt " bc ", " bc ", lr, lsl #16\n"
#define FIRST(ab, bc, from) "smlad r10, r12, " ab ", " from "\n  smlabt r10, lr, " bc ", r10\n"
#define BOTH(ab, bc, from)                                                                         \
    FIRST(ab, bc, from) "smlatb r11, r12, " ab ", r11\n  smlad r11, lr, " bc ", r11\n"
#define ROWS(sums)                                                                                 \
    "add r12, r0, r2\n          ldrd r12, lr, [r12]\n  ldr r11, [sp]\n" sums("r6", "r7", "r11")    \
    "add r12, r0, r2, lsl #1\n  ldrd r12, lr, [r12]\n" sums("r8", "r9", "r10")                     \
    "ldrd r12, lr, [r0], #4\n" sums("r4", "r5", "r10") "ldrd r12, lr, [sp, #4]\n"
#define SCALE(sum, rounding) MJ_SCALE_TO_INT8(sum, "r12", "lr", rounding)
#define FILTER(rounding)                                                                           \
    "ldr lr, [sp, #16]\n  cmp r1, lr\n  beq 2f\n"                                                  \
    "1:\n" ROWS(BOTH) SCALE("r10", rounding) SCALE("r11", rounding)                                \
    "ldrd r12, lr, [sp, #12]\n  strb r10, [r1]\n  strb r11, [r1, r12]\n"                           \
    "add r1, r1, r12, lsl #1\n  cmp r1, lr\n  bne 1b\n"                                            \
    "ldr r12, [sp, #24]\n  cmp r1, r12\n  beq 3f\n"                                                \
    "2:\n" ROWS(FIRST) SCALE("r10", rounding)                                                      \
    "ldrd r12, lr, [sp, #20]\n  strb r10, [r1]\n  add r1, r12\n  cmp r1, lr\n  bne 2b\n"           \
    "ldr lr, [sp, #16]\n"                                                                          \
    "3: ldr r12, [sp, #28]\n  cmp r1, r12\n  beq 9f\n"                                             \
    "ldrd r10, r11, [sp, #32]\n  add r0, r11\n"                                                    \
    "add lr, r10\n  str lr, [sp, #16]\n  add r10, r1\n  str r10, [sp, #24]\n"                      \
    "cmp r1, lr\n  bne 1b\n  b 2b\n"

__attribute__((naked)) static void filter_small(const small_filter *filter, const int8_t *weights,
                                                const mj_channel *channel, int8_t *output)
{
    __asm__("push {r4-r11, lr}\n"
            "ldrd r8, r12, [r0, #12]\n  ldrd r10, r7, [r0, #20]\n  ldr r11, [r0, #28]\n"
            "add r9, r3, r7\n  add r7, r3, r10\n  add r5, r3, r12\n  mov r4, r8\n  mov r6, r8\n"
            "push {r4-r7, r9-r11}\n"
            "ldm r2, {r4-r6}\n  push {r4-r6}\n"
            WEIGHTS("r4", "r5", "0") WEIGHTS("r6", "r7", "3") WEIGHTS("r8", "r9", "6")
            "mov r1, r3\n  ldm r0, {r0, r2, r3}\n"
            "cmn r3, #128\n  bne 5f\n" FILTER(MJ_UPWARDS) "5:\n" FILTER(MJ_AWAY_FROM_ZERO)
            "9: add sp, #40\n  pop {r4-r11, pc}");
}

#else

static void filter_small(const small_filter *filter, const int8_t *weights,
                         const mj_channel *channel, int8_t *output)
{
    const scaling constants = {*channel, filter->zero_point};
    const int16_t *corner = filter->values;
    for (int32_t at = 0; at < filter->all_bytes; corner += filter->skip_bytes / 2) {
        for (int32_t x = 0; x < filter->row_bytes; x += filter->stride, at += filter->stride) {
            int32_t sum = 0;
            for (int32_t tap = 0; tap < 9; tap++) {
                sum += corner[tap / 3 * filter->pitch_bytes / 2 + tap % 3] * weights[tap];
            }
            finish(&constants, sum, output + at);
            corner += x < filter->paired_bytes ? 1 : 2;
        }
    }
}

#endif

static small_filter small_filter_for(const mj_plane *plane, int32_t zero_point)
{
    const mj_window *window = plane->window;
    const int32_t stride = window->output_channels, width = window->x.output;
    const int32_t paired = window->x.stride == 1 ? width & ~1 : 0;
    const int32_t passed = paired + 2 * (width - paired);
    const int32_t skip = mj_subtract(mj_multiply(window->y.stride, plane->pitch), passed);
    return (small_filter){
        .values = plane->values,
        .pitch_bytes = 2 * plane->pitch,
        .zero_point = zero_point,
        .stride = stride,
        .paired_bytes = paired * stride,
        .row_bytes = width * stride,
        .all_bytes = window->y.output * width * stride,
        .skip_bytes = mj_multiply(2, skip),
    };
}

static void run(const void *parameters, const mj_operands *operands)
{
    const depthwise *p = parameters;
    const mj_window *window = &p->window;
    const int32_t taps = window->y.taps * window->x.taps;
    const int32_t multiplier = window->output_channels / window->input_channels;
    const bool is_small = mj_is_3x3(window) && window->x.stride <= 2;
    const mj_plane plane = mj_make_plane(window, operands->scratch, p->input_zero_point);
    const small_filter filter = small_filter_for(&plane, p->output_zero_point);
    const int8_t *input = operands->input, *weights = operands->second;
    const mj_channel *channel = operands->channels;
    int8_t *output = operands->output;
    for (const int8_t *end = input + window->input_channels; input != end; input++) {
        fill_plane(&plane, input);
#pragma nounroll
        for (int32_t i = 0; i < multiplier; i++, weights += taps, channel++, output++) {
            if (is_small && channel->scale.power < 0) {
                filter_small(&filter, weights, channel, output);
            } else {
                filter_any(&plane, weights, channel, p->output_zero_point, output);
            }
        }
    }
}

const mj_kernel mj_depthwise_s8_kernel = {sizeof(depthwise), fits, run};
