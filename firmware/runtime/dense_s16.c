/* A fully connected layer with int16 inputs and outputs. The input is its own patch. */
#include "dense.h"

typedef struct {
    uint32_t terms, units;
} dense;

static bool fits(const void *parameters, const mj_step *step)
{
    const dense *p = parameters;
    return mj_holds(step->input, p->terms, 4) && mj_holds(step->output, p->units, 2) &&
           mj_weights_fit(step->second, p->units, p->terms) &&
           mj_holds(step->channels, mj_times(p->units, sizeof(mj_wide_channel) / 4), 4);
}

__attribute__((noinline)) void mj_dense_s16(const uint32_t *weights, uint32_t terms,
                                            const mj_wide_channel *channels, uint32_t units,
                                            const mj_pair *patch, int16_t *output)
{
    for (uint32_t unit = 0; unit < units; unit += 2, weights += terms) {
        const uint32_t next = unit + 1 < units ? unit + 1 : unit;
        const mj_wide_channel *a = &channels[unit], *b = &channels[next];
        uint64_t total_a = mj_wide_offset(a), total_b = mj_wide_offset(b);
        for (uint32_t done = 0; done < terms; done += MJ_SAFE_TERMS) {
            const uint32_t count = terms - done < MJ_SAFE_TERMS ? terms - done : MJ_SAFE_TERMS;
            const uint64_t sums = mj_pixel_sums(patch + done, weights + done, count);
            total_a = mj_wide_add(total_a, (int32_t)(uint32_t)sums, a->multiplier);
            total_b = mj_wide_add(total_b, (int32_t)(uint32_t)(sums >> 32), b->multiplier);
        }
        /* In this order, a last unit with no partner gets its own value. */
        output[next] = mj_wide_output(total_b, b->shift);
        output[unit] = mj_wide_output(total_a, a->shift);
    }
}

static void run(const void *parameters, const mj_operands *operands)
{
    const dense *p = parameters;
    mj_dense_s16(operands->second, p->terms, operands->channels, p->units, operands->input,
                 operands->output);
}

const mj_kernel mj_dense_s16_kernel = {sizeof(dense), fits, run};
