/* Damages valid blobs, repairs their checksums, and runs whichever the loader accepts.
 * Blob and arena have exactly the stated sizes, so a sanitiser sees any access outside them.
 *
 *   fuzz_blob ROUNDS BLOB...      prints how many were accepted, and how many refused
 */
#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "blob.h"

#define MAX_BLOB_WORDS 65536
#define MAX_ARENA_BYTES (1u << 19)

void mj_layer_done(void) {}

static uint32_t next_random(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

static uint32_t damaged(uint32_t word, uint32_t another)
{
    static const uint32_t edges[] = {0,       1,          2,          3,          4,
                                     0x10000, 0x40000000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF};
    switch (next_random() % 7) {
    case 0: return edges[next_random() % (sizeof edges / sizeof *edges)];
    case 1: return word ^ 1u << next_random() % 32;
    case 2: return word + next_random() % 9 - 4;
    case 3: return word * 2;
    case 4: return next_random() % 24;
    case 5: return another;
    default: return next_random();
    }
}

/* A kernel that overruns a span shows only if nothing lies behind it. So shorten one of a
 * step's spans, and push it to the end of the arena or the blob. */
static void corner_a_span(mj_blob *blob)
{
    mj_step *step = (mj_step *)mj_first_step(blob);
    for (uint32_t skipped = next_random() % blob->step_count; skipped > 0; skipped--) {
        step = (mj_step *)mj_next_step(step);
    }
    mj_span *spans[] = {&step->input,  &step->second,  &step->channels,
                        &step->output, &step->scratch, &step->state};
    mj_span *span = spans[next_random() % 6];
    const uint32_t end =
        span->offset & MJ_IN_BLOB ? MJ_IN_BLOB + blob->size_bytes - 4 : blob->activations_bytes;
    span->size_bytes -= next_random() % 16;
    span->offset = end - span->size_bytes;
}

static void seal(uint32_t *words, uint32_t count)
{
    uint64_t sum = 1, sum_of_sums = 0;
    for (uint32_t i = 0; i < 4 * (count - 1); i++) {
        sum_of_sums += sum += ((const uint8_t *)words)[i];
    }
    words[count - 1] = (uint32_t)(sum_of_sums % 65521 << 16 | sum % 65521);
}

static bool run_if_accepted(const uint32_t *words, uint32_t count)
{
    mj_blob *blob = memcpy(malloc(4 * count), words, 4 * count);
    const bool accepted = mj_blob_check(blob, 4 * count, MAX_ARENA_BYTES) == MJ_MODEL_OK;
    if (accepted) {
        uint32_t input_bytes = 0;
        for (uint32_t i = 0; i < blob->input_count; i++) {
            input_bytes += blob->tensors[i].span.size_bytes;
        }
        const uint32_t size_bytes = blob->activations_bytes + (input_bytes + 3) / 4 * 4;
        uint8_t *arena = malloc(size_bytes);
        for (uint32_t i = 0; i < size_bytes; i++) {
            arena[i] = (uint8_t)next_random();
        }
        /* As the harness restores the inputs and reads the outputs. */
        for (uint32_t i = 0; i < blob->input_count + blob->output_count; i++) {
            memmove(arena, arena + blob->tensors[i].span.offset, blob->tensors[i].span.size_bytes);
        }
        /* Kernels may read the input copy's first word, and write none of it. */
        uint8_t *copy = arena + blob->activations_bytes;
        const uint32_t first_word = *(uint32_t *)copy;
        ASAN_POISON_MEMORY_REGION(copy + 4, size_bytes - blob->activations_bytes - 4);
        mj_blob_run(blob, arena);
        mj_blob_reset(blob, arena);
        if (*(uint32_t *)copy != first_word) {
            fputs("A kernel wrote past the activations.\n", stderr);
            exit(1);
        }
        free(arena);
    }
    free(blob);
    return accepted;
}

int main(int argc, char **argv)
{
    static uint32_t valid[MAX_BLOB_WORDS], words[MAX_BLOB_WORDS];
    unsigned long outcomes[2] = {0};
    for (int file = 2; file < argc; file++) {
        FILE *stream = fopen(argv[file], "rb");
        const uint32_t count = (uint32_t)fread(valid, 4, MAX_BLOB_WORDS, stream);
        fclose(stream);
        if (!run_if_accepted(valid, count)) {
            fprintf(stderr, "%s was refused undamaged\n", argv[file]);
            return 1;
        }
        const uint32_t table_words = count - ((const mj_blob *)valid)->weights_bytes / 4;
        for (long round = atol(argv[1]); round > 0; round--) {
            memcpy(words, valid, 4 * count);
            if (round % 2) {
                corner_a_span((mj_blob *)words);
            }
            for (uint32_t faults = !(round % 2) + next_random() % 2; faults > 0; faults--) {
                const uint32_t at = next_random() % (next_random() % 8 ? table_words : count);
                words[at] = damaged(words[at], words[next_random() % table_words]);
            }
            const uint32_t kept = next_random() % 16 ? count : 3 + next_random() % (count - 2);
            if (kept < count) {
                words[2] = 4 * kept;
            }
            seal(words, kept);
            outcomes[run_if_accepted(words, kept)]++;
        }
    }
    printf("%lu %lu\n", outcomes[true], outcomes[false]);
    return 0;
}
