// A stand-in for TFLM's interpreter. It runs two layers, the second with an event nested in it.
#pragma once
#include <stddef.h>

#include "reversal.h"
#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"
#include "tensorflow/lite/micro/micro_profiler_interface.h"
#include "tensorflow/lite/micro/micro_resource_variable.h"
#include "tensorflow/lite/schema/schema_generated.h"

#define TFLITE_SCHEMA_VERSION (3)

enum TfLiteType { kTfLiteFloat32 = 1, kTfLiteInt32, kTfLiteUInt8, kTfLiteInt64, kTfLiteBool = 6, kTfLiteInt16, kTfLiteInt8 = 9, kTfLiteUInt16 = 17 };

struct TfLiteTensor {
    TfLiteType type;
    union { void *data; } data;
    struct { float scale; int32_t zero_point; } params;
    size_t bytes;
};

namespace tflite {
class MicroInterpreter {
public:
    MicroInterpreter(const Model *, const MicroOpResolver &resolver, MicroAllocator *allocator,
                     MicroResourceVariables *variables = nullptr, MicroProfilerInterface *profiler = nullptr)
        : resolver_(resolver), allocator_(allocator), variables_(variables), profiler_(profiler) {}

    TfLiteStatus AllocateTensors()
    {
        uint8_t *arena = allocator_->arena;
        inputs_[0] = {FORMAT, {INPUT_IN(arena, 0)}, {QUANTIZED * 0.5f, QUANTIZED * -3}, INPUT_BYTES};
        outputs_[0] = {FORMAT, {OUTPUT_IN(arena, 0)}, {QUANTIZED * 0.25f, QUANTIZED * 7}, OUTPUT_BYTES};
        inputs_[1] = {kTfLiteFloat32, {INPUT_IN(arena, 1)}, {0, 0}, 4 * SECOND_INPUT_VALUES};
        outputs_[1] = {kTfLiteFloat32, {OUTPUT_IN(arena, 1)}, {0, 0}, 4 * SECOND_OUTPUT_VALUES};
        const bool fits = allocator_->size >= POOL_BYTES && reinterpret_cast<uintptr_t>(arena) % 16 == 0;
        const bool has_state = ENDS == 1 || (variables_ && resolver_.has_handle && resolver_.has_assign);
        return fits && has_state && resolver_.has_tanh && resolver_.has_reshape ? kTfLiteOk : kTfLiteError;
    }

    TfLiteStatus Reset() { return kTfLiteOk; }

    TfLiteStatus Invoke()
    {
        const uint32_t first = profiler_->BeginEvent("TANH");
        reverse(inputs_[0].data.data, outputs_[0].data.data);
        profiler_->EndEvent(first);
        const uint32_t second = profiler_->BeginEvent("RESHAPE");
        profiler_->EndEvent(profiler_->BeginEvent("a kernel's own event"));
        if (ENDS == 2) {
            count_runs(inputs_[1].data.data, outputs_[1].data.data, &allocator_->state);
        }
        profiler_->EndEvent(second);
        return kTfLiteOk;
    }

    TfLiteTensor *input(size_t index) { return &inputs_[index]; }
    TfLiteTensor *output(size_t index) { return &outputs_[index]; }
    size_t inputs_size() const { return ENDS; }
    size_t outputs_size() const { return ENDS; }
    size_t arena_used_bytes() const { return POOL_BYTES; }

private:
    const MicroOpResolver &resolver_;
    MicroAllocator *allocator_;
    MicroResourceVariables *variables_;
    MicroProfilerInterface *profiler_;
    TfLiteTensor inputs_[2]{}, outputs_[2]{};
};
} // namespace tflite
