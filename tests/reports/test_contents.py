"""What a report says, in which order, and that it says it once."""

from dataclasses import replace

from analysis.evaluate import evaluate
from analysis.requirements import Requirements
from reports.contents import report_sections
from reports.document import Plot, Table, Tone
from reports.json_report import to_json
from reports.text import to_text
from tests.analysis.sessions import analyse, judge


def night(folder, **latencies_s):
    folder.mkdir()
    return [
        analyse(folder / f"{name}.h5", latencies_s=[each] * 10, power_w=0.02, macs=1000)
        for name, each in latencies_s.items()
    ]


def blocks(sections, kind):
    return [block for each in sections for block in each.blocks if isinstance(block, kind)]


def test_a_nightly_check_leads_with_the_change_of_each_session_that_failed(tmp_path):
    before = night(tmp_path / "old", a=0.01, b=0.01, c=0.01, d=0.01)
    after = night(tmp_path / "new", a=0.01, b=0.012, c=0.01, d=0.01)
    wanted = Requirements.from_table({"limits": {"latency.p50": "<= baseline + 3 %"}}, "Limits")
    summary, comparison, *_ = report_sections(evaluate(after, wanted, earlier=before))
    assert summary.blocks[0].tone is Tone.BAD
    assert [table.title for table in blocks([comparison], Table)] == [
        "From old/b to b",
        "Change by layer, from old/b to b",
    ]


def test_a_difference_from_an_outside_baseline_is_not_denied(tmp_path):
    (old,), new = night(tmp_path / "old", a=0.01), night(tmp_path / "new", a=0.01, b=0.01)
    slow = replace(old.setup, board=replace(old.setup.board, clock_hz=16e6))
    text = to_text(evaluate(new, earlier=replace(old, setup=slow)))
    assert "Clock: 160 MHz (a and b); 16 MHz (old/a)." in text
    assert "Nothing that was recorded" not in text


def test_each_waveform_is_drawn_once_and_no_column_is_empty(tmp_path):
    sections = report_sections(judge(*night(tmp_path / "all", a=0.01, b=0.02, c=0.03)))
    panels = [panel for plot in blocks(sections, Plot) for panel in plot.panels()]
    assert sum(len(panel.series) for panel in panels if panel.y.title == "Current") == 3
    for table in blocks(sections, Table):
        assert all(any(map(str, column)) for column in zip(*table.rows, strict=True)), table.title


def test_the_appendix_gives_each_fact_once(tmp_path):
    sessions = [analyse(tmp_path / f"{n}.h5", tags={"bits": n}) for n in "123"]
    *_, appendix = report_sections(judge(*sessions))
    last = appendix.blocks[-1]
    assert (last.title, len(last.rows)) == ("Tag bits", 3)
    assert "Set-up: " not in to_text(judge(*night(tmp_path / "one", a=0.01)))


def test_a_report_does_not_name_the_users_folders(tmp_path):
    (session,) = night(tmp_path / "home", a=0.01)
    evaluation = judge(session, application=str(session.path))
    for text in (to_text(evaluation), to_json(evaluation)):
        assert "a.h5" in text
        assert tmp_path.name not in text


def test_a_note_names_its_session_unless_it_is_true_of_all(tmp_path):
    few, many = (analyse(tmp_path / f"n{runs}.h5", latencies_s=[0.03] * runs) for runs in (99, 400))
    assert "P99 latency of n99: 99 runs are too few" in to_text(judge(few, many))
