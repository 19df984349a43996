/* One request, one reply. Numbers are little-endian on the wire, as they are in the chip. */
#include "mj_harness.h"

#include <stddef.h>

#include "mj_frame.h"
#include "mj_port.h"
#include "mj_window.h"

#define PROTOCOL_VERSION 2u
#define HEADER_BYTES 3u /* The kind, and a 16-bit sequence number. */

typedef enum {
    KIND_NOTICE, /* From the board, and in answer to no request. */
    KIND_HELLO,
    KIND_CONFIGURE,
    KIND_INPUT,
    KIND_INFER,
    KIND_LOAD,
    KIND_STACK,
    KIND_SLEEP,
    KIND_BAUD,
} message_kind;

typedef enum {
    STATUS_OK,
    STATUS_DAMAGED,
    STATUS_RESET,
    STATUS_OUT_OF_ORDER,
    STATUS_BAD_REQUEST,
    STATUS_NO_INPUT,
    STATUS_MODEL_FAILED,
    STATUS_UNTIMED,
    STATUS_NOT_ASLEEP,
} reply_status;

typedef struct {
    uint8_t kind;
    uint16_t sequence;
    const uint8_t *payload;
    uint32_t payload_bytes;
} request;

static const request notice = {.kind = KIND_NOTICE};

static const mj_settings *settings;
static mj_frame_parser parser;
static mj_chip chip;
static mj_model model;
static mj_model_status model_status;
static uint32_t input_bytes; /* Of all the inputs, which travel as one. */
static uint32_t input_bytes_received;
static bool is_fast;
static bool greeted;
static uint8_t last_kind;
static uint16_t last_sequence;
static const mj_window *last_window; /* Of the last request, if that made one. */

static uint32_t word_at(const request *asked, uint32_t index)
{
    uint32_t word;
    __builtin_memcpy(&word, asked->payload + index * sizeof word, sizeof word);
    return word;
}

static void put_word(uint32_t word)
{
    mj_frame_put(&word, sizeof word);
}

static void begin_reply(const request *asked, reply_status status)
{
    /* Whatever came while we were busy has overrun the UART, and would spoil the next request. */
    mj_port_discard_received();
    const uint8_t header[] = {
        asked->kind, (uint8_t)asked->sequence, (uint8_t)(asked->sequence >> 8), (uint8_t)status};
    mj_frame_begin();
    mj_frame_put(header, sizeof header);
}

static void reply(const request *asked, reply_status status)
{
    begin_reply(asked, status);
    mj_frame_end();
}

static void put_operating_point(void)
{
    const mj_operating_point point = mj_port_operating_point();
    put_word(point.clock_hz);
    put_word(point.smps);
    put_word(point.instruction_cache);
    put_word(point.clock_locked);
    put_word(point.cache_ways);
}

static uint32_t count_tensors(const mj_tensor *tensors)
{
    uint32_t count = 0;
    while (count < MJ_MAX_TENSORS && tensors[count].size_bytes > 0) {
        count++;
    }
    return count;
}

static void put_tensors(const mj_tensor *tensors, const uint32_t *channels)
{
    const uint32_t count = count_tensors(tensors);
    put_word(count);
    for (const mj_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        put_word(tensor->size_bytes);
        put_word(tensor->dtype);
        mj_frame_put(&tensor->scale, sizeof tensor->scale);
        put_word((uint32_t)tensor->zero_point);
        put_word(channels[tensor - tensors]);
    }
}

static void put_text(const char *text)
{
    for (const char *letter = text; letter && *letter; letter++) {
        mj_frame_put(letter, 1);
    }
    mj_frame_put("", 1);
}

static void answer_hello(const request *asked)
{
    static const uint8_t unknown_sha256[MJ_SHA256_BYTES];
    begin_reply(asked, STATUS_OK);
    put_word(PROTOCOL_VERSION);
    put_operating_point();
    mj_frame_put(&chip, sizeof chip);
    mj_frame_put(settings->board, sizeof settings->board);
    mj_frame_put(settings->firmware_sha256, MJ_SHA256_BYTES);
    put_word(model_status);
    mj_frame_put(model.sha256 ? model.sha256 : unknown_sha256, MJ_SHA256_BYTES);
    put_tensors(model.inputs, model.input_channels);
    put_tensors(model.outputs, model.output_channels);
    put_word(model.reset != NULL);
    put_word(model.weights_bytes);
    put_word(model.activations_bytes);
    put_word(model.macs);
    put_text(model.md5);
    put_text(model.runtime);
    mj_frame_end();
}

static void answer_configure(const request *asked)
{
    const mj_operating_point wanted = {
        .clock_hz = word_at(asked, 0),
        .smps = word_at(asked, 1) != 0,
        .instruction_cache = word_at(asked, 2) != 0,
    };
    mj_port_set_operating_point(&wanted);
    begin_reply(asked, STATUS_OK);
    put_operating_point();
    mj_frame_end();
}

/* Pieces come in order, so an input is whole exactly when its last piece is in. */
static reply_status take_input(const request *asked)
{
    const uint32_t offset = word_at(asked, 0);
    const uint32_t size_bytes = asked->payload_bytes - sizeof offset;
    if (model_status != MJ_MODEL_OK || offset > input_bytes_received ||
        size_bytes > input_bytes - offset) {
        return STATUS_BAD_REQUEST;
    }
    __builtin_memcpy((uint8_t *)model.input_copy + offset, asked->payload + sizeof offset,
                     size_bytes);
    input_bytes_received = offset + size_bytes;
    return STATUS_OK;
}

