/* An LSTM over a sequence of int8 or int16, with int8 weights and an int16 cell.
 *
 * Two matrices lead to the gates, one from the input and one from the last output. In each, a
 * unit's four gates are neighbours.
 *
 *   second    the two matrices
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
    mj_scale forget_scale, input_scale, output_scale; /* All have negative powers. */
    mj_sigmoid_scale cell_scale;
    int32_t lowest_cell, highest_cell;
} lstm;

static bool fits(const void *parameters, const mj_step *step)
{
    const lstm *p = parameters;
    const uint32_t bytes = p->element_bytes;
    if (!mj_is_int8_or_int16(bytes) || (p->inputs | p->units) >= 1u << 24 ||
        !mj_holds(step->input, mj_times(p->length, p->inputs), bytes) ||
        !mj_holds(step->output, mj_times(p->length, p->units), bytes)) {
        return false;
    }
    const uint32_t input_words = mj_words(p->inputs * bytes);
    const uint32_t last_words = mj_words(p->units * bytes);
    const uint32_t gates = GATES * p->units, copy_words = bytes == 1 ? 0 : input_words;
    const uint32_t channel_words = bytes == 1 ? 1 : sizeof(mj_wide_channel) / 4;
    return mj_holds(step->second, mj_times(gates / bytes, input_words + last_words), 4) &&
           mj_holds(step->channels, MJ_SIGMOID_ENTRIES / 2 + 2 * gates * channel_words, 4) &&
           mj_holds(step->state, mj_words(2 * p->units) + last_words, 4) &&
           mj_holds(step->scratch, gates + copy_words, 4);
}

/* Multiplies the input (side 0) or the last output (side 1) by its matrix. Returns the weights that
 * follow it. */
MJ_NOINLINE const uint32_t *weigh(const lstm *p, const mj_operands *operands, uint32_t side,
                                  const int8_t *values, const uint32_t *weights)
{
    const uint32_t size_bytes = (side ? p->units : p->inputs) * p->element_bytes;
    const uint32_t words = mj_words(size_bytes), gates = GATES * p->units;
    const void *channels = (const uint16_t *)operands->channels + MJ_SIGMOID_ENTRIES;
    int16_t *products = (int16_t *)operands->scratch + side * gates;
    if (p->element_bytes == 1) {
        const mj_matrix_s8 matrix = {
            .weights = weights,
            .quads = words,
            .units = gates,
            .biases = (const int32_t *)channels + side * gates,
            .scales = p->matrix_scales[side],
            .repeats_scales = true,
            .output_bytes = 2,
        };
        mj_dense_s8(&matrix, values, products);
        return weights + gates * words;
    }
    if (side == 0) {
        int8_t *copy = (int8_t *)(products + 2 * gates);
        mj_copy_bytes(copy, values, size_bytes);
        values = copy;
    }
    mj_dense_s16(weights, words, (const mj_wide_channel *)channels + side * gates, gates,
                 (const mj_pair *)values, products);
    return weights + gates / 2 * words;
}

MJ_INLINE int32_t gate_argument(const int16_t *from_input, const int16_t *from_last, uint32_t gate)
{
    return 3 * mj_to_int16(from_input[gate] + from_last[gate]);
}

MJ_NOINLINE void update(const lstm *p, const mj_operands *operands, void *output)
{
    const uint16_t *table = operands->channels;
    const int16_t *x = operands->scratch, *h = x + GATES * p->units;
    int16_t *cell = operands->state;
    for (uint32_t unit = 0; unit < p->units; unit++, x += GATES, h += GATES) {
        const int32_t kept = mj_logistic_q15(table, gate_argument(x, h, FORGET_GATE));
        const int32_t taken = mj_logistic_q15(table, gate_argument(x, h, INPUT_GATE));
        const int32_t offered = mj_tanh_q15(table, gate_argument(x, h, CELL_GATE));
        const int32_t sum = mj_scale_down(kept * cell[unit], p->forget_scale, 0) +
                            mj_to_int16(mj_scale_down(taken * offered, p->input_scale, 0));
        cell[unit] = (int16_t)mj_clamped(sum, p->lowest_cell, p->highest_cell);
        const int32_t value = mj_tanh_q15(table, mj_sigmoid_argument(cell[unit], p->cell_scale));
        const int32_t shown = mj_logistic_q15(table, gate_argument(x, h, OUTPUT_GATE));
        mj_store_saturated(output, unit, p->element_bytes,
                           mj_scale_down(value * shown, p->output_scale, p->zero_point));
    }
}

static void run(const void *parameters, const mj_operands *operands)
{
    const lstm *p = parameters;
    const uint32_t output_bytes = p->units * p->element_bytes;
    const int8_t *input = operands->input;
    int8_t *output = operands->output;
    int8_t *last = (int8_t *)operands->state + 4 * mj_words(2 * p->units);
    for (uint32_t left = p->length; left > 0; left--) {
        weigh(p, operands, 1, last, weigh(p, operands, 0, input, operands->second));
        update(p, operands, last);
        mj_copy_bytes(output, last, output_bytes);
        input += p->inputs * p->element_bytes, output += output_bytes;
    }
}

const mj_kernel mj_lstm_kernel = {sizeof(lstm), fits, run};
