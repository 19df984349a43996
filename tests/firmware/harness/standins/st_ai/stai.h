/* A stand-in for the types of ST's st-ai API. */
#pragma once
#include <stdint.h>

typedef uint8_t stai_network;
typedef uint8_t *stai_ptr;
typedef uint32_t stai_size;
typedef enum { STAI_SUCCESS, STAI_ERROR_GENERIC } stai_return_code;
typedef enum { STAI_MODE_SYNC = 1, STAI_MODE_ASYNC } stai_run_mode;
typedef enum { STAI_FORMAT_FLOAT32 = 1, STAI_FORMAT_U8, STAI_FORMAT_S8, STAI_FORMAT_S16, STAI_FORMAT_S32, STAI_FORMAT_BOOL, STAI_FORMAT_U16 } stai_format;
typedef int32_t stai_event_type;
typedef void (*stai_event_cb)(void *cookie, const stai_event_type type, const void *event);
enum { STAI_FLAG_HAS_BATCH = 1, STAI_FLAG_PREALLOCATED = 16 };

stai_return_code stai_runtime_init(void);
