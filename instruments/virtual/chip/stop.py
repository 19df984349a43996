"""Stop 2, and the RTC's wake-up timer that ends it."""

import math

from instruments.virtual.chip.activity import Work
from instruments.virtual.chip.bus import Bus, ChipError, Register
from instruments.virtual.chip.clocks import Clocks
from instruments.virtual.chip.system import Interrupts
from instruments.virtual.chip.timeline import Timeline
from instruments.virtual.load import WAKE_S

_RTC, _PWR = 0x4600_7800, 0x4602_0800
_RTC_ENABLE_BIT = 21  # In each of RCC's three enable registers.
_KEYS = (0xCA, 0x53)
_TIMER_ON, _TIMER_INTERRUPT, _TIMER_FLAG = 10, 14, 2
_STOP_2 = 2
_DEBUG_BITS = 0b110  # DBG_STOP and DBG_STANDBY, which a debugger leaves set.


class WakeUpTimer:
    irq = 2

    def __init__(self, bus: Bus, timeline: Timeline, clocks: Clocks) -> None:
        self._bus = bus
        self._timeline = timeline
        self._clocks = clocks
        self._keys = (0, 0)
        self._due_s = math.inf  # Its flag is set from this time on.
        clocked = self._require_clock
        self._status = Register(bus, _RTC + 0x0C, check=clocked, flags=self._flags, flag_mask=0x64)
        self._count = Register(bus, _RTC + 0x14, 0xFFFF, check=clocked, on_write=self._count_set)
        self._control = Register(bus, _RTC + 0x18, check=clocked, on_write=self._control_written)
        bus.writers[_RTC + 0x24] = self._key_written
        bus.readers[_RTC + 0x50] = bus.readers[_RTC + 0x54] = self._read_flag
        bus.writers[_RTC + 0x5C] = self._clear_flag

    def interrupt_at_s(self) -> float:
        return self._due_s if self._control.bits(_TIMER_INTERRUPT) else math.inf

    def _period_s(self) -> float:
        rtc_hz, selection = self._clocks.rtc_hz(), self._control.bits(0, 3)
        if rtc_hz is None or not self._control.bits(_TIMER_ON):
            return math.inf
        ticks = self._count.bits(0, 16) + 1 + (2**16 if selection >= 6 else 0)
        return ticks * (16 >> selection if selection < 4 else 32_768) / rtc_hz

    def _require_clock(self) -> None:
        enabled = self._clocks.apb3_enables.bits(_RTC_ENABLE_BIT)
        self._bus.require(enabled, "the RTC was used before RTCAPBEN was set")

    def _flags(self) -> int:
        """The count may be written, the calendar is in step, and its set-up mode is entered."""
        return (not self._control.bits(_TIMER_ON)) << 2 | 1 << 5 | self._status.bits(7) << 6

    def _key_written(self, key: int) -> None:
        self._keys = (self._keys[1], key)

    def _count_set(self, changed: int) -> None:
        self._bus.require(self._keys == _KEYS, "the RTC was written while it was locked")
        self._bus.require(not self._control.bits(_TIMER_ON), "WUTR was written while WUTE was set")

    def _control_written(self, changed: int) -> None:
        self._bus.require(self._keys == _KEYS, "the RTC was written while it was locked")
        if changed >> _TIMER_ON & 1:
            self._due_s = self._timeline.now_s() + self._period_s()

    def _read_flag(self) -> int:
        self._bus.changes += 1
        return (self._due_s <= self._timeline.now_s()) << _TIMER_FLAG

    def _clear_flag(self, bits: int) -> None:
        late_s, period_s = self._timeline.now_s() - self._due_s, self._period_s()
        if bits >> _TIMER_FLAG & 1 and late_s >= 0:
            self._due_s += (late_s // period_s + 1) * period_s


class StopMode:
    def __init__(
        self, bus: Bus, timeline: Timeline, clocks: Clocks, interrupts: Interrupts
    ) -> None:
        self._bus = bus
        self._timeline = timeline
        self._clocks = clocks
        self._interrupts = interrupts
        self._timer = WakeUpTimer(bus, timeline, clocks)
        interrupts.connect(self._timer)
        self._has_stopped = False
        self._mode = Register(bus, _PWR, check=clocks.require_pwr_clock)
        self._debug = Register(bus, 0xE004_4004, _DEBUG_BITS)
        bus.readers[_PWR + 0x38] = lambda: self._has_stopped << 1
        bus.writers[_PWR + 0x38] = self._clear_flag

    def check_entry(self) -> None:
        require, clocks = self._bus.require, self._clocks
        mode = self._mode.bits(0, 3)
        require(mode == _STOP_2, "the low-power mode is not Stop 2")
        if mode > 3:
            raise ChipError("Standby and Shutdown are not modelled")
        if mode != _STOP_2:
            self._bus.name_unmodelled(f"the current of Stop {mode}")
        require(not self._debug.value & _DEBUG_BITS, "Stop 2 with a debugger's bits still set")
        clocks.check_errata_of_stop()
        enables = (clocks.apb3_enables, clocks.apb3_sleep_enables, clocks.stop_enables)
        clocked = all(register.bits(_RTC_ENABLE_BIT) for register in enables)
        require(clocked, "the RTC cannot wake the chip without its bit in SRDAMR")
        armed = self._interrupts.is_enabled(self._timer.irq)
        if not (clocked and armed and math.isfinite(self._timer.interrupt_at_s())):
            raise ChipError("Stop mode was entered, and no wake-up timer of the RTC can end it")

    def sleep(self) -> None:
        timeline = self._timeline
        timeline.wait(max(self._timer.interrupt_at_s() - timeline.now_s(), 0.0), Work.STOP)

    def wake(self) -> None:
        self._timeline.wait(WAKE_S[self._timeline.state.smps], Work.WAKE)
        self._clocks.wake_from_stop()
        self._has_stopped = True

    def _clear_flag(self, bits: int) -> None:
        self._has_stopped &= not bits & 1
