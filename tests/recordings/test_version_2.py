"""What format version 2 added comes out as it went in, and a stored file of it always opens."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import h5py
import numpy as np
import pytest

from core.equipment import (
    BoardFacts,
    GainCalibration,
    Identity,
    LogicLine,
    MeterFacts,
    MeterRange,
    RailFacts,
)
from core.errors import InputError
from core.samples import Channel, SampleBlock, TextLine
from core.workload import (
    DatasetFacts,
    LayerFacts,
    MemoryFacts,
    MemoryScope,
    ModelFacts,
    Task,
    TensorFacts,
)
from recordings.annotations import (
    Corrections,
    LevelState,
    LineState,
    RangeState,
    TextState,
    parse_text_state,
)
from recordings.contents import DatasetArray, Inference, Origin, Phase, Setup, Span, WindowMethod
from recordings.session import open_session
from recordings.writer import SessionWriter

# Written once by `write_example`, and never again: it stands for the files that users keep.
VERSION_2 = Path(__file__).with_name("version-2.h5")

DATE = datetime(2026, 3, 1, tzinfo=UTC)
METER = MeterFacts(
    Identity("Acme", "M2", "7"),
    1000.0,
    has_marker=True,
    lines=(LogicLine("D0", is_marker=True), LogicLine("D1", "sensor"), LogicLine("D2")),
    ranges=(MeterRange(1e-3, 0.1, 1e-6, 2e-6, 100.0, 3e-6), MeterRange(1, 0.2, 1e-4, 1e-4, 1.0)),
    calibrations=(GainCalibration(2.0, 7e-3, 470.0, 0.001, 3.3, 0.01, DATE, 1e-4),),
)
SETUP = Setup(
    Origin.MEASURED,
    meter=METER,
    rail=RailFacts(2.0),
    board=BoardFacts(cache_ways=2),
    model=ModelFacts(
        "m",
        input=TensorFacts((3,), "int16", name="sound"),
        output=TensorFacts((1,), "float32"),
        layers=(LayerFacts("dense", "FULLY_CONNECTED", 3, (3,), (1,), 3, 1 / 3),),
        other_inputs=(TensorFacts((1,), "bool"),),
        other_outputs=(TensorFacts((2,), "int32"),),
        stateful=True,
        source_name="m.keras",
        source_sha256="ab",
        calibration="two of the inputs",
        calibration_inputs=("甲.wav", "b.wav"),
    ),
    dataset=DatasetFacts(
        "set",
        (),
        Task.REGRESSION,
        location="../set",
        preparation="cropped",
        resize="crop",
        window=4,
        hop=2,
        preprocessed=True,
        class_order_assumed=True,
        picture_size=(8, 6),
        picture_levels=(0.5,),
    ),
    memory=MemoryFacts("map", scope=MemoryScope.PROGRAM, network="m", reserved_stack_bytes=512),
    window_method=WindowMethod.TRANSMIT_LINE,
    window_uncertainty_s=1e-4,
    plan={"repeats": 3, "sweep": {"clock": ["48 MHz"]}},
    command=("measure", "m.keras"),
)
TEXTS = (TextLine(0.5, "唤醒 1", 0.002), TextLine(0.75, "", 0.004))
STATES = (
    LineState("sensor", "D1"),
    TextState("radio", "on", "off"),
    LevelState("busy", 1e-3, 1e-2),
    RangeState("boot", ((0.0, 0.25),)),
)
SPANS = (Span(Phase.OFF, 0, 10), Span(Phase.STOP, 10, 500), Span(Phase.WAKE, 2000, 2100))
SLEEP_A, READ_A = 2**-12, 2**-6


def write_example(path):
    current_a, lines = np.full(30_000, SLEEP_A, "f4"), np.zeros(30_000, np.uint8)
    current_a[1000:1500], lines[1000:1500], lines[700:900], lines[29_990:] = READ_A, 1, 2, 4
    with SessionWriter(path, SETUP) as writer:
        for part in (slice(0, 800), slice(800, None)):
            marker = lines[part] == 1
            writer.add_samples(
                SampleBlock(part.start, current_a[part], None, marker, None, lines[part])
            )
        writer.add_inference(Inference(Phase.TIMING, start=1000, stop=1500))
        others = [np.array([4, 5], "i4")]
        writer.add_inference(
            Inference(Phase.ACCURACY, input_index=0), np.float32(1.5), None, others
        )
        for number, which in enumerate(DatasetArray):
            writer.set_array(which, [number])
        for add, items in (
            (writer.add_text, TEXTS),
            (writer.set_state, STATES[1:]),
            (writer.add_span, SPANS),
        ):
            for item in items:
                add(item)
    with open_session(path) as session:
        session.set_wake_level(1e-4)
        session.correct(Corrections(offset_tolerance_a=5e-6, voltage_tolerance_v=0.02))
    return path


@pytest.mark.parametrize("stored", [True, False], ids=["version 2", "written now"])
def test_a_session_opens_whole(tmp_path, stored):
    with open_session(VERSION_2 if stored else write_example(tmp_path / "new.h5")) as session:
        waveform = session.waveform
        assert session.recorded_setup == SETUP
        assert session.setup.model.input.name == "sound"
        assert (session.text_lines, session.states, session.spans) == (TEXTS, STATES, SPANS)
        assert session.wake_level_a == 1e-4
        assert [each.offset_tolerance_a for each in session.setup.meter.ranges] == [5e-6, 5e-6]
        assert session.setup.rail.tolerance_v == 0.02
        highs = [waveform.line_high(line.input, 0, 30_000).tolist() for line in waveform.lines]
        assert highs == [[[1000, 1500]], [[700, 900]], [[29_990, 30_000]]]
        assert (session.outputs[1].tolist(), session.other_outputs[0][1].tolist()) == (
            [1.5],
            [4, 5],
        )
        assert session.array(DatasetArray.INPUTS).tolist() == [0]
        assert all(
            session.array(DatasetArray(name)) is not None for name in ("targets", "recordings")
        )
        # Only the upper range is calibrated, in the samples and in the summaries alike.
        assert waveform.samples(Channel.CURRENT, 999, 1001).tolist() == [SLEEP_A, READ_A / 2]
        whole = waveform.statistics(Channel.CURRENT, 0, 30_000)
        assert (whole.total, whole.maximum) == (29_500 * SLEEP_A + 250 * READ_A, READ_A / 2)


def test_a_calibration_keeps_the_raw_samples(tmp_path):
    with h5py.File(write_example(tmp_path / "a.h5")) as file:
        assert file["waveform/current"][1000] == READ_A


def test_a_version_1_session_takes_states_and_stays_version_1(tmp_path):
    path = Path(shutil.copy(VERSION_2.with_name("version-1.h5"), tmp_path))
    with open_session(path) as session, open_session(path) as other:
        assert (session.text_lines, session.states, session.waveform.lines) == ((), (), ())
        session.set_state(STATES[2])
        other.reload()
        assert (other.states, other.notes) == (STATES[2:3], ("A note.",))
    with h5py.File(path) as file:
        assert file.attrs["format_version"] == 1


def test_a_voltage_turns_a_file_of_power_into_current(tmp_path):
    meter = MeterFacts(METER.identity, 1000.0, power_only=True)
    with SessionWriter(
        tmp_path / "a.h5", replace(SETUP, meter=meter, rail=RailFacts(1.0))
    ) as writer:
        writer.add_samples(SampleBlock(0, np.full(10, 0.5, "f4")))
    with open_session(tmp_path / "a.h5") as session:
        session.correct(Corrections(voltage_v=4.0))
        found = [session.waveform.samples(channel, 0, 1)[0] for channel in Channel]
        assert (found, session.setup.meter.power_only) == ([0.125, 4, 0.5], False)


@pytest.mark.parametrize("text", ["radio", "radio=on", "=on..off", "a.b=on..off", "radio=..off"])
def test_a_state_that_means_nothing_is_refused(text):
    with pytest.raises(InputError):
        parse_text_state(text)
