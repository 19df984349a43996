"""The set-up, hashes and uncertainty that let someone repeat the run."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from analysis.compare.setup_differences import describe_conditions
from analysis.formatting import format_percent, format_value, join_words
from analysis.requirements import Requirements
from analysis.results import Evaluation
from analysis.session import SessionAnalysis, marker_note
from core.equipment import Identity, MeterFacts, RailFacts
from core.workload import DatasetFacts, ModelFacts, TensorFacts
from reports.document import Block, Cell, Points, Section, Table, Tone, section
from reports.paths import requirements_table, short_path
from reports.sections.energy import budget_table
from reports.tables import by_session

_MOST_SETTINGS = 60
_Facts = dict[str, object]


def appendix_section(evaluation: Evaluation) -> Section:
    return section("Appendix", _blocks(evaluation))


def _blocks(evaluation: Evaluation) -> Iterator[Block]:
    sessions = evaluation.sessions
    yield by_session("Notes", sessions, lambda one: _notes(one.analysis))
    commands = tuple(("", line) for line in _commands(evaluation))
    yield Points("Commands that repeat the work", commands, are_commands=True)
    yield by_session(
        "How the energy was found",
        sessions,
        lambda one: [one.analysis.energy.method],
        len(sessions),
    )
    yield budget_table(sessions)
    settings = list(_flatten(requirements_table(evaluation.requirements) | {"report": None}))
    if len(settings) > _MOST_SETTINGS:
        settings[_MOST_SETTINGS:] = [("…", f"{len(settings) - _MOST_SETTINGS:,} more; see --json")]
    yield _facts_table("Requirements", dict(settings))
    yield from _setup_tables({one.name: _describe_setup(one.analysis) for one in sessions})


def _setup_tables(setups: Mapping[str, Mapping[str, str]]) -> Iterator[Table]:
    """What all share, and then the rest by session or by fact, whichever takes fewer tables."""
    first, *others = setups.values()
    common = {
        key: value for key, value in first.items() if all(o.get(key) == value for o in others)
    }
    yield _facts_table("Set-up of all sessions" if others else "Set-up", common)
    by_name: dict[str, dict[str, str]] = defaultdict(dict)
    by_fact: dict[str, dict[str, str]] = defaultdict(dict)
    for name, facts in setups.items():
        for key, value in facts.items():
            if key not in common and (key, value) != ("Model", name):
                by_name[f"Set-up: {name}"][key] = by_fact[key][name] = value
    for title, facts in min(by_name, by_fact, key=len).items():
        yield _facts_table(title, facts)


def _notes(analysis: SessionAnalysis) -> list[str]:
    """Those of marked ranges stand beside their pictures."""
    shown = {marker_note(marked.marker) for marked in analysis.marked_ranges}
    return [note for note in analysis.notes if note not in shown]


def _commands(evaluation: Evaluation) -> list[str]:
    """The settings of the files that they name are in the tables that follow."""
    analyses = [one.analysis for one in evaluation.sessions]
    report = ["report", *(short_path(one.path) for one in analyses)]
    if evaluation.requirements != Requirements():
        path = evaluation.requirements_path
        report += ["--requirements", short_path(path) if path else "requirements.toml"]
    paths = {one.analysis.path for one in evaluation.baselines.values()}
    if paths and evaluation.comparison.changes_were_asked_for:
        report += ["--baseline", short_path(paths.pop() if len(paths) == 1 else paths.pop().parent)]
    commands = [*(one.setup.command for one in analyses), [*report, "--pdf", "report.pdf"]]
    return list(dict.fromkeys(shlex.join(["microjoule", *each]) for each in commands if each))


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    # Prices come last, since there may be thousands.
    for key, value in sorted(table.items(), key=lambda item: item[0] == "cost"):
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            yield prefix + key, ", ".join(map(str, value))
        elif isinstance(value, bool):
            yield prefix + key, str(value).lower()  # As in the file.
        elif value not in ("", None):
            yield prefix + key, format_value(value) if isinstance(value, float) else str(value)


def _facts_table(title: str, facts: Mapping[str, str]) -> Table:
    rows = tuple((Cell(key, Tone.MUTED), Cell(value)) for key, value in facts.items())
    return Table(title, ("", ""), rows, text_columns=2)


def _describe_setup(analysis: SessionAnalysis) -> dict[str, str]:
    """All that was recorded of how the session was made."""
    setup, board = analysis.setup, analysis.setup.board
    facts: _Facts = {
        "Status": analysis.status.value,
        "Started": setup.started and setup.started.isoformat(" ", "seconds"),
        "Software": setup.software,
        "Imported from": ", ".join(setup.sources),
        **{name.capitalize(): fact for name, fact in describe_conditions(setup).items()},
        **(_meter_facts(setup.meter) if setup.meter else {}),
        **(_rail_facts(setup.rail) if setup.rail else {}),
        "Windows from": setup.window_method and setup.window_method.value,
        "Chip": board and " ".join(filter(None, [board.chip, board.chip_uid])),
        "Clock source": board
        and {True: "locked to the crystal", False: "free-running", None: None}[board.clock_locked],
        "Protocol": board and board.protocol and f"{board.protocol} {board.protocol_version or ''}",
        "Firmware SHA-256": board and board.firmware_sha256,
        **(_model_facts("Model", setup.model) if setup.model else {}),
        **(_model_facts("Float model", setup.float_model) if setup.float_model else {}),
        "Host runtime": setup.host_runtime,
        "Memory from": setup.memory and setup.memory.source,
        **(_dataset_facts(setup.dataset) if setup.dataset else {}),
        "Plan": "; ".join(f"{key} = {value}" for key, value in _flatten(setup.plan) if value),
        **setup.conditions,
        **{f"Tag {key}": value for key, value in analysis.tags.items()},
    }
    return {key: str(value).strip() for key, value in facts.items() if value}


def _instrument(identity: Identity) -> str:
    serial = identity.serial and f"serial {identity.serial}"
    firmware = identity.firmware and f"firmware {identity.firmware}"
    return ", ".join(filter(None, [str(identity), serial, firmware]))


def _meter_facts(meter: MeterFacts) -> _Facts:
    tolerance = f" ± {format_percent(meter.shunt_tolerance)}" if meter.shunt_tolerance else ""
    return {
        "Meter": _instrument(meter.identity),
        "Sample rate": format_value(meter.rate_hz, unit="S/s"),
        "Shunt": meter.shunt_ohm and format_value(meter.shunt_ohm, unit="Ω") + tolerance,
        "Amplifier gain": meter.amplifier_gain != 1 and format_value(meter.amplifier_gain),
    }


def _rail_facts(rail: RailFacts) -> _Facts:
    return {
        "Supply": rail.supply and _instrument(rail.supply),
        "Current limit": rail.current_limit_a and format_value(rail.current_limit_a, unit="A"),
    }


def _tensor(tensor: TensorFacts) -> str:
    shape = f"{' × '.join(map(str, tensor.shape))} {tensor.dtype}"
    if tensor.dtype == "float32":
        return shape
    return f"{shape}, scale {tensor.scale:.8g}, zero point {tensor.zero_point}"


def _model_facts(title: str, model: ModelFacts) -> _Facts:
    return {
        title: model.name,
        f"{title} SHA-256": model.sha256,
        f"{title} input": "; ".join(map(_tensor, model.inputs)),
        f"{title} output": "; ".join(map(_tensor, model.outputs)),
        f"{title} made from": model.source_name,
        f"{title} source SHA-256": model.source_sha256,
        f"{title} quantised with": model.calibration,
    }


def _dataset_facts(dataset: DatasetFacts) -> _Facts:
    parts = [
        dataset.name,
        dataset.task.value,
        dataset.size and f"{dataset.size:,} inputs",
        len(dataset.classes) > 1 and f"{len(dataset.classes)} classes",
        dataset.synthetic and "synthetic",
    ]
    return {
        "Dataset": ", ".join(str(part) for part in parts if part),
        "Dataset SHA-256": dataset.sha256,
        "Classes in output order": dataset.classes and join_words(dataset.classes, 40),
        "Input preparation": dataset.preparation,
        "Input scaling": dataset.scaling,
    }
