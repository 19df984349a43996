/* The model blob, as firmware/compiler/blob.py writes it. Every field is a little-endian word.
 *
 *   header | the inputs, then the outputs | steps | steps that reset the state | constants |
 *   Adler-32 of all that
 *
 * Each step is followed by its kernel's parameters.
 */
#ifndef MJ_BLOB_H
#define MJ_BLOB_H

#include <stdint.h>

#include "kernel.h"
#include "mj_model.h"

#define MJ_BLOB_MAGIC 0x4C424A4Du /* "MJBL" */
#define MJ_BLOB_VERSION 2u

typedef struct {
    mj_span span;
    uint32_t dtype;
    float scale;
    int32_t zero_point;
} mj_blob_tensor;

typedef struct {
    uint32_t magic;
    uint32_t version;
    uint32_t size_bytes;
    uint32_t step_count;
    uint32_t reset_step_count;
    uint32_t activations_bytes; /* The spare copy of the inputs follows these in the arena. */
    uint32_t weights_bytes;
    uint32_t macs;
    uint32_t input_count;
    uint32_t output_count;
    uint8_t sha256[MJ_SHA256_BYTES];
    mj_blob_tensor tensors[];
} mj_blob;

/* If this returns MJ_MODEL_OK, running the blob touches only itself and that much arena. */
mj_model_status mj_blob_check(const mj_blob *blob, uint32_t flash_bytes, uint32_t arena_bytes);

void mj_blob_run(const mj_blob *blob, uint8_t *arena);
void mj_blob_reset(const mj_blob *blob, uint8_t *arena);

const mj_step *mj_next_step(const mj_step *step);

static inline const mj_step *mj_first_step(const mj_blob *blob)
{
    return (const mj_step *)(blob->tensors + blob->input_count + blob->output_count);
}

#endif
