"""What firmware made with ST's HAL uses beyond our own: timers that count up, and the CRC unit."""

import math

from instruments.virtual.chip.bus import Bus, Register
from instruments.virtual.chip.clocks import Clocks
from instruments.virtual.chip.timeline import Timeline

# TIM1 to TIM8 and TIM15 to TIM17: the address, the update interrupt, the bus and the width in bits.
TIMERS = (
    (0x4001_2C00, 42, 2, 16),
    (0x4000_0000, 45, 1, 32),
    (0x4000_0400, 46, 1, 32),
    (0x4000_0800, 47, 1, 32),
    (0x4000_0C00, 48, 1, 32),
    (0x4000_1000, 49, 1, 16),
    (0x4000_1400, 50, 1, 16),
    (0x4001_3400, 52, 2, 16),
    (0x4001_4000, 69, 2, 16),
    (0x4001_4400, 70, 2, 16),
    (0x4001_4800, 71, 2, 16),
)
_CRC = 0x4002_3000


class Timer:
    def __init__(
        self, bus: Bus, timeline: Timeline, clocks: Clocks, row: tuple[int, int, int, int]
    ) -> None:
        base, self.irq, self._apb, width = row
        self._bus = bus
        self._timeline = timeline
        self._clocks = clocks
        self._count = 0.0  # At `_counted_cycles` of the core's clock.
        self._counted_cycles = 0.0
        self._updated = False
        self._control = Register(bus, base, check=self._advance)
        self._interrupts = Register(bus, base + 0x0C, on_write=self._interrupts_written)
        self._prescaler = Register(bus, base + 0x28, check=self._advance)
        self._reload = Register(bus, base + 0x2C, 2**width - 1, check=self._advance)
        bus.readers[base + 0x10], bus.writers[base + 0x10] = self._read_flags, self._clear_flags
        bus.writers[base + 0x14] = self._generate
        bus.readers[base + 0x24], bus.writers[base + 0x24] = self._read_count, self._write_count

    def interrupt_at_s(self) -> float:
        self._advance()
        if not self._interrupts.bits(0) or not (self._updated or self._control.bits(0)):
            return math.inf
        left = 0 if self._updated else self._reload.value + 1 - self._count
        return self._timeline.now_s() + left * self._cycles_each() / self._timeline.state.clock_hz

    def _cycles_each(self) -> float:
        """A timer runs at twice the rate of a bus that is divided."""
        divider = self._clocks.bus_hz() / self._clocks.bus_hz(self._apb)
        return (self._prescaler.bits(0, 16) + 1) * max(divider / 2, 1)

    def _advance(self) -> None:
        cycles = self._timeline.clock_cycles()
        if self._control.bits(0):
            counted = self._count + (cycles - self._counted_cycles) / self._cycles_each()
            laps, self._count = divmod(counted, self._reload.value + 1)
            self._updated |= laps > 0
        self._counted_cycles = cycles

    def _interrupts_written(self, changed: int) -> None:
        if self._interrupts.value & ~1:
            self._bus.name_unmodelled("a timer's channels")

    def _read_flags(self) -> int:
        self._read_count()
        return int(self._updated)

    def _clear_flags(self, kept: int) -> None:
        self._advance()
        self._updated &= bool(kept & 1)

    def _generate(self, events: int) -> None:
        if events & 1:
            self._write_count(0)
            self._updated |= not self._control.bits(2)

    def _read_count(self) -> int:
        self._bus.changes += 1
        self._advance()
        return int(self._count)

    def _write_count(self, value: int) -> None:
        self._advance()
        self._count = value


class CrcUnit:
    """Some of ST's inference libraries check it before they start."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._crc = 0xFFFF_FFFF
        self._control = Register(bus, _CRC + 0x08, on_write=self._control_written)
        self._first = Register(bus, _CRC + 0x10, 0xFFFF_FFFF, on_write=self._restart)
        self._polynomial = Register(bus, _CRC + 0x14, 0x04C1_1DB7)
        bus.readers[_CRC], bus.writers[_CRC] = self._read, self._feed

    def _width(self) -> int:
        return (32, 16, 8, 7)[self._control.bits(3, 2)]

    def _restart(self, changed: int) -> None:
        self._crc = self._first.value

    def _control_written(self, changed: int) -> None:
        if self._control.bits(0):
            self._control.value &= ~1
            self._restart(changed)

    def _feed(self, value: int) -> None:
        count, width = 8 * self._bus.written_bytes, self._width()
        bits = f"{value & (1 << count) - 1:0{count}b}"
        # The input's bits may be reversed within each byte, half-word or word.
        group = (1, 8, 16, 32)[self._control.bits(5, 2)]
        for start in range(0, count, group):
            for bit in reversed(bits[start : start + group]):
                divides = self._crc >> width - 1 & 1 != int(bit)
                self._crc = (self._crc << 1 ^ divides * self._polynomial.value) & (1 << width) - 1

    def _read(self) -> int:
        bits = f"{self._crc & (1 << self._width()) - 1:0{self._width()}b}"
        return int(bits[::-1] if self._control.bits(7) else bits, 2)
