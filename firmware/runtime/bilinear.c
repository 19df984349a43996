/* Bilinear resizing of one image. The second operand has a `sample` for each row of the output,
 * and then one for each column. */
#include "dsp.h"

#define ONE 1024 /* TFLM's integer weights are Q10. */

typedef struct {
    uint32_t height, width, channels, output_height, output_width, element_bytes;
} bilinear;

typedef struct {
    uint32_t lower, upper;
    union { /* Of the upper neighbour. */
        int32_t weight;
        float real_weight;
    };
} sample;

static bool fits(const void *parameters, const mj_step *step)
{
    const bilinear *p = parameters;
    const uint32_t inputs = mj_times(mj_times(p->height, p->width), p->channels);
    const uint32_t outputs = mj_times(mj_times(p->output_height, p->output_width), p->channels);
    return mj_holds(step->input, inputs, p->element_bytes) &&
           mj_holds(step->output, outputs, p->element_bytes) &&
           mj_holds(step->second, mj_times(p->output_height + p->output_width, 3), 4);
}

MJ_INLINE void blend_integers(const void *input, const uint32_t corners[4], int32_t down,
                              int32_t right, uint32_t channels, void *output, uint32_t bytes)
{
    const int32_t up = mj_subtract(ONE, down), left = mj_subtract(ONE, right);
    const int32_t weights[] = {mj_multiply(up, left), mj_multiply(down, left),
                               mj_multiply(up, right), mj_multiply(down, right)};
#pragma nounroll
    for (uint32_t channel = 0; channel < channels; channel++) {
        int64_t sum = 0;
        for (int i = 0; i < 4; i++) {
            sum += (int64_t)mj_load(input, corners[i] + channel, bytes) * weights[i];
        }
        const int64_t rounded = (sum + ONE * ONE / 2 - (sum < 0)) >> 20;
        mj_store_saturated(output, channel, bytes, (int32_t)rounded);
    }
}

static void blend_floats(const float *input, const uint32_t corners[4], float down, float right,
                         uint32_t channels, float *output)
{
#pragma nounroll
    for (const float *end = input + channels; input != end; input++) {
        *output++ = input[corners[0]] * (1 - down) * (1 - right) +
                    input[corners[1]] * down * (1 - right) +
                    input[corners[2]] * (1 - down) * right + input[corners[3]] * down * right;
    }
}

/* `fits` cannot see the table, so a position outside the image is caught here. */
static uint32_t offset_of(const bilinear *p, uint32_t y, uint32_t x)
{
    return y < p->height && x < p->width ? (y * p->width + x) * p->channels : 0;
}

static void run(const void *parameters, const mj_operands *operands)
{
    const bilinear *p = parameters;
    const sample *rows = operands->second, *columns = rows + p->output_height;
    const void *input = operands->input;
    int8_t *output = operands->output;
    for (const sample *y = rows; y != columns; y++) {
        for (const sample *x = columns; x != columns + p->output_width; x++) {
            const uint32_t corners[] = {
                offset_of(p, y->lower, x->lower), offset_of(p, y->upper, x->lower),
                offset_of(p, y->lower, x->upper), offset_of(p, y->upper, x->upper)};
            if (p->element_bytes == 1) {
                blend_integers(input, corners, y->weight, x->weight, p->channels, output, 1);
            } else if (p->element_bytes == 2) {
                blend_integers(input, corners, y->weight, x->weight, p->channels, output, 2);
            } else {
                blend_floats(input, corners, y->real_weight, x->real_weight, p->channels,
                             (float *)output);
            }
            output += p->channels * p->element_bytes;
        }
    }
}

const mj_kernel mj_bilinear_kernel = {sizeof(bilinear), fits, run};
