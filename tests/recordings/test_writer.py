"""Replacing a session and packing one never put a recording at risk."""

import h5py
import numpy as np
import pytest

from core.equipment import Identity, LogicLine, MeterFacts, RailFacts
from core.errors import InputError
from core.samples import Channel, SampleBlock
from recordings.contents import DatasetArray, Inference, Origin, Phase, Setup, Status
from recordings.session import open_session
from recordings.writer import SessionWriter

METER = MeterFacts(Identity("Acme", "M1"), 1e5, lines=(LogicLine("D0"),))
SETUP = Setup(Origin.MEASURED, meter=METER, rail=RailFacts(3.3))


def noted(path, text, **options):
    writer = SessionWriter(path, SETUP, **options)
    writer.add_note(text)
    return writer


def notes(path):
    with open_session(path) as session:
        return session.notes


@pytest.mark.parametrize("status", Status)
def test_the_old_session_stays_until_the_new_one_is_complete(tmp_path, status):
    path = tmp_path / "a.h5"
    noted(path, "old").close()
    before = path.read_bytes()
    writer = noted(path, "new", overwrite=True)
    assert path.read_bytes() == before
    writer.close(status)
    assert notes(writer.path) == ("new",)
    kept = {"a.h5": ("old",), "a-unfinished.h5": ("new",)}
    expected = {"a.h5": ("new",)} if status is Status.COMPLETE else kept
    assert {file.name: notes(file) for file in tmp_path.iterdir()} == expected


@pytest.mark.slow
@pytest.mark.parametrize("replaces", [False, True])
def test_nothing_replaces_a_running_recording(tmp_path, replaces):
    path = tmp_path / "a.h5"
    if replaces:
        noted(path, "old").close()
    with noted(path, "first", overwrite=True), pytest.raises(InputError, match="being recorded"):
        noted(path, "second", overwrite=True)
    assert [notes(file) for file in tmp_path.iterdir()] == [("first",)]


def test_another_programs_hdf5_file_is_never_replaced(tmp_path):
    with h5py.File(tmp_path / "weights.h5", "w") as file:
        file["kernel"] = [1.0]
    with pytest.raises(InputError, match="not a session"):
        SessionWriter(tmp_path / "weights.h5", SETUP, overwrite=True)


def record(path, current_a):
    with SessionWriter(path, SETUP) as writer:
        for start in (0, 10**12):  # The gap between them must take no space, packed or not.
            writer.add_samples(SampleBlock(start, current_a, lines=(current_a > 4e-3).view("u1")))
        writer.add_inference(Inference(Phase.TIMING, cycles=7), [1, 2], [3])
        writer.add_inference(Inference(Phase.TIMING, cycles=8))
        writer.set_array(DatasetArray.NAMES, ["甲"])
    return path


def codes_a():
    steps = np.random.default_rng(0).integers(0, 3, 400_000) + np.arange(400_000) // 4000 % 2 * 100
    return (steps * 50e-6).astype("f4")


def test_a_packed_session_is_small_the_same_and_still_editable(tmp_path):
    current_a = codes_a()
    path = record(tmp_path / "a.h5", current_a)
    assert path.stat().st_size < 2 * current_a.nbytes / 3
    with open_session(path) as session:
        session.add_note("packed")
        waveform, end = session.waveform, session.waveform.sample_count
        assert np.array_equal(waveform.samples(Channel.CURRENT, 10**12, end), current_a)
        assert np.isnan(waveform.samples(Channel.CURRENT, 10**9, 10**9 + 5)).all()
        total = waveform.statistics(Channel.CURRENT, 0, end).total
        assert total == pytest.approx(2 * current_a.sum(dtype=float))
        assert len(waveform.line_high("D0", 0, end)) == 100
        assert session.layer_cycles.tolist() == [[3], [-1]]
        assert session.array(DatasetArray.NAMES).tolist() == ["甲"]
    assert notes(path) == ("packed",)
    with h5py.File(path) as file:
        assert file["waveform/current"].compression == "gzip"
    assert list(tmp_path.iterdir()) == [path]


def test_a_session_that_cannot_be_packed_stays_as_it_is(tmp_path):
    (tmp_path / ".a.h5.packing").mkdir()
    with open_session(record(tmp_path / "a.h5", codes_a())) as session:
        assert session.status is Status.COMPLETE
        assert np.array_equal(session.waveform.samples(Channel.CURRENT, 0, 400_000), codes_a())
