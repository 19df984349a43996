"""An evaluation as JSON, in SI units, bytes and plain fractions."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime
from itertools import chain
from typing import Any
from uuid import uuid4

import numpy as np
import orjson
from numpy.typing import NDArray

from analysis.results import Evaluation, SessionEvaluation
from core.figure import Figure
from reports.paths import requirements_table

_LAYER_KEYS = (
    *("name", "operators", "start_s", "duration_s", "cycles", "macs", "cycles_per_mac"),
    *("energy", "share"),
)


def to_json(evaluation: Evaluation) -> str:
    report: dict[str, Any] = {
        "sessions": [_session(session) for session in evaluation.sessions],
        "comparison": evaluation.comparison,
        "passed": evaluation.passed,
        "simulated": evaluation.simulated,
        "warnings": evaluation.warnings,
        "alarms": evaluation.alarms,
        "sweeps": evaluation.sweeps,
        "drift": evaluation.drift,
        "requirements": requirements_table(evaluation.requirements),
    }
    # A matrix gets a line for each row. A line for each cell would make 25 million at the limit.
    mark, matrices = uuid4().hex, []
    for session in report["sessions"]:
        if session["quality"] and (matrix := session["quality"]["confusion"]) is not None:
            session["quality"]["confusion"] = mark
            matrices.append(_matrix_text(matrix))
    parts = json.dumps(_plain(report), indent=2, allow_nan=False).split(f'"{mark}"')
    return "".join(chain.from_iterable(zip(parts, [*matrices, ""], strict=True)))


def _matrix_text(matrix: NDArray[np.int64]) -> str:
    rows = (
        orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY) for row in np.ascontiguousarray(matrix)
    )
    lines = (" " * 10 + row.decode() for row in rows)
    return "[\n" + ",\n".join(lines) + f"\n{' ' * 8}]"


def figure_to_json(figure: Figure) -> dict[str, Any]:
    """The value, which is null if unknown, the unit, and whatever else is known."""
    known = {name: value for name, value in vars(figure).items() if value is not None}
    return dict(_plain({"value": figure.value} | known))


def _session(session: SessionEvaluation) -> dict[str, Any]:
    analysis, quality, cost = session.analysis, session.quality, session.cost
    budget, tuning = analysis.energy.budget, cost.tuning if cost else None
    return {
        "name": session.name,
        "origin": analysis.setup.origin,
        "status": analysis.status,
        "verdict": session.verdict,
        "figures": session.figures,
        "limits": [
            {**vars(c.limit), "bound": c.bound, "verdict": c.verdict, "text": c.text}
            for c in session.checks
        ],
        "warnings": session.warnings,
        "notes": analysis.notes,
        "tags": analysis.tags,
        "quality": _pick(
            quality,
            "classes",
            "positive",
            "positive_is_guess",
            "threshold",
            "threshold_source",
            "confusion",
            "per_class",
            "overall",
            "advice",
        ),
        "levels": analysis.levels,
        "overlap": _pick(analysis.overlap, "mean", "by_class", "pixel_accuracy"),
        "field": _pick(session.field, "source", "mean_current", "inference_share", "state_shares"),
        "priced_errors": cost.errors if cost else None,
        "tuning": _pick(tuning, "default_cost", "real_gain", "text"),
        "energy": {
            "method": analysis.energy.method,
            "layers": [_pick(layer, *_LAYER_KEYS) for layer in analysis.energy.layers],
            "layer_times": analysis.energy.layer_times,
        },
        "budget": _pick(budget, "terms", "largest", "expanded"),
        "setup": analysis.setup,
    }


def _pick(source: object, *names: str) -> dict[str, Any] | None:
    return None if source is None else {name: getattr(source, name) for name in names}


def _plain(value: Any) -> Any:
    if isinstance(value, Figure):
        return figure_to_json(value)
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, datetime):
        return value.isoformat()
    # JSON has no infinity, which is the open end of an interval.
    return None if isinstance(value, float) and not math.isfinite(value) else value
