"""MLPerf Tiny folders, written here in the shape of each runner."""

import json
import shutil
import struct

import numpy as np
import pytest

from core.errors import InputError
from core.samples import Channel
from core.workload import Task
from recordings.contents import DatasetArray, Phase
from tests.recordings.importers.importing import imported


def log(mode, *trials, model="vww01"):
    lines = [
        f"parser: m-bm-cfg-key[runMode]-val[{mode}]",
        f"dut: m-model-[{model}]",
        "dut: m-lap-us-5",
    ]
    for file, count, laps, results in trials:
        lines += [f'parser: Command "bload dut "C:\\data\\{file}""', f"dut: m-infer-start-{count}"]
        lines += [*(f"dut: m-lap-us-{lap}" for lap in laps), f"dut: m-results-[{results}]"]
    return "\r\n".join(lines)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.fixture
def benchmark(tmp_path):
    folder = tmp_path / "results" / "board" / "vww"
    batches = ("a.bin", 10, (100, 20_100), "1,0"), ("b.bin", 10, (2**32 - 5, 29_995), "1,0")
    write(folder / "performance/log.txt", log("bmark", *batches))
    answers = ("b.bin", 1, (0, 9), "0.5,0.5"), ("a.bin", 1, (0, 9), "0.25,0.75")
    write(folder / "accuracy/log.txt", log("multi", *answers))
    windows = ("a.bin", 4, (), "1,0"), ("b.bin", 4, (), "1,0")
    write(
        folder / "energy/log.txt",
        "m-voltage-mv[3000] m-voltage-mv[2000]\n" + log("bmark", *windows),
    )
    write(folder / "energy/trace1-energy.bin", b"\xf1" + struct.pack("<9f", 1000, *range(1, 9)))
    write(folder / "energy/trace1-timestamps.json", "[0.0, 0.001, 0.003, 0.006]")
    system = {
        "Board Name": "B",
        "Processor(s) Frequencies": "80 MHz",
        "Hardware Notes": "1.8V / LDO",
    }
    write(tmp_path / "systems/board.json", json.dumps(system))
    return folder


def rows_of(session, phase):
    return session.inferences[session.inferences["phase"] == phase]


def test_the_three_runs_of_the_first_runner(tmp_path, benchmark):
    session = imported(tmp_path, benchmark)
    timing = rows_of(session, Phase.TIMING)
    assert timing[["count", "duration_s", "start"]].tolist() == [(10, 0.02, -1), (10, 0.03, -1)]
    assert rows_of(session, Phase.BURST)[["count", "start", "stop"]].tolist() == [(4, 1, 3)]
    assert session.waveform.statistics(Channel.POWER, 1, 3).total / 1000 == pytest.approx(5e-6)
    assert (session.setup.rail.voltage_v, session.spans) == (2, ())
    assert (session.setup.board.clock_hz, session.setup.board.regulator) == (80e6, "ldo")
    assert session.outputs[session.has_output].tolist() == [[0.5, 0.5], [0.25, 0.75]]
    assert rows_of(session, Phase.ACCURACY)[["input_index", "label"]].tolist() == [(1, -1), (0, -1)]
    assert session.array(DatasetArray.NAMES).tolist() == ["a.bin", "b.bin"]
    assert "1 of the 2 windows" in session.setup.warnings[0]
    assert "--labels" in session.setup.warnings[1]


def test_labels_are_found_only_where_a_list_covers_the_files(tmp_path, benchmark):
    def labels(**options):
        return rows_of(imported(tmp_path, benchmark, **options), Phase.ACCURACY)["label"].tolist()

    lists = tmp_path / "datasets/vww01"
    write(lists / "y_labels.csv", "a.bin,2,0\nc.bin,2,0\n")
    assert labels() == [-1, -1]
    write(lists / "y_labels_old.csv", "a.bin,2,1\nb.bin,2,0\n")
    assert labels() == [0, 1]
    write(lists / "y_labels_other.csv", "a.bin,2,0\nb.bin,2,1\n")
    assert labels() == [-1, -1]
    assert labels(labels=lists / "y_labels_other.csv") == [1, 0]
    with pytest.raises(InputError, match=r"no label for b\.bin"):
        labels(labels=lists / "y_labels.csv")


def test_one_run_alone(tmp_path, benchmark):
    session = imported(tmp_path, benchmark / "performance")
    assert (session.waveform, len(session.inferences), session.setup.board.name) == (None, 2, "B")


def test_runs_that_are_named_one_by_one_must_be_of_one_benchmark(tmp_path, benchmark):
    accuracy, performance = benchmark / "accuracy", benchmark / "performance"
    session = imported(tmp_path, accuracy, performance, benchmark / "energy/trace1-energy.bin")
    assert session.setup.warnings == imported(tmp_path, benchmark).setup.warnings
    other = shutil.copytree(performance, tmp_path / "other round/performance")
    with pytest.raises(InputError, match="different benchmarks"):
        imported(tmp_path, accuracy, other)
    with pytest.raises(InputError, match="both hold a run of performance"):
        imported(tmp_path, performance, other)
    write(tmp_path / "scope.csv", "ms,mA,GPIO\n0,1,0\n1,5,1\n2,1,0\n")
    with pytest.raises(InputError, match="both hold latencies"):
        imported(tmp_path, performance, tmp_path / "scope.csv", marker="GPIO")


