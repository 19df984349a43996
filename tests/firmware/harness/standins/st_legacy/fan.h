/* A stand-in for what ST's generator writes with --c-api legacy --name fan. */
#pragma once
#include "ai_platform.h"
#include "reversal.h"

#define AI_FAN_IN_NUM (ENDS)
#define AI_FAN_OUT_NUM (ENDS)
#define AI_FAN_IN_SIZE {INPUT_VALUES, SECOND_INPUT_VALUES}
#define AI_FAN_OUT_SIZE {OUTPUT_VALUES, SECOND_OUTPUT_VALUES}
#define AI_FAN_IN_1_SIZE_BYTES INPUT_BYTES
#define AI_FAN_OUT_1_SIZE_BYTES OUTPUT_BYTES
#define AI_FAN_IN_2_SIZE_BYTES (4 * SECOND_INPUT_VALUES)
#define AI_FAN_OUT_2_SIZE_BYTES (4 * SECOND_OUTPUT_VALUES)
#if IN_POOL
#define AI_FAN_INPUTS_IN_ACTIVATIONS (4)
#define AI_FAN_OUTPUTS_IN_ACTIVATIONS (4)
#endif

ai_error ai_fan_create_and_init(ai_handle *net, const ai_handle activations[], const ai_handle weights[]);
ai_buffer *ai_fan_inputs_get(ai_handle net, uint16_t *count);
ai_buffer *ai_fan_outputs_get(ai_handle net, uint16_t *count);
bool ai_fan_get_report(ai_handle net, ai_network_report *report);
int32_t ai_fan_run(ai_handle net, const ai_buffer *input, ai_buffer *output);
