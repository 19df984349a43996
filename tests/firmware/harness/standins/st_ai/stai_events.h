/* A stand-in for the events of ST's st-ai API. */
#pragma once
#include "stai.h"

enum { STAI_EVENT_NODE_START = 1, STAI_EVENT_NODE_STOP };
typedef struct { int32_t node_id; } stai_event_node_start_stop;
