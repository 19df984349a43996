/* An LSTM over a sequence of float32.
 *
 *   second    two matrices: from the input to all four gates, and from the last output to them
 *   state     the cell, then the last output
 *   scratch   the gates */
#include "dense.h"
#include "exponential.h"

enum { INPUT_GATE, FORGET_GATE, CELL_GATE, OUTPUT_GATE, GATES };

typedef struct {
    uint32_t length, inputs, units;
    float cell_limit;
} lstm;

static bool fits(const void *parameters, const mj_step *step)
{
    const lstm *p = parameters;
    const uint32_t gates = mj_times(GATES, p->units);
    return mj_holds(step->input, mj_times(p->length, p->inputs), 4) &&
           mj_holds(step->output, mj_times(p->length, p->units), 4) &&
           mj_holds(step->second, mj_times(gates, p->inputs + p->units), 4) &&
           mj_holds(step->channels, gates, 4) && mj_holds(step->state, 2 * p->units, 4) &&
           mj_holds(step->scratch, gates, 4);
}

static void run(const void *parameters, const mj_operands *operands)
{
    const lstm p = *(const lstm *)parameters;
    const float *input = operands->input, *weights = operands->second;
    float *output = operands->output, *gates = operands->scratch;
    float *cell = operands->state, *last = cell + p.units;
    for (uint32_t left = p.length; left > 0; left--, input += p.inputs) {
        mj_dense_f32(weights, p.inputs, operands->channels, GATES * p.units, input, gates);
        mj_dense_f32(weights + GATES * p.units * p.inputs, p.units, gates, GATES * p.units, last,
                     gates);
        for (uint32_t unit = 0; unit < p.units; unit++) {
            const float *gate = gates + unit;
            const float sum =
                mj_logistic(gate[FORGET_GATE * p.units]) * cell[unit] +
                mj_logistic(gate[INPUT_GATE * p.units]) * mj_tanh(gate[CELL_GATE * p.units]);
            cell[unit] = __builtin_fminf(__builtin_fmaxf(sum, -p.cell_limit), p.cell_limit);
            *output++ = last[unit] = mj_tanh(cell[unit]) * mj_logistic(gate[OUTPUT_GATE * p.units]);
        }
    }
}

const mj_kernel mj_lstm_f32_kernel = {sizeof(lstm), fits, run};
