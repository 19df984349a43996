/* What a kernel is given, and how it tells the loader that a step is safe to run. */
#ifndef MJ_KERNEL_H
#define MJ_KERNEL_H

#include <stdbool.h>
#include <stdint.h>

#define MJ_INLINE static inline __attribute__((always_inline))
#define MJ_NOINLINE static __attribute__((noinline))

/* Hides a value's origin from the compiler, which otherwise gives each offset from a moving pointer
 * an addition of its own, where the load could have added it for nothing. */
#define MJ_OPAQUE(variable) __asm__("" : "+r"(variable))

#define MJ_IN_BLOB 0x80000000u

/* Bytes of the arena, or of the blob if the offset has MJ_IN_BLOB set. At least four more
 * readable bytes follow every span, so a kernel may load its last values as a whole word. */
typedef struct {
    uint32_t offset;
    uint32_t size_bytes;
} mj_span;

/* One call of a kernel. A layer of the model takes one step or several. */
typedef struct {
    uint32_t kernel;
    uint32_t ends_layer;
    mj_span input;
    mj_span second;   /* Weights, a table or the other operand. */
    mj_span channels; /* Biases and scales. */
    mj_span output;
    mj_span scratch;
    mj_span state; /* Kept from one inference to the next. */
} mj_step;

typedef struct {
    const void *input;
    const void *second;
    const void *channels;
    void *output;
    void *scratch;
    void *state;
} mj_operands;

typedef struct {
    uint32_t parameter_bytes;
    /* Whether `run` would end, and stay inside the step's spans, whatever they hold. */
    bool (*fits)(const void *parameters, const mj_step *step);
    void (*run)(const void *parameters, const mj_operands *operands);
} mj_kernel;

/* The product, or a count that no span holds if it is zero or overflows. */
uint32_t mj_times(uint32_t a, uint32_t b);

/* Whether the span is aligned for its elements and has room for `count` of them, at least one.
 * An element has 1, 2 or 4 bytes. */
bool mj_holds(mj_span span, uint32_t count, uint32_t element_bytes);

/* Whether the step's input and its output each hold `count` elements. */
bool mj_maps(const mj_step *step, uint32_t count, uint32_t input_bytes, uint32_t output_bytes);

static inline uint32_t mj_words(uint32_t size_bytes)
{
    return size_bytes / 4 + (size_bytes % 4 != 0);
}

static inline bool mj_is_int8_or_int16(uint32_t element_bytes)
{
    return element_bytes == 1 || element_bytes == 2;
}

#endif