static void answer_with_window(const request *asked, const mj_window *window)
{
    static const reply_status failures[] = {
        [MJ_WINDOW_MODEL_FAILED] = STATUS_MODEL_FAILED,
        [MJ_WINDOW_UNTIMED] = STATUS_UNTIMED,
        [MJ_WINDOW_NOT_ASLEEP] = STATUS_NOT_ASLEEP,
    };
    last_window = window;
    if (window->status != MJ_WINDOW_OK) {
        reply(asked, failures[window->status]);
        return;
    }
    begin_reply(asked, STATUS_OK);
    mj_frame_put(&window->cycles, sizeof window->cycles);
    mj_frame_put(&window->window_cycles, sizeof window->window_cycles);
    put_word(window->layer_count);
    mj_frame_put(window->layer_cycles, window->layer_count * sizeof window->layer_cycles[0]);
    const uint32_t index_count = window->has_operator_indices ? window->layer_count : 0;
    put_word(index_count);
    mj_frame_put(window->operator_indices, index_count * sizeof window->operator_indices[0]);
    for (uint32_t i = 0; asked->kind == KIND_INFER && i < count_tensors(model.outputs); i++) {
        mj_frame_put(model.outputs[i].data, model.outputs[i].size_bytes);
    }
    mj_frame_end();
}

static bool has_words(const request *asked, uint32_t count)
{
    return asked->payload_bytes == count * sizeof(uint32_t);
}

/* A fast rate lasts for one input, so that its power is in no window and in no idle time. Damage
 * ends it too: a host that has gone back to the usual rate is heard as damage. */
static void slow_down(void)
{
    if (is_fast) {
        mj_port_set_fast_baud(0);
        is_fast = false;
    }
}

static void carry_out(const request *asked)
{
    if (asked->kind == KIND_HELLO) {
        answer_hello(asked);
    } else if (asked->kind == KIND_CONFIGURE && has_words(asked, 3)) {
        answer_configure(asked);
    } else if (asked->kind == KIND_INPUT && asked->payload_bytes > sizeof(uint32_t)) {
        const reply_status status = take_input(asked);
        reply(asked, status);
        if (status != STATUS_OK || input_bytes_received == input_bytes) {
            slow_down();
        }
    } else if (asked->kind == KIND_INFER && has_words(asked, 3) && word_at(asked, 0) > 0) {
        if (model_status != MJ_MODEL_OK || input_bytes_received != input_bytes) {
            reply(asked, STATUS_NO_INPUT);
            return;
        }
        const uint32_t count = word_at(asked, 0), quiet_us = word_at(asked, 1);
        answer_with_window(asked, mj_window_infer(&model, count, quiet_us, word_at(asked, 2)));
    } else if (asked->kind == KIND_LOAD && has_words(asked, 3) &&
               word_at(asked, 0) < MJ_LOAD_COUNT) {
        const mj_load load = (mj_load)word_at(asked, 0);
        answer_with_window(asked, mj_window_load(load, word_at(asked, 1), word_at(asked, 2)));
    } else if (asked->kind == KIND_SLEEP && has_words(asked, 1) &&
               word_at(asked, 0) <= MJ_LONGEST_STOP_US) {
        answer_with_window(asked, mj_window_wake(word_at(asked, 0)));
    } else if (asked->kind == KIND_BAUD && has_words(asked, 1) &&
               mj_port_has_fast_baud(word_at(asked, 0))) {
        reply(asked, STATUS_OK);
        mj_port_set_fast_baud(word_at(asked, 0));
        is_fast = true;
    } else if (asked->kind == KIND_STACK) {
        begin_reply(asked, STATUS_OK);
        put_word(mj_port_peak_stack_bytes());
        mj_frame_end();
    } else {
        reply(asked, STATUS_BAD_REQUEST);
    }
}

/* The host repeats a request whose reply it missed. A window is then reported again, and never
 * run again; the other requests do no harm twice. */
static void answer(const request *asked)
{
    const uint16_t advance = (uint16_t)(asked->sequence - last_sequence);
    if (asked->kind != KIND_INPUT) {
        slow_down();
    }
    if (asked->kind != KIND_HELLO) {
        if (!greeted) {
            reply(asked, STATUS_RESET);
            return;
        }
        if (advance > INT16_MAX || (advance == 0 && asked->kind != last_kind)) {
            reply(asked, STATUS_OUT_OF_ORDER);
            return;
        }
        if (advance == 0 && last_window) {
            answer_with_window(asked, last_window);
            return;
        }
    }
    greeted = true;
    last_kind = asked->kind;
    last_sequence = asked->sequence;
    last_window = NULL;
    carry_out(asked);
}

static void serve(void)
{
    mj_port_start(settings->baud, &chip);
    model_status = mj_model_open(&model);
    for (uint32_t i = 0; i < count_tensors(model.inputs); i++) {
        input_bytes += model.inputs[i].size_bytes;
    }
    reply(&notice, STATUS_RESET);
    for (;;) {
        const mj_frame_status status = mj_frame_parse(&parser, mj_port_read());
        if (status == MJ_FRAME_COMPLETE && parser.message_bytes >= HEADER_BYTES) {
            const request asked = {
                .kind = parser.message[0],
                .sequence = (uint16_t)(parser.message[1] | parser.message[2] << 8),
                .payload = parser.message + HEADER_BYTES,
                .payload_bytes = parser.message_bytes - HEADER_BYTES,
            };
            answer(&asked);
        } else if (status != MJ_FRAME_PENDING) {
            slow_down();
            reply(&notice, STATUS_DAMAGED);
        }
    }
}

void mj_harness_run(const mj_settings *chosen)
{
    settings = chosen;
    mj_port_take_over(serve);
}
