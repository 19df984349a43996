/* Checks a blob that may hold anything, and runs one that has passed. */
#include "blob.h"

/* In the order of Kernel in firmware/compiler/steps.py. */
#define EACH_KERNEL(X)                                                                             \
    X(nothing) X(copy) X(fill) X(gather) X(arg_max) X(bilinear) X(matmul) X(svdf)                  \
    X(quantize) X(dequantize) X(lookup) X(lookup_s16) X(rescale) X(sigmoid_s16) X(function_f32)    \
    X(clamp) X(clamp_f32) X(compare) X(select) X(l2_norm)                                          \
    X(conv_s8) X(conv_s16) X(conv_f32) X(depthwise_s8) X(depthwise_s16) X(depthwise_f32)           \
    X(dense_s8) X(dense_s16) X(dense_f32) X(lstm) X(lstm_f32)                                      \
    X(pool) X(pool_s8) X(pool_f32) X(sum) X(sum_f32)                                               \
    X(add) X(sub) X(squared_difference) X(mul) X(extreme) X(prelu) X(arithmetic_f32)               \
    X(softmax_s8) X(log_softmax_s8) X(softmax_s16) X(softmax_f32)
#define DECLARE(name) extern const mj_kernel mj_##name##_kernel;
#define POINT_TO(name) &mj_##name##_kernel,

EACH_KERNEL(DECLARE)
static const mj_kernel *const kernels[] = {EACH_KERNEL(POINT_TO)};

#define KERNEL_COUNT (sizeof kernels / sizeof kernels[0])
#define CHECKSUM_BYTES 4u
#define TOO_MANY UINT32_MAX

uint32_t mj_times(uint32_t a, uint32_t b)
{
    const uint64_t product = (uint64_t)a * b;
    return product == 0 || product > TOO_MANY ? TOO_MANY : (uint32_t)product;
}

bool mj_holds(mj_span span, uint32_t count, uint32_t element_bytes)
{
    return (element_bytes == 1 || element_bytes == 2 || element_bytes == 4) &&
           span.offset % element_bytes == 0 && mj_times(count, element_bytes) <= span.size_bytes;
}

bool mj_maps(const mj_step *step, uint32_t count, uint32_t input_bytes, uint32_t output_bytes)
{
    return mj_holds(step->input, count, input_bytes) && mj_holds(step->output, count, output_bytes);
}

static uint32_t adler32(const uint8_t *data, uint32_t size_bytes)
{
    const uint32_t modulus = 65521, safe_run = 4096; /* The sums cannot overflow within a run. */
    uint32_t sum = 1, sum_of_sums = 0;
    while (size_bytes > 0) {
        const uint32_t run = size_bytes < safe_run ? size_bytes : safe_run;
        for (const uint8_t *end = data + run; data != end; data++) {
            sum += *data;
            sum_of_sums += sum;
        }
        size_bytes -= run, sum %= modulus, sum_of_sums %= modulus;
    }
    return sum_of_sums << 16 | sum;
}

static bool lies_within(uint32_t offset, uint32_t size_bytes, uint32_t limit_bytes)
{
    return offset <= limit_bytes && size_bytes <= limit_bytes - offset;
}

static bool is_writable(const mj_blob *blob, mj_span span)
{
    return lies_within(span.offset, span.size_bytes, blob->activations_bytes);
}

static bool is_readable(const mj_blob *blob, mj_span span)
{
    return span.offset & MJ_IN_BLOB ? lies_within(span.offset - MJ_IN_BLOB, span.size_bytes,
                                                  blob->size_bytes - CHECKSUM_BYTES)
                                    : is_writable(blob, span);
}

static bool tensors_fit(const mj_blob *blob)
{
    const uint32_t count = blob->input_count + blob->output_count;
    if (blob->input_count - 1 >= MJ_MAX_TENSORS || blob->output_count - 1 >= MJ_MAX_TENSORS ||
        sizeof *blob + count * sizeof(mj_blob_tensor) + CHECKSUM_BYTES > blob->size_bytes) {
        return false;
    }
#pragma nounroll
    for (const mj_blob_tensor *tensor = blob->tensors; tensor < blob->tensors + count; tensor++) {
        if (tensor->dtype > MJ_INT64 || !is_writable(blob, tensor->span) ||
            !mj_holds(tensor->span, 1, 1) || tensor->span.offset % 4 != 0 ||
            tensor->span.size_bytes % MJ_DTYPE_BYTES(tensor->dtype) != 0) {
            return false;
        }
    }
    return true;
}

