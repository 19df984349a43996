"""USART1 and its pins. Bytes take their time on the wire, and overrun a FIFO that is not read."""

from collections import deque

from instruments.virtual.chip.clocks import HSI16_HZ, Clocks
from instruments.virtual.chip.core import Bus, ChipError, Register
from instruments.virtual.chip.timeline import Timeline

_USART1, _GPIOA = 0x4001_3800, 0x4202_0000
_FIFO_BYTES = 8
_BITS_PER_BYTE = 10
_RECEIVED, _CAN_SEND = 1 << 5, 1 << 7 | 1 << 21
_ENABLED = 1 << 0 | 1 << 2 | 1 << 3 | 1 << 29  # UE, RE, TE and FIFOEN.
_FLUSH = _CLEAR_OVERRUN = 1 << 3


class Uart:
    def __init__(self, bus: Bus, timeline: Timeline, clocks: Clocks) -> None:
        self._timeline = timeline
        self._clocks = clocks
        self._byte_s: float | None = None  # None until the port is fully set up.
        self._incoming: deque[tuple[float, int]] = deque()  # Arrival times and bytes.
        self._sent = bytearray()
        self._sent_by_s = 0.0
        self.overrun = False  # Its flag raises the same interrupt as a received byte.

        clocked, set_up = self._require_clock, self._settings_written
        self._control = Register(bus, _USART1, check=clocked, on_write=set_up)
        self._divider = Register(bus, _USART1 + 0x0C, check=clocked, on_write=set_up)
        self._features = Register(bus, _USART1 + 0x08, check=clocked, on_write=set_up)
        for offset in (0x04, 0x2C):
            Register(bus, _USART1 + offset, check=clocked)
        clocked = self._require_pin_clock
        self._modes = Register(bus, _GPIOA, 0xABFF_FFFF, check=clocked, on_write=set_up)
        Register(bus, _GPIOA + 0x08, check=clocked)
        self._functions = Register(bus, _GPIOA + 0x24, check=clocked, on_write=set_up)
        bus.writers[_USART1 + 0x18] = self._request
        bus.readers[_USART1 + 0x1C] = self._status
        bus.writers[_USART1 + 0x20] = self._clear_flags
        bus.readers[_USART1 + 0x24] = self._read
        bus.writers[_USART1 + 0x28] = self._write

    @property
    def interrupts_on_byte(self) -> bool:
        return bool(self._control.bits(5))

    def receive(self, data: bytes) -> None:
        if self._byte_s is not None:
            now_s, byte_s = self._timeline.now_s(), self._byte_s
            self._incoming.extend((now_s + n * byte_s, byte) for n, byte in enumerate(data, 1))

    def finish_sending(self) -> bytes:
        """Let the FIFO empty while the core sleeps, and return all that has been sent."""
        self._timeline.sleep(max(self._sent_by_s - self._timeline.now_s(), 0.0))
        sent, self._sent = bytes(self._sent), bytearray()
        return sent

    def _require_clock(self) -> None:
        if not self._clocks.apb2_enables.bits(14):
            raise ChipError("USART1 was used before its clock was enabled")

    def _require_pin_clock(self) -> None:
        if not self._clocks.ahb2_enables.bits(0):
            raise ChipError("GPIOA was used before its clock was enabled")

    def _settings_written(self, changed: int) -> None:
        if self._modes.bits(26, 4) != 0b1010:
            raise ChipError("the debug pins PA13 and PA14 were taken over")
        if self._features.bits(12):
            raise ChipError("OVRDIS was set, which bypasses the receiver's FIFO")
        works = (
            self._control.value & _ENABLED == _ENABLED
            and self._divider.value >= 16
            and self._clocks.kernel_clocks.bits(0, 2) == 2
            and self._clocks.is_ready("HSI16")
            and self._modes.bits(18, 4) == 0b1010
            and self._functions.bits(4, 8) == 0x77
        )
        self._byte_s = _BITS_PER_BYTE * self._divider.value / HSI16_HZ if works else None

    def _request(self, value: int) -> None:
        now_s = self._timeline.now_s()
        while value & _FLUSH and self._incoming and self._incoming[0][0] <= now_s:
            self._incoming.popleft()

    def _clear_flags(self, value: int) -> None:
        self.overrun &= not value & _CLEAR_OVERRUN

    def _status(self) -> int:
        return _CAN_SEND | _RECEIVED if self._incoming else _CAN_SEND

    def _read(self) -> int:
        incoming = self._incoming
        # Telling the time is slow, so it is done once for each FIFO's worth, and for the last byte.
        if len(incoming) % _FIFO_BYTES == 1:
            self._keep_pace()
        return incoming.popleft()[1] if incoming else 0

    def _keep_pace(self) -> None:
        incoming, now_s = self._incoming, self._timeline.now_s()
        # The firmware would have slept until the byte was in. Skipping there saves stopping for it.
        self._timeline.sleep(max(incoming[0][0] - now_s, 0.0))
        while len(incoming) > _FIFO_BYTES and incoming[_FIFO_BYTES][0] <= now_s:
            del incoming[_FIFO_BYTES]
            self.overrun = True

    def _write(self, value: int) -> None:
        if self._byte_s is None:
            raise ChipError("a byte was sent before USART1, its clock and its pins were set up")
        if self._timeline.state.marker:
            raise ChipError("a byte was sent while the marker was high")
        now_s = self._timeline.now_s()
        self._sent_by_s = max(self._sent_by_s, now_s) + self._byte_s
        self._timeline.spin(max(self._sent_by_s - now_s - (_FIFO_BYTES + 1) * self._byte_s, 0.0))
        self._sent.append(value & 0xFF)
