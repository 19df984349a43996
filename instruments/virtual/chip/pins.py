"""The GPIO ports, and the wires from their pins to the meter's logic inputs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

from instruments.virtual.chip.activity import ChipActivity, cut_at
from instruments.virtual.chip.bus import Bus, Register
from instruments.virtual.chip.clocks import Clocks

WIRED_PINS = (13, 14, 15, 12)  # Of port F, by the logic input that each goes to.

_GPIOA, _PORT_BYTES, _PORTS = 0x4202_0000, 0x400, "ABCDEFGHI"
_FIRST_MODES = {"A": 0xABFF_FFFF, "B": 0xFFFF_FEBF}
_OUTPUT = 1


class GpioPort:
    def __init__(self, bus: Bus, clocks: Clocks, index: int, on_change: Callable[[], None]) -> None:
        name, base = _PORTS[index], _GPIOA + index * _PORT_BYTES

        def clocked() -> None:
            mistake = f"GPIO{name} was used before its clock was enabled"
            bus.require(clocks.ahb2_enables.bits(index), mistake)

        register = partial(Register, bus, check=clocked, on_write=lambda changed: on_change())
        self.modes = register(base, _FIRST_MODES.get(name, 0xFFFF_FFFF))
        self.high_functions = register(base + 0x24)
        register(base + 0x08)
        self._levels = register(base + 0x14)
        write_levels = bus.writers[base + 0x14]
        bus.readers[base + 0x10] = lambda: self._levels.value
        bus.writers[base + 0x18] = lambda bits: write_levels(
            self._levels.value & ~(bits >> 16) | bits & 0xFFFF
        )
        bus.writers[base + 0x28] = lambda bits: write_levels(self._levels.value & ~bits)

    def drives_high(self, pin: int) -> bool:
        return self.modes.bits(2 * pin, 2) == _OUTPUT and bool(self._levels.bits(pin))


def gpio_ports(bus: Bus, clocks: Clocks, on_change: Callable[[], None]) -> dict[str, GpioPort]:
    return {name: GpioPort(bus, clocks, index, on_change) for index, name in enumerate(_PORTS)}


def with_transmit_line(activities: list[ChipActivity]) -> list[ChipActivity]:
    """The same work, with the serial port's transmit line in the marker pin's place."""
    edges_s: list[float] = []  # The line idles high, so these fall and rise in turn.
    now_s = 0.0
    for activity in activities:
        now_s += activity.duration_s
        bits = [level for byte in activity.sent for level in (0, *_data_bits(byte), 1)]
        bit_s = activity.byte_s / 10
        edges_s += [
            now_s - (len(bits) - index) * bit_s
            for index, (before, after) in enumerate(pairwise([1, *bits]))
            if before != after
        ]
    return [
        replace(activity, state=replace(activity.state, marker=index % 2 == 0))
        for index, group in enumerate(cut_at(activities, edges_s))
        for activity in group
    ]


def _data_bits(byte: int) -> list[int]:
    return [byte >> bit & 1 for bit in range(8)]
