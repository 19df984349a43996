/* The STM32U5's clock tree, core voltage, regulator and instruction cache. */
#include <stddef.h>

#include "mj_port.h"
#include "mj_stm32u5.h"

#define MAX_POLLS 1000000u /* Tens of milliseconds at the fastest clock. */
#define CRYSTAL_POLL_US 10000u
#define CRYSTAL_POLLS 300u /* A watch crystal can take two seconds to start. */
#define MAX_WAIT_STATES 4u

enum { SYSCLK_MSIS = 0, SYSCLK_HSI16 = 1, SYSCLK_PLL1 = 3 };
enum { MSIS_48_MHZ = 0, MSIS_24_MHZ = 1, MSIS_16_MHZ = 2 };
enum { RANGE_4 = 0, RANGE_3 = 1, RANGE_2 = 2, RANGE_1 = 3 };
enum { PLL_FROM_MSIS = 1, PLL_INPUT_8_TO_16_MHZ = 3, BOOSTER_INPUT_BY_4 = 2 };
enum { CRYSTAL_DRIVE_MEDIUM_HIGH = 2 };

typedef struct {
    uint32_t clock_hz;
    uint8_t msis_range;
    uint8_t pll_divider; /* Of 48 MHz / 3 * 10; 0 for no PLL. */
    uint8_t voltage_range;
    uint8_t wait_states;
} clock_setting;

/* All come from the one 48 MHz oscillator, so its lock to the crystal holds across a change. */
static const clock_setting clock_settings[] = {
    {160000000, MSIS_48_MHZ, 1, RANGE_1, 4}, {80000000, MSIS_48_MHZ, 2, RANGE_2, 3},
    {48000000, MSIS_48_MHZ, 0, RANGE_3, 3},  {24000000, MSIS_24_MHZ, 0, RANGE_3, 1},
    {16000000, MSIS_16_MHZ, 0, RANGE_4, 1},
};

uint32_t mj_port_clock_hz;
uint32_t mj_port_switched_at_cycles;

bool mj_port_wait_for(const volatile uint32_t *status, uint32_t mask, uint32_t wanted)
{
    for (uint32_t poll = 0; poll < MAX_POLLS; poll++) {
        if ((*status & mask) == wanted) {
            return true;
        }
    }
    return false;
}

static bool wait_until_set(const volatile uint32_t *status, uint32_t mask)
{
    return mj_port_wait_for(status, mask, mask);
}

void mj_port_enable(volatile uint32_t *clock_enables, uint32_t mask)
{
    *clock_enables |= mask;
    (void)*clock_enables; /* The peripheral is clocked only once the write has landed. */
}

void mj_port_set_cache(bool enabled)
{
    SET_FIELD(ICACHE_CR, ICACHE_CR_EN, enabled);
    mj_port_wait_for(&ICACHE_SR, ICACHE_SR_BUSYF, 0); /* Switching it off empties it. */
}

static bool set_wait_states(uint32_t count)
{
    SET_FIELD(FLASH_ACR, FLASH_ACR_LATENCY, count);
    FLASH_ACR |= FLASH_ACR_PRFTEN;
    return mj_port_wait_for(&FLASH_ACR, FLASH_ACR_LATENCY, FIELD(FLASH_ACR_LATENCY, count));
}

static bool switch_system_clock(uint32_t source, uint32_t new_hz)
{
    SET_FIELD(RCC_CFGR1, RCC_CFGR1_SW, source);
    if (!mj_port_wait_for(&RCC_CFGR1, RCC_CFGR1_SWS, FIELD(RCC_CFGR1_SWS, source))) {
        return false;
    }
    mj_port_clock_hz = new_hz;
    mj_port_switched_at_cycles = DWT_CYCCNT;
    return true;
}

static bool set_msis(uint32_t range)
{
    RCC_CR |= RCC_CR_MSISON;
    if (!wait_until_set(&RCC_CR, RCC_CR_MSISRDY)) {
        return false;
    }
    RCC_ICSCR1 = (RCC_ICSCR1 & ~RCC_ICSCR1_MSISRANGE) | RCC_ICSCR1_MSIRGSEL |
                 FIELD(RCC_ICSCR1_MSISRANGE, range);
    return wait_until_set(&RCC_CR, RCC_CR_MSISRDY);
}

static bool set_voltage_range(uint32_t range)
{
    SET_FIELD(PWR_VOSR, PWR_VOSR_VOS, range);
    return wait_until_set(&PWR_VOSR, PWR_VOSR_VOSRDY) &&
           wait_until_set(&PWR_SVMSR, PWR_SVMSR_ACTVOSRDY);
}

/* 16 MHz is safe in every voltage range, so every change starts here, whatever ran before. */
bool mj_port_fall_back_to_hsi16(void)
{
    RCC_CR |= RCC_CR_HSION;
    if (!wait_until_set(&RCC_CR, RCC_CR_HSIRDY) || !set_wait_states(MAX_WAIT_STATES) ||
        !switch_system_clock(SYSCLK_HSI16, HSI16_HZ)) {
        return false;
    }
    RCC_CFGR2 &= ~(RCC_CFGR2_HPRE | RCC_CFGR2_PPRE1 | RCC_CFGR2_PPRE2);
    RCC_CR &= ~RCC_CR_PLL1ON;
    if (!mj_port_wait_for(&RCC_CR, RCC_CR_PLL1RDY, 0)) {
        return false;
    }
    PWR_VOSR &= ~PWR_VOSR_BOOSTEN;
    return set_msis(MSIS_16_MHZ);
}

