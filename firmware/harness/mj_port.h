/* The port: all that the harness knows of a chip. */
#ifndef MJ_PORT_H
#define MJ_PORT_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t id_code;
    uint32_t uid[3];
    uint32_t flash_bytes;
} mj_chip;

typedef struct {
    uint32_t clock_hz;
    bool smps;
    bool instruction_cache;
    /* These two are only read back. */
    bool clock_locked;  /* To a crystal. */
    uint8_t cache_ways; /* 1 is direct-mapped. */
} mj_operating_point;

/* Masks interrupts and calls `serve` on a painted stack. */
__attribute__((noreturn)) void mj_port_take_over(void (*serve)(void));
uint32_t mj_port_peak_stack_bytes(void);

/* Brings the chip to its fastest operating point, with the marker low. */
void mj_port_start(uint32_t baud, mj_chip *chip);
/* Gets as near to `wanted` as it can. The host judges by what is read back. */
void mj_port_set_operating_point(const mj_operating_point *wanted);
mj_operating_point mj_port_operating_point(void);

uint8_t mj_port_read(void); /* Sleeps until a byte comes. */
void mj_port_discard_received(void);
void mj_port_write(uint8_t byte);
/* A rate above the usual one, which may cost power. Setting 0 returns to the usual one. */
bool mj_port_has_fast_baud(uint32_t baud);
void mj_port_set_fast_baud(uint32_t baud);

void mj_port_set_marker(bool high);
void mj_port_sleep_us(uint32_t duration_us);

#define MJ_LONGEST_STOP_US 30000000u
/* The deepest sleep that keeps the RAM. It returns as soon as the chip wakes, or with false if the
 * chip did not sleep. Either way, call the second function next. That restores the operating
 * point, and returns how long it took, in cycles of the restored clock. */
bool mj_port_stop(uint32_t duration_us);
uint32_t mj_port_resume(void);

uint32_t mj_port_cycles(void);
/* The cycle counter has 32 bits. Call the first of these just before a stretch of work, and the
 * second just after it, with the difference of two readings. It fails if it cannot tell. */
void mj_port_watch_wraps(void);
bool mj_port_count_wraps(uint32_t elapsed_cycles, uint32_t *wraps);

#endif
