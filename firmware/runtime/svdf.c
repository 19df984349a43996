/* The second half of an SVDF layer. The input holds each filter's new feature, which a dense step
 * has worked out as int16 or float32. The state holds each filter's last `memory` features, and
 * the second operand their weights, both as int8, int16 or float32. */
#include "fixed_point.h"

typedef struct {
    uint32_t units, rank, memory, state_bytes;
    int32_t state_zero_point, output_zero_point;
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

MJ_INLINE void filter_integers(const svdf p, const mj_operands *operands, uint32_t bytes)
{
    const int16_t *feature = operands->input;
    const int8_t *weights = operands->second;
    int8_t *state = operands->state;
    for (uint32_t unit = 0; unit < p.units; unit++) {
        int32_t sum = ((const int32_t *)operands->channels)[unit];
        for (uint32_t filter = 0; filter < p.rank; filter++, feature++) {
            /* TFLM saturates before it adds the zero point, and lets that sum wrap. */
            int32_t value = mj_add(bytes == 1 ? mj_to_int8(*feature) : *feature, p.state_zero_point);
            value = bytes == 1 ? (int8_t)value : (int16_t)value;
#pragma nounroll
            for (uint32_t i = p.memory; i-- > 0;) {
                const int32_t older = mj_load(state, i, bytes);
                mj_store_saturated(state, i, bytes, value);
                value = mj_subtract(value, p.state_zero_point);
                sum = mj_add(sum, mj_multiply(value, mj_load(weights, i, bytes)));
                value = older;
            }
            state += p.memory * bytes, weights += p.memory * bytes;
        }
        mj_store_saturated(operands->output, unit, 1, mj_rescale(sum, p.scale, p.output_zero_point));
    }
}

static void filter_floats(const svdf p, const mj_operands *operands)
{
    const float *feature = operands->input, *weights = operands->second;
    float *state = operands->state;
    for (uint32_t unit = 0; unit < p.units; unit++) {
        float total = ((const float *)operands->channels)[unit];
        for (uint32_t filter = 0; filter < p.rank; filter++) {
            float sum = 0;
#pragma nounroll
            for (uint32_t left = p.memory - 1; left > 0; left--, state++) {
                state[0] = state[1];
                sum += state[0] * *weights++;
            }
            *state = *feature++;
            total += sum + *state++ * *weights++;
        }
        ((float *)operands->output)[unit] = total;
    }
}

static void run(const void *parameters, const mj_operands *operands)
{
    const svdf *p = parameters;
    switch (p->state_bytes) {
    case 1: filter_integers(*p, operands, 1); break;
    case 2: filter_integers(*p, operands, 2); break;
    default: filter_floats(*p, operands);
    }
}

const mj_kernel mj_svdf_kernel = {sizeof(svdf), fits, run};
