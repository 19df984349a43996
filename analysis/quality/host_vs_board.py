"""The float model on the host, the quantised model on the host, and the board, side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.catalogue import FIGURES, Better
from analysis.formatting import format_percent
from analysis.quality.predictions import (
    has_output,
    per_input,
    ran_on_host,
    read_outputs,
    read_predictions,
    task_of,
)
from analysis.quality.regression import analyse_regression
from analysis.quality.segmentation import analyse_masks
from core.figure import Figure
from core.workload import Task, TensorFacts
from metrics.intervals import paired_margin, proportion, share_lost
from metrics.propagation import derive, exact
from models.quantization import dequantize
from recordings.contents import DatasetArray
from recordings.session import Session

_METRICS = {
    Task.ANOMALY: "accuracy.auc",
    Task.SEGMENTATION: "accuracy.miou",
    Task.REGRESSION: "regression.rmse",
}
# TFLM rounds as LiteRT's reference kernels do, and ST Edge AI as its default delegate does.
_KERNELS = {
    DatasetArray.QUANTIZED_OUTPUTS: "LiteRT's reference kernels",
    DatasetArray.DELEGATE_OUTPUTS: "LiteRT's default delegate",
}
_ABSENT = (
    "no float model was run on the host",
    "the deployed model was not run on the host",
    "no labelled inputs were run on a board",
)
# Of the outputs' spread. On MLPerf's keyword spotter, two correct sets of int8 kernels differ
# by 2 %, and the float model by 5 %. An input scale that is off by a tenth gives 7 % or more,
# and one that is off by a factor of two 35 % or more.
_MOST_FROM_ROUNDING = 0.05
_MOST_FROM_QUANTISING = 0.25
# Of the outputs' range. A few garbled inputs hide in the overall gap, but not from this.
_MOST_ON_ONE_INPUT = 0.5
# Without a softmax to enlarge it, rounding moves an output this far, however small their spread.
_MOST_ROUNDING_STEPS = 3
_ROUNDING = (
    "The board is as close to the host as last-bit rounding in correct kernels allows. Later "
    "layers, above all a softmax, can enlarge one such bit to tens of output steps."
)

_Outputs = tuple[NDArray[Any], TensorFacts]


@dataclass(frozen=True)
class Disagreement:
    row: int
    input: str
    label: str
    answers: tuple[str | None, ...]  # Float, quantised, board.


@dataclass(frozen=True)
class HostComparison:
    metric: str  # The figure in which the levels are compared.
    scores: tuple[Figure, ...]  # Float, quantised, board.
    quantization_loss: Figure
    deployment_loss: Figure
    disagreements: tuple[Disagreement, ...]
    findings: tuple[str, ...]  # Differences that are as expected.
    faults: tuple[str, ...]
    kernels: str | None  # Those of the host that came nearer to the board.

    @property
    def figures(self) -> dict[str, Figure]:
        losses = {
            "accuracy.quantization_loss": self.quantization_loss,
            "accuracy.deployment_loss": self.deployment_loss,
        }
        if self.metric == "regression.rmse":  # Its losses are not fractions.
            return {}
        if self.metric != "accuracy.top1":
            return losses
        return losses | {"accuracy.float": self.scores[0], "accuracy.quantized": self.scores[1]}


@dataclass(frozen=True)
class _Scored:
    score: Figure
    answers: NDArray[np.intp] | None = None
    right: NDArray[np.bool_] | None = None
    independence: float = 1.0
    influence: NDArray[np.float64] | None = None  # Of each input, where none is right or wrong.
    recordings: NDArray[Any] | None = None


def compare_with_host(session: Session, rows: NDArray[np.intp]) -> HostComparison | None:
    """Over the inputs that the board ran. None if no model ran on the host."""
    rows = rows[has_output(session)[rows] | (session.inferences["prediction"][rows] >= 0)]
    if rows.size == 0:
        return None
    in_float, board = (read_outputs(session, rows, s) for s in (DatasetArray.FLOAT_OUTPUTS, None))
    board = None if ran_on_host(session) else board
    hosts = {source: found for source in _KERNELS if (found := read_outputs(session, rows, source))}
    nearer = min(hosts, key=lambda s: _relative_gap(hosts[s], board) if board else 0, default=None)
    quantized = hosts[nearer] if nearer else None
    sources = (
        DatasetArray.FLOAT_OUTPUTS if in_float else DatasetArray.FLOAT_PREDICTIONS,
        nearer or DatasetArray.QUANTIZED_PREDICTIONS,
    )
    on_host = [_score(session, rows, source) for source in sources]
    if not (in_float or quantized or any(on_host)):
        return None
    on_board = None if ran_on_host(session) else _score(session, rows, None)
    levels = [
        level or _Scored(Figure.unknown("", absent))
        for level, absent in zip([*on_host, on_board], _ABSENT, strict=True)
    ]
    metric = _METRICS.get(task_of(session.setup), "accuracy.top1")
    diagnoses, deployment_loss = [], _loss(levels[1], levels[2], metric)
    if in_float and (deployed := quantized or board):
        diagnoses.append(_diagnose_quantization(in_float, deployed))
    if nearer and quantized and board and np.array_equal(quantized[0].ravel(), board[0].ravel()):
        which = f" with {_KERNELS[nearer]}" * (len(hosts) > 1)
        diagnoses.append((False, f"The board's outputs equal the host's{which}, bit for bit."))
        if deployment_loss.value is not None:
            deployment_loss = exact(0.0, "")
    elif quantized and board:
        diagnoses += _diagnose_deployment(quantized, board)
    return HostComparison(
        metric,
        tuple(level.score for level in levels),
        _loss(levels[0], levels[1], metric),
        deployment_loss,
        _disagreements(session, rows, levels),
        tuple(text for is_fault, text in diagnoses if not is_fault),
        tuple(text for is_fault, text in diagnoses if is_fault),
        _KERNELS[nearer] if nearer else None,
    )


def _score(session: Session, rows: NDArray[np.intp], source: DatasetArray | None) -> _Scored | None:
    task = task_of(session.setup)
    if task is Task.REGRESSION:
        fit = analyse_regression(session, rows, source)
        if fit is None:
            return None
        rmse = fit.scores["regression.rmse"]
        return _Scored(rmse.figure, influence=rmse.influence, recordings=fit.recordings)
    if task is Task.SEGMENTATION:
        overlap = analyse_masks(session, rows, source)
        return _Scored(overlap.mean, influence=overlap.influence) if overlap else None
    predictions = read_predictions(session, rows, source)
    if predictions is None or len(predictions.labelled) == 0:
        return None
    if task is Task.ANOMALY:
        _, mean = predictions.labelled.rankings
        if mean is None:
            return None
        recordings = predictions.labelled.recordings
        return _Scored(mean.auc, influence=mean.auc_influence, recordings=recordings)
    if predictions.answers is None:
        return None
    right = (predictions.answers == predictions.labels)[predictions.labels >= 0]
    independence = float(predictions.labelled.independence.min())
    score = proportion(int(right.sum()), len(right), independence)
    return _Scored(score, predictions.answers, right, independence)


def _loss(before: _Scored, after: _Scored, metric: str) -> Figure:
    if before.right is not None and after.right is not None:
        return share_lost(before.right, after.right, before.independence)
    sign = 1 if FIGURES[metric].better is Better.HIGHER else -1
    loss = derive(lambda first, second: sign * (first - second), "", before.score, after.score)
    if loss.value is None or before.influence is None or after.influence is None:
        return loss
    margin = paired_margin(before.influence, after.influence, before.recordings)
    return Figure(loss.value, "", margin, loss.n) if np.isfinite(margin) else loss


def _disagreements(
    session: Session, rows: NDArray[np.intp], levels: list[_Scored]
) -> tuple[Disagreement, ...]:
    known = [level.answers for level in levels if level.answers is not None]
    if len(known) < 2:
        return ()
    classes = dict(enumerate(session.setup.dataset.classes if session.setup.dataset else ()))
    table, names = session.inferences, per_input(session, DatasetArray.NAMES, rows)

    def class_name(index: Any) -> str:
        return classes.get(int(index), str(index) if index >= 0 else "no label")

    return tuple(
        Disagreement(
            int(rows[at]),
            str(table["input_index"][rows[at]] if names is None else names[at]),
            class_name(table["label"][rows[at]]),
            tuple(None if one.answers is None else class_name(one.answers[at]) for one in levels),
        )
        for at in np.flatnonzero(np.ptp(known, axis=0))
    )


def _relative_gap(reference: _Outputs, other: _Outputs) -> float:
    """The RMS difference of the real values, over the reference's spread."""
    expected, got = (dequantize(*outputs).ravel() for outputs in (reference, other))
    if expected.size != got.size:
        return np.inf
    gap = float(np.sqrt(np.mean(np.square(got - expected), dtype=np.float64)))
    return gap / max(float(expected.std(dtype=np.float64)), 1e-30) if np.isfinite(gap) else np.inf


