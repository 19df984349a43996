"""Every energy, power and waveform figure of a session."""

import numpy as np

from analysis.energy.averaging import average_inference
from analysis.energy.budget import calibration_warnings, meter_budget, tolerance_note
from analysis.energy.figure_set import NO_VOLTAGE, POWER_ONLY, FigureSet
from analysis.energy.inference import INFERENCE_FIGURES, add_inference_energy
from analysis.energy.layers import layer_energies, layer_times
from analysis.energy.results import EnergyAnalysis, LayerEnergy
from analysis.energy.sleep import add_sleep
from analysis.energy.split import SPLIT_FIGURES, power_split, reference_loads
from analysis.energy.steady_power import below_noise_floor, level_estimate, measure_level
from analysis.energy.windows import find_settling, row_uncertainties_j, window_energies
from analysis.formatting import format_percent
from core.figure import Figure
from core.samples import Channel, GapCause, Waveform
from metrics.estimate import Estimate, Source
from metrics.uncertainty import charge_by_range, noise_floor_a
from recordings.contents import Phase
from recordings.session import Session

_OF_POWER = (
    *INFERENCE_FIGURES,
    *SPLIT_FIGURES,
    *("energy.voided_windows", "energy.wake", "power.idle", "power.sleep"),
    *("waveform.energy", "waveform.mean_power"),
)
_OF_CURRENT = ("waveform.samples", "waveform.duration", "waveform.mean_current")
_RANGE_COLUMNS = 2000


def analyse_energy(session: Session) -> EnergyAnalysis:
    waveform, setup, rows = session.waveform, session.setup, session.inferences
    found, times = FigureSet(), layer_times(rows, session.layer_cycles, setup)
    found.add_unknown((*_OF_POWER, *_OF_CURRENT), "no current was recorded")
    average = None
    if waveform is not None:
        found.add_unknown(_OF_POWER, NO_VOLTAGE)
        _add_whole_recording(found, waveform, session)
        average = average_inference(
            waveform, rows[rows["phase"] == Phase.TIMING], setup.is_power_only
        )
    if waveform is None or Channel.POWER not in waveform.channels:
        return EnergyAnalysis(
            found.figures,
            average=average,
            layer_times=times,
            estimates=found.estimates,
            row_energies_j=np.full(len(rows), np.nan),
            row_uncertainties_j=np.full(len(rows), np.nan),
        )

    idle = measure_level(waveform, session.spans, Phase.IDLE)
    settling = find_settling(waveform, rows, idle, setup.quiet_s)
    windows = window_energies(waveform, rows, setup, settling)
    method, budget = add_inference_energy(found, waveform, rows, windows, setup, idle, settling)
    add_sleep(found, waveform, session.spans, setup)
    if idle is None:
        found.add_unknown(["power.idle"], "no idle phase was recorded")
    elif reason := below_noise_floor(setup, idle.current_a, idle.sample_count):
        found.add_unknown(["power.idle"], reason)
    else:
        found.add("power.idle", level_estimate(idle, setup), idle.sample_count)
    loads = reference_loads(waveform, session.spans, setup)
    layers: tuple[LayerEnergy, ...] = ()
    if session.layer_cycles is not None and budget is not None:
        layers = layer_energies(waveform, rows, session.layer_cycles, setup, settling, budget)
    assert setup.meter is not None
    is_seen = windows.current_a > noise_floor_a(setup.meter, np.inf)
    energies_j = np.where(is_seen, windows.energy_j, np.nan)
    return EnergyAnalysis(
        found.figures | power_split(loads, found.figures["power.mean"]),
        method,
        budget,
        average,
        layers,
        times,
        tuple(loads.items()),
        found.estimates,
        energies_j,
        row_uncertainties_j(energies_j, windows.current_a, rows, setup),
        tuple(calibration_warnings(setup)),
    )


def _powered_total(
    session: Session, waveform: Waveform, channel: Channel
) -> tuple[float, int, int]:
    """The sum of the samples, and how many are present and missing, while the supply was on."""
    whole = waveform.statistics(channel, 0, waveform.sample_count)
    spans = (span for span in session.spans if span.phase is Phase.OFF)
    off = [waveform.statistics(channel, s.start, min(s.stop, waveform.sample_count)) for s in spans]
    count = whole.count - sum(each.count for each in off)
    if count <= 0:  # The supply never went on, so the recording shows what flows without it.
        return whole.total, whole.count, whole.missing
    missing = whole.missing - sum(each.missing for each in off)
    return whole.total - sum(each.total for each in off), count, missing


def _add_whole_recording(found: FigureSet, waveform: Waveform, session: Session) -> None:
    setup, meter, length = session.setup, session.setup.meter, waveform.sample_count
    assert meter is not None
    present = waveform.statistics(Channel.CURRENT, 0, length).count
    found.figures["waveform.samples"] = Figure(present, "")
    found.figures["waveform.duration"] = Figure(length / waveform.rate_hz, "s")
    total_a, count, missing = _powered_total(session, waveform, Channel.CURRENT)
    names = ("waveform.mean_current", "waveform.mean_power", "waveform.energy")
    if count == 0:
        found.add_unknown(names, "every sample is lost or clipped")
        return
    mean_a = total_a / count
    below = below_noise_floor(setup, abs(mean_a), count) if noise_floor_a(meter, count) else None
    # An import keeps the mean that its own program showed, with its wide margin.
    if below and not setup.sources:
        found.add_unknown(names, below)
        return
    columns = waveform.envelope(Channel.CURRENT, 0, length, _RANGE_COLUMNS)
    by_range = charge_by_range(meter, columns.mean)
    budget = meter_budget(setup, mean_a, count / waveform.rate_hz, by_range=by_range)
    budget = budget.without({Source.EDGE_TIMING})
    notes = [below, tolerance_note(budget) if budget.possible_offset else None]
    if missing:
        notes.append(f"of the {format_percent(count / (count + missing))} of the time with samples")
    is_clipped = missing and any(gap.cause is GapCause.CLIPPED for gap in waveform.gaps(0, length))
    if is_clipped:
        notes.append("a lower bound, since the current went off scale")

    def add_mean(name: str, mean: Estimate) -> None:
        found.add(name, mean.shifted(0.0, np.inf) if is_clipped else mean, count, *notes)

    of_current = budget.without({Source.VOLTAGE, Source.TIMEBASE})
    add_mean("waveform.mean_current", of_current.estimate(mean_a))
    if meter.power_only:
        found.add_unknown(["waveform.mean_current"], POWER_ONLY)
    if Channel.POWER in waveform.channels:
        total_w = _powered_total(session, waveform, Channel.POWER)[0]
        add_mean("waveform.mean_power", budget.estimate(total_w / count))
        energy = budget.estimate(total_w / waveform.rate_hz)
        if missing:  # The gaps can only add to it.
            energy = energy.shifted(0.0, np.inf)
        found.add("waveform.energy", energy, count, *notes)
