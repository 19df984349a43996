/* The port for an STM32U5: USART1 on PA9 and PA10, and the marker on PF13 (Arduino D7).
 * Interrupts stay masked. One that is pending still ends a WFI, so sleep needs no handler. */
#include "mj_port.h"
#include "mj_stm32u5.h"

#ifndef MJ_STACK_BYTES
#define MJ_STACK_BYTES 8192u
#endif
#define STACK_WORDS (MJ_STACK_BYTES / sizeof(uint32_t))
#define STACK_PAINT 0xC5ACCE55u

#define NVIC_WORDS 5u
#define USART1_IRQ_BIT (1u << (USART1_IRQ - 32u))
#define FEWEST_CYCLES_PER_BIT 20u /* So that the core keeps up, even with its cache off. */
#define LONGEST_SLEEP_US 100000u /* SysTick has 24 bits. */

/* SysTick runs beside the cycle counter with a period that does not divide 2^32, so each wrap of
 * the counter shifts the two apart by WRAP_SHIFT. That tells up to 1,023 wraps, or 7 hours, with
 * no interrupt and no further timer to draw current. */
#define WRAP_PERIOD ((1u << 24) - 64u)
#define WRAP_SHIFT ((uint32_t)((1ull << 32) % WRAP_PERIOD))
#define WRAP_SLACK 2048u /* For the instructions between reading the one and the other. */

enum { PIN_OUTPUT = 1, PIN_ALTERNATE = 2, PIN_MEDIUM_SPEED = 1, FUNCTION_USART1 = 7 };
enum { USART_FROM_SYSCLK = 1, USART_FROM_HSI16 = 2 };

static uint32_t usual_baud;

/* A stack of our own is safe to paint, whatever the application's linker script looks like. */
static uint32_t mj_stack[STACK_WORDS] __attribute__((aligned(8)));

void mj_port_take_over(void (*serve)(void))
{
    __asm__ volatile("cpsid i" ::: "memory");
    for (uint32_t i = 0; i < STACK_WORDS; i++) {
        mj_stack[i] = STACK_PAINT;
    }
    /* Clearing CONTROL leaves an RTOS task's stack. With MSPLIM set, an overflow faults. */
    __asm__ volatile("msr basepri, %[zero]\n"
                     "msr control, %[zero]\n"
                     "isb\n"
                     "msr msplim, %[zero]\n"
                     "mov sp, %[top]\n"
                     "msr msplim, %[bottom]\n"
                     "bx %[serve]"
                     :
                     : [zero] "r"(0), [top] "r"(mj_stack + STACK_WORDS), [bottom] "r"(mj_stack),
                       [serve] "r"(serve)
                     : "memory");
    __builtin_unreachable();
}

uint32_t mj_port_peak_stack_bytes(void)
{
    const volatile uint32_t *stack = mj_stack;
    uint32_t untouched = 0;
    while (untouched < STACK_WORDS && stack[untouched] == STACK_PAINT) {
        untouched++;
    }
    return (STACK_WORDS - untouched) * sizeof(uint32_t);
}

static void stop_systick(void)
{
    SYST_CSR = 0;
    SCB_ICSR = SCB_ICSR_PENDSTCLR;
}

static void start_systick(uint32_t period_cycles, uint32_t options)
{
    SYST_RVR = period_cycles - 1;
    SYST_CVR = 0;
    SYST_CSR = SYST_CSR_ENABLE | SYST_CSR_CLKSOURCE | options;
}

static void sleep_until_pending(void)
{
    __asm__ volatile("dsb\nwfi" ::: "memory");
}

/* Whatever an application left enabled would keep the core awake. */
static void silence_interrupts(void)
{
    stop_systick();
    SCB_ICSR = SCB_ICSR_PENDSVCLR;
    SCB_SCR &= ~SCB_SCR_SLEEPDEEP;
    for (uint32_t i = 0; i < NVIC_WORDS; i++) {
        (&NVIC_ICER0)[i] = UINT32_MAX;
    }
}

/* Reading the signature through the cache can fault. */
static void identify(mj_chip *chip)
{
    mj_port_set_cache(false);
    chip->id_code = DBGMCU_IDCODE;
    for (uint32_t i = 0; i < 3; i++) {
        chip->uid[i] = SIGNATURE_UID[i];
    }
    chip->flash_bytes = SIGNATURE_FLASH_KIB * 1024u;
}

static void set_baud(uint32_t source, uint32_t source_hz, uint32_t baud)
{
    USART1_CR1 = 0;
    SET_FIELD(RCC_CCIPR1, RCC_CCIPR1_USART1SEL, source);
    USART1_CR2 = 0;
    USART1_CR3 = 0; /* OVRDIS must stay clear: it also bypasses the receiver's FIFO. */
    USART1_PRESC = 0;
    USART1_BRR = (source_hz + baud / 2) / baud;
    USART1_CR1 = USART1_CR1_FIFOEN;
    USART1_CR1 |= USART1_CR1_UE | USART1_CR1_RE | USART1_CR1_TE | USART1_CR1_RXFNEIE;
    mj_port_wait_for(&USART1_ISR, USART1_ISR_TEACK, USART1_ISR_TEACK);
}

