/* A port and a model for the host, so that sanitisers can watch the harness: standard input and
 * output are its UART. The model's output counts its invocations. */
#include <stdio.h>
#include <stdlib.h>

#include "mj_harness.h"
#include "mj_port.h"

#define INPUT_BYTES 1500

static mj_operating_point point = {.clock_hz = 1000000};
static uint32_t cycles, invocations;

void mj_port_take_over(void (*serve)(void))
{
    serve();
    abort();
}

uint8_t mj_port_read(void)
{
    const int byte = getchar();
    if (byte == EOF) {
        exit(0);
    }
    return (uint8_t)byte;
}

bool mj_port_count_wraps(uint32_t elapsed_cycles, uint32_t *wraps)
{
    *wraps = 0;
    return elapsed_cycles != 0;
}

void mj_port_write(uint8_t byte) { putchar(byte); }
uint32_t mj_port_cycles(void) { return cycles += 1u << 28; }
uint32_t mj_port_peak_stack_bytes(void) { return 0; }
mj_operating_point mj_port_operating_point(void) { return point; }
void mj_port_set_operating_point(const mj_operating_point *wanted) { point.smps = wanted->smps; }
void mj_port_start(uint32_t baud, mj_chip *chip) { chip->id_code = baud; }
void mj_port_discard_received(void) {}
void mj_port_set_marker(bool high) { (void)high; }
void mj_port_sleep_us(uint32_t duration_us) { (void)duration_us; }
void mj_port_watch_wraps(void) {}
bool mj_port_has_fast_baud(uint32_t baud) { return baud % 2; }
void mj_port_set_fast_baud(uint32_t baud) { (void)baud; }
bool mj_port_stop(uint32_t duration_us) { return duration_us % 2; }
uint32_t mj_port_resume(void) { return 1; }

mj_model_status mj_model_open(mj_model *model)
{
    model->inputs[0] = (mj_tensor){malloc(7), 7, MJ_INT8, 1, 0};
    model->inputs[1] = (mj_tensor){malloc(INPUT_BYTES - 7), INPUT_BYTES - 7, MJ_INT8, 1, 0};
    model->output = (mj_tensor){&invocations, sizeof invocations, MJ_UINT8, 1, 0};
    model->input_copy = malloc(INPUT_BYTES);
    return MJ_MODEL_OK;
}

mj_model_status mj_model_invoke(void)
{
    /* Now and then, more layers than the harness has room for. */
    for (uint32_t layer = ++invocations % 7 * 180; layer > 0; layer--) {
        mj_node_done(layer);
    }
    return MJ_MODEL_OK;
}

int main(void)
{
    static const mj_settings settings = {.baud = 1000000};
    mj_harness_run(&settings);
}
