"""An oscilloscope that reads a shunt on one channel, and the marker on another."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from core.equipment import MeterFacts
from core.errors import BenchError, InputError
from core.meter_accuracy import EIGHT_BITS, scope_accuracy
from core.samples import SampleBlock
from core.units import format_quantity
from instruments.links.link import Links, VisaLink, closed_on_failure
from instruments.links.scpi import Scpi
from instruments.meters.scope_families import FAMILIES, LEARN, ScopeFamily, TriggerState
from instruments.meters.scope_fetch import Trace, no_capture
from instruments.meters.shunt import ShuntChain, VerticalRange, knob_step
from instruments.settings import MeterConnection

_DEFAULT_RATE_HZ = 50_000  # At least. A deeper capture takes longer to read.
_DEFAULT_POINTS = 6_000
_POLL_S = 0.004
_MAX_TRIALS = 6
_EDGE_MARGIN = 0.02  # Of the capture, at each end.


def open_scope(connection: MeterConnection, links: Links) -> "ShuntScope":
    with closed_on_failure(links.open_visa(connection.resource, connection.timeout)) as link:
        return ShuntScope(link, connection)


class ShuntScope:
    streams: Literal[False] = False

    def __init__(self, link: VisaLink, connection: MeterConnection) -> None:
        self._scpi = Scpi(link)
        self.identity = self._scpi.identity
        self._family = self._recognise(connection)
        self._scpi.pause_s = self._family.pause_s
        self._scpi.waits_for_settings = self._family.waits_for_settings
        self._connection = connection
        self._attenuations: dict[int, float] = {}  # By channel: the probe factor that it holds.
        self._channel = connection.channel
        self._marker_channel = connection.marker_input(2)
        self._marker_gain = connection.marker_gain
        accuracy = scope_accuracy(self.identity.model) or EIGHT_BITS
        self._chain = ShuntChain(self.identity, accuracy, connection, rail_v=3.3)
        self._range = self._chain.range_for(0, 0.02 * self._chain.volts_per_ampere)
        self._rate_hz = connection.rate or _DEFAULT_RATE_HZ
        self._noise_v: float | None = None
        self._settled: Trace | None = None  # The first capture since the last change of range.
        self._armed = self._ended = False
        self.capture_s = 0.0
        self._restore_setup: Callable[[], None] | None = None
        self.limitations: tuple[str, ...] = (
            "A scope is blind between its captures, and one shunt cannot resolve sleep currents.",
        )
        if self._family.setup is None:
            self.limitations += (f"The {self.identity} is reset, and its set-up is not restored.",)

    def describe(self, *, zeroed: bool) -> MeterFacts:
        """Until `configure`, this is a forecast for a board that draws 20 mA."""
        return self._chain.describe(self._range, self._rate_hz, self._noise_v, zeroed=zeroed)

    def configure(self, duration_s: float, lead_s: float, rail_v: float, top_a: float) -> None:
        self._restore_setup = self._restore_setup or self._save_setup()
        # Averaging, inversion and much else that an earlier user left would change the readings.
        self._run(("*RST", "*OPC?", *self._family.first))
        for header, value in self._family.confirmed.items():
            self._set(header, value, slack=0)
        gain = self._set_up_channel(self._channel, self._connection.gain)
        wiring = self._connection.model_copy(update={"gain": gain})
        self._chain = replace(self._chain, connection=wiring, rail_v=rail_v)
        self._set_range(self._chain.range_for(0, top_a * self._chain.volts_per_ampere))
        # The memory depths on offer depend on how many channels are on, so there are always two.
        neighbour = self._channel + 1 if self._channel % 2 else self._channel - 1
        second_channel = self._marker_channel or neighbour
        self._marker_gain = self._set_up_channel(second_channel, self._connection.marker_gain)
        if self._marker_channel:
            high_v = 2 * self._marker_threshold_v
            self._set_vertical(
                self._marker_channel, VerticalRange(knob_step(high_v / 4), high_v / 2)
            )
            self._set_trigger(self._marker_channel, high_v / 2)
        else:
            # Nothing should trigger before it is forced, so the level is at the screen's top.
            top_v = self._range.centre_v + self._range.half_height_v
            self._set_trigger(self._channel, top_v)
        if 1 not in (self._channel, second_channel):
            self._run([self._family.channel_off], n=1)
        self._set_time_base(duration_s, lead_s)
        # Scopes round the rate in ways of their own, so a capture has to show it.
        self.arm()
        self.force()
        trace = self._await_trace()
        self._rate_hz = float(f"{1 / trace.interval_s:.9g}")
        self.capture_s = len(trace.codes) * trace.interval_s
        if self.capture_s < duration_s + lead_s:
            raise BenchError(
                f"The {self.identity} captures only {format_quantity(self.capture_s, 's')} of the "
                f"{format_quantity(duration_s + lead_s, 's')} needed. Lower the meter's rate."
            )

    def fit_range(self, trial: Callable[[], object]) -> None:
        for _ in range(_MAX_TRIALS):
            self.arm()
            trial()
            trace = self._await_trace()
            if self._clipped(trace).any():
                wider_v = knob_step(4 * self._range.scale_v)
                self._set_range(VerticalRange(wider_v, 2 * wider_v))
                continue
            best = self._chain.range_for(float(trace.volts.min()), float(trace.volts.max()))
            if best.scale_v >= self._range.scale_v and self._has_headroom(trace):
                return
            self._set_range(best)
        raise BenchError(
            f"No range of the {self.identity} holds the shunt's voltage. Check that the probe "
            "is across the shunt, and not from one end of it to ground."
        )

    def arm(self) -> None:
        self._armed = self._ended = False
        for command in self._family.arm:  # Waiting for these could last until the trigger.
            (self._scpi.query if command.endswith("?") else self._scpi.write)(command)
        # Until it has been seen armed, "stopped" would mean the capture before this one.
        if not self._await(self._family.armed, self._connection.timeout + self.capture_s):
            raise BenchError(
                f"The {self.identity} did not arm, or triggered by itself. Check that the marker "
                "probe is on the marker pin and that its ground is connected."
            )
        self._armed = True
        if self._marker_channel is None:
            self.force()

    def force(self) -> None:
        if self._armed:
            self._armed = False
            self._scpi.write(self._family.force)

    def wait(self, timeout_s: float) -> bool:
        self._ended = self._ended or self._await(self._family.done, timeout_s)
        return self._ended

    def fetch(self) -> SampleBlock:
        trace = self._fetch_current()
        if not math.isclose(trace.interval_s * self._rate_hz, 1, rel_tol=1e-6):
            raise self._disturbed()
        marker = None
        if self._marker_channel:
            marker_v = self._fetch(self._marker_channel).volts
            if len(marker_v) != len(trace.codes):
                raise no_capture(self._scpi)
            marker = marker_v > self._marker_threshold_v
        current_a = (trace.volts / self._chain.volts_per_ampere).astype(np.float32)
        return SampleBlock(0, current_a, marker=marker, clipped=self._clipped(trace))

    def close(self) -> None:
        if self._restore_setup:
            with suppress(BenchError):
                self._restore_setup()
                self._scpi.query("*OPC?")  # Closing the link might discard what is still queued.
        self._scpi.close()

    @property
    def _marker_threshold_v(self) -> float:
        return self._chain.rail_v * self._marker_gain / 2

    def _recognise(self, connection: MeterConnection) -> ScopeFamily:
        for family in FAMILIES.values():
            if family.matches(self.identity):
                return family
        raise InputError(
            f"The {self.identity} at {connection.resource} is not a scope that Microjoule knows "
            f"({', '.join(FAMILIES)}). Its saved waveforms can be imported instead."
        )

    def _save_setup(self) -> Callable[[], None]:
        """Return what gives the user's set-up back, if this scope can tell it."""
        header = self._family.setup
        with suppress(BenchError):
            if header == LEARN:
                return partial(self._scpi.write, self._scpi.query(f"{header}?"))
            if header:
                return partial(self._scpi.write_block, header, self._scpi.query_block(f"{header}?"))
        return lambda: None

    def _set_up_channel(self, channel: int, stated_gain: float) -> float:
        """Return the gain up to the scope's input. A sensed probe counts if none is stated."""
        family = self._family
        commands = (
            family.channel_on,
            family.unit_probe,
            f"{family.coupling} {family.direct_coupling}",
            family.limit_bandwidth,
        )
        self._run(commands, n=channel)
        factor = self._scpi.query_number(query := family.read_probe.format(n=channel))
        if factor <= 0:
            raise self._scpi.nonsense(query, f"{factor:g}")
        self._attenuations[channel] = 1 / factor if family.probe_is_gain else factor
        coupling = self._scpi.query(family.coupling.format(n=channel) + "?")
        if coupling.upper() != family.direct_coupling:
            raise BenchError(f"Channel {channel} of the {self.identity} stays {coupling}-coupled.")
        return 1 / self._attenuations[channel] if stated_gain == 1 else stated_gain

    def _set_trigger(self, channel: int, level_v: float) -> None:
        shown_v = level_v * self._attenuations[channel]
        self._run(self._family.trigger, n=channel, value=f"{shown_v:g}")

    def _set_range(self, span: VerticalRange) -> None:
        self._set_vertical(self._channel, span)
        self._range, self._settled = span, None

    def _set_vertical(self, channel: int, span: VerticalRange) -> None:
        family, attenuation = self._family, self._attenuations[channel]
        scale_v, offset_v = span.scale_v * attenuation, span.centre_v * attenuation
        self._set(family.scale.format(n=channel), scale_v, scale_v / 100)
        self._set(family.offset.format(n=channel), family.offset_sign * offset_v, scale_v / 10)

    def _set_time_base(self, duration_s: float, lead_s: float) -> None:
        family = self._family
        needed_s = duration_s + lead_s if family.set_delay else 2 * max(duration_s, lead_s)
        scale_s = knob_step(needed_s / (1 - 2 * _EDGE_MARGIN) / family.divisions, family.time_steps)
        self.capture_s = scale_s * family.divisions
        wanted = max(_DEFAULT_POINTS, _DEFAULT_RATE_HZ * self.capture_s)
        if self._connection.rate:
            wanted = self._connection.rate * self.capture_s
        enough = (depth for depth in family.depths if depth >= round(wanted))
        points = min(enough, default=max(family.depths))
        rate = f"{points / self.capture_s:g}"
        self._run(family.set_depth, value=family.depths[points], rate=rate)
        if family.read_depth:
            self._confirm(family.read_depth.removesuffix("?"), points, slack=0)
        self._set(family.time_scale, scale_s, scale_s / 100)
        delay_s = self.capture_s * (0.5 - _EDGE_MARGIN) - lead_s
        self._run(family.set_delay, value=f"{delay_s:g}")

    def _set(self, header: str, value: float, slack: float) -> None:
        self._scpi.set(f"{header} {value:g}")
        self._confirm(header, value, slack)

    def _confirm(self, header: str, value: float, slack: float) -> None:
        held = self._scpi.query_number(f"{header}?")
        if abs(held - value) > slack:
            raise BenchError(
                f"The {self.identity} holds {held:g} for {header}, where {value:g} was set. "
                "Check the meter's channels, shunt and gain in the bench file."
            )

    def _run(self, commands: Iterable[str], **fields: object) -> None:
        for command in commands:
            send = self._scpi.query if command.endswith("?") else self._scpi.set
            send(command.format(**fields))

    def _await(self, state: TriggerState, timeout_s: float) -> bool:
        deadline_s = time.monotonic() + timeout_s
        while True:
            last_try = time.monotonic() >= deadline_s
            reply = self._scpi.query(state.query).upper()
            if state.holds(reply):
                return True
            if reply == "ROLL" and last_try:
                raise BenchError(
                    f"The {self.identity} is in roll mode, in which it never triggers. Switch "
                    "automatic roll off at its panel, or plan shorter windows."
                )
            if last_try:
                return False
            time.sleep(_POLL_S)

    def _await_trace(self) -> Trace:
        if not self.wait(self._connection.timeout + self.capture_s):
            raise BenchError(
                f"The {self.identity} did not trigger. Check the wire from the marker pin to "
                f"channel {self._marker_channel}, and marker_gain (0.1 for a 10× probe)."
            )
        trace = self._fetch_current()
        # Differences leave out the signal, which changes slowly from one sample to the next.
        self._noise_v = float(np.diff(trace.volts).std() / math.sqrt(2))
        return trace

    def _fetch(self, channel: int) -> Trace:
        """The volts at the scope's input, without the probe factor that it applies."""
        shown, attenuation = self._family.fetch(self._scpi, channel), self._attenuations[channel]
        return replace(
            shown,
            volts_per_code=shown.volts_per_code / attenuation,
            code_zero_v=shown.code_zero_v / attenuation,
        )

    def _fetch_current(self) -> Trace:
        if not self._ended:
            raise no_capture(self._scpi)
        trace = self._fetch(self._channel)
        if len(trace.codes) < 2 or min(trace.interval_s, trace.volts_per_code) <= 0:
            raise no_capture(self._scpi)
        settled = self._settled = self._settled or trace
        moved_v = abs(trace.code_zero_v - settled.code_zero_v)
        if trace.volts_per_code != settled.volts_per_code or moved_v > self._range.scale_v / 100:
            raise self._disturbed()
        return trace

    def _clipped(self, trace: Trace) -> NDArray[np.bool_]:
        off_screen = np.abs(trace.volts - self._range.centre_v) >= self._range.half_height_v
        return off_screen | trace.at_end_of_range

    def _has_headroom(self, trace: Trace) -> bool:
        top_v = self._range.centre_v + self._range.half_height_v
        return bool(trace.volts.max() < top_v - self._range.scale_v)

    def _disturbed(self) -> BenchError:
        return BenchError(
            f"The range or time base of the {self.identity} was changed during the run, which "
            "spoils its zero and its time axis. Leave its panel alone, and measure again."
        )
