/* A fully connected layer from int8 to int8 or int16. The scales come after the biases: one for
 * all units, or one each. */
#include "dense.h"

#define GROUP 4

typedef struct {
    uint32_t inputs, units, scale_count, output_bytes;
    int32_t zero_point;
} dense;

static bool fits(const void *parameters, const mj_step *step)
{
    const dense *p = parameters;
    return mj_holds(step->input, p->inputs, 1) && mj_is_int8_or_int16(p->output_bytes) &&
           mj_holds(step->output, p->units, p->output_bytes) &&
           mj_holds(step->second, mj_times(p->units, mj_words(p->inputs)), 4) &&
           (p->scale_count == 1 || p->scale_count == p->units) &&
           mj_holds(step->channels, p->units + 2 * p->scale_count, 4);
}

MJ_INLINE int32_t add_quad(int32_t sum, mj_pair even, mj_pair odd, uint32_t weights)
{
    return mj_dot(odd, mj_odd_bytes(weights), mj_dot(even, mj_even_bytes(weights), sum));
}

MJ_INLINE void add_quads(const int8_t *input, const uint32_t **weights, int32_t sums[GROUP])
{
    const uint32_t quad = mj_load_word(input);
    const mj_pair even = mj_even_bytes(quad), odd = mj_odd_bytes(quad);
    for (int unit = 0; unit < GROUP; unit += 2) {
        const mj_two_words two = mj_take_two(weights);
        sums[unit] = add_quad(sums[unit], even, odd, two.first);
        sums[unit + 1] = add_quad(sums[unit + 1], even, odd, two.second);
        mj_keep_in_order(&sums[unit], &sums[unit + 1]);
    }
}

MJ_NOINLINE int32_t sum_unit(const int8_t *input, const uint32_t *weights, uint32_t quads)
{
    int32_t sum = 0;
#pragma nounroll
    for (const uint32_t *end = weights + quads; weights != end; input += 4) {
        const uint32_t quad = mj_load_word(input);
        sum = add_quad(sum, mj_even_bytes(quad), mj_odd_bytes(quad), *weights++);
    }
    return sum;
}

/* Moves the matrix on past its whole groups, and returns the output that follows theirs. */
MJ_INLINE int8_t *multiply_groups(mj_matrix_s8 *m, const int8_t *input, int8_t *output,
                                  uint32_t bytes)
{
    const uint32_t *weights = m->weights;
    const int8_t *passes = input + 4 * (m->quads % 4), *end = input + 4 * m->quads;
#pragma nounroll
    for (; m->units >= GROUP; m->units -= GROUP, m->biases += GROUP, output += GROUP * bytes) {
        int32_t sums[GROUP] = {m->biases[0], m->biases[1], m->biases[2], m->biases[3]};
        const int8_t *quad = input;
#pragma nounroll
        for (; quad != passes; quad += 4) {
            add_quads(quad, &weights, sums);
        }
#pragma nounroll
        for (; quad != end; quad += 16) {
#pragma unroll
            for (int at = 0; at < 16; at += 4) {
                add_quads(quad + at, &weights, sums);
            }
        }
        const mj_scale *scales = m->scales;
        const int32_t zero_point = m->zero_point;
#pragma unroll
        for (uint32_t i = 0; i < GROUP; i++) {
            mj_store_saturated(output, i, bytes, mj_rescale(sums[i], scales[i], zero_point));
        }
        m->scales = m->repeats_scales ? scales : scales + GROUP;
    }
    m->weights = weights;
    return output;
}

__attribute__((noinline)) void mj_dense_s8(const mj_matrix_s8 *matrix, const int8_t *input,
                                           void *output)
{
    mj_matrix_s8 m = *matrix;
    output = m.output_bytes == 1 ? multiply_groups(&m, input, output, 1)
                                 : multiply_groups(&m, input, output, 2);
#pragma nounroll
    for (uint32_t i = 0; i < m.units; i++) {
        const int32_t sum = mj_add(sum_unit(input, m.weights + i * m.quads, m.quads), m.biases[i]);
        mj_store_saturated(output, i, m.output_bytes, mj_rescale(sum, m.scales[i], m.zero_point));
    }
}

static void run(const void *parameters, const mj_operands *operands)
{
    const dense *p = parameters;
    const int32_t *biases = operands->channels;
    const mj_scale *scales = (const mj_scale *)(biases + p->units);
    const mj_scale repeated[GROUP] = {*scales, *scales, *scales, *scales};
    const mj_matrix_s8 matrix = {
        .weights = operands->second,
        .quads = mj_words(p->inputs),
        .units = p->units,
        .biases = biases,
        .scales = p->scale_count == 1 ? repeated : scales,
        .repeats_scales = p->scale_count == 1,
        .zero_point = p->zero_point,
        .output_bytes = p->output_bytes,
    };
    mj_dense_s8(&matrix, operands->input, operands->output);
}

const mj_kernel mj_dense_s8_kernel = {sizeof(dense), fits, run};
