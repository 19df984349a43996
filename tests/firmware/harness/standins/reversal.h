/* The "model" of every stand-in. Its first output is the end of its first input, reversed. With
 * ENDS of 2, its second output is its second input's last value, plus how often it has run since its
 * state was reset. Like a real model, it then spoils its input.
 * The test defines ENDS, VALUE, the C type, and each API's name for that. */
#pragma once
#include <stdint.h>

#define INPUT_VALUES 600
#define OUTPUT_VALUES 5
#define INPUT_BYTES (INPUT_VALUES * sizeof(VALUE))
#define OUTPUT_BYTES (OUTPUT_VALUES * sizeof(VALUE))
#define SECOND_INPUT_VALUES 3 /* These two are float32, and so have no scale. */
#define SECOND_OUTPUT_VALUES 1
#define POOL_BYTES 4096
#define SIGNATURE "0x00112233445566778899aabbccddeeff"

/* Where input or output `index` lies among the activations. */
#define INPUT_IN(pool, index) ((pool) + (index) * 3000)
#define OUTPUT_IN(pool, index) ((pool) + ((index) ? 3100 : INPUT_BYTES))

static inline void reverse(void *input, void *output)
{
    VALUE *from = (VALUE *)input, *to = (VALUE *)output;
    for (int i = 0; i < OUTPUT_VALUES; i++) {
        to[i] = from[INPUT_VALUES - 1 - i];
    }
    __builtin_memset(input, 0x55, INPUT_BYTES);
}

static inline void count_runs(void *input, void *output, uint8_t *state)
{
    *(float *)output = ((float *)input)[SECOND_INPUT_VALUES - 1] + ++*state;
}
