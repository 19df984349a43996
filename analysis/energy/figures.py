"""Every energy, power and waveform figure of a session."""

from analysis.energy.averaging import average_inference
from analysis.energy.inference import inference_energy
from analysis.energy.layers import layer_energies
from analysis.energy.ranges import range_summary
from analysis.energy.results import FIGURE_UNITS, EnergyAnalysis, LayerEnergy
from analysis.energy.split import power_split, reference_loads
from analysis.energy.steady_power import level_figure, measure_level
from analysis.energy.windows import find_settling
from core.figure import Figure
from core.samples import Channel, Waveform
from core.units import format_quantity
from metrics.uncertainty import Source, energy_budget, noise_floor_a
from recordings.contents import Phase, Setup
from recordings.session import Session

_NO_VOLTAGE = "the voltage was not recorded; state it with --voltage"


def _all_unknown(reason: str) -> dict[str, Figure]:
    return {name: Figure.unknown(unit, reason) for name, unit in FIGURE_UNITS.items()}


def analyse_energy(session: Session) -> EnergyAnalysis:
    waveform, setup, rows = session.waveform, session.setup, session.inferences
    if waveform is None or waveform.sample_count == 0:
        return EnergyAnalysis(_all_unknown("no current was recorded"))
    whole_recording = _waveform_figures(waveform, setup)
    average = average_inference(waveform, rows[rows["phase"] == Phase.TIMING])
    if Channel.POWER not in waveform.channels:
        return EnergyAnalysis(_all_unknown(_NO_VOLTAGE) | whole_recording, average=average)

    idle = measure_level(waveform, session.spans, Phase.IDLE)
    settling = find_settling(waveform, rows, idle, setup.quiet_s)
    inference = inference_energy(waveform, rows, setup, idle, settling)
    loads = reference_loads(waveform, session.spans, setup)
    figures = (
        _all_unknown("no timed inference has a window in the waveform")
        | inference.figures
        | power_split(loads, inference.figures["power.mean"])
        | whole_recording
    )
    figures["power.idle"] = (
        level_figure(idle, setup) if idle else Figure.unknown("W", "no idle phase was recorded")
    )
    layers: tuple[LayerEnergy, ...] = ()
    if session.layer_cycles is not None and inference.budget is not None:
        facts = setup.model.layers if setup.model else ()
        layers = layer_energies(
            waveform, rows, session.layer_cycles, facts, settling, inference.budget
        )
    return EnergyAnalysis(
        figures,
        inference.method,
        inference.budget,
        average,
        layers,
        tuple(loads.items()),
        setup.meter,
        setup.rail,
    )


def _waveform_figures(waveform: Waveform, setup: Setup) -> dict[str, Figure]:
    assert setup.meter is not None
    summary = range_summary(waveform, 0, waveform.sample_count)
    count, mean_a = summary.current.count, summary.current.mean
    figures = {
        "waveform.samples": Figure(count, ""),
        "waveform.duration": Figure(summary.duration_s, "s"),
    }
    floor_a = noise_floor_a(setup.meter, max(count, 1))
    if count == 0 or 0 < floor_a >= abs(mean_a):
        floor = (
            f"the current is below the meter's noise floor of {format_quantity(floor_a, 'A', 2)}"
        )
        reason = floor if count else "every sample is lost or clipped"
        return figures | {
            "waveform.mean_current": Figure.unknown("A", reason),
            "waveform.energy": Figure.unknown("J", reason),
        }
    budget = energy_budget(setup.meter, setup.rail, mean_a, count / waveform.rate_hz)
    budget = budget.without({Source.EDGE_TIMING})
    missing = f"{summary.current.missing:,} samples lie in gaps"
    figures["waveform.mean_current"] = Figure(
        mean_a,
        "A",
        budget.without({Source.VOLTAGE, Source.TIMEBASE}).half_width(mean_a),
        count,
        note=f"of the samples present; {missing}" if summary.current.missing else None,
    )
    if summary.energy_j is not None:
        energy = Figure(summary.energy_j, "J", budget.half_width(summary.energy_j), count)
    elif Channel.POWER in waveform.channels:
        energy = Figure.unknown("J", missing if summary.current.missing else "the voltage has gaps")
    else:
        energy = Figure.unknown("J", _NO_VOLTAGE)
    return figures | {"waveform.energy": energy}
