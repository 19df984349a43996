"""A scope's state, whatever its commands. Channel 1 reads the shunt, and channel 2 the marker."""

import math
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from instruments.virtual.circuit import Circuit

_SHUNT_CHANNEL, _MARKER_CHANNEL = 1, 2
_ROLL_SCALE_S = 0.05
_ARMING_S = 0.002  # It still says "stopped" for this long after being told to arm.


class TriggerStatus(Enum):
    STOPPED = auto()
    RUNNING = auto()  # Freely, or while filling the memory before the trigger.
    WAITING = auto()
    TRIGGERED = auto()
    ROLLING = auto()  # It draws continuously, and ignores its trigger.


@dataclass
class Input:
    on: bool = False
    probe: float = 10.0  # Multiplies what is shown, though the probes fitted are 1×.
    direct: bool = True
    scale_v: float = 1.0
    centre_v: float = 0.0
    inverted: bool = False


class ScopePanel:
    def __init__(self, circuit: Circuit, divisions: int) -> None:
        self._circuit = circuit
        self._divisions = divisions
        self._noise = np.random.default_rng([circuit.options.seed, 2])
        self._armed_s = 0.0
        # By channel: a fitted probe that divides the signal, and whose factor the scope detects.
        self.sensed_probes: dict[int, float] = {}
        self.rolls_by_default = False
        self.reset()
        self.inputs[_SHUNT_CHANNEL] = Input(on=True, direct=False, inverted=True)  # As it was left.

    def reset(self) -> None:
        self.inputs = {number: Input(on=number == 1) for number in range(1, 5)}
        self.rolls = self.rolls_by_default  # At a slow time base.
        self.time_scale_s, self.delay_s, self.depth = 1e-6, 0.0, 10_000
        self.trigger_channel, self.trigger_level_v, self.trigger_rising = 1, 0.0, True
        self.interval_s = 0.0
        self._captured: dict[int, NDArray[np.float64]] = {}
        self.run()

    def probe_factor(self, channel: int) -> float:
        return self.sensed_probes.get(channel, self.inputs[channel].probe)

    def run(self) -> None:
        self._free_running = True
        self._ready_s: float | None = None
        self._trigger_s: float | None = None

    def stop(self) -> None:
        self.run()
        self._free_running = False

    def arm(self) -> None:
        self.stop()
        self._armed_s = self._circuit.now_s + _ARMING_S
        self._ready_s = self._armed_s + max(self._length_s / 2 - self.delay_s, 0)

    def force(self) -> None:
        if self.acquisition() is TriggerStatus.WAITING:
            self._trigger_s = self._circuit.now_s

    def acquisition(self) -> TriggerStatus:
        now_s = self._circuit.now_s
        if self.rolls and self.time_scale_s >= _ROLL_SCALE_S:
            return TriggerStatus.ROLLING
        if self._ready_s is None or now_s < self._armed_s:
            return TriggerStatus.RUNNING if self._free_running else TriggerStatus.STOPPED
        if now_s < self._ready_s:
            return TriggerStatus.RUNNING
        if self._trigger_s is None and self._triggers_on_marker:
            self._trigger_s = self._circuit.next_rise_s(self._ready_s)
        if self._trigger_s is None:
            return TriggerStatus.WAITING
        start_s = self._trigger_s + self.delay_s - self._length_s / 2
        if now_s < start_s + self._length_s * 1.001:
            return TriggerStatus.TRIGGERED
        self.capture(start_s)
        return TriggerStatus.STOPPED

    def capture(self, start_s: float) -> None:
        self.stop()
        self.interval_s = self._length_s / self.depth
        period_s = self.interval_s * self._circuit.errors.period_factor
        phase = self._noise.uniform(-1, 0)  # The sample clock knows nothing of the trigger.
        edges_s = start_s + (np.arange(self.depth + 1) + phase) * period_s
        current_a, lines = self._circuit.sample(edges_s)
        signals_v = {
            _SHUNT_CHANNEL: self._shunt_reading_v(current_a),
            _MARKER_CHANNEL: np.where(lines & 1, self._circuit.rail_v, 0.0),
        }
        self._captured = {
            number: self._shown_v(number, signals_v.get(number, np.zeros(self.depth)))
            for number, each in self.inputs.items()
            if each.on
        }

    def divisions(self, channel: int) -> NDArray[np.float64]:
        """The last capture, above the centre of the screen. Empty if there is none to read."""
        if self.acquisition() is not TriggerStatus.STOPPED or channel not in self._captured:
            return np.empty(0)
        return (self._captured[channel] - self.inputs[channel].centre_v) / self.inputs[
            channel
        ].scale_v

    @property
    def _length_s(self) -> float:
        return self.time_scale_s * self._divisions

    @property
    def _triggers_on_marker(self) -> bool:
        level_v = self.trigger_level_v / self._shown_per_volt(_MARKER_CHANNEL)
        on_marker = self.trigger_channel == _MARKER_CHANNEL and self.trigger_rising
        return on_marker and 0 < level_v < self._circuit.rail_v

    def _shunt_reading_v(self, current_a: NDArray[np.float64]) -> NDArray[np.float64]:
        """The errors of a 12-bit scope behind a differential probe with 60 dB of rejection."""
        circuit, errors = self._circuit, self._circuit.errors
        scale_v = self.inputs[_SHUNT_CHANNEL].scale_v
        gain = 1 + errors.gain * (0.02 if scale_v <= 0.005 else 0.01)
        drift_v = errors.drift * max(0.01 * scale_v, 50e-6)
        offset_v = errors.offset * (0.09 * scale_v + 0.00195)
        shunt_v = current_a * circuit.shunt_ohm * gain + drift_v
        common_mode_v = errors.common_mode * 1e-3 * circuit.rail_v
        return shunt_v * (not circuit.tips_shorted) + offset_v + common_mode_v

    def _shown_per_volt(self, number: int) -> float:
        return self.probe_factor(number) / self.sensed_probes.get(number, 1)

    def _shown_v(self, number: int, signal_v: NDArray[np.float64]) -> NDArray[np.float64]:
        channel = self.inputs[number]
        if not channel.direct:
            signal_v = signal_v - signal_v.mean()
        noise_v = math.hypot(60e-6, 0.006 * channel.scale_v)
        shown_v = signal_v * self._shown_per_volt(number) * (-1 if channel.inverted else 1)
        return shown_v + self._noise.normal(0, noise_v, len(shown_v))
