/* The model interface over ST Edge AI's (STM32Cube.AI's) legacy API. */
#include <stdbool.h>
#include <stddef.h>

#include "ai_platform_interface.h"
#include "mj_model.h"
#include "mj_st_tensors.h"
#include "network.h"
#include "network_data.h"

#if AI_NETWORK_IN_NUM > MJ_ST_MAX_TENSORS || AI_NETWORK_OUT_NUM > MJ_ST_MAX_TENSORS
#error "This adapter takes up to 8 inputs and 8 outputs. Extend the list in mj_st_tensors.h."
#endif
#if AI_NETWORK_DATA_ACTIVATIONS_COUNT > 1
#error "This adapter gives the model one pool of activations. Add the others to it."
#endif

#define ADD_BYTES(side, n) +MJ_PADDED(AI_NETWORK_##side##_##n##_SIZE_BYTES)
#define INPUT_ROOM_BYTES (MJ_EACH(AI_NETWORK_IN_NUM, ADD_BYTES, IN))
/* The generator either places the tensors among the activations, or leaves them to us. */
#ifdef AI_NETWORK_INPUTS_IN_ACTIVATIONS
#define OWN_INPUT_BYTES 0
#else
#define OWN_INPUT_BYTES INPUT_ROOM_BYTES
#endif
#ifdef AI_NETWORK_OUTPUTS_IN_ACTIVATIONS
#define OWN_OUTPUT_BYTES 0
#else
#define OWN_OUTPUT_BYTES (MJ_EACH(AI_NETWORK_OUT_NUM, ADD_BYTES, OUT))
#endif

static const uint32_t input_values[] = AI_NETWORK_IN_SIZE;
static const uint32_t output_values[] = AI_NETWORK_OUT_SIZE;
static uint8_t mj_activations[AI_NETWORK_DATA_ACTIVATIONS_SIZE] MJ_ALIGNED;
/* One byte more, since C has no empty arrays. */
static uint8_t mj_end_activations[OWN_INPUT_BYTES + OWN_OUTPUT_BYTES + 1] MJ_ALIGNED;
static uint8_t mj_input_copy[INPUT_ROOM_BYTES] MJ_ALIGNED;
static ai_handle handle;
static ai_buffer *inputs;
static ai_buffer *outputs;

/* The size in bytes that the generator gives can include padding, so it is worked out here. */
static bool describe(const ai_buffer *buffer, uint32_t values, mj_tensor *tensor)
{
    switch (AI_BUFFER_FORMAT(buffer)) {
    case AI_BUFFER_FORMAT_S8: tensor->dtype = MJ_INT8; break;
    case AI_BUFFER_FORMAT_U8: tensor->dtype = MJ_UINT8; break;
    case AI_BUFFER_FORMAT_S16: tensor->dtype = MJ_INT16; break;
    case AI_BUFFER_FORMAT_S32: tensor->dtype = MJ_INT32; break;
    case AI_BUFFER_FORMAT_FLOAT: tensor->dtype = MJ_FLOAT32; break;
    case AI_BUFFER_FORMAT_BOOL: tensor->dtype = MJ_BOOL; break;
    default: return false;
    }
    const ai_buffer_meta_info *meta = AI_BUFFER_META_INFO(buffer);
    tensor->size_bytes = values * MJ_DTYPE_BYTES(tensor->dtype);
    tensor->scale = AI_BUFFER_META_INFO_INTQ_GET_SCALE(meta, 0);
    tensor->zero_point = AI_BUFFER_META_INFO_INTQ_GET_ZEROPOINT(meta, 0);
    return true;
}

static bool connect(ai_buffer *buffers, const uint32_t *values, uint32_t count, bool own,
                    mj_tensor *tensors)
{
    static uint8_t *spare = mj_end_activations;
    for (uint32_t i = 0; i < count; i++) {
        if (!describe(&buffers[i], values[i], &tensors[i])) {
            return false;
        }
        if (own) {
            buffers[i].data = spare;
            spare += MJ_PADDED(tensors[i].size_bytes);
        }
        tensors[i].data = buffers[i].data;
    }
    return tensors[0].data != NULL;
}

static ai_u32 on_node(const ai_handle cookie, const ai_u32 flags, const ai_observer_node *node)
{
    (void)cookie;
    (void)flags;
    mj_node_done(node->id);
    return 0;
}

mj_model_status mj_model_open(mj_model *model)
{
    static ai_observer_exec_ctx observer = {.on_node = on_node, .flags = AI_OBSERVER_POST_EVT};
    model->runtime = "ST Edge AI, legacy API";
    const ai_handle pools[] = {mj_activations};
    ai_network_report report;
    /* The report comes before the descriptors: making it refreshes them, and so would clear the
     * addresses that we put there. */
    if (ai_network_create_and_init(&handle, pools, NULL).type != AI_ERROR_NONE ||
        !ai_network_get_report(handle, &report)) {
        return MJ_MODEL_FAILED;
    }
    model->md5 = report.model_signature;
    model->macs = (uint32_t)report.n_macc;
    model->weights_bytes = AI_NETWORK_DATA_WEIGHTS_SIZE;
    model->activations_bytes = sizeof mj_activations + OWN_INPUT_BYTES + OWN_OUTPUT_BYTES;
    model->input_copy = mj_input_copy;
    inputs = ai_network_inputs_get(handle, NULL);
    outputs = ai_network_outputs_get(handle, NULL);
    for (uint32_t i = 0; i < AI_NETWORK_IN_NUM; i++) {
        model->input_channels[i] = AI_BUFFER_SHAPE_ELEM(&inputs[i], AI_SHAPE_CHANNEL);
    }
    for (uint32_t i = 0; i < AI_NETWORK_OUT_NUM; i++) {
        model->output_channels[i] = AI_BUFFER_SHAPE_ELEM(&outputs[i], AI_SHAPE_CHANNEL);
    }
    const bool usable =
        connect(inputs, input_values, AI_NETWORK_IN_NUM, OWN_INPUT_BYTES > 0, model->inputs) &&
        connect(outputs, output_values, AI_NETWORK_OUT_NUM, OWN_OUTPUT_BYTES > 0, model->outputs) &&
        ai_platform_observer_register_s(handle, &observer);
    return usable ? MJ_MODEL_OK : MJ_MODEL_FAILED;
}

mj_model_status mj_model_invoke(void)
{
    return ai_network_run(handle, inputs, outputs) == 1 ? MJ_MODEL_OK : MJ_MODEL_FAILED;
}
