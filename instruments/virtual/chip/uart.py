"""USART1 and LPUART1. Bytes take their time on the wire, and overrun a FIFO that is not read."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from instruments.virtual.chip.bus import Bus, Register
from instruments.virtual.chip.clocks import HSI16_HZ, Clocks
from instruments.virtual.chip.timeline import Timeline

_FIFO_BYTES = 8
_BITS_PER_BYTE = 10
_RECEIVED, _ALL_SENT = 1 << 5, 1 << 6
_CAN_SEND = 1 << 7 | 1 << 21 | 1 << 22  # With both directions acknowledged.
_FLUSH = _CLEAR_OVERRUN = 1 << 3
_PRESCALERS = (1, 2, 4, 6, 8, 10, 12, 16, 32, 64, 128, *[256] * 5)
_POLLS_OF_A_WAIT = 3  # So many readings of the status in a row mean that the firmware waits.


@dataclass
class Burst:
    """Bytes that left one after another, up to the end of a line of text."""

    data: bytearray
    end_s: float
    byte_s: float


def add_unconnected_uarts(bus: Bus) -> None:
    """USART2 to UART5 send into nothing. The HAL would wait for hours for them to start."""
    for base in range(0x4000_4400, 0x4000_5400, 0x400):
        bus.readers[base + 0x1C] = lambda: _CAN_SEND | _ALL_SENT


class Uart:
    def __init__(
        self,
        bus: Bus,
        timeline: Timeline,
        clocks: Clocks,
        has_pins: Callable[[], bool],
        *,
        low_power: bool = False,
    ) -> None:
        self.name, base, self.irq = (
            ("LPUART1", 0x4600_2400, 66) if low_power else ("USART1", 0x4001_3800, 61)
        )
        self.overrun = False  # Its flag raises the same interrupt as a received byte.
        self.polls = 0  # Readings of the status since a byte last moved.
        self.sent_by_s = 0.0
        self.bursts: list[Burst] = []
        self._bus = bus
        self._timeline = timeline
        self._clocks = clocks
        self._has_pins = has_pins
        self._low_power = low_power
        self._incoming: deque[tuple[float, int]] = deque()  # Arrival times and bytes.

        clocked, set_up = self._require_clock, self._settings_written
        self._control = Register(bus, base, check=clocked, on_write=set_up)
        self._divider = Register(bus, base + 0x0C, check=clocked, on_write=set_up)
        self._features = Register(bus, base + 0x08, check=clocked, on_write=set_up)
        self._prescaler = Register(bus, base + 0x2C, check=clocked)
        Register(bus, base + 0x04, check=clocked)
        bus.writers[base + 0x18] = self._request
        bus.readers[base + 0x1C] = self._status
        bus.writers[base + 0x20] = self._clear_flags
        bus.readers[base + 0x24] = self._read
        bus.writers[base + 0x28] = self._write

    @property
    def interrupts_on_byte(self) -> bool:
        return bool(self._control.bits(5))

    def interrupt_at_s(self) -> float:
        if self._control.bits(7):  # There is always room to send, since sending waits for it.
            return 0.0
        received_s = self.next_byte_s() if self.interrupts_on_byte else math.inf
        return min(received_s, self.sent_by_s if self._control.bits(6) else math.inf)

    def next_byte_s(self) -> float:
        return self._incoming[0][0] if self._incoming else math.inf

    def receive(self, data: bytes) -> float:
        """Returns the time at which the last byte is in."""
        start_s = max(self._timeline.now_s(), self._incoming[-1][0] if self._incoming else 0.0)
        byte_s = self._byte_s()
        if byte_s is None or not self._control.bits(2):
            return start_s
        self._incoming.extend((start_s + n * byte_s, byte) for n, byte in enumerate(data, 1))
        return start_s + len(data) * byte_s

    def drop_received(self) -> None:
        self._incoming.clear()

    def _is_clocked(self) -> bool:
        clocks = self._clocks
        return bool(
            clocks.apb3_enables.bits(6) if self._low_power else clocks.apb2_enables.bits(14)
        )

    def _require_clock(self) -> None:
        self._bus.require(self._is_clocked(), f"{self.name} was used before its clock was enabled")

    def _settings_written(self, changed: int) -> None:
        bypassed = self._features.bits(12)
        self._bus.require(not bypassed, "OVRDIS was set, which bypasses the receiver's FIFO")
        if self._features.bits(6, 2):
            self._bus.name_unmodelled(f"DMA for {self.name}")

    def _kernel_hz(self) -> float | None:
        clocks = self._clocks
        selection = clocks.apb3_kernel_clocks if self._low_power else clocks.kernel_clocks
        match selection.bits(0, 3 if self._low_power else 2):
            case 0:
                return clocks.bus_hz(3 if self._low_power else 2)
            case 1:
                return clocks.system_clock_hz()
            case 2:
                return HSI16_HZ if clocks.is_ready("HSI16") or not self._bus.strict else None
            case 3:
                return 32_768.0
        return 4e6  # MSIK, at its first frequency.

    def _byte_s(self) -> float | None:
        """None until the port, its clock and its pins are set up."""
        kernel_hz, divider = self._kernel_hz(), float(self._divider.value)
        if not (kernel_hz and divider >= 16 and self._control.bits(0)):
            return None
        if not (self._is_clocked() and self._has_pins()):
            return None
        if self._low_power:
            divider /= 256
        elif self._control.bits(15):  # Eight samples a bit.
            divider = self._divider.bits(4, 12) * 8 + self._divider.bits(0, 3)
        return _BITS_PER_BYTE * divider * _PRESCALERS[self._prescaler.bits(0, 4)] / kernel_hz

    def _request(self, value: int) -> None:
        now_s = self._timeline.now_s()
        while value & _FLUSH and self._incoming and self._incoming[0][0] <= now_s:
            self._incoming.popleft()

    def _clear_flags(self, value: int) -> None:
        self.overrun &= not value & _CLEAR_OVERRUN

    def _status(self) -> int:
        self.polls += 1
        status = _CAN_SEND | _RECEIVED if self._incoming else _CAN_SEND
        if not self.sent_by_s:
            return status | _ALL_SENT
        left_s = self.sent_by_s - self._timeline.now_s()
        if left_s > 0 and self.polls < _POLLS_OF_A_WAIT:
            return status
        self._timeline.spin(max(left_s, 0.0))
        self.sent_by_s = 0.0
        return status | _ALL_SENT

    def _read(self) -> int:
        self.polls = 0
        self._bus.changes += 1
        incoming = self._incoming
        # Telling the time is slow, so it is done once for each FIFO's worth, and for the last byte.
        if len(incoming) % _FIFO_BYTES == 1:
            self._keep_pace()
        return incoming.popleft()[1] if incoming else 0

    def _keep_pace(self) -> None:
        incoming, now_s = self._incoming, self._timeline.now_s()
        # The firmware would have waited for the byte. Skipping there saves stopping for it.
        skip = self._timeline.sleep if self.interrupts_on_byte else self._timeline.spin
        skip(max(incoming[0][0] - now_s, 0.0))
        while len(incoming) > _FIFO_BYTES and incoming[_FIFO_BYTES][0] <= now_s:
            del incoming[_FIFO_BYTES]
            self.overrun = True

    def _write(self, value: int) -> None:
        self.polls = 0
        byte_s, require = self._byte_s(), self._bus.require
        require(byte_s, f"a byte was sent before {self.name}, its clock and its pins were set up")
        require(not self._timeline.state.marker, "a byte was sent while the marker was high")
        if byte_s is None:
            return
        now_s, last = self._timeline.now_s(), self.bursts[-1] if self.bursts else None
        if last is None or self.sent_by_s < now_s or last.data.endswith(b"\n"):
            self.bursts.append(last := Burst(bytearray(), 0.0, byte_s))
        last.data.append(value & 0xFF)
        last.end_s = self.sent_by_s = max(self.sent_by_s, now_s) + byte_s
        waiting_bytes = 1 + (_FIFO_BYTES if self._control.bits(29) else 1)
        self._timeline.spin(max(self.sent_by_s - now_s - waiting_bytes * byte_s, 0.0))
