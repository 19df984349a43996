"""An evaluation as JUnit XML, which CI servers show as tests: a suite for each session."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from analysis.formatting import sentence
from analysis.results import Evaluation, SessionEvaluation, Verdict
from recordings.contents import Status
from reports.document import printable

_Case = tuple[str, Verdict, str]


def to_junit(evaluation: Evaluation) -> str:
    suites = [(session.name, list(_cases(session))) for session in evaluation.sessions]
    not_run = ("complete run", Verdict.UNKNOWN, "The baseline has it, but there is no new run.")
    suites += [(name, [not_run]) for name in evaluation.missing_runs]
    if evaluation.alarms:
        suites.append(("drift", [("no alarm", Verdict.FAIL, " ".join(evaluation.alarms))]))
    elif evaluation.requirements.drift and evaluation.requirements.drift.sets_a_limit:
        suites.append(("drift", [("no alarm", Verdict.PASS, "No drift alarm.")]))
    root = Element("testsuites", _totals("Microjoule", [c for _, cases in suites for c in cases]))
    for name, cases in suites:
        suite = SubElement(root, "testsuite", _totals(name, cases))
        for title, verdict, text in cases:
            case = SubElement(suite, "testcase", classname=printable(name), name=printable(title))
            # Whatever does not pass is a failure: a server would take a skipped test for good.
            if verdict is not Verdict.PASS:
                SubElement(case, "failure", type=verdict.value, message=printable(text))
            SubElement(case, "system-out").text = printable(text)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'


def _cases(session: SessionEvaluation) -> Iterator[_Case]:
    analysis = session.analysis
    verdict = Verdict.PASS if analysis.status is Status.COMPLETE else Verdict.UNKNOWN
    yield (
        "complete run",
        verdict,
        f"The run is {analysis.status} ({analysis.setup.origin_in_words}).",
    )
    for check in session.checks:
        yield check.limit.figure, check.verdict, sentence(check.text)


def _totals(name: str, cases: list[_Case]) -> dict[str, str]:
    failures = sum(verdict is not Verdict.PASS for _, verdict, _ in cases)
    return {
        "name": printable(name),
        "tests": str(len(cases)),
        "failures": str(failures),
        "errors": "0",
    }
