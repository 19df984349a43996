// The model interface over TensorFlow Lite Micro. Compile it with the same definitions as the
// library, TF_LITE_STATIC_MEMORY above all: they change the layout of its structures.
#include <new>

#include "mj_model.h"
#include "mj_model_data.h"
#include "tensorflow/lite/micro/micro_allocator.h"
#include "tensorflow/lite/micro/micro_interpreter.h"
#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"
#include "tensorflow/lite/micro/micro_profiler_interface.h"
#include "tensorflow/lite/micro/micro_resource_variable.h"
#include "tensorflow/lite/schema/schema_generated.h"

namespace {

// Only the outermost events are layers: a kernel or a subgraph may open more inside one.
class LayerStamper : public tflite::MicroProfilerInterface {
public:
    uint32_t BeginEvent(const char *) override { return depth_++; }

    void EndEvent(uint32_t) override
    {
        if (--depth_ == 0) {
            mj_layer_done();
        }
    }

private:
    uint32_t depth_ = 0;
};

alignas(16) uint8_t mj_activations[MJ_ARENA_BYTES];
alignas(4) uint8_t mj_input_copy[MJ_MODEL_INPUT_BYTES];
alignas(tflite::MicroInterpreter) uint8_t interpreter_bytes[sizeof(tflite::MicroInterpreter)];
tflite::MicroInterpreter *interpreter;
const tflite::MicroOpResolver *operators;

bool describe(const TfLiteTensor *source, mj_tensor *tensor)
{
    switch (source->type) {
    case kTfLiteInt8: tensor->dtype = MJ_INT8; break;
    case kTfLiteUInt8: tensor->dtype = MJ_UINT8; break;
    case kTfLiteInt16: tensor->dtype = MJ_INT16; break;
    case kTfLiteInt32: tensor->dtype = MJ_INT32; break;
    case kTfLiteInt64: tensor->dtype = MJ_INT64; break;
    case kTfLiteFloat32: tensor->dtype = MJ_FLOAT32; break;
    case kTfLiteBool: tensor->dtype = MJ_BOOL; break;
    default: return false;
    }
    tensor->data = source->data.data;
    tensor->size_bytes = source->bytes;
    tensor->scale = source->params.scale;
    tensor->zero_point = source->params.zero_point;
    return true;
}

// The arena is laid out the same way each time, so the tensors keep their addresses.
bool start()
{
    static LayerStamper stamper;
    tflite::MicroAllocator *allocator =
        tflite::MicroAllocator::Create(mj_activations, sizeof mj_activations);
    tflite::MicroResourceVariables *variables =
        MJ_MODEL_VARIABLE_COUNT > 0
            ? tflite::MicroResourceVariables::Create(allocator, MJ_MODEL_VARIABLE_COUNT)
            : nullptr;
    interpreter = new (interpreter_bytes) tflite::MicroInterpreter(
        tflite::GetModel(mj_model_data), *operators, allocator, variables, &stamper);
    return interpreter->AllocateTensors() == kTfLiteOk;
}

// The library's own reset would not give resource variables their first values again.
mj_model_status reset()
{
    const bool done = MJ_MODEL_VARIABLE_COUNT > 0 ? start() : interpreter->Reset() == kTfLiteOk;
    return done ? MJ_MODEL_OK : MJ_MODEL_FAILED;
}

} // namespace

mj_model_status mj_model_open(mj_model *model)
{
    model->runtime = "TensorFlow Lite Micro";
    model->sha256 = mj_model_sha256;
    if (tflite::GetModel(mj_model_data)->version() != TFLITE_SCHEMA_VERSION) {
        return MJ_MODEL_DAMAGED;
    }
    static tflite::MicroMutableOpResolver<MJ_MODEL_OPERATOR_COUNT> resolver;
    MJ_MODEL_ADD_OPERATORS(resolver);
    operators = &resolver;
    bool usable = start();
    for (size_t i = 0; usable && i < interpreter->inputs_size(); i++) {
        usable = describe(interpreter->input(i), &model->inputs[i]);
    }
    for (size_t i = 0; usable && i < interpreter->outputs_size(); i++) {
        usable = describe(interpreter->output(i), &model->outputs[i]);
    }
    if (!usable) {
        return MJ_MODEL_FAILED;
    }
    model->reset = MJ_MODEL_STATEFUL ? reset : nullptr;
    model->input_copy = mj_input_copy;
    model->weights_bytes = MJ_MODEL_WEIGHTS_BYTES;
    model->activations_bytes = interpreter->arena_used_bytes();
    model->macs = MJ_MODEL_MACS;
    return MJ_MODEL_OK;
}

mj_model_status mj_model_invoke(void)
{
    return interpreter->Invoke() == kTfLiteOk ? MJ_MODEL_OK : MJ_MODEL_FAILED;
}
