import pytest

from bench.requests import RecordRequest
from bench.state import LogKind
from core.errors import BenchError, InputError
from core.samples import Channel, GapCause
from instruments.links.traffic import load_transcript
from instruments.virtual.options import Fault, MeterKind
from recordings.contents import Phase, Status
from recordings.session import open_session
from tests.bench.rig import wait_until


def is_kept(rig):
    recording = rig.client.state.recording
    return recording.path is not None and recording.sample_count > 0


def test_live_view_shows_inferences_by_hand_and_the_traffic(rig):
    with pytest.raises(InputError, match="supply on"):
        rig.run(rig.client.infer(1))
    rig.run(rig.client.supply_on())
    rig.run(rig.client.infer(5))
    update, waveform = rig.client.poll(), rig.client.waveform()
    assert update.state.simulated
    assert update.state.recording.path is None
    assert update.rows["phase"].tolist() == [Phase.MANUAL] * 5
    assert [output.shape for output in update.outputs] == [(24,)] * 5
    windows = update.rows[["start", "stop"]].tolist()
    assert [tuple(pulse) for pulse in waveform.pulses(0, waveform.sample_count)] == windows
    assert waveform.statistics(Channel.POWER, *windows[0]).maximum > 0.01
    traffic = {line.source for line in update.log if line.kind is LogKind.TRAFFIC}
    assert {"supply", "board"} <= traffic
    rig.run(rig.client.disconnect())
    with pytest.raises(BenchError, match="has ended"):
        waveform.envelope(Channel.CURRENT, 0, 100, 10)


def test_recording_reads_the_same_live_and_reopened(rig, files, tmp_path):
    out = tmp_path / "hand.h5"
    recording = rig.client.record(RecordRequest(out, tags={"kind": "by hand"}))
    rig.run(rig.client.supply_on())
    rig.run(rig.client.infer(3))
    with pytest.raises(InputError, match="recording is running"):
        rig.measure(files.request(tmp_path / "other.h5"))
    stop = rig.client.waveform().sample_count
    live = rig.client.waveform().statistics(Channel.POWER, 7, stop)
    rig.client.stop()
    assert rig.run(recording) == out
    assert rig.is_on
    with open_session(out) as session:
        assert (session.status, session.tags) == (Status.COMPLETE, {"kind": "by hand"})
        assert len(session.inferences) == 3
        assert session.waveform.statistics(Channel.POWER, 7, stop).total == pytest.approx(
            live.total
        )


def test_recording_with_no_board_ends_after_its_duration(rig, tmp_path):
    rig.connect(board=None)
    out = rig.run(rig.client.record(RecordRequest(tmp_path / "bare.h5", duration_s=0.3)))
    with open_session(out) as session:
        assert session.waveform.sample_count >= 30_000


def test_recording_fails_when_the_rail_is_changed_under_it(rig, tmp_path):
    rig.run(rig.client.supply_on())
    recording = rig.client.record(RecordRequest(tmp_path / "bare.h5"))
    wait_until(lambda: is_kept(rig))
    rig.virtual.inject(Fault.CHANGED_SETPOINT)
    with pytest.raises(BenchError, match="was changed"):
        rig.run(recording)
    assert not rig.is_on
    with open_session(tmp_path / "bare.h5") as session:
        assert session.status is Status.FAILED


def test_scope_shows_captures_with_dead_time_and_the_supplys_readings(other_rig, files):
    rig = other_rig(files.model, meter=MeterKind.SCOPE)
    rig.run(rig.client.supply_on())
    rig.run(rig.client.infer(2))
    waveform, rows = rig.client.waveform(), rig.client.poll().rows
    readings = wait_until(lambda: rig.client.poll().supply_readings)
    wait_until(lambda: len(waveform.gaps(rows["stop"][-1], waveform.sample_count)) >= 2)
    gaps = waveform.gaps(0, waveform.sample_count)
    assert {gap.cause for gap in gaps} == {GapCause.DEAD_TIME}
    assert readings[0].voltage_v == pytest.approx(3.3, abs=0.01)
    assert 0 < rows["start"][0] < rows["stop"][0] < rows["start"][1]


def test_traffic_is_saved_as_a_transcript(rig, files, tmp_path):
    rig.run(rig.client.save_traffic(tmp_path / "wire.jsonl"))
    assert b"*IDN?\n" in [each.data for each in load_transcript(tmp_path / "wire.jsonl").exchanges]
    with pytest.raises(InputError, match="not a text file"):
        rig.run(rig.client.save_traffic(files.model))
