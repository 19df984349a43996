/* Windows: work done while the marker is high, with a quiet sleep on each side. Nothing here
 * touches the UART, whose traffic would count as the work's energy. */
#ifndef MJ_WINDOW_H
#define MJ_WINDOW_H

#include <stdbool.h>
#include <stdint.h>

#include "mj_model.h"

#define MJ_MAX_LAYERS 1024u

typedef enum {
    MJ_WINDOW_OK,
    MJ_WINDOW_MODEL_FAILED,
    MJ_WINDOW_UNTIMED,
    MJ_WINDOW_NOT_ASLEEP,
} mj_window_status;

typedef enum {
    MJ_LOAD_SLEEP,
    MJ_LOAD_LOOP,
    MJ_LOAD_ARITHMETIC,
    MJ_LOAD_MEMORY,
    MJ_LOAD_COUNT,
} mj_load;

typedef struct {
    mj_window_status status;
    uint64_t cycles; /* Without restoring the input between inferences. */
    uint64_t window_cycles;
    uint32_t layer_count;                 /* 0 with no stamps, or with more than fit. */
    uint32_t layer_cycles[MJ_MAX_LAYERS]; /* Summed over the inferences, modulo 2^32. */
    bool has_operator_indices;            /* If the runtime called mj_node_done. */
    uint16_t operator_indices[MJ_MAX_LAYERS];
} mj_window;

/* Each result stands until the next window. */
const mj_window *mj_window_infer(const mj_model *model, uint32_t count, uint32_t quiet_us,
                                 bool keep_state);
const mj_window *mj_window_load(mj_load load, uint32_t duration_us, uint32_t quiet_us);
/* Two spells of deep sleep. The window is the waking between them. */
const mj_window *mj_window_wake(uint32_t spell_us);

#endif
