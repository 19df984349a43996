/* Stop 2, ended by the RTC's wake-up timer. Section numbers are those of ST's errata, ES0499. */
#include "mj_port.h"
#include "mj_stm32u5.h"

#define RTC_IRQ_BIT (1u << RTC_IRQ)

enum { RTC_FROM_NOTHING = 0, RTC_FROM_LSE = 1, RTC_FROM_LSI = 2, MODE_STOP_2 = 2 };
enum { RTC_FIRST_KEY = 0xCA, RTC_SECOND_KEY = 0x53 };

static mj_operating_point before_stop;

static bool rtc_is_from(uint32_t source)
{
    return (RCC_BDCR & RCC_BDCR_RTCSEL) == FIELD(RCC_BDCR_RTCSEL, source);
}

/* The RTC's clock can be chosen only once, so an application's earlier choice stands. */
static bool start_rtc(void)
{
    const bool has_crystal = RCC_BDCR & RCC_BDCR_LSERDY;
    if (rtc_is_from(RTC_FROM_NOTHING)) {
        SET_FIELD(RCC_BDCR, RCC_BDCR_RTCSEL, has_crystal ? RTC_FROM_LSE : RTC_FROM_LSI);
    }
    RCC_BDCR |= RCC_BDCR_RTCEN;
    mj_port_enable(&RCC_APB3ENR, RCC_APB3ENR_RTCAPBEN);
    RCC_APB3SMENR |= RCC_APB3SMENR_RTCAPBSMEN;
    RCC_SRDAMR |= RCC_SRDAMR_RTCAPBAMEN; /* Without it, the RTC cannot wake the chip. */
    if (rtc_is_from(RTC_FROM_LSI)) {
        RCC_BDCR |= RCC_BDCR_LSION;
        return mj_port_wait_for(&RCC_BDCR, RCC_BDCR_LSIRDY, RCC_BDCR_LSIRDY);
    }
    return rtc_is_from(RTC_FROM_LSE) && has_crystal;
}

static void stop_timer(void)
{
    RTC_WPR = RTC_FIRST_KEY;
    RTC_WPR = RTC_SECOND_KEY;
    RTC_CR &= ~(RTC_CR_WUTE | RTC_CR_WUTIE);
    RTC_SCR = RTC_SCR_CWUTF;
    NVIC_ICER0 = RTC_IRQ_BIT;
    NVIC_ICPR0 = RTC_IRQ_BIT;
}

static bool start_timer(uint32_t duration_us)
{
    stop_timer();
    if (!mj_port_wait_for(&RTC_ICSR, RTC_ICSR_WUTWF, RTC_ICSR_WUTWF)) {
        return false;
    }
    const uint32_t ticks = duration_us * 32u / 15625u; /* Of 32,768 Hz / 16. */
    RTC_WUTR = ticks > 0 ? ticks - 1 : 0;
    RTC_CR &= ~RTC_CR_WUCKSEL;
    RTC_CR |= RTC_CR_WUTE | RTC_CR_WUTIE;
    NVIC_ISER0 = RTC_IRQ_BIT;
    return true;
}

bool mj_port_stop(uint32_t duration_us)
{
    before_stop = mj_port_operating_point();
    mj_port_finish_sending();
    if (!start_rtc() || !start_timer(duration_us) || !mj_port_fall_back_to_hsi16()) {
        return false;
    }
    /* A debugger leaves these set. The first keeps the clocks running and can fault on waking
     * (2.2.19), and with the second alone the chip may never wake. */
    DBGMCU_CR &= ~(DBGMCU_CR_DBG_STOP | DBGMCU_CR_DBG_STANDBY);
    /* 2.2.5: the chip can hang with any of these on. */
    RCC_CR &= ~(RCC_CR_PLL2ON | RCC_CR_PLL3ON | RCC_CR_HSI48ON | RCC_CR_SHSION);
    FLASH_ACR &= ~FLASH_ACR_PRFTEN; /* 2.2.26: a hang, if the wake-up nearly meets the entry. */
    mj_port_set_cache(false);       /* 2.2.11: the first fetch after waking may be corrupt. */
    RCC_CFGR1 |= RCC_CFGR1_STOPWUCK; /* Wake on HSI16, which also clocks the UART. */
    PWR_CR3 |= PWR_CR3_FSTEN;
    PWR_CR1 |= PWR_CR1_ULPMEN;
    PWR_SR = PWR_SR_CSSF;
    SET_FIELD(PWR_CR1, PWR_CR1_LPMS, MODE_STOP_2);
    SCB_SCR |= SCB_SCR_SLEEPDEEP;
    __asm__ volatile("dsb\nwfi\nisb" ::: "memory");
    SCB_SCR &= ~SCB_SCR_SLEEPDEEP;
    /* Any pending interrupt lets the WFI fall through, or ends it early. */
    return (PWR_SR & PWR_SR_STOPF) && (RTC_SR & RTC_SR_WUTF);
}

uint32_t mj_port_resume(void)
{
    const uint32_t start = DWT_CYCCNT;
    stop_timer();
    mj_port_set_operating_point(&before_stop);
    if (RCC_CR & RCC_CR_MSIPLLEN) { /* 2.2.27: MSI can lose its lock to the crystal. */
        RCC_CR &= ~RCC_CR_MSIPLLEN;
        RCC_CR |= RCC_CR_MSIPLLEN;
    }
    const uint32_t slow_cycles = mj_port_switched_at_cycles - start;
    return slow_cycles * (mj_port_clock_hz / 1000000u) / (HSI16_HZ / 1000000u) +
           (DWT_CYCCNT - mj_port_switched_at_cycles);
}
