/* A convolution as a matrix product: the inputs under each output pixel are laid out as a patch.
 *
 * A patch is a list of terms, one word each: a float32, or two int16 values. int8 inputs lose their
 * zero point and are widened, a quad a b c d becoming the terms a c and b d. Each row of the filter
 * starts a new word of input, and the weights are zero for whatever else that word holds. The
 * patches of a tile of four pixels are interleaved, term by term. */
#ifndef MJ_PATCHES_H
#define MJ_PATCHES_H

#include "dsp.h"
#include "window.h"

#define MJ_TILE 4

/* Multiplies the patches in the scratch space by all the filters. */
typedef void mj_multiply_patches(const void *context, void *output);

typedef struct {
    uint32_t element_bytes;
    int32_t zero_point;
    mj_multiply_patches *multiply_tile, *multiply_pixel;
    const void *context;
} mj_convolution;

/* A quad that holds one value has no second term. */
static inline uint32_t mj_row_terms(uint32_t row_bytes, uint32_t element_bytes)
{
    return element_bytes == 1 ? 2 * mj_words(row_bytes) - (row_bytes % 4 == 1)
                              : mj_words(row_bytes);
}

/* The terms of one patch. */
uint32_t mj_patch_terms(const mj_window *window, uint32_t element_bytes);

/* Whether the window fits, and the scratch space is large enough for it. */
bool mj_patches_fit(const mj_window *window, const mj_step *step, uint32_t element_bytes);

void mj_convolve(const mj_convolution *convolution, const mj_window *window,
                 const mj_operands *operands);

#endif
