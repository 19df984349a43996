/* A stand-in for the observer of ST's legacy API. */
#pragma once
#include "ai_platform.h"

typedef uint32_t ai_u32;
typedef struct { uint16_t c_idx, type, id; } ai_observer_node;
typedef ai_u32 (*ai_observer_node_cb)(const ai_handle cookie, const ai_u32 flags, const ai_observer_node *node);
typedef struct { ai_observer_node_cb on_node; ai_handle cookie; ai_u32 flags; } ai_observer_exec_ctx;
enum { AI_OBSERVER_PRE_EVT = 2, AI_OBSERVER_POST_EVT = 4 };

bool ai_platform_observer_register_s(ai_handle net, ai_observer_exec_ctx *context);
