/* Functions of two float32 operands, with broadcasting. */
#include "walk.h"

/* In the order of FLOAT_ARITHMETIC in firmware/compiler/arithmetic.py. */
enum { ADD, DIV, MAXIMUM, MINIMUM, MUL, PRELU, SQUARED_DIFFERENCE, SUB };

typedef struct {
    mj_walk walk;
    uint32_t kind;
} arithmetic;

static bool fits(const void *parameters, const mj_step *step)
{
    return mj_walk_fits(parameters, step, sizeof(float), sizeof(float));
}

#define FOR_EACH(expression)                                                                       \
    _Pragma("nounroll") do {                                                                       \
        const float a = *first, b = *second;                                                       \
        *output++ = (expression);                                                                  \
        first += first_stride, second += second_stride;                                            \
    } while (--left);                                                                              \
    break

static void combine_row(const arithmetic *p, const float *first, const float *second, float *output)
{
    const int32_t first_stride = p->walk.strides[0][MJ_ROW_AXIS];
    const int32_t second_stride = p->walk.strides[1][MJ_ROW_AXIS];
    uint32_t left = p->walk.lengths[MJ_ROW_AXIS];
    switch (p->kind) {
    case ADD: FOR_EACH(a + b);
    case DIV: FOR_EACH(a / b);
    case MAXIMUM: FOR_EACH(__builtin_fmaxf(a, b));
    case MINIMUM: FOR_EACH(__builtin_fminf(a, b));
    case MUL: FOR_EACH(a * b);
    case PRELU: FOR_EACH(a >= 0 ? a : a * b);
    case SQUARED_DIFFERENCE: FOR_EACH((a - b) * (a - b));
    case SUB: FOR_EACH(a - b);
    }
}

static void run(const void *parameters, const mj_operands *operands)
{
    const arithmetic *p = parameters;
    float *output = operands->output;
    mj_sheet sheet = {0};
    do {
        const float *first = (const float *)operands->input + sheet.offsets[0];
        const float *second = (const float *)operands->second + sheet.offsets[1];
        for (uint32_t rows = p->walk.lengths[MJ_SHEET_AXIS]; rows > 0; rows--) {
            combine_row(p, first, second, output);
            first += p->walk.strides[0][MJ_SHEET_AXIS], second += p->walk.strides[1][MJ_SHEET_AXIS];
            output += p->walk.lengths[MJ_ROW_AXIS];
        }
    } while (mj_next_sheet(&p->walk, &sheet));
}

const mj_kernel mj_arithmetic_f32_kernel = {sizeof(arithmetic), fits, run};