def test_an_energy_trace_without_its_log_is_not_passed_over(tmp_path, benchmark):
    (benchmark / "energy/log.txt").unlink()
    with pytest.raises(InputError, match=r"not the log\.txt"):
        imported(tmp_path, benchmark)


def test_an_anomaly_score_is_the_mean_over_a_files_windows(tmp_path):
    trials = ("n.bin", 1, (), "1"), ("n.bin", 1, (), "2"), ("x.bin", 1, (), "9")
    write(tmp_path / "ad/accuracy/log.txt", log("multi", *trials, model="ad01"))
    session = imported(tmp_path, tmp_path / "ad")
    assert session.outputs.tolist() == [[1.5], [9]]
    assert (session.setup.dataset.task, session.setup.score_class) == (Task.ANOMALY, "anomaly")


def test_the_python_runner(tmp_path):
    power = {
        "samples": [1e-5, 2e-5, 3e-5, 4e-5],
        "timestamps": [["0", 0], ["1", 1], ["2", 3]],
        "voltage": 2,
    }
    trial = {"file": "a.bin", "class": "1", "infer": {"iterations": 5, "results": [0, 1]}}
    write(
        tmp_path / "vww/energy/results.json",
        json.dumps([{**trial, "mode": "e", "power": power}] * 2),
    )
    write(tmp_path / "vww/accuracy/results.json", json.dumps([{**trial, "mode": "a"}]))
    session = imported(tmp_path, tmp_path / "vww")
    bursts = rows_of(session, Phase.BURST)
    assert bursts[["count", "start", "stop"]].tolist() == [(5, 1, 3), (5, 5, 7)]
    totals = session.waveform.windows(Channel.POWER, bursts["start"], bursts["stop"]).total
    np.testing.assert_allclose(totals / 1000, 5e-5, rtol=1e-6)
    assert rows_of(session, Phase.ACCURACY)["label"].tolist() == [1]
    assert session.setup.dataset.classes == ("no person", "person")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("energy/trace1-energy.bin", b"\0", "not an energy trace"),
        ("energy/trace1-timestamps.json", "[0, 1]", "cannot be paired"),
        ("energy/trace1-timestamps.json", "[0, ", "not as MLPerf writes it"),
        ("performance/log.txt", "hello", "records no inference"),
        (
            "performance/log.txt",
            log("bmark", ("a", 1, (), "1"), model="ic01"),
            "different benchmarks",
        ),
        ("performance/results.json", '[{"mode": "p"}]', r"\[0\]\[infer\]"),
    ],
    ids=range(6),
)
def test_a_faulty_run_is_refused(tmp_path, benchmark, name, content, cause):
    write(benchmark / name, content)
    with pytest.raises(InputError, match=cause):
        imported(tmp_path, benchmark)


def test_a_folder_of_benchmarks_lists_them(tmp_path, benchmark):
    with pytest.raises(InputError, match='Import one benchmark in it: "vww"'):
        imported(tmp_path, benchmark.parent)


def test_results_may_end_in_a_comma(tmp_path):
    write(tmp_path / "accuracy/log.txt", log("multi", ("a.bin", 1, (0, 9), "0.25,0.75,")))
    assert imported(tmp_path, tmp_path / "accuracy").outputs.tolist() == [[0.25, 0.75]]


def test_the_streaming_benchmark_counts_frames_and_wake_words(tmp_path):
    infer = {
        "iterations": 1,
        "length_sec": 30,
        "detection_windows": [[2, 3], [10, 11], [20, 21]],
        # Time zero, a hit, a late hit, and two false alarms of which one is heard twice.
        "detections": [1000, 3500, 13_900, 16_000, 16_500, 29_000],
    }
    frames = {"period": 0.04, "start_times_s": [0, 0.04], "stop_times_s": [0.01, 0.05]}
    power = {"samples": [1e-5] * 500, "timestamps": [["00", 50], ["01", 450]], "voltage": 1.8}
    for mode, more in (("performance", {}), ("energy", {"power": power})):
        entry = {"mode": mode[0], "infer": infer, "dutycycle": frames, **more}
        write(tmp_path / "sww" / mode / "results.json", json.dumps([entry]))
    session = imported(tmp_path, tmp_path / "sww")
    assert rows_of(session, Phase.TIMING)["duration_s"] == pytest.approx([0.01, 0.01])
    assert rows_of(session, Phase.BURST)[["count", "start", "stop"]].tolist() == [(10, 50, 450)]
    assert "2 wake words were heard and 1 missed, with 2 false alarms" in session.setup.warnings[0]
