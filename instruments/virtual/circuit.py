"""The wiring that the virtual instruments share: a supply, a meter in series, and the load.

What any instrument has seen never changes afterwards. Work that the emulator finishes late is
therefore played late, and never wrongly.
"""

import math
import threading
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from instruments.virtual.calibration import draw_errors
from instruments.virtual.chip.activity import ChipActivity, ChipState, Work
from instruments.virtual.history import History
from instruments.virtual.load import chip_current_a
from instruments.virtual.options import Fault, MeterKind, SupplyKind, VirtualOptions
from instruments.virtual.truth import TruePulse

SHUNT_TOLERANCE = 0.001
# The ranges of one PPK2. Its shunts are not nominal, so a driver that ignores them reads wrongly.
PPK2_RANGE_TOPS_A = (50e-6, 500e-6, 5e-3, 50e-3)
PPK2_SHUNTS_OHM = (1003.35, 101.42, 10.27, 0.962, 0.0551)
_BROWN_OUT_V = 1.65
_STUCK_RAIL_V = 2.785
_BACK_POWERED_V = 2.7  # A 3.3 V line, less a protection diode.
_SHORT_OHM = 1.0
_LEAK_A = 0.03
_SMALL_LEAK_A = 40e-6
_BYPASSED_SHARE = 0.01  # What still flows through a meter that a jumper bridges.
_LONGEST_LAG_S = 0.2
_OFF = ChipState(Work.OFF)


@dataclass
class ChannelOutput:
    """One channel of a supply."""

    on: bool = False
    voltage_v: float = 5.0
    limit_a: float = 3.0
    protection_v: float = 33.0
    protection_on: bool = False
    tripped: bool = False


@dataclass(frozen=True)
class Terminals:
    voltage_v: float
    current_a: float
    constant_current: bool


