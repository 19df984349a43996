"""Small files of the kinds that users bring, each with an answer that was worked out by hand."""

import json
from pathlib import Path

import pytest

from analysis.evaluate import evaluate
from analysis.requirements import Requirements
from core.errors import InputError
from core.samples import Channel
from core.workload import ModelFacts, TensorFacts
from models.datasets.loading import load_dataset
from recordings.session import open_session
from tests.cli.commands import run

CASES = Path(__file__).with_name("cases")


@pytest.fixture
def imported(tmp_path):
    def imported(command):
        name, *options = command.split()
        assert run("import", CASES / name, "-o", tmp_path / "a.h5", *options).exit_code == 0
        return open_session(tmp_path / "a.h5")

    return imported


def figures_of(session):
    return {name: each.value for name, each in evaluate([session]).sessions[0].figures.items()}


def mean(session, channel):
    return session.waveform.statistics(channel, 0, session.waveform.sample_count).mean


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("keil_compressed_rw.axf", {"memory.flash": 4352, "memory.ram": 3072}),
        ("keil.map", {"memory.flash": 4352, "memory.ram": 3072}),
        ("iar.map", {"memory.flash": 4352, "memory.ram": 3072}),
        ("zephyr_tbss.map", {"memory.flash": 4608, "memory.ram": 1024}),
        (
            "st_report_v5_0.txt",
            {"memory.weights": 20000, "memory.activations": 2048, "model.macs": 120000},
        ),
        (
            "tflm_model_named_tflite_model.map",
            {"memory.weights": 20480, "memory.activations": 8192},
        ),
    ],
)
def test_memory_files(imported, name, expected):
    printed = json.loads(run("memory", CASES / name, "--json").stdout)["figures"]
    assert {figure: printed[figure]["value"] for figure in expected} == expected
    assert imported(name).setup.memory.source == name


@pytest.mark.parametrize(
    ("command", "count", "rate_hz", "mean_a"),
    [
        ("keithley_one_reading_a_second.csv --channel Reading --unit A", 100, 1 / 1.002, 3.5e-3),
        ("keithley_buffer.csv --channel Reading --unit A", 100, 50, 3.5e-3),
        ("keithley_buffer.csv", 100, 50, 3.5e-3),
        (
            "energytrace_trailing_comments.etlog --channel 1 --unit nA --time-unit us",
            600,
            4e3,
            3.5e-3,
        ),
        ("n6705_datalog.csv --channel 1 --unit A --voltage-channel 2", 100, 488.28125, 3.5e-3),
        ("n6705_datalog.csv", 100, 488.28125, 3.5e-3),
        ("owon_time_descends.csv --shunt 2ohm", 100, 1e5, 3.5e-3),
        ("wave-sum-row.csv --rate 1kHz", 6, 1e3, 4.57e-3),
        ("wave-gb2312-microamp.csv --encoding gb2312", 6, 1e3, 4.57e-6),
        ("jls_with_utc.jls --voltage 3V", 2000, None, 5e-3),
    ],
)
def test_evenly_timed_waveforms(imported, command, count, rate_hz, mean_a):
    session = imported(command)
    assert session.waveform.sample_count == count
    assert rate_hz is None or session.waveform.rate_hz == pytest.approx(rate_hz, rel=1e-9)
    assert mean(session, Channel.CURRENT) == pytest.approx(mean_a, rel=1e-6)
    if command.startswith("n6705"):
        assert mean(session, Channel.VOLTAGE) == pytest.approx(3.3)
    if command.startswith("jls"):
        assert session.setup.started.isoformat() == "2025-01-06T10:00:00+00:00"


def test_an_unevenly_timed_log_keeps_its_charge(imported):
    session = imported("logger_uneven_times.csv")
    assert session.waveform.sample_count / session.waveform.rate_hz == pytest.approx(0.582)
    assert mean(session, Channel.CURRENT) == pytest.approx(5.371e-3, abs=5e-7)
    assert mean(session, Channel.VOLTAGE) == pytest.approx(3.3)


def test_a_log_of_power_alone(imported):
    session = imported("power_only_clock_times.csv")
    assert (session.waveform.sample_count, session.waveform.rate_hz) == (100, 20)
    assert mean(session, Channel.POWER) * 5 == pytest.approx(57.75e-3)
    assert session.setup.meter.power_only
    summary = run("report", session.path, "--brief").stdout
    assert "11.55 mW" in summary
    assert "current" not in summary


