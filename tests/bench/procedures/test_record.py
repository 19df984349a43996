"""Recordings of the example application, which wakes every 2 s and infers once."""

import numpy as np
import pytest

from bench.demo import SAMPLE_FOLDER
from bench.requests import RecordRequest
from core.errors import BenchError, InputError
from core.samples import Channel
from firmware.image import build_application
from recordings.annotations import TextState
from recordings.contents import Phase, Status
from recordings.session import open_session


@pytest.fixture
def application(other_rig):
    return other_rig(image=build_application(SAMPLE_FOLDER / "small.tflite"), application=True)


def record(rig, out, **options):
    return rig.run(rig.client.record(RecordRequest(out, **{"switch_on": True, **options})))


def test_lines_text_and_inferences_lie_on_one_time_axis(application, tmp_path):
    radio = TextState("radio", "radio on", "radio off")
    options = {"lines": {"D1": "sensor"}, "log_port": "board", "states": (radio,)}
    out = record(application, tmp_path / "app.h5", duration_s=2.6, **options)
    assert not application.is_on
    with open_session(out) as session:
        waveform, rows = session.waveform, session.inferences
        rate_hz, sensor = waveform.rate_hz, waveform.line_high("D1", 0, waveform.sample_count)
        assert session.status is Status.COMPLETE
        assert {state.name for state in session.states} == {"sensor", "radio"}
        assert np.diff(sensor[-1]) / rate_hz == pytest.approx(0.064, rel=0.05)
        wakes = [line for line in session.text_lines if line.text.startswith("wake")]
        assert len(wakes) == len(rows) >= 1
        # The firmware prints each result as soon as it has it.
        for line, stop in zip(wakes, rows["stop"], strict=True):
            assert line.time_s == pytest.approx(stop / rate_hz, abs=line.uncertainty_s)
        off = [span for span in session.spans if span.phase is Phase.OFF]
        assert (off[0].start, off[-1].stop) == (0, waveform.sample_count)
        assert session.setup.rail.voltage_v == 3.3
        assert session.setup.command[:1] == ("record",)


def test_an_averaged_recording_keeps_the_mean_and_says_that_it_is_averaged(rig, tmp_path):
    out = record(rig, tmp_path / "slow.h5", duration_s=0.5, rate_hz=1e3)
    with open_session(out) as session:
        waveform = session.waveform
        first, *_ = session.spans
        idle = waveform.statistics(Channel.CURRENT, first.stop + 200, first.stop + 300)
        assert waveform.rate_hz == 1e3
        assert idle.mean == pytest.approx(8e-3 / 3.3, rel=0.25)
        assert session.setup.meter.averaged_samples == 100


def test_recording_with_the_output_off_stores_no_voltage(rig, tmp_path):
    out = record(rig, tmp_path / "off.h5", duration_s=0.1, switch_on=False)
    with open_session(out) as session:
        assert session.setup.rail is None
        assert session.waveform.channels == (Channel.CURRENT,)


@pytest.mark.parametrize(("options", "rows"), [({}, 0), ({"marker": "D0"}, 1)])
def test_a_named_line_is_the_marker_only_if_that_is_stated(rig, tmp_path, options, rows):
    rig.connect(meter={"marker": None})
    rig.run(rig.client.supply_on())
    request = RecordRequest(tmp_path / "x.h5", lines={"D0": "radio"}, **options)
    recording = rig.client.record(request)
    rig.run(rig.client.infer(1))
    rig.client.stop()
    with open_session(rig.run(recording)) as session:
        waveform = session.waveform
        assert len(waveform.pulses(0, waveform.sample_count)) == rows


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"lines": {"D9": "radio"}}, 'no logic input "D9". It has D0, D1'),
        ({"lines": {"D1": "radio", "D2": "radio"}}, "Two lines"),
        ({"states": (TextState("radio", "on", "off"),)}, "needs text from --log"),
        ({"duration_s": -1}, "above zero"),
        ({"log_port": "no-such-port"}, "Cannot open no-such-port"),
    ],
)
def test_bad_options_are_refused_before_any_power_or_file(rig, tmp_path, options, words):
    with pytest.raises((InputError, BenchError), match=words):
        record(rig, tmp_path / "x.h5", **options)
    assert not list(tmp_path.iterdir())
    assert not any(line.text.startswith("On at") for line in rig.client.poll().log)
