"""`measure`, `supply` and `check`, run as a user runs them."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest
from pypdf import PdfReader

from analysis.evaluate import evaluate
from bench.settings import BenchSettings
from core.errors import BenchError, CancelledError
from instruments.virtual.options import Fault, SupplyKind
from recordings.contents import DatasetArray, Status
from recordings.session import open_session
from tests.bench.nightly import run_two_nights
from tests.bench.rig import (
    ENDLESS,
    IMPATIENT,
    INPUTS,
    MAIN,
    QUICK,
    microjoule,
    start_timing,
    timed_rows,
    wait_until,
)


def assert_one_message(result, status, words):
    *progress, message = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (status, "")
    assert words in message
    assert all(
        line.startswith(("Note: ", "Reading ", "Running ", "Checking ")) for line in progress
    )


def test_measure_on_the_virtual_bench_ends_with_the_summary(files, tmp_path):
    QUICK.save(tmp_path / "plan.toml")
    out = tmp_path / "run.h5"
    result = microjoule(
        *("measure", files.model, "--data", files.data, "--bench", "virtual", "-o", out),
        *("--plan", tmp_path / "plan.toml", "--tag", "bits=8", "--scaling", "real"),
    )
    assert result.returncode == 0, result.stderr
    assert "simulated" in result.stdout
    assert "Energy per inference" in result.stdout
    with open_session(out) as session:
        assert (session.status, session.tags) == (Status.COMPLETE, {"bits": "8"})


@pytest.mark.slow
def test_kws_gets_901_of_1000_and_every_output_says_simulated(public_data, tmp_path):
    QUICK.save(tmp_path / "plan.toml")
    out = tmp_path / "kws.h5"
    measured = microjoule(
        *("measure", public_data / "models" / "kws_ref_model.tflite", "--bench", "virtual"),
        *(
            "--data",
            public_data / "datasets" / "kws01",
            "--plan",
            tmp_path / "plan.toml",
            "-o",
            out,
        ),
    )
    assert "simulated" in measured.stdout, measured.stderr
    as_json = microjoule("report", out, "--json", "--pdf", tmp_path / "kws.pdf")
    (session,) = json.loads(as_json.stdout)["sessions"]
    top1 = session["figures"]["accuracy.top1"]
    assert (top1["value"], top1["n"], session["origin"]) == (0.901, 1000, "simulated")
    pages = PdfReader(tmp_path / "kws.pdf").pages
    assert all("simulated" in page.extract_text().lower() for page in pages)


@pytest.mark.slow
def test_night_goes_on_past_a_corrupt_model_and_its_regression_fails(tmp_path):
    measured, reported, passed = run_two_nights(tmp_path, 3)
    assert (measured.returncode, reported.returncode) == (2, 1)
    assert "1 of the runs failed.\nmodel-0: " in measured.stderr
    assert passed == {"model-1": False, "model-2": True}


def bad_inputs(files, folder):
    (folder / "corrupt.tflite").write_bytes(files.model.read_bytes()[:700])
    np.savez(folder / "shape.npz", x=np.zeros((4, 100), np.float32), y=[0, 1, 2, 3])
    np.savez(folder / "label.npz", x=np.zeros((3, 384), np.float32), y=[0, np.nan, 2])
    return {
        "corrupt model": (folder / "corrupt.tflite", files.data, "corrupt.tflite"),
        "wrong shape": (files.model, folder / "shape.npz", "but the model takes (384,)"),
        "missing label": (files.model, folder / "label.npz", "has no single label"),
    }


@pytest.mark.parametrize(
    "case",
    [
        "corrupt model",
        pytest.param("wrong shape", marks=pytest.mark.slow),
        pytest.param("missing label", marks=pytest.mark.slow),
    ],
)
def test_bad_input_is_one_message_and_status_2(rig, bench_file, files, tmp_path, case):
    model, data, words = bad_inputs(files, tmp_path)[case]
    rig.virtual.inject(Fault.OUTPUT_LEFT_ON)
    result = microjoule(
        "measure", model, "--data", data, "--bench", bench_file, "-o", tmp_path / "x.h5"
    )
    assert_one_message(result, 2, words)
    assert not rig.is_on


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Fault.METER_UNPLUGGED, "Check the cable"),
        pytest.param(Fault.SILENT_BOARD, "does not answer", marks=pytest.mark.slow),
    ],
)
def test_bench_fault_is_one_message_and_status_3(rig, bench_file, files, tmp_path, fault, words):
    table = rig.settings.to_table()
    BenchSettings.from_table(table | {"board": table["board"] | IMPATIENT}, "test").save(bench_file)
    rig.virtual.inject(Fault.OUTPUT_LEFT_ON)
    rig.virtual.inject(fault)
    result = microjoule("measure", files.model, "--bench", bench_file, "-o", tmp_path / "x.h5")
    assert_one_message(result, 3, words)
    assert not rig.is_on


def test_supply_on_is_left_on_and_status_changes_nothing(rig, bench_file):
    assert microjoule("supply", "on", "--bench", bench_file).returncode == 0
    status = microjoule("supply", "status", "--bench", bench_file).stdout
    assert rig.is_on
    assert "(simulated)" in status
    assert "Output    on\nSet to    3.3 V, 100 mA" in status
    assert "Output    off" in microjoule("supply", "off", "--bench", bench_file).stdout
    assert not rig.is_on


def test_ceiling_holds_on_the_command_line_before_any_port_is_opened(rig, bench_file):
    bench_file.write_text(bench_file.read_text().replace('"3.3 V"', '"5 V"'))
    assert_one_message(microjoule("supply", "on", "--bench", bench_file), 2, "ceiling of 3.6 V")


@pytest.mark.slow
def test_check_prints_its_steps_and_saves_the_traffic(rig, bench_file, tmp_path):
    rig.virtual.inject(Fault.NO_MARKER_WIRE)
    result = microjoule("check", "--bench", bench_file, "--save-traffic", tmp_path / "wire.jsonl")
    assert result.returncode == 3
    assert "ok       Rail" in result.stdout
    assert "failed   Marker" in result.stdout
    assert "note     The PPK2 passes no current to the board once its port closes" in result.stdout
    assert "*IDN?" in (tmp_path / "wire.jsonl").read_text()


@pytest.mark.slow
def test_second_program_is_refused_and_the_first_finishes_unharmed(rig, files, tmp_path):
    rig.settings.save(bench := tmp_path / "bench.toml")
    running = start_timing(rig, files, tmp_path / "first.h5")
    second = microjoule("measure", files.model, "--bench", bench, "-o", tmp_path / "second.h5")
    assert_one_message(second, 3, "is in use by")
    assert rig.is_on
    rows = timed_rows(rig)
    wait_until(lambda: running.done() or timed_rows(rig) > rows)
    rig.client.stop()
    with pytest.raises(CancelledError):
        rig.run(running)
    with open_session(tmp_path / "first.h5") as session:
        assert (session.inferences["start"] >= 0).all()


@pytest.mark.parametrize("supply", [SupplyKind.DP800, SupplyKind.METER])
@pytest.mark.slow
def test_supply_off_works_while_another_program_measures(other_rig, files, tmp_path, supply):
    rig = other_rig(files.model, supply=supply)
    rig.settings.save(bench := tmp_path / "bench.toml")
    running = start_timing(rig, files, tmp_path / "first.h5")
    queued = rig.client.measure(files.request(tmp_path / "next.h5"))
    result = microjoule("supply", "off", "--bench", bench)
    assert (result.returncode, rig.is_on) == (0, False)
    assert "Output    off" in result.stdout
    for run in (running, queued):
        with pytest.raises(CancelledError):
            rig.run(run)
    assert not rig.is_on


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="These are POSIX signals.")
def test_ctrl_c_ends_a_recording_as_complete(rig, bench_file, tmp_path):
    out = tmp_path / "app.h5"
    with in_its_own_terminal("record", "--bench", bench_file, "-o", out) as process:
        wait_until(lambda: rig.is_on)
        wait_until(lambda: out.stat().st_size > 500_000)
        os.killpg(process.pid, signal.SIGINT)
    assert (process.returncode, rig.is_on) == (0, False)
    with open_session(out) as session:
        assert session.status is Status.COMPLETE


def test_without_a_bench_the_accuracy_is_the_hosts(files, tmp_path):
    result = microjoule("measure", files.model, "--data", files.data, "-o", tmp_path / "host.h5")
    assert result.returncode == 0, result.stderr
    with open_session(tmp_path / "host.h5") as session:
        top1 = evaluate([session]).sessions[0].figures["accuracy.top1"]
        assert (top1.value, top1.n) == (1, INPUTS)
        assert session.array(DatasetArray.INPUTS) is None


def holder_of(path, among):
    for process in among.children():
        with suppress(psutil.Error):  # Another test's child may be ending.
            if any(file.path == str(path) for file in process.open_files()):
                return process
    raise AssertionError(f"No child has {path} open.")


@contextmanager
def in_its_own_terminal(*arguments, hang_up=signal.SIG_DFL):

    def set_signals():  # A test run that was started in the background ignores these.
        signal.signal(signal.SIGQUIT, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, hang_up)

    command = [*MAIN, *arguments]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True, preexec_fn=set_signals
    ) as process:
        try:
            yield process
            assert "Traceback" not in process.stderr.read()  # It closes as the last child ends.
        except BaseException:
            process.kill()
            raise


def endless_measurement(files, bench, out):
    ENDLESS.save(plan := out.with_name("plan.toml"))
    return "measure", files.model, "--bench", bench, "--plan", plan, "-o", out


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="These are POSIX signals.")
@pytest.mark.parametrize("starting", [1, 2], ids=["recorder", "virtual bench"])
def test_ctrl_c_while_a_child_starts_is_a_plain_stop(files, tmp_path, starting):
    with in_its_own_terminal(*endless_measurement(files, "virtual", tmp_path / "x.h5")) as process:

        def is_importing():
            children = psutil.Process(process.pid).children()
            spawned = [child for child in children if "spawn_main" in " ".join(child.cmdline())]
            return len(spawned) >= starting and sum(spawned[starting - 1].cpu_times()[:2]) > 0.03

        wait_until(is_importing)
        os.killpg(process.pid, signal.SIGINT)
    assert process.returncode == 130


@pytest.mark.skipif(sys.platform == "win32", reason="These are POSIX signals.")
@pytest.mark.parametrize(
    ("name", "to", "status"),
    [
        ("SIGINT", "terminal", 130),
        pytest.param("SIGKILL", "command", -9, marks=pytest.mark.slow),
        pytest.param("SIGTERM", "command", 130, marks=pytest.mark.slow),
        pytest.param("SIGTERM", "recorder", 130, marks=pytest.mark.slow),
        pytest.param("SIGHUP", "terminal", 130, marks=pytest.mark.slow),
        pytest.param("SIGQUIT", "terminal", 130, marks=pytest.mark.slow),
        pytest.param("SIGKILL", "terminal", -9, marks=pytest.mark.slow),
        pytest.param("SIGUSR1", "recorder", 130, marks=pytest.mark.slow),
    ],
)
def test_signal_switches_off_and_leaves_a_session(
    rig, bench_file, files, tmp_path, name, to, status
):
    out = tmp_path / "run.h5"
    with in_its_own_terminal(*endless_measurement(files, bench_file, out)) as process:
        assert "Timing\n" in process.stderr
        assert rig.is_on
        pid = holder_of(out, psutil.Process(process.pid)).pid if to == "recorder" else process.pid
        (os.killpg if to == "terminal" else os.kill)(pid, getattr(signal, name))
    assert process.returncode == status
    assert not rig.is_on
    with open_session(out) as session:
        assert session.status is Status.INTERRUPTED
        assert len(session.inferences) >= 3


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="These are POSIX signals.")
def test_run_under_nohup_outlives_its_terminal(rig, bench_file, files, tmp_path):
    arguments = endless_measurement(files, bench_file, tmp_path / "run.h5")
    with in_its_own_terminal(*arguments, hang_up=signal.SIG_IGN) as process:
        assert "Timing\n" in process.stderr
        os.killpg(process.pid, signal.SIGHUP)
        pulses = len(rig.virtual.true_pulses())
        wait_until(lambda: not rig.is_on or len(rig.virtual.true_pulses()) > pulses + 200)
        assert rig.is_on
        process.terminate()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="The full disk is a POSIX limit on file size.")
def test_full_disk_ends_the_run_switched_off_with_a_readable_session(
    rig, bench_file, files, tmp_path
):
    out = tmp_path / "run.h5"
    arguments = endless_measurement(files, bench_file, out)
    limited = ["bash", "-c", 'ulimit -f 6000; exec "$@"', "bash", *MAIN, *arguments]
    result = subprocess.run(limited, capture_output=True, text=True)
    assert (result.returncode, "Cannot write" in result.stderr, rig.is_on) == (3, True, False)
    with open_session(out) as session:
        assert session.status is not Status.COMPLETE
        assert session.waveform.sample_count > 0


def test_client_switches_off_when_the_recorder_is_killed_and_then_goes_on(rig, files, tmp_path):
    out = tmp_path / "run.h5"
    running = start_timing(rig, files, out)
    holder_of(out, psutil.Process()).kill()
    with pytest.raises(BenchError, match="ended unexpectedly"):
        rig.run(running)
    assert not rig.is_on
    with open_session(out) as session:
        assert session.status is Status.INTERRUPTED
    rig.run(rig.client.supply_on())
    assert rig.is_on
