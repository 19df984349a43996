"""Faults injected into the virtual bench: each is caught, and leaves no wrong figure."""

from itertools import cycle

import numpy as np
import pytest

from analysis.energy.figures import analyse_energy
from bench.state import Connection, Output
from core.errors import BenchError, CancelledError
from core.samples import GapCause
from instruments.virtual.options import Fault, MeterKind
from recordings.contents import Phase, Status
from recordings.session import open_session
from tests.bench.rig import BRIEF, IMPATIENT, PATIENCE_S, start_timing, timed_rows, wait_until


def await_window_after_a_gap(rig, running, cause, earlier_gaps=0):
    """Returns how many gaps of this cause there are by then."""
    waveform = rig.client.waveform()

    def gaps():
        assert not running.done(), running.exception()
        found = waveform.gaps(0, waveform.sample_count)
        return [gap for gap in found if gap.cause is cause][earlier_gaps:]

    stop = wait_until(gaps)[0].stop
    wait_until(lambda: gaps() and (rig.client.poll().rows["start"] > stop).any())
    return earlier_gaps + len(gaps())


@pytest.fixture(scope="module")
def truth(shared_rig):
    """One inference on the sound bench, as the electrical model knows it."""
    shared_rig.connect()
    shared_rig.run(shared_rig.client.supply_on())
    shared_rig.run(shared_rig.client.infer(1))
    shared_rig.run(shared_rig.client.disconnect())
    return shared_rig.virtual.true_pulses()[-1]


def assert_no_wrong_figure(truth, path):
    """Every latency is the model's, and every energy is what the load drew at 3.3 V."""
    with open_session(path) as session:
        rows, energies_j = session.inferences, analyse_energy(session).row_energies_j
        status, windowed = session.status, rows[rows["start"] >= 0]
        rate_hz = session.setup.meter.rate_hz if session.setup.meter else 1
        mean_power = analyse_energy(session).figures["power.mean"].value
    if len(rows):
        latencies_s = rows["duration_s"] / rows["count"]
        assert latencies_s == pytest.approx(truth.duration_s, rel=0.1)
    widths_s = (windowed["stop"] - windowed["start"]) / rate_hz
    assert widths_s == pytest.approx(windowed["window_cycles"] / 160e6, abs=2.5e-5, rel=0.002)
    bursts_j = energies_j[(rows["phase"] == Phase.BURST) & ~np.isnan(energies_j)]
    assert bursts_j == pytest.approx(truth.energy_j, rel=0.03)
    lone_j = energies_j[(rows["count"] == 1) & ~np.isnan(energies_j)]
    assert lone_j == pytest.approx(truth.energy_j, rel=0.15)
    assert mean_power is None or mean_power == pytest.approx(
        truth.energy_j / truth.duration_s, rel=0.2
    )
    return status


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (Fault.IGNORED_SETPOINT, r"reads 2\.78.* set to 3\.3 V"),
        (Fault.CONSTANT_CURRENT, "constant-current"),
        (Fault.SILENT_BOARD, "does not answer"),
        (Fault.NO_MARKER_WIRE, "no pulse on its marker input"),
        (Fault.STOPPED_CYCLE_COUNTER, "cycle counter stood still"),
        pytest.param(Fault.BACK_POWERING, "Something else feeds", marks=pytest.mark.slow),
    ],
)
def test_preflight_stops_a_run_on_a_faulty_bench(rig, files, tmp_path, fault, message):
    if fault is Fault.SILENT_BOARD:
        rig.connect(board=IMPATIENT)
    rig.virtual.inject(fault)
    with pytest.raises(BenchError, match=message):
        rig.measure(files.request(tmp_path / "run.h5"))
    assert not rig.is_on
    assert not (tmp_path / "run.h5").exists()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (Fault.CHANGED_SETPOINT, r"changed from 3\.3 V to 2\.97 V"),
        (Fault.BOARD_RESET, "was reset"),
        (Fault.NO_MARKER_WIRE, "no longer reach the meter. Check the marker wire"),
        pytest.param(Fault.TRIP, "tripped", marks=pytest.mark.slow),
        pytest.param(Fault.CONSTANT_CURRENT, "constant-current", marks=pytest.mark.slow),
        pytest.param(Fault.HALVED_STREAM, "time axis|rate that it", marks=pytest.mark.slow),
        pytest.param(Fault.BOARD_UNPLUGGED, "^Board: .* was lost", marks=pytest.mark.slow),
    ],
)
def test_fault_during_a_run_fails_it_and_keeps_what_was_sound(
    rig, truth, files, tmp_path, fault, message
):
    running = start_timing(rig, files, tmp_path / "run.h5")
    rig.virtual.inject(fault)
    with pytest.raises(BenchError, match=message):
        rig.run(running)
    assert not rig.is_on
    assert assert_no_wrong_figure(truth, tmp_path / "run.h5") is Status.FAILED


