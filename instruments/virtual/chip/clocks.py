"""The RCC, PWR, FLASH and ICACHE registers, which hold firmware to the real bring-up order.

On a strict bus nothing is ready at once, and a step taken before its conditions hold is an error.
"""

import math
from dataclasses import replace

from instruments.virtual.chip.bus import Bus, Register
from instruments.virtual.chip.timeline import Timeline

HSI16_HZ = 16e6
RC_ERROR = 0.004  # Of an oscillator that is not locked to the crystal.

_RCC, _PWR, _FLASH, _ICACHE = 0x4602_0C00, 0x4602_0800, 0x4002_2000, 0x4003_0400
_HSE_HZ = 16e6  # The HAL's default. An image does not say which crystal it expects.
_MSIS_HZ = (
    48e6,
    24e6,
    16e6,
    12e6,
    4e6,
    2e6,
    4e6 / 3,
    1e6,
    3.072e6,
    1.536e6,
    1.024e6,
    768e3,
    400e3,
    200e3,
    400e3 / 3,
    100e3,
)
# In RCC_CR, each oscillator's enable bit and ready flag.
_OSCILLATORS = {
    "MSIS": (0, 2),
    "MSIK": (4, 5),
    "HSI16": (8, 10),
    "HSI48": (12, 13),
    "SHSI": (14, 15),
    "HSE": (16, 17),
    "PLL1": (24, 25),
    "PLL2": (26, 27),
    "PLL3": (28, 29),
}
_AHB_DIVIDERS = (*[1] * 8, 2, 4, 8, 16, 64, 128, 256, 512)
_APB_DIVIDERS = (1, 1, 1, 1, 2, 4, 8, 16)
_SOURCES = ("MSIS", "HSI16", "HSE", "PLL1")
# By voltage range: the top clock, and the top clock for each number of flash wait states.
_TOP_HZ = {1: 160e6, 2: 110e6, 3: 55e6, 4: 25e6}
_HZ_PER_WAIT_STATE = {1: 32e6, 2: 25e6, 3: 12.5e6, 4: 8e6}
_TOP_UNBOOSTED_HZ = 55e6
# A real crystal takes far longer, which would only slow every power-up.
_START_S = {
    "LSE": 0.015,
    "LSE system clock": 20e-6,
    "PLL1": 25e-6,
    "booster": 15e-6,
    "range": 48e-6,
}
_OTHER_START_S = 5e-6