static bool start_pll(uint32_t divider)
{
    /* The booster is clocked from the PLL's source, so that is chosen first. */
    RCC_PLL1CFGR = FIELD(RCC_PLL1CFGR_PLL1SRC, PLL_FROM_MSIS) | FIELD(RCC_PLL1CFGR_PLL1M, 3 - 1) |
                   FIELD(RCC_PLL1CFGR_PLL1RGE, PLL_INPUT_8_TO_16_MHZ) |
                   FIELD(RCC_PLL1CFGR_PLL1MBOOST, BOOSTER_INPUT_BY_4) | RCC_PLL1CFGR_PLL1REN;
    PWR_VOSR |= PWR_VOSR_BOOSTEN;
    if (!wait_until_set(&PWR_VOSR, PWR_VOSR_BOOSTRDY)) {
        return false;
    }
    SET_FIELD(RCC_PLL1DIVR, RCC_PLL1DIVR_PLL1N, 10 - 1);
    SET_FIELD(RCC_PLL1DIVR, RCC_PLL1DIVR_PLL1R, divider - 1);
    RCC_CR |= RCC_CR_PLL1ON;
    return wait_until_set(&RCC_CR, RCC_CR_PLL1RDY);
}

/* A step that fails leaves the core on HSI16, and the host sees that. */
static bool set_clock(const clock_setting *setting)
{
    const bool uses_pll = setting->pll_divider != 0;
    return mj_port_fall_back_to_hsi16() && set_voltage_range(setting->voltage_range) &&
           set_msis(setting->msis_range) && (!uses_pll || start_pll(setting->pll_divider)) &&
           switch_system_clock(uses_pll ? SYSCLK_PLL1 : SYSCLK_MSIS, setting->clock_hz) &&
           set_wait_states(setting->wait_states);
}

static void lock_to_crystal(void)
{
    PWR_DBPR |= PWR_DBPR_DBP;
    wait_until_set(&PWR_DBPR, PWR_DBPR_DBP);
    if (!(RCC_BDCR & RCC_BDCR_LSEON)) {
        SET_FIELD(RCC_BDCR, RCC_BDCR_LSEDRV, CRYSTAL_DRIVE_MEDIUM_HIGH);
        RCC_BDCR |= RCC_BDCR_LSEON;
    }
    for (uint32_t poll = 0; !(RCC_BDCR & RCC_BDCR_LSERDY); poll++) {
        if (poll == CRYSTAL_POLLS) {
            RCC_BDCR &= ~RCC_BDCR_LSEON;
            return;
        }
        mj_port_sleep_us(CRYSTAL_POLL_US);
    }
    RCC_BDCR |= RCC_BDCR_LSESYSEN;
    if (wait_until_set(&RCC_BDCR, RCC_BDCR_LSESYSRDY)) {
        RCC_CR &= ~RCC_CR_MSIPLLEN; /* The selection cannot change while it is set. */
        RCC_CR |= RCC_CR_MSIPLLSEL;
        RCC_CR |= RCC_CR_MSIPLLEN;
        mj_port_sleep_us(CRYSTAL_POLL_US); /* No flag says when it has settled. */
    }
}

void mj_port_start_clocks(void)
{
    mj_port_clock_hz = HSI16_HZ;
    mj_port_enable(&RCC_AHB3ENR, RCC_AHB3ENR_PWREN);
    mj_port_fall_back_to_hsi16();
    lock_to_crystal();
    const mj_operating_point fastest = {
        .clock_hz = clock_settings[0].clock_hz, .smps = true, .instruction_cache = true};
    mj_port_set_operating_point(&fastest);
}

void mj_port_set_operating_point(const mj_operating_point *wanted)
{
    for (size_t i = 0; i < sizeof clock_settings / sizeof clock_settings[0]; i++) {
        if (clock_settings[i].clock_hz == wanted->clock_hz) {
            set_clock(&clock_settings[i]);
        }
    }
    mj_port_set_cache(wanted->instruction_cache);
    /* A package with no SMPS stays on its LDO. */
    SET_FIELD(PWR_CR3, PWR_CR3_REGSEL, wanted->smps);
    mj_port_wait_for(&PWR_SVMSR, PWR_SVMSR_REGS, FIELD(PWR_SVMSR_REGS, wanted->smps));
}

mj_operating_point mj_port_operating_point(void)
{
    const bool on_hsi16 = (RCC_CFGR1 & RCC_CFGR1_SWS) == FIELD(RCC_CFGR1_SWS, SYSCLK_HSI16);
    return (mj_operating_point){
        .clock_hz = mj_port_clock_hz,
        .smps = PWR_SVMSR & PWR_SVMSR_REGS,
        .instruction_cache = ICACHE_CR & ICACHE_CR_EN,
        .clock_locked = (RCC_CR & RCC_CR_MSIPLLEN) && !on_hsi16,
        .cache_ways = ICACHE_CR & ICACHE_CR_WAYSEL ? 2 : 1,
    };
}
