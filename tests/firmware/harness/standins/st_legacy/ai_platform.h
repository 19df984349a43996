/* A stand-in for the types of ST's legacy API. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef void *ai_handle;
typedef int32_t ai_buffer_format;
typedef struct { uint32_t type : 8, code : 24; } ai_error;
typedef struct { float scale; int32_t zero_point; } ai_buffer_meta_info;
typedef struct { ai_buffer_format format; ai_handle data; ai_buffer_meta_info *meta_info; uint32_t shape[4]; } ai_buffer;
typedef struct { const char *model_name, *model_signature; uint64_t n_macc; } ai_network_report;

enum { AI_ERROR_NONE, AI_ERROR_INIT_FAILED };
enum { AI_BUFFER_FORMAT_FLOAT = 1, AI_BUFFER_FORMAT_U8, AI_BUFFER_FORMAT_S8, AI_BUFFER_FORMAT_S16, AI_BUFFER_FORMAT_S32, AI_BUFFER_FORMAT_BOOL, AI_BUFFER_FORMAT_U16 };

#define STAND_IN_FORMAT_FLAG (1 << 27) /* A buffer's format carries flags above its type. */
#define AI_BUFFER_FORMAT(buffer) ((buffer)->format & (STAND_IN_FORMAT_FLAG - 1))
#define AI_SHAPE_CHANNEL 1
#define AI_BUFFER_SHAPE_ELEM(buffer, axis) ((buffer)->shape[axis])
#define AI_BUFFER_META_INFO(buffer) ((buffer)->meta_info)
#define AI_BUFFER_META_INFO_INTQ_GET_SCALE(meta, index) ((meta) ? (meta)[index].scale : 0)
#define AI_BUFFER_META_INFO_INTQ_GET_ZEROPOINT(meta, index) ((meta) ? (meta)[index].zero_point : 0)
