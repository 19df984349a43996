"""What goes into a session comes out, and a stored session always opens."""

import hashlib
import shutil
import subprocess
import threading
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.equipment import BoardFacts, Identity, MeterFacts, RailFacts
from core.errors import BenchError, InputError
from core.samples import Channel, Gap, GapCause, SampleBlock
from core.workload import (
    DatasetFacts,
    LayerFacts,
    MemoryFacts,
    MemoryItem,
    ModelFacts,
    TensorFacts,
)
from recordings.annotations import Annotations, Corrections, Marker
from recordings.contents import (
    DatasetArray,
    Inference,
    Origin,
    Phase,
    Setup,
    Span,
    Status,
    SupplyReading,
    WindowMethod,
)
from recordings.rows import new_rows
from recordings.session import open_session
from recordings.storage.container import WritableFile
from recordings.storage.layout import write_document
from recordings.writer import SessionWriter
from tests.recordings.storage.watched_disk import WatchedDisk, states

# Written once by `write_example` and `write_crashed_example`, and never again: they stand for the
# files that users keep. Between them they hold every part of the format.
VERSION_1 = Path(__file__).with_name("version-1.h5")
VERSION_1_CRASHED = Path(__file__).with_name("version-1-crashed.h5")

METER = MeterFacts(
    Identity("Acme", "M1", "7", "1.0"),
    1000.0,
    has_marker=True,
    gain_tolerance=0.01,
    offset_tolerance_a=1e-6,
    step_a=2e-6,
    noise_a=3e-6,
    burden_ohm=2.5,
    shunt_ohm=2.0,
    shunt_tolerance=0.001,
)
SETUP = Setup(
    Origin.SIMULATED,
    started=datetime(2025, 3, 1, 12, tzinfo=UTC),
    software="microjoule 0.1.0",
    sources=("a.csv",),
    meter=METER,
    rail=RailFacts(3.25, 0.01, "mcu", Identity("Acme", "S1"), 0.1),
    board=BoardFacts("NUCLEO", "microjoule", 1, "U575", "uid", 160e6, True, "smps", True, "rt"),
    model=ModelFacts(
        "门锁",
        "ab",
        TensorFacts((3,), "int8", 0.5, -1),
        TensorFacts((2,), "int8", 1 / 256, -128),
        6,
        (LayerFacts("dense", "FULLY_CONNECTED", 6),),
    ),
    float_model=ModelFacts("float"),
    host_runtime="LiteRT",
    dataset=DatasetFacts("faces", ("家人", "stranger"), size=2, synthetic=True),
    memory=MemoryFacts("map", 100, 50, regions=(MemoryItem("RAM", 50, 800),)),
    window_method=WindowMethod.MARKER,
    quiet_s=0.001,
    conditions={"operator": "bench 1"},
    warnings=("A warning.",),
)
ZERO_A, IDLE_A, ACTIVE_A = 2**-12, 2**-9, 2**-7


def write_example(path):
    current = np.full(30_000, ZERO_A + IDLE_A, "f4")
    current[:100] = ZERO_A
    current[1000:1500] = ZERO_A + ACTIVE_A
    with SessionWriter(path, Setup(Origin.SIMULATED)) as writer:
        writer.update_setup(SETUP)
        writer.add_samples(SampleBlock(0, current[:3000], marker=current[:3000] > 2 * IDLE_A))
        writer.add_samples(SampleBlock(29_000, current[29_000:]))
        writer.add_span(Span(Phase.ZERO, 0, 100))
        writer.add_inference(Inference(Phase.TIMING, cycles=80, start=1000, stop=1500), None, [70])
        rows = new_rows(2, Phase.ACCURACY, input_index=[0, 1], label=[1, 0])
        writer.add_inferences(rows, np.array([[-5, 7], [9, -9]], "i1"))
        writer.add_inference(Inference(Phase.MANUAL))
        writer.add_supply_reading(SupplyReading(1.5, 3.25, 0.002))
        writer.set_array(DatasetArray.NAMES, ["甲.png", "b.png"])
        writer.set_array(DatasetArray.INPUTS, np.arange(6, dtype="i1").reshape(2, 3))
        writer.log("Powered 板.")
        writer.set_tag("bits", "8")
        writer.add_note("A note.")
        writer.add_marker(Marker(1.0, 1.5, "boot"))
    with open_session(path) as session:
        session.correct(Corrections(voltage_v=3.0))
    return path


@pytest.fixture
def example(tmp_path):
    return Path(shutil.copy(VERSION_1, tmp_path / "门 锁.h5"))