def test_a_shunts_drop_is_not_taken_for_the_rail(imported):
    session = imported("wave-shunt-voltage.csv --marker Marker")
    assert "drop across a shunt" in session.setup.warnings[0]
    assert not evaluate([session], Requirements.load(CASES / "limits.toml")).passed


@pytest.mark.parametrize(
    ("folder", "latency_s", "warning"),
    [
        ("mlperf_prefixed_names/kws", 50.02e-3, "Accuracy is unknown"),
        ("mlperf_energy_without_trace/kws", 50.02e-3, "Energy is unknown"),
        ("mlperf_streaming/sww", 8e-3, "the duty cycle is 0.25"),
    ],
)
def test_mlperf_folders(imported, folder, latency_s, warning):
    session = imported(folder)
    assert figures_of(session)["latency.p50"] == pytest.approx(latency_s, rel=1e-6)
    assert warning in " ".join(session.setup.warnings)


@pytest.mark.parametrize(
    ("name", "count", "expected", "warning"),
    [
        ("predictions_true_pred.csv", 20, {"accuracy.top1": 0.9}, 'left out: "window"'),
        ("predictions_named_after_model.csv", 20, {"accuracy.top1": 0.9}, '"id", "rms", "peak"'),
        (
            "predictions_probability_of_class.csv",
            20,
            {"accuracy.top1": 0.9, "accuracy.auc": 0.95},
            "",
        ),
        ("pred-class-named-label.csv", 5, {"accuracy.top1": 0.8}, ""),
        ("pred-ditto-marks.csv", 6, {"accuracy.top1": 0.5}, ""),
        ("pred-cut-off.csv", 2, {"accuracy.top1": 1}, "seems cut off"),
        ("pred-classes-1.1-1.10.csv", 4, {"accuracy.top1": 0.75}, ""),
        ("pred-side-cell.xlsx", 4, {"accuracy.top1": 0.75}, ""),
        ("pred-prob-columns.csv", 2, {"accuracy.top1": 1}, ""),
        ("pred-spaces.csv", 3, {"accuracy.top1": 2 / 3}, ""),
    ],
)
def test_predictions(imported, name, count, expected, warning):
    session = imported(name)
    assert len(session.inferences) == count
    figures = figures_of(session)
    assert {figure: figures[figure] for figure in expected} == pytest.approx(expected, abs=5e-3)
    assert warning in " ".join(session.setup.warnings)


@pytest.mark.parametrize(
    ("encoding", "classes"),
    [
        ("cp949", {"정상", "고장"}),
        ("cp1251", {"норма", "отказ"}),
        ("big5", {"正常", "異常"}),
        ("cp1250", {"błąd", "norma"}),
    ],
)
def test_the_encoding_is_given_or_else_named(imported, tmp_path, encoding, classes):
    session = imported(f"pred-{encoding}.csv --encoding {encoding}")
    assert (set(session.setup.dataset.classes), session.setup.warnings) == (classes, ())
    guessed = run("import", CASES / f"pred-{encoding}.csv", "-o", tmp_path / "b.h5").stderr
    assert "was read as cp1252" in guessed or "was read as gb2312" in guessed
    assert "--encoding" in guessed


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("stedgeai_val_c_outputs.csv", "Scores need labels"),
        ("scope_binary.trc", "save the waveform as CSV on the instrument"),
        ("wave-thousands.csv", "line 2 has more cells"),
        ("wave-decimal-comma.csv", "line 2 has more cells"),
        ("pred-decimal-comma.csv", "line 2 has more cells"),
        ("pred-yy-mm-dd.csv", "order of the day, the month and the year"),
        ("wave-gb2312-microamp.csv", "was read as cp1252.*--encoding"),
    ],
)
def test_files_that_cannot_be_read_for_certain(imported, name, cause):
    with pytest.raises(InputError, match=cause):
        imported(name)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("req-gb2312-yuan.toml", "UTF-8"), ("req-1.500.toml", "decimals or thousands")],
)
def test_requirements_that_cannot_be_read_for_certain(name, cause):
    with pytest.raises(InputError, match=cause):
        Requirements.load(CASES / name)


@pytest.mark.parametrize(
    ("name", "shape", "size"), [("data-savetxt.csv", (4,), 2), ("images-jfif", (96, 96, 3), 10)]
)
def test_datasets(name, shape, size):
    tensors = TensorFacts(shape, "int8", 1 / 255, -128), TensorFacts((2,), "int8", 1 / 256, -128)
    assert load_dataset(CASES / name, ModelFacts("model", None, *tensors)).facts.size == size
