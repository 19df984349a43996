/* One row of inputs times a matrix of weights: a fully connected layer, an LSTM's gate, or a pixel
 * that is left over from a convolution's tiles. */
#ifndef MJ_DENSE_H
#define MJ_DENSE_H

#include "products.h"

/* int8 inputs are read as they are stored, with their zero point folded into the biases. A unit's
 * weights are padded to whole quads. Each group of four units has its quads interleaved, and any
 * units that are left over follow one by one. */
typedef struct {
    const uint32_t *weights;
    uint32_t quads, units;
    const int32_t *biases;
    const mj_scale *scales; /* One for each unit, or four that every group uses. */
    bool repeats_scales;
    int32_t zero_point;
    uint32_t output_bytes;
} mj_matrix_s8;

void mj_dense_s8(const mj_matrix_s8 *matrix, const int8_t *input, void *output);

/* The weights are laid out as products.h says. */
void mj_dense_s16(const uint32_t *weights, uint32_t terms, const mj_wide_channel *channels,
                  uint32_t units, const mj_pair *patch, int16_t *output);

/* float32 weights are stored as [group of units][input][unit]. Any units that are left over follow
 * one by one. The biases may be the output itself. */
#define MJ_FLOAT_GROUP 4

void mj_dense_f32(const float *weights, uint32_t inputs, const float *biases, uint32_t units,
                  const float *input, float *output);

#endif
