"""Whatever stops a recording, the session opens, says so, and holds no wrong value."""

import multiprocessing
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import h5py
import numpy as np
import pytest

from core.equipment import Identity, MeterFacts, RailFacts
from core.errors import BenchError, CancelledError, InputError
from core.samples import Channel, SampleBlock
from recordings.annotations import Corrections
from recordings.contents import DatasetArray, Inference, Origin, Phase, Setup, Span, Status
from recordings.session import open_session
from recordings.writer import RESERVE_BYTES, SessionWriter
from tests.recordings.storage.watched_disk import WatchedDisk, states

METER = MeterFacts(Identity("Acme", "M1"), 1e4, measures_voltage=True, has_marker=True)
SETUP = Setup(Origin.MEASURED, meter=METER, rail=RailFacts(3.3))
BLOCK = 5000
SPAWN = multiprocessing.get_context("spawn")


def current_at(indices):
    """Every sample tells its own position. Every seventh block is lost."""
    return np.where(indices // BLOCK % 7 == 3, np.nan, indices % 65521 + 1)


def add_block(writer, number):
    indices = np.arange(number * BLOCK, (number + 1) * BLOCK)
    if number % 7 != 3:
        marker = (indices % BLOCK >= 100) & (indices % BLOCK < 200)
        volts = np.full(BLOCK, 2, "f4")
        writer.add_samples(SampleBlock(indices[0], current_at(indices).astype("f4"), volts, marker))
    writer.add_inference(Inference(Phase.TIMING, cycles=number), [number, -number], [number])


def check(path):
    """Compare all that a session holds with what was given, and return its status and length."""
    with open_session(path) as session:
        numbers = np.arange(len(session.inferences))
        assert np.array_equal(session.inferences["cycles"], numbers)
        if len(numbers):
            assert np.array_equal(session.outputs, np.column_stack((numbers, -numbers)))
            assert np.array_equal(session.layer_cycles[:, 0], numbers)
        assert all(event.text == "µ" * 300 for event in session.events)
        names = session.array(DatasetArray.NAMES)
        assert names is None or names.tolist() == ["甲", "b"]
        if (waveform := session.waveform) is None:
            return session.status, 0
        length = waveform.sample_count
        expected = current_at(np.arange(length)) - (session.zero_a or 0)
        assert session.zero_a in (None, 5.5)
        np.testing.assert_array_equal(waveform.samples(Channel.CURRENT, 0, length), expected)
        for channel, scale in ((Channel.CURRENT, 1), (Channel.POWER, 2)):
            assert waveform.statistics(channel, 0, length).total == pytest.approx(
                scale * np.nansum(expected), rel=1e-12
            )
            for columns in (2, 15):
                peak = np.nanmax(waveform.envelope(channel, 0, length, columns).maximum)
                assert peak == scale * np.nanmax(expected)
        present = [start for start in range(0, length, BLOCK) if start // BLOCK % 7 != 3]
        assert waveform.pulses(0, length).tolist() == [[at + 100, at + 200] for at in present]
        lost = sum(gap.stop - gap.start for gap in waveform.gaps(0, length))
        assert lost == np.isnan(expected).sum()
        return session.status, length


@pytest.mark.parametrize(
    ("commits", "blocks", "torn"),
    [(2, 3, False), pytest.param(14, 5, True, marks=pytest.mark.slow)],
)
def test_the_session_is_right_after_every_single_write(tmp_path, commits, blocks, torn):
    changes, safe_lengths = [], {}
    with SessionWriter(
        tmp_path / "a.h5", SETUP, open_disk=lambda path, mode: WatchedDisk(path, mode, changes)
    ) as writer:
        first = len(changes)
        for commit in range(commits):
            for number in range(commit * blocks, (commit + 1) * blocks):
                add_block(writer, number)
            writer.log("µ" * 300)
            if commit == 1:
                writer.update_setup(replace(SETUP, warnings=("later",) * 50))
                writer.set_array(DatasetArray.NAMES, ["甲", "b"])
                writer.add_span(Span(Phase.ZERO, 0, 10))
                writer.set_tag("bits", "8")
            writer.commit()
            safe_lengths[len(changes)] = writer.sample_count
    seen = set()
    for number, content in states(changes, first, torn):
        (tmp_path / "crashed.h5").write_bytes(content)
        status, length = check(tmp_path / "crashed.h5")
        assert length >= max((safe for at, safe in safe_lengths.items() if at <= number), default=0)
        assert status is Status.INTERRUPTED or length == writer.sample_count
        seen.add(status)
        with h5py.File(tmp_path / "crashed.h5") as plain:  # Opening it has finished the commit.
            assert len(plain["waveform/current"]) == length
    assert seen == {Status.INTERRUPTED, Status.COMPLETE}
    print(f"{len(changes) - first} writes replayed")


def test_a_crashed_session_that_cannot_be_repaired_in_place_still_opens(tmp_path):
    changes = []
    with SessionWriter(
        tmp_path / "a.h5", SETUP, open_disk=lambda path, mode: WatchedDisk(path, mode, changes)
    ) as writer:
        add_block(writer, 0)
    journal = max(n for n, (_, data) in enumerate(changes) if data and data.endswith(b"MJOURNAL"))
    _, content = next(states(changes, journal + 2))
    (tmp_path / "crashed.h5").write_bytes(content)
    (tmp_path / ".crashed.h5.lock").mkdir()  # No lock can be made, as on a read-only share.
    assert check(tmp_path / "crashed.h5") == (Status.COMPLETE, BLOCK)
    assert (tmp_path / "crashed.h5").read_bytes() == content


@pytest.mark.parametrize("capacity", range(60_000, 700_000, 91_001))
def test_a_full_disk_stops_the_recording_and_keeps_the_last_commit(tmp_path, capacity):
    writer = SessionWriter(
        tmp_path / "a.h5", SETUP, open_disk=lambda *file: WatchedDisk(*file, capacity=capacity)
    )
    safe_lengths = [0]

    def record():
        for number in range(100):
            add_block(writer, number)
            writer.commit()
            safe_lengths.append(writer.sample_count)

    with pytest.raises(BenchError, match="No space left"):
        record()
    with pytest.raises(BenchError, match="No space left"):
        writer.close()
    status, length = check(tmp_path / "a.h5")
    assert status is not Status.COMPLETE
    assert length >= safe_lengths[-1]


def record_until_stopped(path, added, limit_bytes=None):
    if limit_bytes:
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes))
    try:
        with SessionWriter(path, SETUP) as writer:
            for number in range(10**6):
                add_block(writer, number)
                if limit_bytes or added.value < 0:
                    writer.commit()
                if number >= 2 and added.value >= 0 and not limit_bytes:
                    added.value = writer.sample_count
                    time.sleep(600)  # The meter is unplugged, and nobody calls the writer.
    except BenchError:
        sys.exit(3)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.mark.parametrize("kills", [1, pytest.param(12, marks=pytest.mark.slow)])