@pytest.mark.parametrize("stored", [True, False], ids=["version 1", "written now"])
def test_a_session_opens_whole(example, tmp_path, stored):
    with open_session(example if stored else write_example(tmp_path / "new.h5")) as session:
        assert (session.status, session.reason) == (Status.COMPLETE, "")
        assert session.recorded_setup == SETUP
        assert session.inferences["phase"].tolist() == [4, 6, 6, 7]
        assert session.inferences["label"].tolist() == [-1, 1, 0, -1]
        assert session.inferences[["cycles", "start", "stop"]][0].tolist() == (80, 1000, 1500)
        assert session.outputs[session.has_output].tolist() == [[-5, 7], [9, -9]]
        assert session.outputs.dtype == np.int8
        assert session.layer_cycles.tolist() == [[70], [-1], [-1], [-1]]
        assert session.spans == (Span(Phase.ZERO, 0, 100),)
        assert session.supply_readings.tolist() == [(1.5, 3.25, 0.002)]
        assert [(event.kind, event.text) for event in session.events] == [("info", "Powered 板.")]
        assert session.array(DatasetArray.NAMES).tolist() == ["甲.png", "b.png"]
        assert session.array_item(DatasetArray.INPUTS, 1).tolist() == [3, 4, 5]
        assert session.array_item(DatasetArray.NAMES, 0) == "甲.png"
        assert session.array(DatasetArray.MASKS) is None
        assert (session.tags, session.notes) == ({"bits": "8"}, ("A note.",))
        assert session.markers == (Marker(1.0, 1.5, "boot"),)
        assert session.correction_notes == ("Voltage corrected from 3.25 V to 3 V.",)
        waveform = session.waveform
        assert (waveform.rate_hz, waveform.sample_count, session.zero_a) == (1000, 30_000, ZERO_A)
        assert waveform.pulses(0, 30_000).tolist() == [[1000, 1500]]
        assert waveform.gaps(0, 30_000) == [Gap(3000, 29_000, GapCause.LOST)]
        idle_w, active_w = (amperes * (3 - 2.5 * amperes) for amperes in (IDLE_A, ACTIVE_A))
        whole = waveform.statistics(Channel.POWER, 0, 30_000)
        assert whole.total == pytest.approx(3400 * idle_w + 500 * active_w, rel=1e-12)
        for columns in (2, 20, 100):
            peak_w = np.nanmax(waveform.envelope(Channel.POWER, 0, 30_000, columns).maximum)
            assert peak_w == pytest.approx(active_w, rel=1e-12)