def _gap_in_words(gap: float) -> str:
    if gap >= 1:
        return f"{f'{gap:.1f} times' if gap < 10 else 'far more than'} their standard deviation"
    return f"{format_percent(gap) if gap >= 1e-4 else 'under 0.01 %'} of their standard deviation"


def _diagnose_quantization(in_float: _Outputs, quantized: _Outputs) -> tuple[bool, str]:
    gap = _relative_gap(in_float, quantized)
    if gap <= _MOST_FROM_QUANTISING:
        return False, "The quantised outputs follow the float ones as closely as is usual."
    return True, (
        f"Quantising moves the outputs by {_gap_in_words(gap)}, more than it should. Check that "
        "the float model is this model's twin, the scaling of the inputs, and the data that "
        "calibrated the conversion."
    )


def _diagnose_deployment(host: _Outputs, board: _Outputs) -> list[tuple[bool, str]]:
    gap = _relative_gap(host, board)
    too_far = (
        f"The board's outputs differ from the host's by {_gap_in_words(gap)}. That is too much for "
        "rounding, so the deployment has a fault. Check the input's scale, zero point and layout, "
        "and that the board runs this model."
    )
    if not np.isfinite(gap):
        return [(True, too_far)]
    expected, got = (dequantize(*side).reshape(len(side[0]), -1) for side in (host, board))
    by_input = np.abs(got - expected).max(axis=1)
    steps = round(float(by_input.max()) / board[1].scale) if board[0].dtype.kind in "iu" else None
    is_large = steps is None or steps > _MOST_ROUNDING_STEPS
    if is_large and gap > _MOST_FROM_ROUNDING:
        return [(True, too_far)]
    if is_large and (garbled := int((by_input > _MOST_ON_ONE_INPUT * np.ptp(expected)).sum())):
        fault = (
            f"On {garbled:,} of {len(got):,} inputs the board's output is over half its range from "
            "the host's. That is too much for rounding. Look for an overflow, overwritten memory "
            "or an input damaged on its way."
        )
        return [(True, fault)]
    most = "" if steps is None else f", by at most {steps} step{'s' * (steps > 1)}"
    extent = (
        f"Board and host differ on {np.count_nonzero(by_input):,} of {len(got):,} "
        f"outputs{most}, and overall by {_gap_in_words(gap)}."
    )
    return [(False, extent), (False, _ROUNDING)]