def test_a_real_kill_in_the_midst_of_commits(tmp_path, kills):
    for kill in range(kills):
        path = tmp_path / f"{kill}.h5"
        added = SPAWN.Value("q", -1)
        child = SPAWN.Process(target=record_until_stopped, args=(path, added))
        child.start()
        try:
            size = 1_000_000 + 37_000 * kill
            wait_until(lambda path=path, size=size: path.exists() and path.stat().st_size > size)
        finally:
            child.kill()
            child.join()
        if not path.read_bytes().endswith(b"MJOURNAL"):  # Then it needs no help of ours.
            with h5py.File(path) as file:
                stored = file["waveform/current"][:]
            np.testing.assert_array_equal(stored, current_at(np.arange(len(stored))))
        status, length = check(path)
        assert (status, length > 50_000) == (Status.INTERRUPTED, True)
    assert not list(tmp_path.glob(".*"))


def test_the_last_samples_are_saved_though_no_more_arrive(tmp_path):
    added = SPAWN.Value("q", 0)
    child = SPAWN.Process(target=record_until_stopped, args=(tmp_path / "a.h5", added))
    child.start()

    def copy_is_complete():
        shutil.copy(tmp_path / "a.h5", tmp_path / "copy.h5")
        try:
            with open_session(tmp_path / "copy.h5") as copy:
                return len(copy.inferences) == 3
        except InputError:  # A copy is not made in an instant.
            return False

    try:
        wait_until(lambda: added.value)
        wait_until(copy_is_complete)
        with pytest.raises(InputError, match="still being recorded"):
            open_session(tmp_path / "a.h5")
    finally:
        child.kill()
        child.join()
    assert check(tmp_path / "a.h5") == (Status.INTERRUPTED, 3 * BLOCK)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_real_write_failure_ends_the_process_cleanly(tmp_path):
    added = SPAWN.Value("q", 0)
    child = SPAWN.Process(target=record_until_stopped, args=(tmp_path / "a.h5", added, 1_000_000))
    child.start()
    child.join()
    assert child.exitcode == 3
    status, length = check(tmp_path / "a.h5")
    assert (status, length > 50_000) == (Status.FAILED, True)


def test_a_run_that_will_not_fit_is_refused_before_it_starts(tmp_path):
    with pytest.raises(BenchError, match=r"needs about .* free"):
        SessionWriter(tmp_path / "a.h5", SETUP, expected_bytes=2**60)
    assert not list(tmp_path.iterdir())


def test_recording_stops_cleanly_before_the_disk_is_full(tmp_path, monkeypatch):
    writer = SessionWriter(tmp_path / "a.h5", SETUP)
    add_block(writer, 0)
    usage = shutil.disk_usage(tmp_path)._replace(free=RESERVE_BYTES - 1)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(BenchError, match="nearly full"):
        writer.commit()
    assert check(tmp_path / "a.h5") == (Status.FAILED, BLOCK)


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (BenchError("The meter was unplugged."), Status.FAILED),
        (CancelledError("Stopped."), Status.INTERRUPTED),
        (KeyboardInterrupt("Ctrl+C"), Status.INTERRUPTED),
    ],
)
def test_an_error_keeps_everything_and_is_named(tmp_path, error, status):
    writer = SessionWriter(tmp_path / "a.h5", SETUP)
    add_block(writer, 0)
    with pytest.raises(type(error)), writer:
        raise error
    assert check(tmp_path / "a.h5") == (status, BLOCK)
    with open_session(tmp_path / "a.h5") as session:
        assert session.reason == str(error)
        session.correct(Corrections(gain=2))
        assert session.status is status


def test_a_program_that_forgets_to_close_exits_cleanly(tmp_path):
    script = (
        "import sys, pathlib\n"
        "from recordings.contents import Origin, Setup\n"
        "from recordings.session import open_session\n"
        "from recordings.writer import SessionWriter\n"
        "folder = pathlib.Path(sys.argv[1])\n"
        "SessionWriter(folder / 'a.h5', Setup(Origin.MEASURED)).close()\n"
        "session = open_session(folder / 'a.h5')\n"
        "writer = SessionWriter(folder / 'b.h5', Setup(Origin.MEASURED))\n"
    )
    ended = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True)
    assert (ended.returncode, ended.stderr) == (0, b"")
    assert check(tmp_path / "b.h5") == (Status.INTERRUPTED, 0)
