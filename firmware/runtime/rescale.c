/* From int8, int16 or int32 to any of them, with one slope above zero and another below. That is a
 * change of scale, a ReLU, a leaky ReLU or an absolute value, where a table would be too large. */
#include "fixed_point.h"

typedef struct {
    uint32_t count, input_bytes, output_bytes;
    int32_t input_zero_point, output_zero_point;
    mj_scale above, below;
    int32_t sign_below;
} rescale;

static bool fits(const void *parameters, const mj_step *step)
{
    const rescale *p = parameters;
    return mj_maps(step, p->count, p->input_bytes, p->output_bytes);
}

MJ_INLINE void convert(const rescale p, const void *input, void *output, uint32_t input_bytes,
                       uint32_t output_bytes)
{
#pragma nounroll
    for (uint32_t i = 0; i < p.count; i++) {
        const int32_t value = mj_subtract(mj_load(input, i, input_bytes), p.input_zero_point);
        const int32_t scaled =
            value >= 0 ? mj_rescale(value, p.above, 0)
                       : mj_multiply(mj_rescale(value, p.below, 0), p.sign_below);
        mj_store_saturated(output, i, output_bytes, mj_add(scaled, p.output_zero_point));
    }
}

static void run(const void *parameters, const mj_operands *operands)
{
    const rescale *p = parameters;
    if (p->input_bytes == 2 && p->output_bytes == 2) {
        convert(*p, operands->input, operands->output, 2, 2);
    } else {
        convert(*p, operands->input, operands->output, p->input_bytes, p->output_bytes);
    }
}

const mj_kernel mj_rescale_kernel = {sizeof(rescale), fits, run};
