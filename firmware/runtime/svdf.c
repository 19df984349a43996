/* The second half of an SVDF layer. The input holds each filter's new feature, which a dense step
 * has worked out as int16 or float32. The state holds each filter's last `memory` features, and
 * the second operand their weights, both as int8, int16 or float32. */
#include "dot.h"
#include "fixed_point.h"

typedef struct {
    uint32_t units, rank, memory, state_bytes;
    int32_t state_zero_point, zero_point;
    mj_scale scale;
} svdf;

static bool fits(const void *parameters, const mj_step *step)
{
    const svdf *p = parameters;
    const uint32_t filters = mj_times(p->units, p->rank), kept = mj_times(filters, p->memory);
    const bool is_float = p->state_bytes == sizeof(float);
    return mj_holds(step->input, filters, is_float ? 4 : 2) &&
           mj_holds(step->state, kept, p->state_bytes) &&
           mj_holds(step->second, kept, p->state_bytes) && mj_holds(step->channels, p->units, 4) &&
           mj_holds(step->output, p->units, is_float ? 4 : 1);
}

/* Adds the filter's new feature to its past, and weighs that. */
MJ_INLINE int32_t filter_integers(const svdf *p, const mj_operands *operands, uint32_t filter)
{
    const int32_t feature = ((const int16_t *)operands->input)[filter];
    const uint32_t start = filter * p->memory;
    if (p->state_bytes == 2) {
        int16_t *past = (int16_t *)operands->state + start;
        past[p->memory - 1] = (int16_t)feature;
        return mj_dot_s16(past, (const int16_t *)operands->second + start, p->memory);
    }
    int8_t *past = (int8_t *)operands->state + start;
    /* TFLM saturates before it adds the zero point, and lets that sum wrap. */
    past[p->memory - 1] = (int8_t)mj_add(mj_to_int8(feature), p->state_zero_point);
    const int8_t *weights = (const int8_t *)operands->second + start;
    return mj_dot_s8(past, p->state_zero_point, weights, 0, p->memory);
}

static float filter_floats(const svdf *p, const mj_operands *operands, uint32_t filter)
{
    float *past = (float *)operands->state + filter * p->memory;
    past[p->memory - 1] = ((const float *)operands->input)[filter];
    return mj_dot_f32(past, (const float *)operands->second + filter * p->memory, p->memory);
}

static void run(const void *parameters, const mj_operands *given)
{
    const svdf p = *(const svdf *)parameters;
    const mj_operands operands = *given;
    int8_t *state = operands.state;
    mj_copy_bytes(state, state + p.state_bytes, (p.units * p.rank * p.memory - 1) * p.state_bytes);
    for (uint32_t unit = 0, filter = 0; unit < p.units; unit++) {
        if (p.state_bytes == sizeof(float)) {
            float sum = ((const float *)operands.channels)[unit];
            for (uint32_t left = p.rank; left > 0; left--) {
                sum += filter_floats(&p, &operands, filter++);
            }
            ((float *)operands.output)[unit] = sum;
        } else {
            int32_t sum = ((const int32_t *)operands.channels)[unit];
            for (uint32_t left = p.rank; left > 0; left--) {
                sum = mj_add(sum, filter_integers(&p, &operands, filter++));
            }
            ((int8_t *)operands.output)[unit] = mj_to_int8(mj_rescale(sum, p.scale, p.zero_point));
        }
    }
}

const mj_kernel mj_svdf_kernel = {sizeof(svdf), fits, run};
