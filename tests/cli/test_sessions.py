"""The import, export and edit commands."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from core.equipment import Identity, MeterFacts, RailFacts
from core.errors import InputError
from core.samples import Channel, SampleBlock
from core.workload import DatasetFacts
from recordings.annotations import Marker
from recordings.contents import DatasetArray, Origin, Phase, Setup
from recordings.rows import new_rows
from recordings.session import open_session
from recordings.writer import SessionWriter
from tests.cli.commands import run


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def session(tmp_path):
    """Two pulses of 2 ms at 10 mA, and 2 mA between them, across 2 ohm."""
    lines = (f"{n},{20 if n % 4 in (1, 2) else 4},{3 * (n % 4 in (1, 2))}\n" for n in range(8))
    (tmp_path / "scope.csv").write_text("Time (ms),CH1 (mV),CH2 (V)\n" + "".join(lines))
    options = "--shunt", "2ohm", "--voltage", "3.02V", "--marker", "2", "--tag", "bits=8"
    result = run("import", tmp_path / "scope.csv", "-o", tmp_path / "a.h5", *options)
    assert "2 inferences; 8 samples at 1 kS/s, mean current 6 mA" in result.stdout
    return tmp_path / "a.h5"


def test_an_import_says_what_it_could_not_know(tmp_path):
    (tmp_path / "a.csv").write_text("label,score\nok,0.2\nfault,0.9\n")
    (tmp_path / "b.csv").write_text("ms,mA\n0,1\n1,\n2,1\n")
    result = run("import", tmp_path / "a.csv", tmp_path / "b.csv", "-o", tmp_path / "a.h5")
    for advice in ("--positive", "--threshold", "--voltage", "Missing samples stay as gaps: 1"):
        assert advice in result.stderr


def test_the_export_has_a_row_for_each_inference(session, tmp_path):
    run("export", session, "-o", tmp_path / "rows.csv")
    rows = rows_of(tmp_path / "rows.csv")
    assert [(row["phase"], row["start_s"], row["label"]) for row in rows] == [
        ("timing", "0.001", ""),
        ("timing", "0.005", ""),
    ]
    assert float(rows[0]["latency_s"]) == pytest.approx(0.002)
    assert float(rows[0]["energy_j"]) == pytest.approx(3 * 0.01 * 0.002, rel=1e-6)


def test_a_corrected_shunt_reaches_the_exported_samples(session, tmp_path):
    assert "Shunt corrected from 2 Ω to 4 Ω." in run("edit", session, "--shunt", "4 ohm").stdout
    result = run("export", session, "-o", tmp_path / "raw.csv", "--from", "2ms", "--to", "4ms")
    assert "2 rows take about" in result.stderr
    cells = [[float(cell) for cell in row.values()] for row in rows_of(tmp_path / "raw.csv")]
    expected = [[0.002, 0.005, 3.0, 0.015, 1], [0.003, 0.001, 3.016, 0.003016, 0]]
    np.testing.assert_allclose(cells, expected, rtol=1e-6)


def test_edit_adds_lists_and_removes(session):
    run("edit", session, "--note", "冷", "--note", "b", "--marker", "1ms..3ms=boot", "--gain", "2")
    listed = run("edit", session, "--remove-note", 2, "--voltage", "3V").stdout.splitlines()
    assert listed[1:] == [
        "Tag bits=8",
        "Note 1: 冷",
        "Marker 1: 1 ms to 3 ms boot",
        "Gain corrected from 1 to 2.",
        "Voltage corrected from 3.02 V to 3 V.",
    ]
    run("edit", session, "--remove-tag", "bits", "--remove-corrections")
    with open_session(session) as edited:
        assert (edited.tags, edited.correction_notes) == ({}, ())
        assert edited.markers == (Marker(0.001, 0.003, "boot"),)


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--tag", "bits", "KEY=VALUE"),
        ("--shunt", "2", "no unit"),
        ("--gain", "-1", "above zero"),
        ("--marker", "1s", "past the end"),
        ("--marker", "3ms..1ms", "ends after it starts"),
        ("--remove-tag", "bit", 'Did you mean "bits"'),
        ("--remove-note", "1", "no note 1"),
    ],
)
def test_a_wrong_edit_changes_nothing(session, option, value, cause):
    before = session.read_bytes()
    with pytest.raises(InputError, match=cause):
        run("edit", session, "--note", "Not kept.", option, value)
    assert session.read_bytes() == before


@pytest.fixture
def simulated(tmp_path):
    meter = MeterFacts(Identity("", "scope"), 1e6, streaming=False, burden_ohm=1)
    dataset = DatasetFacts("d", ("=1+1", "家人", "-1"), size=3)
    setup = Setup(Origin.SIMULATED, meter=meter, rail=RailFacts(3.3))
    with SessionWriter(tmp_path / "s.h5", replace(setup, dataset=dataset)) as writer:
        noise = np.random.default_rng(0).normal(0.01, 0.001, 100).astype("f4")
        writer.add_samples(SampleBlock(0, noise))
        writer.add_samples(SampleBlock(10**10, noise))
        writer.add_inferences(new_rows(1, Phase.WARMUP, label=1), np.eye(3)[:1])
        rows = new_rows(3, Phase.ACCURACY, label=range(3), input_index=range(3))
        writer.add_inferences(rows, np.eye(3))
        writer.set_array(DatasetArray.NAMES, ["@SUM(A1)", 'a,"b"', "-2+3"])
    return tmp_path / "s.h5"


def test_users_text_stays_text_in_a_spreadsheet(simulated, tmp_path):
    run("export", simulated, "-o", tmp_path / "rows.csv")
    rows = rows_of(tmp_path / "rows.csv")[1:]
    assert [row["prediction"] for row in rows] == ["'=1+1", "家人", "-1"]
    assert [row["input_name"] for row in rows] == ["'@SUM(A1)", 'a,"b"', "'-2+3"]


def test_exports_say_simulated_and_import_back_unchanged(simulated, tmp_path):
    assert "simulated" in run("export", simulated, "-o", tmp_path / "rows.csv").stdout
    run("export", simulated, "-o", tmp_path / "raw.csv", "--samples")
    for name in ("rows.csv", "raw.csv"):
        assert {row["origin"] for row in rows_of(tmp_path / name)} == {"simulated"}
    run("import", tmp_path / "rows.csv", tmp_path / "raw.csv", "-o", tmp_path / "back.h5")
    with open_session(simulated) as first, open_session(tmp_path / "back.h5") as back:
        assert (back.setup.origin, len(back.inferences)) == (Origin.SIMULATED, 3)
        assert (back.waveform.rate_hz, back.waveform.sample_count) == (1e6, 10**10 + 100)
        totals = [
            each.waveform.statistics(Channel.POWER, 0, 10**11).total for each in (first, back)
        ]
        assert totals[0] == pytest.approx(totals[1], rel=1e-7)


def test_edit_prints_no_escape_codes(session):
    listed = run("edit", session, "--note", "a\x1b]0;title\x07b", "--tag", "k=\x9b2J").stdout
    assert listed.replace("\n", "").isprintable()


def test_edit_states_tolerances(session):
    run("edit", session, "--shunt", "4ohm", "--offset-tolerance", "1mV", "--gain-tolerance", "3%")
    with open_session(session) as edited:
        meter = edited.setup.meter
        assert (meter.offset_tolerance_a, meter.gain_tolerance) == (0.25e-3, 0.03)


def test_edit_changes_states_and_the_export_keeps_their_lines(tmp_path):
    (tmp_path / "a.csv").write_text("ms,mA,D0,D1,D2\n0,1,0,0,0\n1,5,1,0,0\n2,1,0,1,0\n3,1,0,0,0\n")
    path = tmp_path / "a.h5"
    run("import", tmp_path / "a.csv", "-o", path, "--line", "D1=radio", "--line", "D2=spare")
    run("edit", path, "--line", "~d0=asleep", "--level", "busy=2mA", "--state", "tx=TX on..TX off")
    changes = "--line", "D1=send", "--range", "boot=0s..1ms,2ms..3ms", "--wake-level", "3mA"
    assert run("edit", path, *changes, "--remove-state", "spare").stdout.splitlines()[1:] == [
        "State send: while D1 is high",
        "State asleep: while D0 is low",
        'State tx: from "TX on" to "TX off"',
        "State busy: above 2 mA",
        "State boot: 0 s to 1 ms, 2 ms to 3 ms",
        "Awake above 3 mA",
    ]
    run("export", path, "--samples", "-o", tmp_path / "raw.csv")
    run("import", tmp_path / "raw.csv", "-o", tmp_path / "back.h5")
    with open_session(tmp_path / "back.h5") as back:
        assert [(state.name, state.line) for state in back.states] == [("send", "D1")]
        assert back.waveform.line_high("D0", 0, 4).tolist() == [[1, 2]]


def test_edit_adds_another_programs_predictions(simulated, tmp_path):
    (tmp_path / "torch.csv").write_text("prediction\n0\n1\n1\n")
    run("edit", simulated, "--float-predictions", tmp_path / "torch.csv")
    with open_session(simulated) as edited:
        assert edited.array(DatasetArray.FLOAT_PREDICTIONS).tolist() == [0, 1, 1]


def test_a_regression_is_exported_with_its_values(tmp_path):
    (tmp_path / "a.csv").write_text("y_true,y_pred\n1,1.5\n2.25,2\n-4,-3.5\n")
    run("import", tmp_path / "a.csv", "-o", tmp_path / "a.h5")
    run("export", tmp_path / "a.h5", "-o", tmp_path / "rows.csv")
    pairs = [(row["label"], row["prediction"]) for row in rows_of(tmp_path / "rows.csv")]
    assert pairs == [("1", "1.5"), ("2.25", "2"), ("-4", "-3.5")]