class Clocks:
    def __init__(self, bus: Bus, timeline: Timeline, crystal_starts: bool) -> None:
        self._bus = bus
        self._timeline = timeline
        self._crystal_starts = crystal_starts
        self._ready_at_s = {"MSIS": 0.0, "MSIK": 0.0, "range": 0.0}
        self._settled_range = 4

        rcc_flags = sum(1 << ready for _, ready in _OSCILLATORS.values())
        self._control = Register(
            bus,
            _RCC,
            0x31,
            on_write=self._control_written,
            flags=self._rcc_flags,
            flag_mask=rcc_flags,
        )
        self._msis = Register(bus, _RCC + 0x08, 0x4400_0000, on_write=self._msis_written)
        self._switch = Register(
            bus,
            _RCC + 0x1C,
            on_write=self._apply,
            flags=lambda: self._switch.bits(0, 2) << 2,
            flag_mask=0b1100,
        )
        self._prescalers = Register(bus, _RCC + 0x20, on_write=self._apply)
        self._apb3_prescaler = Register(bus, _RCC + 0x24)
        self._pll = Register(bus, _RCC + 0x28, on_write=self._pll_written)
        self._dividers = Register(bus, _RCC + 0x34, 0x0101_0280, on_write=self._dividers_written)
        self.ahb1_enables = Register(bus, _RCC + 0x88, 0xD000_0100)
        self.ahb2_enables = Register(bus, _RCC + 0x8C, 0xC000_0000, on_write=self._apply)
        self._ahb3_enables = Register(bus, _RCC + 0x94, 0x8000_0000)
        self.apb2_enables = Register(bus, _RCC + 0xA4)
        self.apb3_enables = Register(bus, _RCC + 0xA8)
        self.apb3_sleep_enables = Register(bus, _RCC + 0xD0, 0xFFFF_FFFF)
        self.stop_enables = Register(bus, _RCC + 0xD8)
        self.kernel_clocks = Register(bus, _RCC + 0xE0)
        self.apb3_kernel_clocks = Register(bus, _RCC + 0xE8)
        Register(bus, _RCC + 0xF4, 0x0C00_4400)  # The HAL reads MSIS's first frequency here.
        self._backup = Register(
            bus,
            _RCC + 0xF0,
            on_write=self._backup_written,
            flags=lambda: (
                self.is_ready("LSE") << 1
                | self.is_ready("LSE system clock") << 11
                | self.is_ready("LSI") << 27
            ),
            flag_mask=1 << 1 | 1 << 11 | 1 << 27,
        )

        clocked = self.require_pwr_clock
        self._regulator = Register(
            bus, _PWR + 0x08, check=clocked, on_write=self._regulator_written
        )
        self._voltage = Register(
            bus,
            _PWR + 0x0C,
            check=clocked,
            on_write=self._voltage_written,
            flags=lambda: self.is_ready("booster") << 14 | self.is_ready("range") << 15,
            flag_mask=0b11 << 14,
        )
        self._backup_access = Register(bus, _PWR + 0x28, check=clocked)
        Register(bus, _PWR + 0x3C, check=clocked, flags=self._pwr_flags)
        self._flash = Register(bus, _FLASH, on_write=self._apply)
        # An invalidation ends at once.
        self.cache = Register(bus, _ICACHE, 4, on_write=self._apply, flag_mask=1 << 1)
        Register(bus, _ICACHE + 0x04, 1 << 1)
        self._apply(0)

    def is_ready(self, part: str) -> bool:
        return self._ready_at_s.get(part, math.inf) <= self._timeline.now_s()

    def bus_hz(self, apb: int | None = None) -> float:
        """The core's clock, or that of one of the three peripheral buses."""
        core_hz = self.system_clock_hz() / _AHB_DIVIDERS[self._prescalers.bits(0, 4)]
        if apb is None:
            return core_hz
        code = self._apb3_prescaler.bits(4, 3) if apb == 3 else self._prescalers.bits(4 * apb, 3)
        return core_hz / _APB_DIVIDERS[code]

    def rtc_hz(self) -> float | None:
        source = {1: "LSE", 2: "LSI"}.get(self._backup.bits(8, 2), "")
        if not (self._backup.bits(15) and self.is_ready(source)):
            return None
        return 32_768.0 if source == "LSE" else 32_000.0

    def check_errata_of_stop(self) -> None:
        """The numbers are sections of ST's ES0499."""
        require = self._bus.require
        for part in ("PLL2", "PLL3", "HSI48", "SHSI"):
            require(part not in self._ready_at_s, f"Stop 2 with {part} on can hang (erratum 2.2.5)")
        require(not self.cache.bits(0), "Stop 2 with the cache on corrupts it (erratum 2.2.11)")
        prefetches = self._flash.bits(8) and self._flash.bits(0, 4) >= 4
        require(not prefetches, "Stop 2 with flash prefetch on can hang (erratum 2.2.26)")

    def wake_from_stop(self) -> None:
        """The chip wakes in voltage range 4, on HSI16 or on MSIS at no more than 24 MHz."""
        on_hsi16 = self._switch.bits(4)
        self._switch.value = self._switch.value & ~0b11 | on_hsi16
        for part, (bit, _) in _OSCILLATORS.items():
            on = part == _SOURCES[on_hsi16]
            self._control.value = self._control.value & ~(1 << bit) | on << bit
            self._ready_at_s.pop(part, None)
        self._ready_at_s[_SOURCES[on_hsi16]] = 0.0
        if self._msis.bits(28, 4) == 0:
            self._msis.value |= 1 << 28
        self._voltage.value = 0
        self._start_or_stop("booster", False)
        self._apply(0)

    def _start_or_stop(self, part: str, on: int) -> None:
        if on:
            start_s = _START_S.get(part, _OTHER_START_S) if self._bus.strict else 0.0
            self._ready_at_s.setdefault(part, self._timeline.now_s() + start_s)
        else:
            self._ready_at_s.pop(part, None)

    def _rcc_flags(self) -> int:
        return sum(self.is_ready(part) << ready for part, (_, ready) in _OSCILLATORS.items())

    def _pwr_flags(self) -> int:
        active_range = self._voltage.bits(16, 2) << 16 | self.is_ready("range") << 15
        return self.is_ready("SMPS") << 1 | active_range | 0xF << 24  # The other supplies are good.

    def require_pwr_clock(self) -> None:
        self._bus.require(self._ahb3_enables.bits(2), "PWR was used before PWREN was set")

    def _control_written(self, changed: int) -> None:
        if changed & self._control.value & 1 << 24:
            self._check_pll()
        if changed & self._control.value & 1 << 3:
            self._bus.require(
                self.is_ready("LSE system clock"), "MSIPLLEN was set before the LSE was ready"
            )
        for part, (bit, _) in _OSCILLATORS.items():
            self._start_or_stop(part, self._control.bits(bit))
        self._apply(changed)

    def _msis_written(self, changed: int) -> None:
        if changed:
            self._bus.require(not self._control.bits(24), "MSIS was changed under a running PLL")
        self._apply(changed)

    def _pll_written(self, changed: int) -> None:
        self._dividers_written(changed)
        self._bus.require(
            not changed or not self._voltage.bits(18), "PLL1CFGR changed with the booster on"
        )

    def _dividers_written(self, changed: int) -> None:
        self._bus.require(
            not changed or not self._control.bits(24), "PLL1 was configured while it was on"
        )

    def _backup_written(self, changed: int) -> None:
        self._bus.require(self._backup_access.bits(0), "BDCR was written before DBP was set")
        self._start_or_stop("LSE", self._backup.bits(0) and self._crystal_starts)
        self._start_or_stop("LSE system clock", self._backup.bits(7) and self.is_ready("LSE"))
        self._start_or_stop("LSI", self._backup.bits(26))

    def _regulator_written(self, changed: int) -> None:
        self._start_or_stop("SMPS", self._regulator.bits(1))
        self._apply(changed)

    def _voltage_written(self, changed: int) -> None:
        if changed & 0b11 << 16:
            self._start_or_stop("range", False)
            self._start_or_stop("range", True)
        if changed & self._voltage.value & 1 << 18:
            divider = 2 * self._pll.bits(12, 4) or 1
            booster_hz = self._pll_source_hz() / divider
            self._bus.require(4e6 <= booster_hz <= 16e6, "the booster's clock is not 4 to 16 MHz")
        self._start_or_stop("booster", self._voltage.bits(18))
        self._apply(changed)

    def _voltage_range(self) -> int:
        """A lower voltage takes hold at once, and a higher one only when it has settled."""
        wanted = 4 - self._voltage.bits(16, 2)
        if self.is_ready("range") or wanted > self._settled_range:
            self._settled_range = wanted
        return self._settled_range

    def _msis_hz(self) -> float:
        return _MSIS_HZ[self._msis.bits(28, 4)] if self._msis.bits(23) else 4e6

    def _oscillator_hz(self, source: str) -> float:
        return {"MSIS": self._msis_hz(), "HSE": _HSE_HZ}.get(source, HSI16_HZ)

    def _pll_source_hz(self) -> float:
        source = {1: "MSIS", 2: "HSI16", 3: "HSE"}.get(self._pll.bits(0, 2), "")
        self._bus.require(self.is_ready(source), "PLL1 has no source that is running")
        return self._oscillator_hz(source)

    def _pll_input_hz(self) -> float:
        return self._pll_source_hz() / (self._pll.bits(8, 4) + 1)

    def _vco_hz(self) -> float:
        return self._pll_input_hz() * (self._dividers.bits(0, 9) + 1)

    def _check_pll(self) -> None:
        lowest_hz = 8e6 if self._pll.bits(2, 2) == 3 else 4e6
        in_range = lowest_hz <= self._pll_input_hz() <= 2 * lowest_hz
        self._bus.require(in_range, "PLL1's input is outside the range that PLL1RGE names")
        self._bus.require(128e6 <= self._vco_hz() <= 344e6, "PLL1's VCO is not at 128 to 344 MHz")
        divider = self._dividers.bits(24, 7) + 1
        self._bus.require(divider == 1 or divider % 2 == 0, "PLL1R is neither 1 nor even")

    def system_clock_hz(self) -> float:
        source = _SOURCES[self._switch.bits(0, 2)]
        self._bus.require(
            self.is_ready(source), f"the core was clocked from {source}, which is not ready"
        )
        if source == "PLL1":
            self._bus.require(self._pll.bits(18), "the core was clocked from PLL1 without PLL1REN")
            return self._vco_hz() / (self._dividers.bits(24, 7) + 1)
        return self._oscillator_hz(source)

    def _is_locked(self) -> bool:
        source = _SOURCES[self._switch.bits(0, 2)]
        from_msis = source == "MSIS" or (source == "PLL1" and self._pll.bits(0, 2) == 1)
        return bool(from_msis and self._control.bits(3) and self._control.bits(6))

    def _apply(self, changed: int) -> None:
        clock_hz, voltage_range = self.bus_hz(), self._voltage_range()
        wait_states = self._flash.bits(0, 4)
        at = f"{clock_hz / 1e6:g} MHz"
        self._bus.require(
            clock_hz <= _TOP_HZ[voltage_range], f"{at} in voltage range {voltage_range}"
        )
        self._bus.require(
            self._msis_hz() <= _TOP_HZ[voltage_range], "MSIS is too fast for voltage range 4"
        )
        enough = clock_hz <= (wait_states + 1) * _HZ_PER_WAIT_STATE[voltage_range]
        self._bus.require(enough, f"{at} with {wait_states} flash wait states")
        self._bus.require(
            clock_hz <= _TOP_UNBOOSTED_HZ or self.is_ready("booster"), f"{at} with no booster"
        )
        self._bus.require(
            self.ahb2_enables.bits(30, 2) == 0b11, "the clock of SRAM2 or SRAM3 was stopped"
        )

        cached = bool(self.cache.bits(0))
        self._timeline.set_uncached_wait_states(0 if cached else wait_states)
        state = replace(
            self._timeline.state,
            clock_hz=clock_hz if self._is_locked() else clock_hz * (1 + RC_ERROR),
            voltage_range=voltage_range,
            smps=bool(self._regulator.bits(1)),
            instruction_cache=cached,
        )
        self._timeline.change(state)
