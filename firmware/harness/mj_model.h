/* The model interface: all that the harness knows of a runtime. An image links exactly one
 * implementation, either the built-in runtime or an adapter. */
#ifndef MJ_MODEL_H
#define MJ_MODEL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MJ_SHA256_BYTES 32
#define MJ_MAX_TENSORS 32

typedef enum {
    MJ_MODEL_OK = 0,
    MJ_MODEL_ABSENT = 1,
    MJ_MODEL_DAMAGED = 2,
    MJ_MODEL_TOO_LARGE = 3,
    MJ_MODEL_FAILED = 4,
} mj_model_status;

typedef enum {
    MJ_INT8 = 0,
    MJ_UINT8 = 1,
    MJ_INT16 = 2,
    MJ_FLOAT32 = 3,
    MJ_INT32 = 4,
    MJ_BOOL = 5,
    MJ_INT64 = 6,
} mj_dtype;
#define MJ_DTYPE_BYTES(dtype)                          \
    ((dtype) == MJ_INT64                            ? 8u \
     : (dtype) == MJ_FLOAT32 || (dtype) == MJ_INT32 ? 4u \
     : (dtype) == MJ_INT16                          ? 2u \
                                                    : 1u)

typedef struct {
    void *data;
    uint32_t size_bytes;
    mj_dtype dtype;
    float scale; /* real = (stored - zero_point) * scale; 0 if the runtime cannot tell. */
    int32_t zero_point;
} mj_tensor;

typedef struct {
    const char *runtime;
    const uint8_t *sha256; /* Of the model file, or NULL if unknown. */
    const char *md5;       /* The same in hex digits, as ST's generator gives it, or NULL. */
    /* Each list ends at its first tensor of no bytes. `input` and `output` name the first. */
    union {
        mj_tensor input;
        mj_tensor inputs[MJ_MAX_TENSORS]; /* May share memory with later layers. */
    };
    union {
        mj_tensor output;
        mj_tensor outputs[MJ_MAX_TENSORS];
    };
    void *input_copy; /* Room for all the inputs that no layer touches, to restore them from. */
    mj_model_status (*reset)(void); /* Returns the model's state to its start. NULL if it has none. */
    uint32_t weights_bytes; /* These three are 0 if unknown. */
    uint32_t activations_bytes;
    uint32_t macs;
    /* Only from a runtime that may move a tensor's channels to its last axis: how many there are. */
    uint32_t input_channels[MJ_MAX_TENSORS];
    uint32_t output_channels[MJ_MAX_TENSORS];
} mj_model;

/* The runtime provides these two. `model` is all zeros when it is handed over. */
mj_model_status mj_model_open(mj_model *model);
mj_model_status mj_model_invoke(void);

/* The harness provides these two. A runtime that can, calls one of them as each layer ends: the
 * first if its layers are the model file's operators, and the second if it joins or splits them. */
void mj_layer_done(void);
void mj_node_done(uint32_t operator_index);

#ifdef __cplusplus
}
#endif

#endif
