"""The core's own registers: the cycle counter, SysTick and the interrupt controller."""

import math
from functools import partial
from typing import Protocol

from firmware.targets import FLASH_ADDRESS
from instruments.virtual.chip.bus import Bus, ChipError, Register
from instruments.virtual.chip.core import Core
from instruments.virtual.chip.timeline import Timeline

SYSTICK_IRQ = -1

_ENABLE, _INTERRUPT, _CORE_CLOCK, _COUNTED_OUT = 1, 2, 4, 1 << 16
_NVIC_WORDS = 5
_FIRST_IRQ_VECTOR = 16
_CORTEX_M33_ID = 0x410F_D214


class InterruptSource(Protocol):
    irq: int

    def interrupt_at_s(self) -> float:
        """When it next asks for its interrupt. That may lie in the past, or be infinite."""


class SysTick:
    """Counts down through sleep too."""

    irq = SYSTICK_IRQ

    def __init__(self, bus: Bus, timeline: Timeline) -> None:
        self._bus = bus
        self._timeline = timeline
        self._started_cycles = 0.0
        self._periods_seen = self._periods_served = 0
        self._control = Register(
            bus,
            0xE000_E010,
            on_write=self._control_written,
            flags=self._counted_out,
            flag_mask=_COUNTED_OUT,
        )
        self._reload = Register(bus, 0xE000_E014)
        bus.readers[0xE000_E018] = self._current
        bus.writers[0xE000_E018] = self._restart

    def interrupt_at_s(self) -> float:
        if ~self._control.value & (_ENABLE | _INTERRUPT):
            return math.inf
        ticks = (self._periods_served + 1) * self._period() - self._elapsed()
        return self._timeline.now_s() + ticks * self._divider() / self._timeline.state.clock_hz

    def serve(self) -> None:
        """Its interrupt is no longer pending."""
        self._periods_served = max(self._periods_served + 1, self._periods())

    def _period(self) -> int:
        return self._reload.bits(0, 24) + 1

    def _divider(self) -> int:
        return 1 if self._control.value & _CORE_CLOCK else 8

    def _elapsed(self) -> float:
        return (self._timeline.clock_cycles() - self._started_cycles) / self._divider()

    def _periods(self) -> int:
        return int(self._elapsed() // self._period())

    def _control_written(self, changed: int) -> None:
        if changed & ~_INTERRUPT:
            self._restart(0)
        self._periods_served = self._periods()

    def _restart(self, _: int) -> None:
        self._started_cycles = self._timeline.clock_cycles()
        self._periods_seen = self._periods_served = 0

    def _counted_out(self) -> int:
        self._bus.changes += 1
        if not self._control.value & _ENABLE:
            return 0
        seen, self._periods_seen = self._periods_seen, self._periods()
        return _COUNTED_OUT if self._periods_seen > seen else 0

    def _current(self) -> int:
        self._bus.changes += 1
        return -int(self._elapsed()) % self._period() if self._control.value & _ENABLE else 0


class Interrupts:
    """Every source but SysTick holds its request until the firmware clears the cause."""

    def __init__(self, bus: Bus, core: Core, timeline: Timeline) -> None:
        self._bus = bus
        self._core = core
        self._systick = SysTick(bus, timeline)
        self._sources: dict[int, InterruptSource] = {}
        self._enabled: list[InterruptSource] = [self._systick]
        self._enable_bits = 0
        self._active_priorities: list[int] = []
        self._vector_table = Register(bus, 0xE000_ED08, FLASH_ADDRESS)
        bus.writers[0xE000_ED04] = self._control_written
        for word in range(_NVIC_WORDS):
            for base, on in ((0xE000_E100, True), (0xE000_E180, False)):
                bus.readers[base + 4 * word] = partial(self._read_enables, word)
                bus.writers[base + 4 * word] = partial(self._write_enables, word, on)
            Register(bus, 0xE000_E280 + 4 * word)  # Clears what is pending.

    def connect(self, *sources: InterruptSource) -> None:
        self._sources |= {source.irq: source for source in sources}

    def is_enabled(self, irq: int) -> bool:
        return bool(self._enable_bits >> irq & 1)

    def next_wake_s(self) -> float:
        """An interrupt ends a WFI even while it is masked."""
        return min(source.interrupt_at_s() for source in self._enabled)

    def takeable(self) -> list[InterruptSource]:
        """The sources that could interrupt the code that is running, the most urgent first."""
        limit = min([self._core.masked_priority(), *self._active_priorities])
        urgent = [source for source in self._enabled if self._priority(source) < limit]
        return sorted(urgent, key=self._priority)

    def enter(self, source: InterruptSource) -> None:
        if source is self._systick:
            self._systick.serve()
        self._active_priorities.append(self._priority(source))
        table = self._vector_table.value or FLASH_ADDRESS  # Flash also appears at address 0.
        self._core.call_handler(table + 4 * (_FIRST_IRQ_VECTOR + source.irq))

    def leave(self) -> None:
        self._active_priorities.pop()

    def _priority(self, source: InterruptSource) -> int:
        address = 0xE000_ED23 if source is self._systick else 0xE000_E400 + source.irq
        return self._bus.read_kept(address, 1)

    def _read_enables(self, word: int) -> int:
        return self._enable_bits >> 32 * word & 0xFFFF_FFFF

    def _write_enables(self, word: int, on: bool, bits: int) -> None:
        bits <<= 32 * word
        self._enable_bits = self._enable_bits | bits if on else self._enable_bits & ~bits
        connected = (source for irq, source in self._sources.items() if self.is_enabled(irq))
        self._enabled = [self._systick, *connected]

    def _control_written(self, bits: int) -> None:
        if bits >> 28 & 1:
            raise ChipError("PendSV was raised, as an RTOS does, which is not modelled")


class System:
    def __init__(self, bus: Bus, timeline: Timeline) -> None:
        self.cycle_counter_stopped = False
        self._bus = bus
        self._timeline = timeline
        self._zero_cycles = 0
        self._debug = Register(bus, 0xE000_EDFC)
        self._watchpoints = Register(bus, 0xE000_1000)
        self._sleep = Register(bus, 0xE000_ED10)
        self._coprocessors = Register(bus, 0xE000_ED88)
        self._application = Register(bus, 0xE000_ED0C, on_write=self._check_reset)
        bus.readers[0xE000_ED00] = lambda: _CORTEX_M33_ID
        bus.readers[0xE000_1004] = self._read_cycles
        bus.writers[0xE000_1004] = self._write_cycles

    @property
    def fpu_enabled(self) -> bool:
        return self._coprocessors.bits(20, 4) == 0b1111

    @property
    def sleeps_deeply(self) -> bool:
        return bool(self._sleep.bits(2))

    def _check_reset(self, changed: int) -> None:
        if self._application.bits(2):
            raise ChipError("the firmware asked for a reset")

    def _write_cycles(self, value: int) -> None:
        self._zero_cycles = int(self._timeline.awake_cycles()) - value

    def _read_cycles(self) -> int:
        self._bus.changes += 1
        # Inside a window, each reading is the edge of a layer or of an inference.
        if self._timeline.state.marker:
            self._timeline.cut()
        counts = self._debug.bits(24) and self._watchpoints.bits(0)
        if self.cycle_counter_stopped or not counts:
            return 0
        return (int(self._timeline.awake_cycles()) - self._zero_cycles) % 2**32
