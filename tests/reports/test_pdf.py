import json
import re

import numpy as np
import pytest
from pypdf import PdfReader

from analysis.formatting import format_brief
from core.errors import InputError
from core.workload import DatasetFacts, Task
from recordings.annotations import Marker
from recordings.contents import DatasetArray, Origin, Status
from recordings.session import open_session
from reports.json_report import to_json
from reports.pdf import write_pdf
from reports.text import to_text
from tests.analysis.sessions import analyse, judge, softmax_outputs, write_session

LIMITS = {"latency.p50": "<= 50 ms", "memory.ram": "<= 1 MiB", "power.mean": "<= 100 mW"}
MARKUP = '#panic("x") *b* $a_$ [red] <i>&'


def pages(evaluation, tmp_path):
    write_pdf(evaluation, tmp_path / "report.pdf")
    return [
        " ".join(page.extract_text().split()) for page in PdfReader(tmp_path / "report.pdf").pages
    ]


def full_session(tmp_path, name, size, classes=("normal", "fault"), **more):
    labels = np.arange(1000) % len(classes)
    return analyse(
        tmp_path / f"{name}.h5",
        classes=classes,
        labels=labels,
        outputs=softmax_outputs(labels, len(classes), 2 + size / 4),
        latencies_s=0.005 * size + np.arange(10) * 1e-5,
        power_w=0.023,
        macs=100_000 * size,
        flash_bytes=40_000 * size,
        **more,
    )


def test_page_one_settles_it_and_every_page_says_simulated(tmp_path):
    sessions = [
        full_session(tmp_path, name, size, origin=Origin.SIMULATED, conditions={"Operator": "Wu"})
        for name, size in (("small", 1), ("medium", 6), ("large", 12))
    ]
    evaluation = judge(*sessions, default_error_cost=10, limits=LIMITS)
    first, *rest = texts = pages(evaluation, tmp_path)
    for phrase in ("Recommended: medium", "Pareto front", "fails the limit of ≤ 50 ms", "Flash"):
        assert phrase in first
    assert all("SIMULATED" in text for text in texts)
    for phrase in (
        "Confusion matrix",
        "By layer: medium",
        "largest term is emulated time",
        "g_weights",
        "Operator Wu",
    ):
        assert phrase in " ".join(rest)
    assert not any(page.images for page in PdfReader(tmp_path / "report.pdf").pages)

    energy = evaluation.sessions[1].figures["energy.per_inference"]
    in_json = json.loads(to_json(evaluation))["sessions"][1]
    assert in_json["origin"] == "simulated"
    assert "an estimate" in in_json["figures"]["latency.p50"]["note"]
    assert in_json["figures"]["energy.per_inference"]["value"] == energy.value
    number = format_brief(energy).split()[0]
    assert float(number) == pytest.approx(0.023 * 0.03 * 1e6, rel=0.003)
    for text in (first, to_text(evaluation), to_text(evaluation, brief=True)):
        assert number in text
        assert "simulated" in text


def test_sections_without_data_are_left_out(tmp_path):
    session = analyse(tmp_path / "a.h5", labels=[0, 1], answers=[0, 1], status=Status.FAILED)
    first, *rest = pages(judge(session), tmp_path)
    assert "The run failed, and is reported as far as it goes. The meter was unplugged." in first
    assert "Quality" in rest[0]
    assert not re.search("Cost|Latency|Energy|Memory|Drift|SIMULATED", " ".join(rest))


def test_users_text_stays_text_in_any_script(tmp_path):
    session = full_session(
        tmp_path, "门锁 $a_$", 1, ("陌生人", MARKUP), notes=[f"室温\x1b[2J\x00 {MARKUP}"]
    )
    evaluation = judge(session, currency="$x_$", default_error_cost=1)
    for text in (" ".join(pages(evaluation, tmp_path)), to_text(evaluation)):
        for phrase in ("门锁", "陌生人", "室温", f"[2J {MARKUP}", "$x_$"):
            assert phrase in text
        assert "\x1b" not in text


def test_a_character_that_no_font_has_says_what_to_install(tmp_path):
    session = analyse(tmp_path / "a.h5", notes=["\U00030ede"])
    with pytest.raises(InputError, match=r"No installed font.*fonts-noto-cjk"):
        write_pdf(judge(session), tmp_path / "report.pdf")
    assert not (tmp_path / "report.pdf").exists()