def test_unplugged_meter_leaves_a_session_and_the_next_run_reconnects(rig, truth, files, tmp_path):
    running = start_timing(rig, files, tmp_path / "first.h5")
    rig.virtual.inject(Fault.METER_UNPLUGGED)
    with pytest.raises(BenchError, match=r"^Meter: .* was lost"):
        rig.run(running)
    assert not rig.is_on
    assert rig.client.state.meter.connection is Connection.FAILED
    assert assert_no_wrong_figure(truth, tmp_path / "first.h5") is Status.FAILED
    rig.virtual.clear(Fault.METER_UNPLUGGED)
    (out,) = rig.measure(files.request(tmp_path / "second.h5", data=None))
    assert assert_no_wrong_figure(truth, out) is Status.COMPLETE


@pytest.mark.slow
def test_unplugged_supply_is_reported_as_unknown_and_never_as_off(rig, truth, files, tmp_path):
    rig.connect(supply=BRIEF)
    running = start_timing(rig, files, tmp_path / "run.h5")
    rig.virtual.inject(Fault.SUPPLY_UNPLUGGED)
    with pytest.raises(BenchError, match=r"^Supply: .* unknown and may still be on"):
        rig.run(running)
    assert rig.is_on
    assert rig.client.state.rail.output is Output.UNKNOWN
    assert assert_no_wrong_figure(truth, tmp_path / "run.h5") is Status.FAILED
    rig.virtual.clear(Fault.SUPPLY_UNPLUGGED)
    rig.run(rig.client.supply_off())
    assert not rig.is_on
    assert rig.client.state.rail.output is Output.OFF


def test_lost_samples_and_damaged_bytes_cost_windows_but_not_the_run(rig, truth, files, tmp_path):
    running = start_timing(rig, files, tmp_path / "run.h5")
    wait_until(lambda: running.done() or timed_rows(rig) >= 20)
    rig.virtual.inject(Fault.DAMAGED_REPLY)
    gap_count = 0
    for fault in (Fault.DROPPED_SAMPLES, Fault.LOST_BYTE):
        rig.virtual.inject(fault)
        gap_count = await_window_after_a_gap(rig, running, GapCause.LOST, gap_count)
    rig.client.stop()
    with pytest.raises(CancelledError):
        rig.run(running)
    assert assert_no_wrong_figure(truth, tmp_path / "run.h5") is Status.INTERRUPTED
    with open_session(tmp_path / "run.h5") as session:
        gaps = session.waveform.gaps(0, session.waveform.sample_count)
        starts, rate_hz = session.inferences["start"], session.waveform.rate_hz
    assert {gap.cause for gap in gaps} == {GapCause.LOST}
    assert (starts > gaps[0].stop).any()
    # The pauses between pulses are uneven, and so tell which true pulse each row was given.
    true_pauses_s = np.diff([pulse.start_s for pulse in rig.virtual.true_pulses()])
    pauses_s = np.diff(starts) / rate_hz
    candidates = np.lib.stride_tricks.sliding_window_view(true_pauses_s, len(pauses_s))
    own_pauses_s = candidates[np.abs(candidates[:, :20] - pauses_s[:20]).max(axis=1).argmin()]
    stretch = np.searchsorted([gap.start for gap in gaps], starts)
    comparable = (starts[:-1] >= 0) & (starts[1:] >= 0) & (np.diff(stretch) == 0)
    assert pauses_s[comparable] == pytest.approx(own_pauses_s[comparable], abs=3e-5)


@pytest.mark.slow
def test_clipping_voids_a_scopes_windows(other_rig, files, tmp_path):
    rig = other_rig(files.model, meter=MeterKind.SCOPE)
    running = start_timing(rig, files, tmp_path / "run.h5")
    rig.virtual.inject(Fault.HIGH_IDLE_CURRENT)
    await_window_after_a_gap(rig, running, GapCause.CLIPPED)
    rig.client.stop()
    with pytest.raises(CancelledError):
        rig.run(running)
    with open_session(tmp_path / "run.h5") as session:
        assert np.isnan(analyse_energy(session).row_energies_j[[0, -1]]).tolist() == [False, True]


STEPS = ["Flashing", "Cold start", "Warming up", "Timing", "Bursts", "Accuracy"]
EVERYWHERE = [
    Fault.TRIP,
    Fault.CHANGED_SETPOINT,
    Fault.METER_UNPLUGGED,
    Fault.BOARD_UNPLUGGED,
    Fault.BOARD_RESET,
    Fault.LATE_REPLY,
    Fault.SUPPLY_UNPLUGGED,
]
FINDINGS = ["Back-powering", "Rail", "Firmware", "Marker", "Zero", "Idle current"]


@pytest.mark.slow
@pytest.mark.parametrize(("step", "fault"), list(zip(FINDINGS + STEPS, cycle(EVERYWHERE))))
def test_fault_at_each_step_ends_off_or_unknown_with_no_wrong_figure(
    rig, truth, files, tmp_path, step, fault
):
    rig.connect(supply=BRIEF)
    rig.client.poll()
    out = tmp_path / "run.h5"
    running = rig.client.measure(files.request(out, flash=step == "Flashing"))
    wait_until(lambda: running.done() or any(step in line.text for line in rig.client.poll().log))
    rig.virtual.inject(fault)
    error = running.exception(PATIENCE_S)
    assert error is None or isinstance(error, BenchError)
    if rig.is_on:
        assert "may still be on" in str(error)
        assert rig.client.state.rail.output is Output.UNKNOWN
    if out.exists():
        assert assert_no_wrong_figure(truth, out) is (Status.FAILED if error else Status.COMPLETE)
