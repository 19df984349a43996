/* An LSTM over a sequence of int8 or int16, with int8 weights and an int16 cell.
 *
 *   second    eight matrices: from the input to each gate, then from the last output to each
 *   channels  the sigmoid table; then each matrix's int32 biases, or its mj_wide_channels
 *   state     the cell, then from the next whole word on the last output
 *   scratch   each matrix's products in Q12, then for int16 an aligned copy of its input */
#include "dense.h"
#include "sigmoid.h"

enum { INPUT_GATE, FORGET_GATE, CELL_GATE, OUTPUT_GATE, GATES };

typedef struct {
    uint32_t length, inputs, units, element_bytes;
    int32_t zero_point;
    mj_scale matrix_scales[2][GATES]; /* For int8. */
    mj_scale forget_scale, input_scale, output_scale;
    mj_sigmoid_scale cell_scale;
    int32_t lowest_cell, highest_cell;
} lstm;

/* A matrix takes this many words for each word of its input. */
static uint32_t rows_of(const lstm *p)
{
    return p->element_bytes == 1 ? p->units : (p->units + 1) / 2;
}

static bool fits(const void *parameters, const mj_step *step)
{
    const lstm *p = parameters;
    const uint32_t bytes = p->element_bytes;
    if (!mj_is_int8_or_int16(bytes) || (p->inputs | p->units) >= 1u << 24 ||
        !mj_holds(step->input, mj_times(p->length, p->inputs), bytes) ||
        !mj_holds(step->output, mj_times(p->length, p->units), bytes)) {
        return false;
    }
    const uint32_t input_words = mj_words(p->inputs * bytes), last_words = mj_words(p->units * bytes);
    const uint32_t channel_words = bytes == 1 ? 1 : sizeof(mj_wide_channel) / 4;
    const uint32_t copy_words = bytes == 1 ? 0 : input_words;
    return mj_holds(step->second, mj_times(rows_of(p), GATES * (input_words + last_words)), 4) &&
           mj_holds(step->channels, MJ_SIGMOID_ENTRIES / 2 + 2 * GATES * p->units * channel_words, 4) &&
           mj_holds(step->state, mj_words(2 * p->units) + last_words, 4) &&
           mj_holds(step->scratch, GATES * p->units + copy_words, 4);
}

/* Multiplies the input (side 0) or the last output (side 1) by its four matrices. Returns the
 * weights that follow them. */
MJ_NOINLINE const uint32_t *weigh(const lstm *p, const mj_operands *operands, uint32_t side,
                                  const int8_t *values, const uint32_t *weights)
{
    const uint32_t size_bytes = (side ? p->units : p->inputs) * p->element_bytes;
    const uint32_t words = mj_words(size_bytes);
    const void *channels = (const uint16_t *)operands->channels + MJ_SIGMOID_ENTRIES;
    if (p->element_bytes == 2 && side == 0) {
        int8_t *copy = (int8_t *)operands->scratch + 4 * GATES * p->units;
        mj_copy_bytes(copy, values, size_bytes);
        values = copy;
    }
#pragma nounroll
    for (uint32_t gate = 0; gate < GATES; gate++, weights += rows_of(p) * words) {
        const uint32_t first = (side * GATES + gate) * p->units;
        int16_t *products = (int16_t *)operands->scratch + first;
        if (p->element_bytes == 1) {
            const mj_matrix_s8 matrix = {
                .weights = weights,
                .quads = words,
                .units = p->units,
                .biases = (const int32_t *)channels + first,
                .scales = &p->matrix_scales[side][gate],
                .output_bytes = 2,
            };
            mj_dense_s8(&matrix, values, products);
        } else {
            mj_dense_s16(weights, words, (const mj_wide_channel *)channels + first, p->units,
                         (const mj_pair *)values, products);
        }
    }
    return weights;
}

MJ_INLINE int32_t gate_argument(const int16_t *products, uint32_t units, uint32_t gate)
{
    return 3 * mj_to_int16(products[gate * units] + products[(GATES + gate) * units]);
}

MJ_NOINLINE void update(const lstm *p, const mj_operands *operands, void *output)
{
    const uint16_t *table = operands->channels;
    const int16_t *products = operands->scratch;
    const uint32_t units = p->units;
    int16_t *cell = operands->state;
    for (uint32_t unit = 0; unit < units; unit++, products++) {
        const int32_t kept = mj_logistic_q15(table, gate_argument(products, units, FORGET_GATE));
        const int32_t taken = mj_logistic_q15(table, gate_argument(products, units, INPUT_GATE));
        const int32_t offered = mj_tanh_q15(table, gate_argument(products, units, CELL_GATE));
        const int32_t sum = mj_to_int16(mj_rescale(kept * cell[unit], p->forget_scale, 0)) +
                            mj_to_int16(mj_rescale(taken * offered, p->input_scale, 0));
        cell[unit] = (int16_t)mj_clamped(sum, p->lowest_cell, p->highest_cell);
        const int32_t value = mj_tanh_q15(table, mj_sigmoid_argument(cell[unit], p->cell_scale));
        const int32_t shown = mj_logistic_q15(table, gate_argument(products, units, OUTPUT_GATE));
        mj_store_saturated(output, unit, p->element_bytes,
                           mj_rescale(value * shown, p->output_scale, p->zero_point));
    }
}

static void run(const void *parameters, const mj_operands *operands)
{
    const lstm *p = parameters;
    const uint32_t output_bytes = p->units * p->element_bytes;
    const int8_t *input = operands->input;
    int8_t *output = operands->output, *last = (int8_t *)operands->state + 4 * mj_words(2 * p->units);
    for (uint32_t left = p->length; left > 0; left--) {
        weigh(p, operands, 1, last, weigh(p, operands, 0, input, operands->second));
        update(p, operands, last);
        mj_copy_bytes(output, last, output_bytes);
        input += p->inputs * p->element_bytes, output += output_bytes;
    }
}

const mj_kernel mj_lstm_kernel = {sizeof(lstm), fits, run};