def test_the_pdf_never_replaces_another_kind_of_file(tmp_path):
    session = analyse(tmp_path / "a.h5")
    before = session.path.read_bytes()
    with pytest.raises(InputError, match=r"a\.h5"):
        write_pdf(judge(session), session.path, overwrite=True)
    assert session.path.read_bytes() == before


@pytest.mark.slow
def test_drift_sweeps_and_empty_sessions_are_rendered(tmp_path):
    sessions = [
        full_session(
            tmp_path,
            f"run{n}",
            n,
            tags={"model": "m", "date": f"2025-0{n}-01", "sweep": "s", "clock": f"{n} MHz"},
        )
        for n in (1, 2)
    ]
    text = " ".join(pages(judge(*sessions, analyse(tmp_path / "empty.h5")), tmp_path))
    assert "From 2025-01-01 to 2025-02-01, recall went from" in text
    assert "The operating point of least energy is 1 MHz" in text


@pytest.mark.slow
def test_any_number_of_sessions_is_rendered(tmp_path):
    sessions = [full_session(tmp_path, f"net-{n}", 1 + n % 7) for n in range(45)]
    summary = " ".join(pages(judge(*sessions, default_error_cost=1), tmp_path)).split("Quality")[0]
    assert all(session.name in summary for session in sessions)
    assert summary.index("Approved by") > summary.index("Not recorded")


@pytest.mark.slow
@pytest.mark.parametrize(("count", "class_count"), [(12, 2), (1, 100), (12, 100)])
def test_page_one_holds_the_decision_at_any_size(tmp_path, count, class_count):
    classes = [f"class {index}" for index in range(class_count)]
    sessions = [full_session(tmp_path, f"net-{n}-int8", n, classes) for n in range(1, count + 1)]
    first, second, *_ = pages(judge(*sessions, limits=LIMITS), tmp_path)
    assert "Approved by" in first
    assert second.startswith("Quality")
    assert all(session.name in first for session in sessions)
    assert ("Pareto front" if count > 1 else "meets every limit") in first


def test_a_long_summary_stays_on_the_page_that_is_signed(tmp_path):
    warnings = tuple(f"Warning {number}." for number in range(48))
    session = analyse(tmp_path / "a.h5", labels=[0, 1], answers=[0, 1], warnings=warnings)
    first, second, *_ = pages(judge(session), tmp_path)
    assert all(text in first for text in (*warnings, "Approved by"))
    assert second.startswith("Quality")


def test_page_one_is_a_record_to_sign_and_no_remark_is_repeated(tmp_path):
    path = write_session(
        tmp_path / "a.h5",
        latencies_s=[0.03] * 10,
        power_w=0.02,
        notes=["Good run 👍🏽 ❤️"],
        command=("measure", "my net.tflite"),
    )
    with open_session(path) as session:
        session.add_marker(Marker(0.103, 0.133, "The first inference"))
        block = {"title": "Bearing monitor", "project": "Pump 7", "revision": "C"}
        first, *rest = pages(judge(session, report=block), tmp_path)
    for phrase in (
        "Bearing monitor",
        "Pump 7",
        "Revision C",
        "NUCLEO-U575ZI-Q",
        "160 MHz",
        "Approved by",
    ):
        assert phrase in first
    text = " ".join(rest)
    assert "microjoule measure 'my net.tflite'" in text
    assert re.search("The first inference .* 30.00 10.00 .* 300.0 600.0", text)
    assert text.count("The first inference") == text.count("Good run") == 1


def test_a_regression_is_plotted(tmp_path):
    targets = np.linspace(0, 1, 50, dtype=np.float32)[:, None]
    session = analyse(
        tmp_path / "sine.h5",
        labels=[-1] * 50,
        outputs=targets + np.float32(0.25),
        arrays={DatasetArray.TARGETS: targets},
        dataset=DatasetFacts("sine", (), Task.REGRESSION),
    )
    first, *rest = pages(judge(session), tmp_path)
    assert "Mean absolute error 0.25" in first
    assert "Predicted" in rest[0]
