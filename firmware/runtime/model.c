/* The built-in runtime behind the harness's model interface. */
#include "blob.h"
#include "mj_model.h"

/* From the linker script: the flash after the program, and the RAM that it leaves free. */
extern const uint8_t mj_blob_start[], mj_blob_end[];
extern uint8_t mj_arena_start[], mj_arena_end[];

static const mj_blob *checked_blob;

MJ_NOINLINE void describe(const mj_blob_tensor *tensor, uint32_t count, mj_tensor *described)
{
#pragma nounroll
    for (; count > 0; count--, tensor++) {
        *described++ = (mj_tensor){
            .data = mj_arena_start + tensor->span.offset,
            .size_bytes = tensor->span.size_bytes,
            .dtype = (mj_dtype)tensor->dtype,
            .scale = tensor->scale,
            .zero_point = tensor->zero_point,
        };
    }
}

static mj_model_status reset(void)
{
    mj_blob_reset(checked_blob, mj_arena_start);
    return MJ_MODEL_OK;
}

mj_model_status mj_model_open(mj_model *model)
{
    const mj_blob *blob = (const mj_blob *)mj_blob_start;
    model->runtime = "Microjoule built-in";
    const mj_model_status status =
        mj_blob_check(blob, (uintptr_t)mj_blob_end - (uintptr_t)mj_blob_start,
                      (uintptr_t)mj_arena_end - (uintptr_t)mj_arena_start);
    if (status != MJ_MODEL_OK) {
        return status;
    }
    checked_blob = blob;
    model->sha256 = blob->sha256;
    describe(blob->tensors, blob->input_count, model->inputs);
    describe(blob->tensors + blob->input_count, blob->output_count, model->outputs);
    model->input_copy = mj_arena_start + blob->activations_bytes;
    model->weights_bytes = blob->weights_bytes;
    model->activations_bytes = blob->activations_bytes;
    model->macs = blob->macs;
    model->reset = blob->reset_step_count > 0 ? reset : 0;
    return reset();
}

mj_model_status mj_model_invoke(void)
{
    if (!checked_blob) {
        return MJ_MODEL_ABSENT;
    }
    mj_blob_run(checked_blob, mj_arena_start);
    return MJ_MODEL_OK;
}