void mj_port_finish_sending(void)
{
    mj_port_wait_for(&USART1_ISR, USART1_ISR_TC, USART1_ISR_TC);
}

bool mj_port_has_fast_baud(uint32_t baud)
{
    return baud > usual_baud && mj_port_clock_hz % baud == 0 &&
           mj_port_clock_hz / baud >= FEWEST_CYCLES_PER_BIT;
}

void mj_port_set_fast_baud(uint32_t baud)
{
    mj_port_finish_sending();
    if (baud == 0) {
        set_baud(USART_FROM_HSI16, HSI16_HZ, usual_baud);
    } else {
        set_baud(USART_FROM_SYSCLK, mj_port_clock_hz, baud);
    }
}

/* HSI16 clocks it, so that the baud rate holds when the core's clock changes. */
static void start_uart(uint32_t baud)
{
    usual_baud = baud;
    mj_port_enable(&RCC_APB2ENR, RCC_APB2ENR_USART1EN);
    set_baud(USART_FROM_HSI16, HSI16_HZ, baud);
    SET_FIELD(GPIOA_OSPEEDR, GPIOA_OSPEEDR_OSPEED9, PIN_MEDIUM_SPEED);
    SET_FIELD(GPIOA_AFRH, GPIOA_AFRH_AFSEL9, FUNCTION_USART1);
    SET_FIELD(GPIOA_AFRH, GPIOA_AFRH_AFSEL10, FUNCTION_USART1);
    SET_FIELD(GPIOA_MODER, GPIOA_MODER_MODE9, PIN_ALTERNATE);
    SET_FIELD(GPIOA_MODER, GPIOA_MODER_MODE10, PIN_ALTERNATE);
}

void mj_port_start(uint32_t baud, mj_chip *chip)
{
    silence_interrupts();
    mj_port_enable(&RCC_AHB2ENR1, RCC_AHB2ENR1_GPIOAEN | RCC_AHB2ENR1_GPIOFEN);
    mj_port_set_marker(false);
    SET_FIELD(GPIOF_MODER, GPIOF_MODER_MODE13, PIN_OUTPUT);
    DCB_DEMCR |= DCB_DEMCR_TRCENA;
    DWT_CTRL |= DWT_CTRL_CYCCNTENA;
    identify(chip);
    mj_port_enable(&RCC_AHB1ENR, RCC_AHB1ENR_CRCEN); /* ST's inference libraries may want it. */
    mj_port_start_clocks();
    start_uart(baud);
}

uint8_t mj_port_read(void)
{
    while (!(USART1_ISR & USART1_ISR_RXFNE)) {
        /* A lost byte fails its frame's CRC. Its flag would only keep the core awake. */
        USART1_ICR = USART1_ICR_ORECF;
        /* If a byte has come since the test above, the interrupt stays pending. */
        NVIC_ICPR1 = USART1_IRQ_BIT;
        NVIC_ISER1 = USART1_IRQ_BIT;
        sleep_until_pending();
        NVIC_ICER1 = USART1_IRQ_BIT;
    }
    return (uint8_t)USART1_RDR;
}

void mj_port_discard_received(void)
{
    USART1_RQR = USART1_RQR_RXFRQ;
}

void mj_port_write(uint8_t byte)
{
    while (!(USART1_ISR & USART1_ISR_TXFNF)) {
    }
    USART1_TDR = byte;
}

void mj_port_set_marker(bool high)
{
    GPIOF_BSRR = high ? GPIOF_BSRR_BS13 : GPIOF_BSRR_BR13;
}

void mj_port_sleep_us(uint32_t duration_us)
{
    while (duration_us > 0) {
        const uint32_t step_us = duration_us < LONGEST_SLEEP_US ? duration_us : LONGEST_SLEEP_US;
        start_systick(step_us * (mj_port_clock_hz / 1000000u), SYST_CSR_TICKINT);
        while (!(SYST_CSR & SYST_CSR_COUNTFLAG)) {
            sleep_until_pending();
        }
        stop_systick();
        duration_us -= step_us;
    }
}

uint32_t mj_port_cycles(void)
{
    return DWT_CYCCNT;
}

void mj_port_watch_wraps(void)
{
    start_systick(WRAP_PERIOD, 0);
}

bool mj_port_count_wraps(uint32_t elapsed_cycles, uint32_t *wraps)
{
    const uint32_t ticks = WRAP_PERIOD - SYST_CVR;
    stop_systick();
    const uint32_t shift =
        (ticks + WRAP_PERIOD - elapsed_cycles % WRAP_PERIOD + WRAP_SLACK) % WRAP_PERIOD;
    *wraps = shift / WRAP_SHIFT;
    return elapsed_cycles != 0 && shift % WRAP_SHIFT <= 2 * WRAP_SLACK;
}
