"""A recording from the virtual bench's electrical model, with no process, port or wall clock."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.equipment import Identity, MeterFacts, RailFacts
from core.meter_accuracy import TWELVE_BITS
from core.samples import SampleBlock
from instruments.meters.ppk2 import RATE_HZ, ppk2_facts
from instruments.meters.ppk2_stream import Ppk2Decoder, current_table_a
from instruments.meters.shunt import ShuntChain
from instruments.settings import MeterConnection
from instruments.simulated import SIMULATED_SERIAL
from instruments.supplies.families import RIGOL_DP800
from instruments.virtual.chip.activity import ChipActivity
from instruments.virtual.circuit import SHUNT_TOLERANCE, Circuit
from instruments.virtual.options import MeterKind, VirtualOptions
from instruments.virtual.ppk2 import VirtualPpk2
from instruments.virtual.scope_panel import Input, ScopePanel
from instruments.virtual.truth import TruePulse

_SETTLING_S = 0.1


@dataclass(frozen=True)
class Simulation:
    samples: SampleBlock  # Of the whole timeline, with the zero reading still in them.
    zero_a: float
    meter: MeterFacts  # As the production drivers declare them, like `rail`.
    rail: RailFacts
    pulses: list[TruePulse]


class _SteppedClock:
    time_s = 0.0

    def __call__(self) -> float:
        return self.time_s


def simulate(
    options: VirtualOptions,
    timeline: Sequence[ChipActivity],
    rate_hz: float = RATE_HZ,
    *,
    zeroed: bool = True,
) -> Simulation:
    """Record a timeline on a DP800's rail. Only a scope has a choice of rate, or is zeroed."""
    clock = _SteppedClock()
    circuit = Circuit(options, clock)
    with circuit.changing():
        circuit.output.on, circuit.output.voltage_v = True, options.voltage_v
        circuit.path_closed = True
    settling = ChipActivity(_SETTLING_S, timeline[0].state)
    circuit.play([settling, *timeline], timeline[-1].state, 0, circuit.power_cycle)
    duration_s = sum(activity.duration_s for activity in timeline)
    clock.time_s = 2 * _SETTLING_S + duration_s
    serial = f"{SIMULATED_SERIAL}-{options.seed}"
    if options.meter is MeterKind.SCOPE:
        samples, zero_a, meter = _record_scope(circuit, serial, duration_s, rate_hz, zeroed)
    else:
        (samples, meter), zero_a = _record_ppk2(circuit, serial, duration_s), 0.0
    supply = Identity("RIGOL TECHNOLOGIES", "DP832", serial)
    rail = RailFacts(options.voltage_v, RIGOL_DP800.tolerance_v(options.voltage_v), "mcu", supply)
    return Simulation(samples, zero_a, meter, rail, circuit.true_pulses())


def _record_ppk2(
    circuit: Circuit, serial: str, duration_s: float
) -> tuple[SampleBlock, MeterFacts]:
    ppk2 = VirtualPpk2(circuit)
    ppk2.millivolts = round(circuit.options.voltage_v * 1000)
    table_a = current_table_a(ppk2.metadata(), circuit.options.voltage_v)
    phase_s = np.random.default_rng([circuit.options.seed, 3]).uniform(0, 1 / RATE_HZ)
    words = ppk2.words(_SETTLING_S - phase_s, 0, round(duration_s * RATE_HZ))
    marker_input = 0 if circuit.options.marker_wire else None
    identity = Identity("Nordic Semiconductor", "PPK2", serial)
    samples = Ppk2Decoder(table_a, marker_input).convert(words, 0)
    return samples, ppk2_facts(identity, ppk2.metadata(), marker_input)


def _record_scope(
    circuit: Circuit, serial: str, duration_s: float, rate_hz: float, zeroed: bool
) -> tuple[SampleBlock, float, MeterFacts]:
    options, vertical = circuit.options, TWELVE_BITS
    wiring = {"shunt": f"{options.shunt_ohm} ohm", "shunt_tolerance": SHUNT_TOLERANCE}
    marker = {} if options.marker_wire else {"marker": "none"}
    connection = MeterConnection.model_validate({"resource": "::", **wiring, **marker})
    identity = Identity("RIGOL TECHNOLOGIES", "DHO804", serial)
    chain = ShuntChain(identity, vertical, connection, options.voltage_v)
    panel = ScopePanel(circuit, divisions=1)
    panel.depth = round(duration_s * rate_hz)
    panel.time_scale_s = panel.depth / rate_hz
    panel.inputs[2] = Input(on=True, probe=1)
    span = chain.range_for(0, 0.02 * options.shunt_ohm)

    def capture() -> SampleBlock:
        panel.inputs[1] = Input(on=True, probe=1, scale_v=span.scale_v, centre_v=span.centre_v)
        panel.capture(_SETTLING_S)
        codes = np.rint(panel.divisions(1) * vertical.codes_per_division)
        volts = codes / vertical.codes_per_division * span.scale_v + span.centre_v
        high = panel.divisions(2) > options.voltage_v / 2 if options.marker_wire else None
        return SampleBlock(0, (volts / options.shunt_ohm).astype(np.float32), marker=high)

    trial_v = capture().current_a * options.shunt_ohm
    span = chain.range_for(float(trial_v.min()), float(trial_v.max()))
    samples = capture()
    circuit.tips_shorted = True
    zero_a = capture().current_a
    noise_v = float(zero_a.std()) * options.shunt_ohm
    facts = chain.describe(span, rate_hz, noise_v, zeroed=zeroed)
    return samples, float(zero_a.mean(dtype=np.float64)) if zeroed else 0.0, facts
