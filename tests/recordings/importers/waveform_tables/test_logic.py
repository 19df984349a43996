"""Markers and other logic lines."""

import numpy as np
import pytest

from core.samples import Channel
from recordings.contents import Phase, WindowMethod
from recordings.importers.options import AmbiguousError
from tests.recordings.importers.importing import (
    SHUNT,
    imported_text,
    values,
)


def test_each_pulse_of_a_noisy_ringing_marker_becomes_an_inference(tmp_path):
    marker_v = 3.3 * (np.arange(1000) % 200 < 50) + np.random.default_rng(0).normal(0, 0.1, 1000)
    marker_v[[201, 202, 251, 420]] = 1.5, 1.8, 1.8, 9.0
    text = "Time (us),CH1 (mV),CH2 (V)\n" + "".join(f"{n},20,{v}\n" for n, v in enumerate(marker_v))
    session = imported_text(tmp_path, text, marker="CH2", voltage="3.3 V", **SHUNT)
    assert session.inferences[["phase", "start", "stop"]].tolist() == [
        (Phase.TIMING, start, start + 50) for start in (200, 400, 600, 800)
    ]
    assert session.setup.window_method is WindowMethod.MARKER
    assert values(session, Channel.POWER) == pytest.approx(0.01 * (3.3 - 0.02))


def test_noise_is_no_marker(tmp_path):
    noise = np.random.default_rng(0).normal(0, 1, 1000)
    with pytest.raises(AmbiguousError, match="two clear levels"):
        imported_text(
            tmp_path, "s,A,M\n" + "".join(f"{n},1,{v}\n" for n, v in enumerate(noise)), marker="M"
        )


@pytest.mark.parametrize(
    ("header", "logic"),
    [
        ("D0-D7", ["10000000", "11000000", "01000001", "00000001"]),
        ("D0-D7", ["10X-0000", "11X-0000", "0XX-0001", "00X-0001"]),
        ("D0,D1", ["X,0", "X,1", "X,X", "X,0"]),
    ],
)
def test_one_of_nordics_logic_lines(tmp_path, header, logic):
    text = f"Timestamp(ms),Current(uA),{header}\n"
    text += "".join(f"{n},1,{cells}\n" for n, cells in enumerate(logic))
    assert imported_text(tmp_path, text, marker="D1").waveform.pulses(0, 4).tolist() == [[1, 3]]


def test_all_logic_lines_are_kept_and_named(tmp_path):
    text = "ms,uA,D0-D7,Radio (V)\n0,1,00000000,0.1\n1,1,11000000,3.2\n"
    text += "2,1,01000001,3.3\n3,1,00000000,0\n"
    session = imported_text(tmp_path, text, marker="D0", line=["d1=sensor", "Radio=radio"])
    high = {
        (line.input, line.name): session.waveform.line_high(line.input, 0, 4).tolist()
        for line in session.waveform.lines
    }
    assert len(high) == 9
    assert {line: runs for line, runs in high.items() if runs} == {
        ("D0", None): [[1, 2]],
        ("D1", "sensor"): [[1, 3]],
        ("D7", None): [[2, 3]],
        ("Radio", "radio"): [[1, 3]],
    }
    assert {state.name for state in session.states} == {"sensor", "radio"}


def test_the_first_pulse_can_be_the_cold_start(tmp_path):
    text = "ms,mA,M\n" + "".join(f"{n},1,{level}\n" for n, level in enumerate("0111010"))
    session = imported_text(tmp_path, text, marker="M", cold_start=True)
    assert session.inferences[["phase", "start", "stop"]].tolist() == [
        (Phase.COLD, 1, 4),
        (Phase.TIMING, 5, 6),
    ]
