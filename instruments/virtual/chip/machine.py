"""A powered chip, from one reset to the next: the core and its peripherals, wired together."""

import math
import struct
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from firmware.frames import FrameReader
from firmware.messages import Kind, Request
from firmware.targets import DEFAULT_TARGET, Target
from instruments.simulated import SIMULATED_CHIP_UID
from instruments.virtual.chip.activity import ChipActivity, Work, cut_at
from instruments.virtual.chip.bus import Bus, ChipError
from instruments.virtual.chip.clocks import Clocks
from instruments.virtual.chip.core import Core, Halt
from instruments.virtual.chip.idle import LONGEST_LOOP_INSTRUCTIONS, IdleLoop
from instruments.virtual.chip.labels import label_window
from instruments.virtual.chip.peripherals import TIMERS, CrcUnit, Timer
from instruments.virtual.chip.pins import WIRED_PINS, gpio_ports
from instruments.virtual.chip.stop import StopMode
from instruments.virtual.chip.system import SYSTICK_IRQ, Interrupts, System
from instruments.virtual.chip.timeline import CYCLES_PER_INSTRUCTION, Timeline
from instruments.virtual.chip.uart import Uart, add_unconnected_uarts
from instruments.virtual.options import Fault

_OUR_SIGNATURE = slice(16, 20), b"mjfw"  # After the four vectors of standalone/startup.c.
_OUR_SLICE = 5_000_000  # Instructions between two looks at whether the power has gone.
# Other firmware is also watched for idle loops, closely when one is likely.
_SHORTEST_SLICE, _LONGEST_SLICE = 2 * LONGEST_LOOP_INSTRUCTIONS, 200_000
# How far firmware that never waits is emulated ahead. Work that was asked for, or that the marker
# shows, should be played in one piece.
_AHEAD_S, _AHEAD_IN_ONE_PIECE_S = 1.0, 60.0
_LONGEST_IDLE_S = 0.25  # A byte from the host waits for the idle time that is already emulated.


@dataclass(frozen=True)
class ChipOptions:
    target: Target = DEFAULT_TARGET
    crystal_starts: bool = True
    cycles_per_instruction: float = CYCLES_PER_INSTRUCTION
    parts_a: Mapping[int, float] = field(default_factory=dict)  # By the logic input of their pin.
    on_unmodelled: Callable[[str], None] = lambda name: None  # Told at once, by name.
    strict: bool | None = None  # By default, only our own images are held to the strict rules.