static uint64_t arena_bytes_needed(const mj_blob *blob)
{
    uint64_t size_bytes = blob->activations_bytes;
#pragma nounroll
    for (uint32_t i = 0; i < blob->input_count; i++) {
        size_bytes += blob->tensors[i].span.size_bytes;
    }
    return (size_bytes + 3) & ~3ull;
}

static bool steps_fit(const mj_blob *blob)
{
    const uint32_t end = blob->size_bytes - CHECKSUM_BYTES;
    uint32_t offset = (uint32_t)((const uint8_t *)mj_first_step(blob) - (const uint8_t *)blob);
    for (uint64_t left = (uint64_t)blob->step_count + blob->reset_step_count; left > 0; left--) {
        const mj_step *step = (const mj_step *)((const uint8_t *)blob + offset);
        if (!lies_within(offset, sizeof *step, end) || step->kernel >= KERNEL_COUNT) {
            return false;
        }
        const mj_kernel *kernel = kernels[step->kernel];
        offset += sizeof *step + kernel->parameter_bytes;
        if (offset > end || !is_readable(blob, step->input) || !is_readable(blob, step->second) ||
            !is_readable(blob, step->channels) || !is_writable(blob, step->output) ||
            !is_writable(blob, step->scratch) || !is_writable(blob, step->state) ||
            !kernel->fits(step + 1, step)) {
            return false;
        }
    }
    return true;
}

mj_model_status mj_blob_check(const mj_blob *blob, uint32_t flash_bytes, uint32_t arena_bytes)
{
    if (flash_bytes < sizeof *blob || blob->magic != MJ_BLOB_MAGIC) {
        return MJ_MODEL_ABSENT;
    }
    const uint32_t size_bytes = blob->size_bytes;
    if (blob->version != MJ_BLOB_VERSION || size_bytes < sizeof *blob + CHECKSUM_BYTES ||
        size_bytes > flash_bytes || size_bytes % 4 != 0 ||
        adler32((const uint8_t *)blob, size_bytes - CHECKSUM_BYTES) !=
            ((const uint32_t *)blob)[size_bytes / 4 - 1]) {
        return MJ_MODEL_DAMAGED;
    }
    if (blob->activations_bytes % 4 != 0 || !tensors_fit(blob)) {
        return MJ_MODEL_DAMAGED;
    }
    if (arena_bytes_needed(blob) > arena_bytes) {
        return MJ_MODEL_TOO_LARGE;
    }
    return steps_fit(blob) ? MJ_MODEL_OK : MJ_MODEL_DAMAGED;
}

static const void *locate(const mj_blob *blob, const uint8_t *arena, mj_span span)
{
    return span.offset & MJ_IN_BLOB ? (const uint8_t *)blob + (span.offset - MJ_IN_BLOB)
                                    : arena + span.offset;
}

const mj_step *mj_next_step(const mj_step *step)
{
    return (const mj_step *)((const uint8_t *)(step + 1) + kernels[step->kernel]->parameter_bytes);
}

MJ_NOINLINE void run_steps(const mj_blob *blob, uint8_t *arena, const mj_step *step, uint32_t count)
{
    for (; count > 0; count--, step = mj_next_step(step)) {
        const mj_operands operands = {
            .input = locate(blob, arena, step->input),
            .second = locate(blob, arena, step->second),
            .channels = locate(blob, arena, step->channels),
            .output = arena + step->output.offset,
            .scratch = arena + step->scratch.offset,
            .state = arena + step->state.offset,
        };
        kernels[step->kernel]->run(step + 1, &operands);
        if (step->ends_layer) {
            mj_layer_done();
        }
    }
}

void mj_blob_run(const mj_blob *blob, uint8_t *arena)
{
    run_steps(blob, arena, mj_first_step(blob), blob->step_count);
}

void mj_blob_reset(const mj_blob *blob, uint8_t *arena)
{
    const mj_step *step = mj_first_step(blob);
#pragma nounroll
    for (uint32_t left = blob->step_count; left > 0; left--) {
        step = mj_next_step(step);
    }
    run_steps(blob, arena, step, blob->reset_step_count);
}