class Circuit:
    """Change `output`, `source_v`, `path_closed` and `faults` only inside `changing`."""

    def __init__(
        self, options: VirtualOptions, clock_s: Callable[[], float] = time.perf_counter
    ) -> None:
        self.options = options
        self.errors = draw_errors(options)
        self.shunt_ohm = options.shunt_ohm * (1 + SHUNT_TOLERANCE * self.errors.shunt)
        self.output = ChannelOutput(on=options.supply is SupplyKind.NONE)
        if options.supply in (SupplyKind.HAND_SET, SupplyKind.NONE):
            self.output.voltage_v = options.voltage_v
        self.source_v: float | None = None  # The meter's own, when it is the source.
        self.path_closed = options.meter is not MeterKind.PPK2
        self.faults: set[Fault] = set()
        self.tips_shorted = False
        self.rail_v = self.highest_rail_v = 0.0
        self.chip_powered = False
        self.power_cycle = 0  # Counts each gain and loss of the chip's power, and each reset.
        self.on_power_cycle: Callable[[], None] = lambda: None
        burdens_ohm = {MeterKind.PPK2: PPK2_SHUNTS_OHM[3], MeterKind.SCOPE: self.shunt_ohm}
        self._history = History(burdens_ohm.get(options.meter, 0), options.decoupling_f)
        self._clock_s = clock_s
        self._zero_s = clock_s()
        self._seen_s = 0.0
        self.emulating_since_s: float | None = None
        self._lock = threading.RLock()
        self._settle()

    @property
    def now_s(self) -> float:
        return self._clock_s() - self._zero_s

    @property
    def sampled_until_s(self) -> float:
        """Meters lag a little while the emulator works, so that no work is played late."""
        since_s = self.emulating_since_s
        return self.now_s if since_s is None else max(since_s, self.now_s - _LONGEST_LAG_S)

    @property
    def played_until_s(self) -> float:
        """When the last work that was given to `play` ends."""
        return self._history.last_change_s

    @contextmanager
    def changing(self) -> Iterator[None]:
        with self._lock:
            yield
            self._settle()

    def take(self, fault: Fault) -> bool:
        """Whether a momentary fault is due. It happens once."""
        with self._lock:
            due = fault in self.faults
            self.faults.discard(fault)
            return due

    def play(
        self, activities: Iterable[ChipActivity], then: ChipState, from_s: float, power_cycle: int
    ) -> list[tuple[float, bytes]]:
        """Schedule the chip's work as early as it can be. Returns what it sends, and when."""
        with self._lock:
            if power_cycle != self.power_cycle:
                return []
            time_s = max(from_s, self._seen_s, self._history.last_change_s)
            sends = []
            for activity in activities:
                self._append(time_s, activity.state)
                time_s += activity.duration_s
                if activity.sent:
                    sends.append((time_s, activity.sent))
            self._append(time_s, then)
            self._history.forget_before(self._seen_s - 60)
            return sends

    def sample(self, edges_s: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
        """The meter's mean current and its logic lines between each two edges, in the past."""
        with self._lock:
            self._seen_s = max(self._seen_s, float(edges_s[-1]))
            current_a, lines = self._history.sample(edges_s)
        if Fault.SWAPPED_LEADS in self.faults:
            current_a = -current_a
        if Fault.BYPASSED_METER in self.faults:
            current_a = current_a * _BYPASSED_SHARE
        return current_a, lines if self._marker_wired else np.asarray(lines & 0xFE, np.uint8)

    def next_rise_s(self, after_s: float) -> float | None:
        with self._lock:
            return self._history.next_rise_s(after_s, self._see()) if self._marker_wired else None

    def terminals(self) -> Terminals:
        """What the supply's own meter shows."""
        with self._lock:
            now_s = self._seen_s = max(self._seen_s, self.sampled_until_s)
            current_a = float(self._history.sample(np.array([now_s - 0.002, now_s]))[0][0])
            limited = self._history.at(now_s).load_a >= self._limit_a
            if not self.output.on:
                return Terminals(
                    _BACK_POWERED_V if Fault.BACK_POWERING in self.faults else 0, 0, False
                )
            if limited:
                return Terminals(self._limit_a * _SHORT_OHM, self._limit_a, True)
            return Terminals(self._supply_v, current_a, False)

    def true_pulses(self) -> list[TruePulse]:
        with self._lock:
            return self._history.pulses(self._see())

    @property
    def _marker_wired(self) -> bool:
        return self.options.marker_wire and Fault.NO_MARKER_WIRE not in self.faults

    @property
    def _limit_a(self) -> float:
        return self.output.limit_a if self.source_v is None else math.inf

    @property
    def _supply_v(self) -> float:
        setpoint_v = self.output.voltage_v
        return self._regulated_v(setpoint_v, 0.0005 * setpoint_v + 0.02) if self.output.on else 0.0

    def _regulated_v(self, setpoint_v: float, tolerance_v: float) -> float:
        if Fault.IGNORED_SETPOINT in self.faults:
            return _STUCK_RAIL_V
        return setpoint_v + self.errors.supply_voltage * tolerance_v

    def _see(self) -> float:
        self._seen_s = max(self._seen_s, self.now_s)
        return self._seen_s

    def _settle(self) -> None:
        output = self.output
        # Rigol specifies the protection of a sister model to 0.5 % + 0.5 V.
        trip_v = output.protection_v + self.errors.protection * (0.005 * output.protection_v + 0.5)
        overvoltage = output.on and output.protection_on and self._supply_v > trip_v
        if Fault.TRIP in self.faults or overvoltage:
            output.on, output.tripped = False, True
        feed_v = self._supply_v
        if self.source_v is not None:
            feed_v = self._regulated_v(self.source_v, 0.02 * self.source_v)
        self.rail_v = feed_v if self.path_closed or Fault.BYPASSED_METER in self.faults else 0.0
        self.highest_rail_v = max(self.highest_rail_v, self.rail_v)
        fed = self.rail_v > _BROWN_OUT_V and Fault.CONSTANT_CURRENT not in self.faults
        powered = fed or Fault.BACK_POWERING in self.faults
        now_s = self._see()
        state, coming = self._history.at(now_s).state, self._history.cut(now_s)
        if self.take(Fault.BOARD_RESET) or powered != self.chip_powered:
            self.chip_powered = powered
            self.power_cycle += 1
            self._append(now_s, ChipState(Work.SLEEP) if powered else _OFF)
            self.on_power_cycle()
            return
        self._append(now_s, state)
        for segment in coming:
            self._append(segment.start_s, segment.state)

    def _append(self, start_s: float, state: ChipState) -> None:
        load_a = 0.0
        if self.options.resistor_ohm:
            burden_ohm = self._burden_ohm(self.rail_v / self.options.resistor_ohm)
            load_a = self.rail_v / (self.options.resistor_ohm + burden_ohm)
        elif self.rail_v > _BROWN_OUT_V:
            load_a = chip_current_a(state, self.rail_v)
        if self.rail_v and Fault.HIGH_IDLE_CURRENT in self.faults:
            load_a += _LEAK_A
        if self.rail_v and Fault.CONSTANT_CURRENT in self.faults:
            load_a = self.rail_v / _SHORT_OHM
        if self.path_closed and not self.rail_v and Fault.MICROAMPERE_LEAK in self.faults:
            load_a = _SMALL_LEAK_A
        load_a = min(load_a, self._limit_a)
        self._history.append(start_s, state, self.rail_v, load_a, self._burden_ohm(load_a))

    def _burden_ohm(self, load_a: float) -> float:
        if self.options.meter is MeterKind.PPK2:
            return PPK2_SHUNTS_OHM[bisect_left(PPK2_RANGE_TOPS_A, load_a)]
        return self._history.burden_ohm