class Machine:
    def __init__(self, image: bytes, options: ChipOptions, faults: Container[Fault]) -> None:
        self.powered = True
        self.resting_work = Work.SLEEP  # What the chip does after the last activity of a run.
        self.has_timed_work = False  # Whether it would go on with no byte from the host.
        self._options, self._faults = options, faults
        place, signature = _OUR_SIGNATURE
        strict = image[place] == signature if options.strict is None else options.strict
        self.bus = bus = Bus(strict=strict, on_unmodelled=options.on_unmodelled)
        self._core = Core(options.target, image, bus)
        self.timeline = timeline = Timeline(
            lambda: self._core.instructions, options.cycles_per_instruction
        )
        self._system = System(bus, timeline)
        self._interrupts = Interrupts(bus, self._core, timeline)
        self._clocks = clocks = Clocks(bus, timeline, options.crystal_starts)
        self._stop = StopMode(bus, timeline, clocks, self._interrupts)
        self._ports = gpio_ports(bus, clocks, self._pins_changed)
        self._uarts = [Uart(bus, timeline, clocks, self._usart1_has_pins)]
        if not strict:
            timeline.change(replace(timeline.state, work=Work.INFERENCE))
            self._uarts.append(Uart(bus, timeline, clocks, lambda: True, low_power=True))
            self._interrupts.connect(*(Timer(bus, timeline, clocks, row) for row in TIMERS))
            CrcUnit(bus)
            add_unconnected_uarts(bus)
        self._interrupts.connect(*self._uarts)
        bus.readers[0xE004_4000] = lambda: 0x3000_0000 | options.target.chip.device_id
        bus.readers[0x0BFA_07A0] = partial(self._read_signature, options.target.flash_bytes // 1024)
        for index, word in enumerate(struct.unpack("<3I", SIMULATED_CHIP_UID)):
            bus.readers[0x0BFA_0700 + 4 * index] = partial(self._read_signature, word)

        self._idle_loop = IdleLoop(self._core, bus)
        self._slice = _SHORTEST_SLICE
        self._frames = FrameReader()
        self._request: Request | None = None  # For a window of our harness, and not yet answered.
        self._window_start = 0
        self._taken_s = 0.0
        self._heard_s = -math.inf  # When the host's last byte was in.
        self._idle_s = 0.0

    def run(self, received: bytes) -> list[ChipActivity]:
        """Run until the firmware waits for bytes, or until enough of its own time has passed."""
        self._system.cycle_counter_stopped = Fault.STOPPED_CYCLE_COUNTER in self._faults
        if self.resting_work is Work.STOP:
            if not self.has_timed_work:
                return []
            self._stop.wake()
        elif received:
            self._overhear(received)
            self._heard_s = max(uart.receive(received) for uart in self._uarts)
        self._idle_s, self.has_timed_work = 0.0, True
        while self.powered:
            if rest := self._run_ours() if self.bus.strict else self._run_other(bool(received)):
                self.resting_work = rest
                return self._take()
        return []

    # Each of the next methods returns what the chip goes on doing, if this run is over.

    def _run_ours(self) -> Work | None:
        """Our firmware takes no interrupts, and waits only in WFI."""
        return self._wait_for_interrupt() if self._core.run(_OUR_SLICE) is Halt.WFI else None

    def _run_other(self, asked: bool) -> Work | None:
        timeline, interrupts = self.timeline, self._interrupts
        now_s, due_s = timeline.now_s(), math.inf
        ahead_s = _AHEAD_IN_ONE_PIECE_S if asked or timeline.state.marker else _AHEAD_S
        if now_s - self._taken_s > ahead_s and self._request is None:
            return timeline.state.work
        for source in interrupts.takeable():
            due_s = min(due_s, source.interrupt_at_s())
            if due_s <= now_s:
                interrupts.enter(source)
                if source.irq != SYSTICK_IRQ:
                    self._slice = _SHORTEST_SLICE
                due_s = math.inf
                break
        instructions = (due_s - now_s) * timeline.state.clock_hz / CYCLES_PER_INSTRUCTION + 1
        count, changes = int(min(self._slice, instructions)), self.bus.changes
        polls = sum(uart.polls for uart in self._uarts)
        halt = self._core.run(count)
        polled = sum(uart.polls for uart in self._uarts) > polls
        if self.bus.changes != changes:
            self._slice = _SHORTEST_SLICE
        elif halt is Halt.LIMIT and count >= _SHORTEST_SLICE:
            if self._idle_loop.is_running(likely=polled):
                self._slice = _SHORTEST_SLICE
                return self._wait_in_loop(polled)
            halt, self._slice = self._idle_loop.halt, min(4 * self._slice, _LONGEST_SLICE)
        if halt is Halt.RETURN:
            interrupts.leave()
        return self._wait_for_interrupt() if halt is Halt.WFI else None

    def _wait_in_loop(self, polls_uart: bool) -> Work | None:
        sources = self._interrupts.takeable()
        due_s = min((source.interrupt_at_s() for source in sources), default=math.inf)
        listens = polls_uart or any(
            uart in sources and uart.interrupts_on_byte for uart in self._uarts
        )
        if math.isinf(due_s) and not listens:
            raise ChipError(
                f"the firmware is in an endless loop near {self._core.where()}, as in a fault's "
                "handler or the HAL's Error_Handler"
            )
        return self._wait(due_s, Work.LOOP)

    def _wait_for_interrupt(self) -> Work | None:
        due_s = self._interrupts.next_wake_s()
        if self._system.sleeps_deeply:
            falls_through = due_s <= self.timeline.now_s() or Fault.SLEEP_REFUSED in self._faults
            return None if falls_through else self._enter_stop()
        if math.isinf(due_s):
            enabled = (uart for uart in self._uarts if self._interrupts.is_enabled(uart.irq))
            if not any(uart.interrupts_on_byte for uart in enabled):
                raise ChipError("the core went to sleep with nothing to wake it")
            overrun = self._uarts[0].overrun
            self.bus.require(
                not overrun, "the UART's overrun flag was left set, so the core cannot sleep"
            )
        return self._wait(due_s, Work.SLEEP)

    def _wait(self, due_s: float, work: Work) -> Work | None:
        now_s = self.timeline.now_s()
        if math.isinf(due_s):
            self.has_timed_work = False
            return work
        # A little beyond, so that rounding cannot leave the interrupt just short of due.
        self.timeline.wait(max(due_s - now_s, 0.0) + 1e-10, work)
        if self.bus.strict or (self._request and work is Work.SLEEP) or now_s < self._heard_s:
            return None
        self._idle_s += max(due_s - now_s, 0.0)
        # While the host is talking, its next bytes must not wait long.
        return work if self._idle_s >= min((now_s - self._heard_s) / 10, _LONGEST_IDLE_S) else None

    def _enter_stop(self) -> Work | None:
        now_s = self.timeline.now_s()
        for uart in self._uarts:
            self.bus.require(uart.sent_by_s <= now_s, "Stop 2 was entered while a byte was sent")
            uart.drop_received()
        self._stop.check_entry()
        if Fault.NEVER_WAKES in self._faults:
            self.has_timed_work = False
            return Work.STOP
        self._stop.sleep()
        if self._request is None:
            return Work.STOP
        self._stop.wake()
        return None

    def _take(self) -> list[ChipActivity]:
        """The activities since the last run, with each burst of bytes at its time."""
        timeline = self.timeline
        bursts = sorted((b for uart in self._uarts for b in uart.bursts), key=lambda b: b.end_s)
        sending_s = bursts[-1].end_s - timeline.now_s() if bursts else 0.0
        timeline.wait(max(sending_s, 0.0) + 1e-10, self.resting_work)
        groups = cut_at(timeline.take(), (burst.end_s - self._taken_s for burst in bursts))
        groups += [[]] * (len(bursts) + 1 - len(groups))
        activities: list[ChipActivity] = []
        for group, burst in zip(groups, bursts, strict=False):
            activities += group
            activities.append(
                ChipActivity(0.0, activities[-1].state, bytes(burst.data), burst.byte_s)
            )
        for uart in self._uarts:
            uart.bursts.clear()
        self._taken_s, self._request, self._window_start = timeline.now_s(), None, 0
        return activities + groups[-1]

    def _overhear(self, received: bytes) -> None:
        for message in self._frames.feed(received):
            with suppress(ValueError):
                request = Request.unpack(message or b"")
                if request.kind in (Kind.INFER, Kind.LOAD, Kind.SLEEP) and request.payload[3:]:
                    self._request = request

    def _read_signature(self, value: int) -> int:
        cached = self._clocks.cache.bits(0)
        self.bus.require(
            not cached, "the device's signature was read with the instruction cache on"
        )
        return value

    def _usart1_has_pins(self) -> bool:
        """PA9 and PA10 lead to the ST-LINK. Other firmware may use any pins."""
        port = self._ports["A"]
        wired = port.modes.bits(18, 4) == 0b1010 and port.high_functions.bits(4, 8) == 0x77
        return wired or not self.bus.strict

    def _pins_changed(self) -> None:
        require, timeline = self.bus.require, self.timeline
        debug_modes = self._ports["A"].modes.bits(26, 4)
        require(debug_modes == 0b1010, "the debug pins PA13 and PA14 were taken over")
        # Unicorn runs such instructions regardless, so this is checked before any window.
        require(self._system.fpu_enabled, "the floating-point unit was never enabled")
        levels = [self._ports["F"].drives_high(pin) for pin in WIRED_PINS]
        was_high, marker = timeline.state.marker, levels[0]
        timeline.change(
            replace(
                timeline.state,
                marker=marker,
                other_lines=sum(high << line for line, high in enumerate(levels) if line),
                parts_a=sum(
                    load_a for line, load_a in self._options.parts_a.items() if levels[line]
                ),
            )
        )
        if marker and not was_high:
            self._window_start = len(timeline.activities)
        elif was_high and not marker and (self._request or self.bus.strict):
            window = slice(self._window_start, None)
            timeline.activities[window] = label_window(timeline.activities[window], self._request)