def write_crashed_example(path):
    """A scope's failed run with a voltage channel, and then an edit killed within its commit."""
    meter = replace(METER, streaming=False, measures_voltage=True)
    current = np.full(600, ZERO_A + ACTIVE_A, "f4")
    current[:100], current[200:210] = ZERO_A, np.nan
    volts, indices = np.full(600, 2, "f4"), np.arange(600)
    with SessionWriter(path, Setup(Origin.MEASURED, meter=meter)) as writer:
        writer.add_samples(SampleBlock(0, current, volts, indices >= 550, indices // 10 == 30))
        writer.skip_to(1100)
        writer.add_span(Span(Phase.ZERO, 0, 100))
        writer.add_inference(Inference(Phase.BURST, 2, 3, 4, 5, 6, 7, 0.5, 8, 9, 1e9))
        writer.set_array(DatasetArray.MASKS, np.array([[[0, -1]]], "i4"))
        writer.set_array(DatasetArray.FLOAT_OUTPUTS, np.array([[0.25, 0.75]], "f4"))
        writer.set_array(DatasetArray.QUANTIZED_OUTPUTS, np.array([[-64, 64]], "i1"))
        writer.close(Status.FAILED, "示波器 was unplugged.")
    changes = [(0, path.read_bytes())]
    with closing(WritableFile(path, "r+", partial(WatchedDisk, changes=changes))) as file:
        write_document(file.hdf5, "user/annotations", Annotations(corrections=Corrections(1, 8)))
        file.commit()
    path.write_bytes(next(state for _, state in states(changes, 1) if state.endswith(b"MJOURNAL")))


@pytest.mark.parametrize("stored", [True, False], ids=["version 1", "written now"])
def test_a_crashed_session_opens_whole(tmp_path, stored):
    path = tmp_path / "crashed.h5"
    shutil.copy(VERSION_1_CRASHED, path) if stored else write_crashed_example(path)
    with open_session(path) as session:
        assert (session.status, session.reason) == (Status.FAILED, "示波器 was unplugged.")
        assert session.corrections == Corrections(shunt_ohm=1, gain=8)
        assert session.inferences.tolist() == [(5, 2, 3, 4, 5, 6, 7, 0.5, 8, 9, 1e9)]
        assert session.array(DatasetArray.MASKS).tolist() == [[[0, -1]]]
        assert session.array(DatasetArray.FLOAT_OUTPUTS).tolist() == [[0.25, 0.75]]
        assert session.array(DatasetArray.QUANTIZED_OUTPUTS).tolist() == [[-64, 64]]
        waveform = session.waveform
        assert waveform.gaps(0, 1100) == [
            Gap(200, 210, GapCause.LOST),
            Gap(300, 310, GapCause.CLIPPED),
            Gap(600, 1100, GapCause.DEAD_TIME),
        ]
        assert waveform.marker_high(0, 1100).tolist() == [[550, 600]]
        assert waveform.pulses(0, 1100).tolist() == []
        amperes = ACTIVE_A * 2 / 8
        assert waveform.statistics(Channel.POWER, 0, 1100).total == 480 * amperes * 2
        for channel, value in zip(Channel, (amperes, 2, amperes * 2), strict=True):
            assert waveform.envelope(channel, 0, 1100, 4).mean[1] == value  # From a summary row.
    with h5py.File(path) as file:
        assert b'"gain": 8' in file["user/annotations"][()]


def test_plain_tools_read_a_session_and_every_dataset_has_units(tmp_path):
    path = write_example(tmp_path / "a.h5")
    units = {}
    with h5py.File(path) as file, open_session(path):
        file.visititems(
            lambda name, item: (
                units.update({name: item.attrs["units"]})
                if isinstance(item, h5py.Dataset)
                else None
            )
        )
    assert units["waveform/current"] == "A"
    if not shutil.which("h5dump"):
        pytest.skip("h5dump is not installed")
    dump = subprocess.run(["h5dump", path], capture_output=True, check=True)
    assert dump.stderr == b""
    assert dump.stdout.count(b"DATASET ") == len(units)
    assert b"0.00805664" in dump.stdout


def test_a_shunt_correction_rescales_the_current_and_the_meter(example):
    with open_session(example) as session:
        waveform = session.waveform
        session.correct(Corrections(shunt_ohm=4.0))
        assert waveform.statistics(Channel.CURRENT, 1000, 1500).mean == ACTIVE_A / 2
        meter = session.setup.meter
        assert (meter.shunt_ohm, meter.burden_ohm, meter.noise_a) == (4, 4.5, 1.5e-6)
        assert session.correction_notes == ("Shunt corrected from 2 Ω to 4 Ω.",)
        session.correct(Corrections())
        assert (session.setup, session.correction_notes) == (SETUP, ())


def test_edits_touch_no_sample_and_merge_with_those_of_other_readers(example):
    def samples_hash():
        with h5py.File(example) as file:
            chunk = file["waveform/current"].id.get_chunk_info(0)
            return chunk.byte_offset, hashlib.sha256(file["waveform/current"][:]).digest()

    before, size = samples_hash(), example.stat().st_size
    with open_session(example) as first, open_session(example) as second:
        for number in range(20):
            first.set_tag("run", str(number))
        first.add_note("x" * 10_000)
        second.replace_marker(Marker(1.0, 1.5, "boot"), Marker(2.0))
        second.remove_note("x" * 10_000)
        second.set_tag("bits", None)
        assert len(first.inferences) == 4
        assert first.waveform.statistics(Channel.CURRENT, 0, 30_000).count == 4000
    with open_session(example) as session:
        assert (session.tags, session.notes) == ({"run": "19"}, ("A note.",))
        assert session.markers == (Marker(2.0),)
    assert samples_hash() == before
    assert example.stat().st_size < size + 50_000
    assert list(example.parent.iterdir()) == [example]


@pytest.mark.parametrize(
    ("meter", "corrections", "cause"),
    [
        (None, Corrections(gain=2), "no waveform"),
        (METER, Corrections(shunt_ohm=0), "above zero"),
        (replace(METER, shunt_ohm=None), Corrections(shunt_ohm=1), "no shunt of your own"),
        (replace(METER, measures_voltage=True), Corrections(voltage_v=3), "was measured"),
    ],
)
def test_a_correction_that_means_nothing_is_refused(tmp_path, meter, corrections, cause):
    SessionWriter(tmp_path / "a.h5", replace(SETUP, meter=meter)).close()
    before = (tmp_path / "a.h5").read_bytes()
    with open_session(tmp_path / "a.h5") as session, pytest.raises(InputError, match=cause):
        session.correct(corrections)
    assert (tmp_path / "a.h5").read_bytes() == before


def test_an_edit_never_lands_in_a_session_that_replaced_the_open_one(example):
    with open_session(example) as session:
        SessionWriter(example, Setup(Origin.MEASURED), overwrite=True).close()
        assert session.waveform.statistics(Channel.CURRENT, 1000, 1500).mean == ACTIVE_A
        with pytest.raises(InputError, match="was replaced"):
            session.add_note("About the old one.")


def test_a_session_is_not_overwritten_unasked(example):
    with pytest.raises(InputError, match="already exists"):
        SessionWriter(example, SETUP)
    assert example.read_bytes() == VERSION_1.read_bytes()


def test_a_callers_mistake_does_not_end_the_recording(tmp_path):
    with SessionWriter(tmp_path / "a.h5", SETUP) as writer:
        writer.add_samples(SampleBlock(0, np.ones(5, "f4")))
        writer.add_inference(Inference(Phase.COLD), [1, 2])
        with pytest.raises(ValueError, match="starts at 4"):
            writer.add_samples(SampleBlock(4, np.ones(5, "f4")))
        with pytest.raises(ValueError, match="do not match"):
            writer.add_inference(Inference(Phase.COLD), [1, 2, 3])
        with pytest.raises(ValueError, match="rate"):
            writer.update_setup(replace(SETUP, meter=replace(METER, rate_hz=5)))
        assert writer.add_inference(Inference(Phase.TIMING)) == 1
    with pytest.raises(BenchError, match="has ended"):
        writer.log("late")


def test_the_live_waveform_is_consistent_while_another_thread_records(tmp_path):
    with SessionWriter(tmp_path / "a.h5", SETUP) as writer:
        blocks = (SampleBlock(n * 999, np.ones(999, "f4")) for n in range(600))
        recorder = threading.Thread(target=lambda: [*map(writer.add_samples, blocks)])
        recorder.start()
        while recorder.is_alive():
            found = writer.waveform.statistics(Channel.CURRENT, 0, 10**6)
            assert (found.total, found.count % 999) == (found.count, 0)
    assert writer.waveform.statistics(Channel.CURRENT, 0, 10**6).total == 599_400


def set_version(file):
    file.attrs["format_version"] = 3


def declare_huge_rows(file):
    file["inferences/rows"].resize(10**11, axis=0)


def declare_huge_waveform(file):
    file["waveform/current"].resize(2**60, axis=0)


def point_outside(file):
    del file["spans"]
    file.create_dataset("spans", (1,), "u1", external=[("other.bin", 0, 1)])


def use_everything(path):
    with open_session(path) as session:
        parts = [session.inferences, session.outputs, session.spans, session.supply_readings]
        if waveform := session.waveform:
            parts.append(waveform.statistics(Channel.CURRENT, 1, waveform.sample_count))
            parts.append(waveform.envelope(Channel.CURRENT, 0, waveform.sample_count, 20))
            parts.append(waveform.gaps(0, waveform.sample_count))
        return parts


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (set_version, "format version 3.*newer Microjoule"),
        (lambda file: file.attrs.clear(), "HDF5 file of another program"),
        (lambda file: file.attrs.update(format="NeXus"), "HDF5 file of another program"),
        (lambda file: file.pop("setup"), "damaged"),
        (declare_huge_rows, "declares 6,900,000,000,000 bytes"),
        (declare_huge_waveform, "declares"),
        (point_outside, "another file"),
    ],
)
def test_a_foreign_or_damaged_file_is_refused(example, change, cause):
    with h5py.File(example, "r+") as file:
        change(file)
    with pytest.raises(InputError, match=cause):
        use_everything(example)


@given(st.integers(0, VERSION_1.stat().st_size - 1))
def test_a_copy_that_was_cut_short_is_refused(tmp_path_factory, length):
    path = tmp_path_factory.mktemp("cut") / "a.h5"
    path.write_bytes(VERSION_1.read_bytes()[:length])
    with pytest.raises(InputError, match=r"not copied whole|not a Microjoule session"):
        use_everything(path)


def test_a_missing_or_closed_session_is_named(example):
    with pytest.raises(InputError, match="Cannot read"):
        open_session(example.with_name("none.h5"))
    with open_session(str(example)) as session:
        waveform = session.waveform
    with pytest.raises(InputError, match="门 锁 has been closed"):
        waveform.samples(Channel.CURRENT, 0, 1)
