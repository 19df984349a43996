/* A stand-in for what ST's generator writes with --c-api st-ai --name fan. */
#pragma once
#include "reversal.h"
#include "stai.h"

#define STAI_FAN_CONTEXT_SIZE (32)
#define STAI_FAN_ACTIVATIONS_NUM (1)
#define STAI_FAN_ACTIVATIONS_SIZE_BYTES POOL_BYTES
#define STAI_FAN_WEIGHTS_SIZE_BYTES (1234)
#define STAI_FAN_MACC_NUM (56789)
#define STAI_FAN_ORIGIN_MODEL_SIGNATURE SIGNATURE
#define STAI_FAN_STATES_NUM (ENDS - 1)
#define STAI_FAN_STATES_SIZE_BYTES (8 * STAI_FAN_STATES_NUM)
#define STAI_FAN_IN_NUM (ENDS)
#define STAI_FAN_IN_1_FLAGS (STAI_FLAG_HAS_BATCH | IN_POOL * STAI_FLAG_PREALLOCATED)
#define STAI_FAN_IN_1_FORMAT (FORMAT)
#define STAI_FAN_IN_1_SIZE INPUT_VALUES
#define STAI_FAN_IN_1_SIZE_BYTES (INPUT_BYTES + IN_POOL) /* Real headers can pad it so. */
#define STAI_FAN_OUT_NUM (ENDS)
#define STAI_FAN_OUT_1_FLAGS STAI_FAN_IN_1_FLAGS
#define STAI_FAN_OUT_1_FORMAT (FORMAT)
#define STAI_FAN_OUT_1_SIZE OUTPUT_VALUES
#define STAI_FAN_OUT_1_SIZE_BYTES OUTPUT_BYTES
#define STAI_FAN_IN_2_FORMAT (STAI_FORMAT_FLOAT32)
#define STAI_FAN_IN_2_SIZE SECOND_INPUT_VALUES
#define STAI_FAN_IN_2_SIZE_BYTES (4 * SECOND_INPUT_VALUES)
#define STAI_FAN_OUT_2_FORMAT (STAI_FORMAT_FLOAT32)
#define STAI_FAN_OUT_2_SIZE SECOND_OUTPUT_VALUES
#define STAI_FAN_OUT_2_SIZE_BYTES (4 * SECOND_OUTPUT_VALUES)
#if QUANTIZED
#define STAI_FAN_IN_1_SCALE (0.5f)
#define STAI_FAN_IN_1_ZERO_POINT (-3)
#define STAI_FAN_OUT_1_SCALE (0.25f)
#define STAI_FAN_OUT_1_ZERO_POINT (7)
#endif

stai_return_code stai_fan_init(stai_network *context);
stai_return_code stai_fan_set_activations(stai_network *context, const stai_ptr *buffers, stai_size count);
stai_return_code stai_fan_set_inputs(stai_network *context, const stai_ptr *buffers, stai_size count);
stai_return_code stai_fan_set_outputs(stai_network *context, const stai_ptr *buffers, stai_size count);
stai_return_code stai_fan_get_inputs(stai_network *context, stai_ptr *buffers, stai_size *count);
stai_return_code stai_fan_get_outputs(stai_network *context, stai_ptr *buffers, stai_size *count);
stai_return_code stai_fan_set_states(stai_network *context, const stai_ptr *buffers, stai_size count);
stai_return_code stai_fan_set_callback(stai_network *context, const stai_event_cb callback, void *cookie);
stai_return_code stai_fan_run(stai_network *context, stai_run_mode mode);
