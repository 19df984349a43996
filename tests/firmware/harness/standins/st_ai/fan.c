/* Each call fails unless the calls that must come before it have been made. */
#include "fan.h"

#include "stai_events.h"

typedef struct {
    stai_ptr pool, memory, inputs[2], outputs[2];
    stai_event_cb callback;
} state;

static enum { COLD, RUNTIME_READY, NETWORK_READY } stage;

static stai_return_code only_if(int condition)
{
    return condition ? STAI_SUCCESS : STAI_ERROR_GENERIC;
}

stai_return_code stai_runtime_init(void)
{
    stage = RUNTIME_READY;
    return STAI_SUCCESS;
}

stai_return_code stai_fan_init(stai_network *context)
{
    return only_if(stage++ == RUNTIME_READY && (uintptr_t)context % 8 == 0);
}

stai_return_code stai_fan_set_activations(stai_network *context, const stai_ptr *buffers, stai_size count)
{
    state *network = (state *)context;
    network->pool = buffers[0];
    for (int i = 0; IN_POOL && i < ENDS; i++) {
        network->inputs[i] = INPUT_IN(network->pool, i);
        network->outputs[i] = OUTPUT_IN(network->pool, i);
    }
    return only_if(stage == NETWORK_READY && count == 1);
}

stai_return_code stai_fan_set_states(stai_network *context, const stai_ptr *buffers, stai_size count)
{
    ((state *)context)->memory = buffers[0];
    return only_if(count == STAI_FAN_STATES_NUM);
}

stai_return_code stai_fan_set_callback(stai_network *context, const stai_event_cb callback, void *cookie)
{
    ((state *)context)->callback = callback;
    return only_if(stage == NETWORK_READY && !cookie);
}

static stai_return_code copy(stai_ptr *to, const stai_ptr *from)
{
    __builtin_memcpy(to, from, ENDS * sizeof *to);
    return only_if(stage == NETWORK_READY && (uintptr_t)from[ENDS - 1] % 4 == 0);
}

stai_return_code stai_fan_set_inputs(stai_network *context, const stai_ptr *buffers, stai_size count)
{
    return !IN_POOL && count == ENDS ? copy(((state *)context)->inputs, buffers) : STAI_ERROR_GENERIC;
}

stai_return_code stai_fan_set_outputs(stai_network *context, const stai_ptr *buffers, stai_size count)
{
    return !IN_POOL && count == ENDS ? copy(((state *)context)->outputs, buffers) : STAI_ERROR_GENERIC;
}

stai_return_code stai_fan_get_inputs(stai_network *context, stai_ptr *buffers, stai_size *count)
{
    *count = ENDS;
    return copy(buffers, ((state *)context)->inputs);
}

stai_return_code stai_fan_get_outputs(stai_network *context, stai_ptr *buffers, stai_size *count)
{
    *count = ENDS;
    return copy(buffers, ((state *)context)->outputs);
}

static void report(const state *network, stai_event_type type, int32_t id)
{
    const stai_event_node_start_stop event = {id};
    if (network->callback) {
        network->callback(0, type, &event);
    }
}

/* Two nodes, of the model's operators 0 and 2. */
stai_return_code stai_fan_run(stai_network *context, stai_run_mode mode)
{
    const state *network = (state *)context;
    report(network, STAI_EVENT_NODE_START, 0);
    reverse(network->inputs[0], network->outputs[0]);
    report(network, STAI_EVENT_NODE_STOP, 0);
    report(network, STAI_EVENT_NODE_START, 2);
    if (ENDS == 2) {
        count_runs(network->inputs[1], network->outputs[1], network->memory);
    }
    report(network, STAI_EVENT_NODE_STOP, 2);
    return only_if(network->pool && mode == STAI_MODE_SYNC);
}
