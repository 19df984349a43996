/* Firmware that uses the chip as ST's HAL does: with interrupts, and with its own order of steps.
 * It runs at 4 MHz, and answers each letter on its serial port. */
#include <stdint.h>

#define AT(address) (*(volatile uint32_t *)(address))
#if LOW_POWER_UART
enum { UART = 0x46002400, UART_IRQ = 66, CLOCK = 0x46020CA8, CLOCK_BIT = 6, DIVIDER = 106667 };
#else
enum { UART = 0x40013800, UART_IRQ = 61, CLOCK = 0x46020CA4, CLOCK_BIT = 14, DIVIDER = 417 };
#endif
enum { TIM5 = 0x40000C00, TIM6 = 0x40001000, CRC = 0x40023000, I2C1 = 0x40005400 };

extern uint32_t mj_zeroed_start[], mj_zeroed_end[], mj_arena_end[];
static volatile uint32_t ticks, timer_laps;

static void send_word(uint32_t word)
{
    for (int shift = 0; shift < 32; shift += 8) {
        while (!(AT(UART + 0x1C) & 1 << 7)) {
        }
        AT(UART + 0x28) = word >> shift & 0xFF;
    }
    while (!(AT(UART + 0x1C) & 1 << 6)) {
    }
}

static void delay_ms(uint32_t count)
{
    const uint32_t start = ticks;
    while (ticks - start < count) {
    }
}

static void obey(uint32_t letter)
{
    if (letter == 'd') { /* A delay of 50 ms, timed by a timer at 1 MHz. */
        const uint32_t start = AT(TIM5 + 0x24);
        delay_ms(50);
        send_word(AT(TIM5 + 0x24) - start);
    } else if (letter == 'b') { /* A wait of 5 ms on that timer itself, timed by the tick. */
        const uint32_t start = AT(TIM5 + 0x24), first_tick = ticks;
        while (AT(TIM5 + 0x24) - start < 5000) {
        }
        send_word(ticks - first_tick);
    } else if (letter == 'l') { /* The laps of a timer of 10 ms, in 100 ms. */
        const uint32_t start = timer_laps;
        delay_ms(100);
        send_word(timer_laps - start);
    } else if (letter == 'c' || letter == 'z') { /* The unit's own CRC, or zlib's. */
        AT(CRC + 0x08) = letter == 'c' ? 1 : 1 | 1 << 5 | 1 << 7;
        AT(CRC) = 0x31323334;
        for (const char *digit = "56789"; *digit; digit++) {
            *(volatile uint8_t *)CRC = *digit;
        }
        send_word(AT(CRC));
    } else if (letter == 'i') { /* Waits for a device, and gives up as the HAL does. */
        AT(I2C1) = 1;
        const uint32_t start = ticks;
        while (!(AT(I2C1 + 0x18) & 2) && ticks - start < 25) {
        }
        __asm__ volatile("cpsid i");
        for (;;) {
        }
    } else if (letter == 's') {
        __asm__ volatile("svc 0");
    }
}

static void on_tick(void) { ticks++; }
static void on_byte(void) { obey(AT(UART + 0x24)); }

static void on_timer(void)
{
    AT(TIM6 + 0x10) = 0;
    timer_laps++;
}

void mj_reset(void)
{
    for (volatile uint32_t *word = mj_zeroed_start; word < mj_zeroed_end; word++) {
        *word = 0;
    }
    AT(0x46020C24) = AT(0x46020C50) = 0; /* RCC_CFGR3 and RCC_CIER, as SystemInit clears them. */
    AT(0xE000ED08) = 0x08000000;
    AT(0x4602080C) |= 1 << 18; /* The booster, before any PLL source. */
    AT(0xE000E014) = 3999;
    AT(0xE000E010) = 7;
    AT(TIM5 + 0x28) = AT(TIM6 + 0x28) = 3;
    AT(TIM6 + 0x2C) = 9999;
    AT(TIM5) = AT(TIM6) = AT(TIM6 + 0x0C) = 1;
    AT(0xE000E104) = 1 << (49 - 32);
    AT(CLOCK) |= 1 << CLOCK_BIT;
    AT(UART + 0x0C) = DIVIDER; /* 9,600 baud. */
    AT(UART) = 0xD | !POLLED << 5;
    *(volatile uint8_t *)(0xE000E400 + UART_IRQ) = 0x50; /* So the tick can interrupt its handler. */
    AT(0xE000E100 + UART_IRQ / 32 * 4) = 1u << UART_IRQ % 32;
    for (;;) {
        if (POLLED && AT(UART + 0x1C) & 1 << 5) {
            on_byte();
        }
    }
}

__attribute__((section(".vectors"), used)) static void *const vectors[] = {
    mj_arena_end, mj_reset, [15] = on_tick, [16 + 49] = on_timer, [16 + UART_IRQ] = on_byte};
