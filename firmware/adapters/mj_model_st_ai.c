/* The model interface over ST Edge AI's st-ai API. */
#include <stdbool.h>
#include <stddef.h>

#include "mj_model.h"
#include "mj_st_tensors.h"
#include "network.h"
#include "stai.h"
#include "stai_events.h"

#if STAI_NETWORK_IN_NUM > MJ_ST_MAX_TENSORS || STAI_NETWORK_OUT_NUM > MJ_ST_MAX_TENSORS
#error "This adapter takes up to 8 inputs and 8 outputs. Extend the list in mj_st_tensors.h."
#endif
#if STAI_NETWORK_ACTIVATIONS_NUM != 1 || STAI_NETWORK_STATES_NUM > 1
#error "This adapter gives the model one pool of activations and one of state. Add the others."
#endif

#define ADD_BYTES(side, n) +MJ_PADDED(STAI_NETWORK_##side##_##n##_SIZE_BYTES)
#define INPUT_ROOM_BYTES (MJ_EACH(STAI_NETWORK_IN_NUM, ADD_BYTES, IN))
#define OUTPUT_ROOM_BYTES (MJ_EACH(STAI_NETWORK_OUT_NUM, ADD_BYTES, OUT))
/* The generator either places the tensors among the activations, or leaves them to us. */
#define OWNS_INPUTS (!(STAI_NETWORK_IN_1_FLAGS & STAI_FLAG_PREALLOCATED))
#define OWNS_OUTPUTS (!(STAI_NETWORK_OUT_1_FLAGS & STAI_FLAG_PREALLOCATED))
#define OWN_BYTES (OWNS_INPUTS * INPUT_ROOM_BYTES + OWNS_OUTPUTS * OUTPUT_ROOM_BYTES)

typedef struct {
    stai_format format;
    uint32_t values;
    float scale;
    int32_t zero_point;
} generated_tensor;

#define GENERATED(side, n)                                                \
    {STAI_NETWORK_##side##_##n##_FORMAT, STAI_NETWORK_##side##_##n##_SIZE, \
     MJ_OR_ZERO(STAI_NETWORK_##side##_##n##_SCALE),                        \
     MJ_OR_ZERO(STAI_NETWORK_##side##_##n##_ZERO_POINT)},
static const generated_tensor inputs[] = {MJ_EACH(STAI_NETWORK_IN_NUM, GENERATED, IN)};
static const generated_tensor outputs[] = {MJ_EACH(STAI_NETWORK_OUT_NUM, GENERATED, OUT)};

static uint8_t context_bytes[STAI_NETWORK_CONTEXT_SIZE] MJ_ALIGNED;
static uint8_t mj_activations[STAI_NETWORK_ACTIVATIONS_SIZE_BYTES] MJ_ALIGNED;
static uint8_t mj_end_activations[OWN_BYTES + 1] MJ_ALIGNED; /* C has no empty arrays. */
static uint8_t mj_input_copy[INPUT_ROOM_BYTES] MJ_ALIGNED;
static stai_network *const context = (stai_network *)context_bytes;

/* The size in bytes that the generator gives can include padding, so it is worked out here. */
static bool describe(const generated_tensor *source, mj_tensor *tensor)
{
    switch (source->format) {
    case STAI_FORMAT_S8: tensor->dtype = MJ_INT8; break;
    case STAI_FORMAT_U8: tensor->dtype = MJ_UINT8; break;
    case STAI_FORMAT_S16: tensor->dtype = MJ_INT16; break;
    case STAI_FORMAT_S32: tensor->dtype = MJ_INT32; break;
    case STAI_FORMAT_FLOAT32: tensor->dtype = MJ_FLOAT32; break;
    case STAI_FORMAT_BOOL: tensor->dtype = MJ_BOOL; break;
    default: return false;
    }
    tensor->size_bytes = source->values * MJ_DTYPE_BYTES(tensor->dtype);
    tensor->scale = source->scale;
    tensor->zero_point = source->zero_point;
    return true;
}

static bool connect(bool are_inputs, mj_tensor *tensors)
{
    static uint8_t *spare = mj_end_activations;
    const generated_tensor *sources = are_inputs ? inputs : outputs;
    const bool own = are_inputs ? OWNS_INPUTS : OWNS_OUTPUTS;
    stai_size count = are_inputs ? STAI_NETWORK_IN_NUM : STAI_NETWORK_OUT_NUM;
    stai_ptr data[MJ_ST_MAX_TENSORS] = {0};
    for (stai_size i = 0; i < count; i++) {
        if (!describe(&sources[i], &tensors[i])) {
            return false;
        }
        if (own) {
            data[i] = spare;
            spare += MJ_PADDED(tensors[i].size_bytes);
        }
    }
    stai_return_code code;
    if (are_inputs) {
        code = own ? stai_network_set_inputs(context, data, count)
                   : stai_network_get_inputs(context, data, &count);
    } else {
        code = own ? stai_network_set_outputs(context, data, count)
                   : stai_network_get_outputs(context, data, &count);
    }
    for (stai_size i = 0; i < count; i++) {
        tensors[i].data = data[i];
    }
    return code == STAI_SUCCESS && data[0] != NULL;
}

static void on_event(void *cookie, const stai_event_type type, const void *event)
{
    (void)cookie;
    if (type == STAI_EVENT_NODE_STOP) {
        mj_node_done((uint32_t)((const stai_event_node_start_stop *)event)->node_id);
    }
}

#if STAI_NETWORK_STATES_NUM
static uint8_t mj_state_activations[STAI_NETWORK_STATES_SIZE_BYTES] MJ_ALIGNED;

static mj_model_status reset(void)
{
    const stai_ptr pools[] = {mj_state_activations};
    __builtin_memset(mj_state_activations, 0, sizeof mj_state_activations);
    return stai_network_set_states(context, pools, 1) == STAI_SUCCESS ? MJ_MODEL_OK
                                                                      : MJ_MODEL_FAILED;
}
#endif

mj_model_status mj_model_open(mj_model *model)
{
    model->runtime = "ST Edge AI, st-ai API";
    model->md5 = STAI_NETWORK_ORIGIN_MODEL_SIGNATURE;
    model->input_copy = mj_input_copy;
    model->weights_bytes = STAI_NETWORK_WEIGHTS_SIZE_BYTES;
    model->activations_bytes = sizeof mj_activations + OWN_BYTES + STAI_NETWORK_STATES_SIZE_BYTES;
    model->macs = STAI_NETWORK_MACC_NUM;
    const stai_ptr pools[] = {mj_activations};
    bool usable = stai_runtime_init() == STAI_SUCCESS &&
                  stai_network_init(context) == STAI_SUCCESS &&
                  stai_network_set_activations(context, pools, 1) == STAI_SUCCESS &&
                  stai_network_set_callback(context, on_event, NULL) == STAI_SUCCESS &&
                  connect(true, model->inputs) && connect(false, model->outputs);
#if STAI_NETWORK_STATES_NUM
    model->reset = reset;
    usable = usable && reset() == MJ_MODEL_OK;
#endif
    return usable ? MJ_MODEL_OK : MJ_MODEL_FAILED;
}

mj_model_status mj_model_invoke(void)
{
    return stai_network_run(context, STAI_MODE_SYNC) == STAI_SUCCESS ? MJ_MODEL_OK
                                                                     : MJ_MODEL_FAILED;
}
