#include "mj_window.h"

#include "mj_port.h"

/* A load reads the cycle counter once in this many passes, so that the reading is no part of it. */
#define PASSES_PER_CHECK 1024u
#define STREAM_WORDS 256u
#define CLOCK_SETTLING_US 1000u /* After a deep sleep, until the oscillator has locked again. */

static mj_window window;
static uint32_t layers_done;
static uint32_t layer_start;
static volatile uint32_t stream[STREAM_WORDS];

void mj_layer_done(void)
{
    const uint32_t now = mj_port_cycles();
    if (layers_done < MJ_MAX_LAYERS) {
        window.layer_cycles[layers_done] += now - layer_start;
    }
    layers_done++;
    layer_start = now;
}

void mj_node_done(uint32_t operator_index)
{
    window.has_operator_indices = true;
    if (layers_done < MJ_MAX_LAYERS) {
        window.operator_indices[layers_done] = (uint16_t)operator_index;
    }
    mj_layer_done();
}

/* The state comes first, since a runtime's reset may clear the memory that holds the inputs. */
static mj_model_status restore(const mj_model *model, bool keep_state)
{
    const mj_model_status status = model->reset && !keep_state ? model->reset() : MJ_MODEL_OK;
    const uint8_t *copy = model->input_copy;
    for (uint32_t i = 0; i < MJ_MAX_TENSORS && model->inputs[i].size_bytes > 0; i++) {
        __builtin_memcpy(model->inputs[i].data, copy, model->inputs[i].size_bytes);
        copy += model->inputs[i].size_bytes;
    }
    return status;
}

const mj_window *mj_window_infer(const mj_model *model, uint32_t count, uint32_t quiet_us,
                                 bool keep_state)
{
    __builtin_memset(&window, 0, sizeof window);
    mj_model_status status = restore(model, keep_state);
    if (status != MJ_MODEL_OK) {
        window.status = MJ_WINDOW_MODEL_FAILED;
        return &window;
    }
    uint64_t restoring_cycles = 0;
    uint32_t end;

    mj_port_sleep_us(quiet_us);
    mj_port_watch_wraps();
    mj_port_set_marker(true);
    const uint32_t start = mj_port_cycles();
    layer_start = start;
    for (;;) {
        layers_done = 0;
        status = mj_model_invoke();
        end = mj_port_cycles();
        if (--count == 0 || status != MJ_MODEL_OK ||
            (status = restore(model, keep_state)) != MJ_MODEL_OK) {
            break;
        }
        layer_start = mj_port_cycles();
        restoring_cycles += layer_start - end;
    }
    mj_port_set_marker(false);
    uint32_t wraps = 0;
    const bool timed = mj_port_count_wraps(end - start, &wraps);
    mj_port_sleep_us(quiet_us);

    if (status != MJ_MODEL_OK) {
        window.status = MJ_WINDOW_MODEL_FAILED;
    } else if (!timed) {
        window.status = MJ_WINDOW_UNTIMED;
    }
    window.window_cycles = (uint64_t)wraps << 32 | (end - start);
    window.cycles = window.window_cycles - restoring_cycles;
    window.layer_count = layers_done <= MJ_MAX_LAYERS ? layers_done : 0;
    return &window;
}

/* The empty assembly statements keep the optimiser from folding the loads away. */
static void spin(void)
{
    for (uint32_t pass = 0; pass < PASSES_PER_CHECK; pass++) {
        __asm__ volatile("" : "+r"(pass));
    }
}

/* Multiplies and adds in registers, on values whose bits keep changing. */
static void multiply(void)
{
    uint32_t a = 0x9E3779B9u, b = 0x7F4A7C15u, c = 0x85EBCA6Bu;
    for (uint32_t pass = 0; pass < PASSES_PER_CHECK; pass += 2) {
        a += b * c;
        b += c * a + pass;
        c += a * b;
        a += b * c;
        b += c * a;
        c += a * b + pass;
        __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c));
    }
}

/* Reads RAM and flash, where activations and weights lie, and writes RAM. */
static void stream_memory(void)
{
    /* The harness's own code stands in for weights. */
    const uintptr_t code = (uintptr_t)mj_window_infer & ~(uintptr_t)3;
    const volatile uint32_t *flash = (const volatile uint32_t *)code;
    for (uint32_t pass = 0; pass < PASSES_PER_CHECK; pass += STREAM_WORDS / 4) {
        for (uint32_t i = 0; i < STREAM_WORDS; i += 4) {
            stream[i] = stream[i + 1] ^ flash[i / 4];
            stream[i + 1] = stream[i + 2];
            stream[i + 2] = stream[i + 3];
            stream[i + 3] = stream[i];
        }
    }
}

static uint64_t repeat_for(void (*work)(void), uint64_t wanted_cycles)
{
    uint64_t cycles = 0;
    uint32_t checked = mj_port_cycles();
    while (cycles < wanted_cycles) {
        work();
        const uint32_t now = mj_port_cycles();
        if (now == checked) {
            return 0; /* The counter stands still. */
        }
        cycles += now - checked;
        checked = now;
    }
    return cycles;
}

const mj_window *mj_window_load(mj_load load, uint32_t duration_us, uint32_t quiet_us)
{
    static void (*const work[MJ_LOAD_COUNT])(void) = {
        [MJ_LOAD_LOOP] = spin,
        [MJ_LOAD_ARITHMETIC] = multiply,
        [MJ_LOAD_MEMORY] = stream_memory,
    };
    __builtin_memset(&window, 0, sizeof window);
    uint64_t cycles = (uint64_t)duration_us * (mj_port_operating_point().clock_hz / 1000000u);

    mj_port_sleep_us(quiet_us);
    mj_port_set_marker(true);
    if (load == MJ_LOAD_SLEEP) {
        mj_port_sleep_us(duration_us); /* The cycle counter may stop with the core. */
    } else {
        cycles = repeat_for(work[load], cycles);
    }
    mj_port_set_marker(false);
    mj_port_sleep_us(quiet_us);

    window.status = cycles == 0 ? MJ_WINDOW_UNTIMED : MJ_WINDOW_OK;
    window.cycles = window.window_cycles = cycles;
    return &window;
}

/* The marker is low while the chip sleeps: a probe of 1 Mohm would draw as much as the chip. */
const mj_window *mj_window_wake(uint32_t spell_us)
{
    __builtin_memset(&window, 0, sizeof window);
    bool slept = mj_port_stop(spell_us);
    mj_port_set_marker(slept);
    window.cycles = window.window_cycles = mj_port_resume();
    mj_port_set_marker(false);
    if (slept) {
        slept = mj_port_stop(spell_us);
        mj_port_resume();
    }
    mj_port_sleep_us(CLOCK_SETTLING_US);
    window.status = slept ? MJ_WINDOW_OK : MJ_WINDOW_NOT_ASLEEP;
    return &window;
}
