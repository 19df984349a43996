/* A duty-cycled sensor node, as `microjoule virtual --application` runs it.
 *
 * It shows the two ways to mark the states of your own firmware. Neither needs our harness.
 *
 * A pin. Raise it as the state begins, lower it as the state ends, and wire it to a logic input of
 * the meter. With ST's HAL, each edge is one call of HAL_GPIO_WritePin. Keep the pin low during
 * sleep, since a probe can draw more than the sleeping chip.
 *
 *     microjoule record --bench bench.toml --line D1=sensor --line D2=features --line D3=radio ...
 *
 * Two lines of text. Print one as the state begins, and another as it ends. This needs no wire, but
 * is only good to a few milliseconds. Print outside the inference, or its energy includes the text.
 *
 *     microjoule record --bench bench.toml --log COM5 --state "radio=radio on..radio off" ...
 */
#include "mj_harness.h"
#include "mj_port.h"
#include "mj_stm32u5.h"

#define SLEEP_US 2000000u
#define SENSOR_US 64000u /* The sensor fills its own buffer meanwhile. */
#define RADIO_US 20000u
#define WAKES_PER_TRANSMISSION 5u
#define MAX_SAMPLES 4096u

/* Pins of port F, in the order of the logic inputs D0 to D3. */
typedef enum { INFERENCE = 13, SENSOR = 14, FEATURES = 15, RADIO = 12 } state_pin;

static mj_model model;
static int16_t samples[MAX_SAMPLES];

static void begin(state_pin pin)
{
    GPIOF_BSRR = 1u << pin;
}

static void end(state_pin pin)
{
    GPIOF_BSRR = 1u << (16 + pin);
}

static void make_output(state_pin pin)
{
    GPIOF_MODER = (GPIOF_MODER & ~(3u << 2 * pin)) | 1u << 2 * pin;
}

static void print(const char *text)
{
    while (*text) {
        mj_port_write((uint8_t)*text++);
    }
}

static void print_number(uint32_t number)
{
    if (number >= 10) {
        print_number(number / 10);
    }
    mj_port_write((uint8_t)('0' + number % 10));
}

static void sleep_deeply(uint32_t duration_us)
{
    mj_port_stop(duration_us);
    mj_port_resume();
}

/* There is no real sensor, so this makes up a vibration: a sawtooth with noise and an offset. */
static void read_sensor(uint32_t count)
{
    static uint32_t noise = 1;
    sleep_deeply(SENSOR_US);
    for (uint32_t i = 0; i < count; i++) {
        noise = noise * 1664525u + 1013904223u;
        samples[i] = (int16_t)(900 + i % 32 * 40 + (noise >> 24));
    }
}

/* Takes the offset away, and scales the peak to the range of the model's input. */
static void compute_features(int8_t *features, uint32_t count)
{
    int32_t sum = 0, peak = 1;
    for (uint32_t i = 0; i < count; i++) {
        sum += samples[i];
    }
    for (uint32_t i = 0; i < count; i++) {
        samples[i] = (int16_t)(samples[i] - sum / (int32_t)count);
        peak = __builtin_abs(samples[i]) > peak ? __builtin_abs(samples[i]) : peak;
    }
    for (uint32_t i = 0; i < count; i++) {
        features[i] = (int8_t)(samples[i] * 127 / peak);
    }
}

static uint32_t best_class(const int8_t *scores, uint32_t count)
{
    uint32_t best = 0;
    for (uint32_t i = 1; i < count; i++) {
        best = scores[i] > scores[best] ? i : best;
    }
    return best;
}

static void wake_once(uint32_t wake)
{
    begin(SENSOR);
    read_sensor(model.input.size_bytes);
    end(SENSOR);

    begin(FEATURES);
    compute_features(model.input.data, model.input.size_bytes);
    end(FEATURES);

    begin(INFERENCE);
    mj_model_invoke();
    end(INFERENCE);

    print("wake ");
    print_number(wake);
    print(": class ");
    print_number(best_class(model.output.data, model.output.size_bytes));
    print("\r\n");

    if (wake % WAKES_PER_TRANSMISSION == 0) {
        print("radio on\r\n");
        begin(RADIO);
        mj_port_sleep_us(RADIO_US);
        end(RADIO);
        print("radio off\r\n");
    }
}

static void run(void)
{
    mj_chip chip;
    mj_port_start(115200, &chip); /* The rate of the log. */
    make_output(INFERENCE);
    make_output(SENSOR);
    make_output(FEATURES);
    make_output(RADIO);
    const bool usable = mj_model_open(&model) == MJ_MODEL_OK && model.input.dtype == MJ_INT8 &&
                        model.output.dtype == MJ_INT8 && model.input.size_bytes <= MAX_SAMPLES;
    print(usable ? "sensor node started\r\n" : "the model must be of int8, and smaller\r\n");
    for (uint32_t wake = 1;; wake++) {
        if (usable) {
            wake_once(wake);
        }
        sleep_deeply(SLEEP_US);
    }
}

void mj_main(void)
{
    mj_port_take_over(run);
}
