#include "fan.h"

#include <stddef.h>

#include "ai_platform_interface.h"

static ai_buffer_meta_info scales[] = {{0.5f, -3}, {0.25f, 7}};
static ai_buffer inputs[2], outputs[2];
static uint8_t *pool;
static ai_observer_exec_ctx *observer;

/* ST's runtime does this for each report too, and so forgets the addresses that it was given. */
static void refresh_descriptors(void)
{
    for (int i = 0; i < ENDS; i++) {
        const ai_buffer_format format = (i ? AI_BUFFER_FORMAT_FLOAT : FORMAT) | STAND_IN_FORMAT_FLAG;
        const bool scaled = QUANTIZED && i == 0;
        inputs[i] = (ai_buffer){format, IN_POOL ? INPUT_IN(pool, i) : NULL, scaled ? &scales[0] : NULL, {1, 3}};
        outputs[i] = (ai_buffer){format, IN_POOL ? OUTPUT_IN(pool, i) : NULL, scaled ? &scales[1] : NULL, {1, i ? 1 : OUTPUT_VALUES}};
    }
}

ai_error ai_fan_create_and_init(ai_handle *net, const ai_handle activations[], const ai_handle weights[])
{
    *net = pool = activations[0];
    refresh_descriptors();
    return (ai_error){.type = weights || (uintptr_t)pool % 8 ? AI_ERROR_INIT_FAILED : AI_ERROR_NONE};
}

ai_buffer *ai_fan_inputs_get(ai_handle net, uint16_t *count)
{
    return net == pool && !count ? inputs : NULL;
}

ai_buffer *ai_fan_outputs_get(ai_handle net, uint16_t *count)
{
    return net == pool && !count ? outputs : NULL;
}

bool ai_fan_get_report(ai_handle net, ai_network_report *report)
{
    refresh_descriptors();
    *report = (ai_network_report){.model_signature = SIGNATURE, .n_macc = 56789};
    return net == pool;
}

bool ai_platform_observer_register_s(ai_handle net, ai_observer_exec_ctx *context)
{
    observer = context;
    return net == pool;
}

static void report_node(ai_u32 event, uint16_t index, uint16_t id)
{
    const ai_observer_node node = {.c_idx = index, .id = id};
    if (observer && observer->flags & event) {
        observer->on_node(observer->cookie, event, &node);
    }
}

/* Two nodes, of the model's operators 0 and 2. */
int32_t ai_fan_run(ai_handle net, const ai_buffer *input, ai_buffer *output)
{
    report_node(AI_OBSERVER_PRE_EVT, 0, 0);
    reverse(input[0].data, output[0].data);
    report_node(AI_OBSERVER_POST_EVT, 0, 0);
    report_node(AI_OBSERVER_PRE_EVT, 1, 2);
    if (ENDS == 2) {
        uint8_t no_state = 0;
        count_runs(input[1].data, output[1].data, &no_state);
    }
    report_node(AI_OBSERVER_POST_EVT, 1, 2);
    return net == pool;
}
