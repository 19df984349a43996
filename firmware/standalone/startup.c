/* Start-up of the prebuilt images. A user's project has its own. */
#include "mj_harness.h"
#include "mj_stm32u5.h"

#define FULL_ACCESS 3u
#define AIRCR_KEY 0x05FAu

typedef void (*handler)(void);

extern uint32_t mj_data_load[], mj_data_start[], mj_data_end[], mj_zeroed_start[], mj_zeroed_end[];
extern uint32_t mj_arena_end[];

/* Filled in when the image is joined with a model. */
const mj_settings mj_image_settings = {.baud = 1000000};

/* The example application has its own. */
__attribute__((weak)) void mj_main(void)
{
    mj_harness_run(&mj_image_settings);
}

void mj_reset(void)
{
    SCB_CPACR |= FIELD(SCB_CPACR_CP10, FULL_ACCESS) | FIELD(SCB_CPACR_CP11, FULL_ACCESS);
    __asm__ volatile("dsb\nisb" ::: "memory");
    __builtin_memcpy(mj_data_start, mj_data_load,
                     (uintptr_t)mj_data_end - (uintptr_t)mj_data_start);
    __builtin_memset(mj_zeroed_start, 0, (uintptr_t)mj_zeroed_end - (uintptr_t)mj_zeroed_start);
    mj_main();
}

/* A restart tells the host at once, and lowers the marker. */
static void restart(void)
{
    SCB_AIRCR = FIELD(SCB_AIRCR_VECTKEY, AIRCR_KEY) | SCB_AIRCR_SYSRESETREQ;
    for (;;) {
    }
}

/* With interrupts masked, only an NMI or a hard fault can be taken. The arena serves as the stack
 * until the port has moved to its own. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack_top;
    handler reset, nmi, hard_fault;
    char signature[4]; /* By this the virtual bench knows to hold the image to its strict rules. */
} vectors = {mj_arena_end, mj_reset, restart, restart, {'m', 'j', 'f', 'w'}};
