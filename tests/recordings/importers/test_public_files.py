"""Real files of other programs give the answers that their makers published."""

import csv
import re

import numpy as np
import pytest

from core.samples import Channel
from recordings.contents import Phase
from tests.recordings.importers.importing import imported

BENCHMARKS = [f"v1.{round_}/{name}" for round_ in (1, 2) for name in ("ad", "ic", "kws", "vww")]
SCOPES = [
    "keysight_a",
    "picoscope_3206",
    "rigol_ds1054z",
    "rigol_ds1102e",
    "siglent_short_header_a",
    "tektronix_tbs1052b",
]


@pytest.fixture(scope="module")
def answer(public_data):
    """The number that follows a pattern in the manifest's answer for a file."""
    with (public_data / "MANIFEST.tsv").open(encoding="utf-8") as file:
        expected = {row["file"]: row["expected"] for row in csv.DictReader(file, delimiter="\t")}
    return lambda name, before: float(re.search(before + r"(-?[\d.]+(e-\d+)?)", expected[name])[1])


@pytest.mark.parametrize("name", [*BENCHMARKS, "v1.3/kws"])
def test_mlperf_results_are_reproduced(tmp_path, public_data, answer, name):
    def published(run, before="published "):
        return answer(f"mlperf/{name}/{run}/results.txt", before)

    folder = public_data / "mlperf" / name
    session = imported(tmp_path, folder)
    rows = session.inferences
    bursts, timing = rows[rows["phase"] == Phase.BURST], rows[rows["phase"] == Phase.TIMING]
    totals = session.waveform.windows(Channel.POWER, bursts["start"], bursts["stop"]).total
    energy_uj = np.median(totals / bursts["count"]) / session.waveform.rate_hz * 1e6
    assert energy_uj == pytest.approx(published("energy"), rel=5e-4)
    latency_s = np.median(timing["duration_s"] / timing["count"])
    assert 1 / latency_s == pytest.approx(published("performance"), rel=5e-4)
    assert session.waveform.sample_count == published("energy", "mV; ")
    assert session.setup.rail.voltage_v == 1.8
    if len(list((folder / "accuracy").iterdir())) > 1:
        answered = session.has_output
        right = np.sum(session.outputs[answered].argmax(axis=1) == rows["label"][answered])
        assert 100 * right / answered.sum() == published("accuracy", "Top-1 ")
    else:
        assert session.outputs is None


def test_mlperf_rounds_are_told_apart(tmp_path, public_data):
    def setup(name):
        return imported(tmp_path, public_data / "mlperf" / name).setup

    old, new = setup("v1.1/ic"), setup("v1.2/ic")
    assert old.dataset.sha256 != new.dataset.sha256
    assert setup("v1.2/kws").dataset == setup("v1.3/kws").dataset
    assert (old.board.runtime, new.board.runtime) == ("X-CUBE-AI v8.1.0", "X-CUBE-AI v9.0")
    assert (new.board.clock_hz, new.board.regulator) == (160e6, "smps")
    assert (new.board.flash_capacity_bytes, new.board.ram_capacity_bytes) == (2**21, 768 * 1024)


@pytest.mark.parametrize("name", SCOPES)
def test_scope_files(tmp_path, public_data, answer, name):
    name = f"scopes/{name}.csv"
    waveform = imported(tmp_path, public_data / name, shunt="1 ohm", channel="1").waveform
    whole = waveform.statistics(Channel.CURRENT, 0, waveform.sample_count)
    assert (whole.count, whole.missing) == (answer(name, "n="), 0)
    assert 1 / waveform.rate_hz == pytest.approx(answer(name, "dt="), rel=1e-6)
    expected = [answer(name, key) for key in ("mean=", "min=", "max=")]
    assert [whole.mean, whole.minimum, whole.maximum] == pytest.approx(expected, rel=5e-6)


@pytest.mark.parametrize(
    ("name", "unit_a", "energy_range", "energy_j"),
    [
        ("cubemonitor_leakage.stpm", 1e-6, (0, 1000), 1.5286656e-6),
        ("joulescope_stm32wba_event.jls", 1e-3, (1000, 4500), 18.7071e-6),
        ("ppk2_test03.ppk2", 1e-6, None, None),
    ],
)
def test_power_tool_files(tmp_path, public_data, answer, name, unit_a, energy_range, energy_j):
    name = f"power-tools/{name}"
    waveform = imported(tmp_path, public_data / name).waveform
    whole = waveform.statistics(Channel.CURRENT, 0, waveform.sample_count)
    assert (whole.count, 1 / waveform.rate_hz) == (answer(name, "n="), answer(name, "dt="))
    assert whole.mean / unit_a == pytest.approx(answer(name, "mean="), rel=1e-6)
    if energy_j is None:
        assert waveform.channels == (Channel.CURRENT,)
    else:
        total = waveform.statistics(Channel.POWER, *energy_range).total
        assert total / waveform.rate_hz == pytest.approx(energy_j, rel=5e-6)


def test_a_memory_file_joins_a_benchmark(tmp_path, public_data):
    files = public_data / "mlperf/v1.1/kws", public_data / "memory/u575_cubeai.map"
    session = imported(tmp_path, *files)
    assert (session.setup.memory.flash_bytes, len(session.inferences)) == (1_232_368, 10)
