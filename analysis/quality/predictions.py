"""What a model answered, and the scores behind its answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.workload import Task, TensorFacts
from metrics.outcomes import Population
from metrics.ranking import Ranking, rank_classes
from metrics.threshold import assign_folds
from models.quantization import dequantize
from recordings.contents import DatasetArray, Phase, Setup
from recordings.session import Session

_PLAIN = TensorFacts((), "float32")
_RAW_INT8 = TensorFacts((), "int8")
_HUGE = 1e30
_SOFTMAX_SAMPLE = 1000


@dataclass(frozen=True)
class Scoring:
    """One number for each input, and the class that is answered when it reaches a threshold."""

    class_index: int
    values: NDArray[np.float64]
    otherwise: NDArray[np.intp]  # The answer below the threshold.
    default_threshold: float | None  # None where the model's own rule is not a threshold.
    meaning: str  # "the score of fault"
    coding: TensorFacts  # How the model's raw output stands for a value.

    @property
    def low(self) -> float:
        return float(self.values.min())

    @property
    def high(self) -> float:
        return float(self.values.max())

    def decide(self, threshold: float) -> NDArray[np.intp]:
        return np.where(self.values >= threshold, self.class_index, self.otherwise)


@dataclass(frozen=True)
class Predictions:
    """One entry for each row that has an answer or an output."""

    classes: tuple[str, ...]
    rows: NDArray[np.intp]  # In the session's table of inferences.
    inputs: NDArray[np.int64]
    labels: NDArray[np.intp]  # -1 where unknown.
    times_s: NDArray[np.float64]
    stated: NDArray[np.intp] | None  # Answers that an imported file gave.
    outputs: NDArray[Any] | None  # Raw: a column for each class, or a lone score.
    coding: TensorFacts
    score_class: int | None  # The class of a lone score, where known.
    score_threshold: float | None
    recordings: NDArray[Any] | None = None  # Which one each input was cut from.

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def has_lone_score(self) -> bool:
        return self.outputs is not None and self.outputs.shape[1] == 1

    def take(self, chosen: NDArray[Any]) -> "Predictions":
        return replace(
            self,
            rows=self.rows[chosen],
            inputs=self.inputs[chosen],
            labels=self.labels[chosen],
            times_s=self.times_s[chosen],
            stated=None if self.stated is None else self.stated[chosen],
            outputs=None if self.outputs is None else self.outputs[chosen],
            recordings=None if self.recordings is None else self.recordings[chosen],
        )

    @cached_property
    def labelled(self) -> "Predictions":
        return self if (self.labels >= 0).all() else self.take(self.labels >= 0)

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.labels[self.labels >= 0], minlength=len(self.classes))

    @cached_property
    def folds(self) -> NDArray[np.intp]:
        return assign_folds(self.labels, self.recordings)

    @cached_property
    def independence(self) -> NDArray[np.float64]:
        """By class, the independent inputs that one input is worth. All must have labels.

        The windows of a recording may all succeed or fail together, so they count as one input,
        and recordings of unequal length count as fewer (Kish's effective size).
        """
        size = len(self.classes)
        if self.recordings is None:
            return np.ones(size)
        pairs, windows = np.unique(
            self.recordings * np.int64(size) + self.labels, return_counts=True
        )
        squares = np.bincount(pairs % size, np.square(windows), size)
        return np.asarray(np.divide(self.counts, squares, np.ones(size), where=squares > 0))

    def population(self, prevalence: Mapping[int, float]) -> Population:
        return Population.of(self.counts, prevalence, self.independence)

    def renumbered(self, indices: NDArray[np.intp], classes: Sequence[str]) -> NDArray[np.intp]:
        """Indices of these classes, as indices of others of the same names. -2 is one they lack."""
        if tuple(classes) == self.classes:
            return indices
        places = {name: place for place, name in enumerate(classes)}
        return np.array([*(places.get(name, -2) for name in self.classes), -1], np.intp)[indices]

    def scoring_for(self, class_index: int | None) -> "Predictions":
        """A lone score that names no class is taken to be this one's."""
        if self.has_lone_score and self.score_class is None and class_index is not None:
            return self._readings[class_index]
        return self

    @cached_property
    def _readings(self) -> tuple["Predictions", ...]:
        return tuple(replace(self, score_class=index) for index in range(len(self.classes)))

    @cached_property
    def answers(self) -> NDArray[np.intp] | None:
        """The model's own. None for a lone score that lacks a class or a threshold."""
        if self.stated is not None or self.outputs is None:
            return self.stated
        if not self.has_lone_score:
            return np.asarray(self.outputs.argmax(axis=1), np.intp)
        scoring = self.scoring(None)
        if scoring is None or self.score_threshold is None:
            return None
        return scoring.decide(self.score_threshold)

    def scoring(self, positive: int | None) -> Scoring | None:
        """A lone score, else the positive class's."""
        index = self.score_class if self.has_lone_score else positive
        if self.outputs is None or index is None:
            return None
        name = self.classes[index]
        own = self._real(self.outputs[:, 0 if self.has_lone_score else index])
        if self.has_lone_score:
            otherwise = np.full(len(self), 1 - index)
            meaning = f"the score of {name}"
            return Scoring(index, own, otherwise, self.score_threshold, meaning, self.coding)
        otherwise = np.delete(self.outputs, index, axis=1).argmax(axis=1)
        otherwise += otherwise >= index
        if self._even_odds is not None:
            default = self._even_odds if len(self.classes) == 2 else None
            return Scoring(index, own, otherwise, default, f"the score of {name}", self.coding)
        # A logit means nothing alone: only its lead over the others does.
        lead = own - self._real(self.outputs[np.arange(len(self)), otherwise])
        meaning = f"the lead of {name} over the best other class"
        return Scoring(index, lead, otherwise, 0.0, meaning, replace(self.coding, zero_point=0))

    def scores(self, positive: int | None) -> NDArray[np.float64] | None:
        """What a threshold would apply to, else each input's highest output."""
        if scoring := self.scoring(positive):
            return scoring.values
        return None if self.outputs is None else self._real(self.outputs.max(axis=1))

    @cached_property
    def rankings(self) -> tuple[dict[int, Ranking], Ranking | None]:
        """By class, and their mean. All inputs must have labels."""
        if self.outputs is None:
            return {}, None
        if self.outputs.shape[1] > 2:
            return rank_classes(self.labels, list(self.outputs.T.copy()), self.recordings)
        columns = []
        for index in range(2):
            scoring = self.scoring(index)
            if scoring is None:
                return {}, None
            columns.append(scoring.values if scoring.class_index == index else -scoring.values)
        return rank_classes(self.labels, columns, self.recordings)

    @cached_property
    def _even_odds(self) -> float | None:
        """The score that means one half, if the outputs are a softmax's, perhaps as raw int8."""
        if self.outputs is None:
            return None
        is_raw = self.coding == _RAW_INT8
        shares = self._real(self.outputs[:: len(self) // _SOFTMAX_SAMPLE + 1])
        if is_raw:
            shares = (shares + 128) / 256
        slack = 0.02 + shares.shape[1] / 512  # Each int8 output is rounded to 1/256.
        if shares.min() < 0 or not np.allclose(shares.sum(axis=1), 1, atol=slack):
            return None
        return 0.0 if is_raw else 0.5

    def _real(self, raw: NDArray[Any]) -> NDArray[np.float64]:
        # In float64, so that close scores from a table stay apart.
        return (raw.astype(np.float64) - self.coding.zero_point) * self.coding.scale


def task_of(setup: Setup) -> Task:
    return setup.dataset.task if setup.dataset else Task.CLASSIFICATION


def ran_on_host(session: Session) -> bool:
    """With no board, the deployed model's outputs on the host stand in for the board's."""
    setup = session.setup
    return setup.board is None and setup.host_runtime is not None and not session.has_output.any()


def has_output(session: Session) -> NDArray[np.bool_]:
    """For each row, whether `read_outputs` has one."""
    if ran_on_host(session):
        return np.asarray(session.inferences["phase"] == Phase.ACCURACY)
    return session.has_output


def read_predictions(
    session: Session, rows: NDArray[np.intp], host: DatasetArray | None = None
) -> Predictions | None:
    """Of those among `rows` that have an answer: the board's, or a model's on the host."""
    setup = session.setup
    if task_of(setup) in (Task.SEGMENTATION, Task.DETECTION, Task.REGRESSION):
        return None
    table = session.inferences
    rows = rows[has_output(session)[rows] | (table["prediction"][rows] >= 0)]
    if rows.size == 0:
        return None
    stated = table["prediction"][rows].astype(np.intp)
    if host in (DatasetArray.FLOAT_PREDICTIONS, DatasetArray.QUANTIZED_PREDICTIONS):
        imported = per_input(session, host, rows)
        stated = np.full(len(rows), -1) if imported is None else imported.astype(np.intp)
        scores, coding, is_stated = None, _PLAIN, bool((stated >= 0).all())
    else:
        scores, coding = _scores(session, rows, host)
        is_stated = host is None and bool((stated >= 0).all())
    if scores is None and not is_stated:
        return None
    labels = table["label"][rows].astype(np.intp)
    width = 0 if scores is None else max(scores.shape[1], 2)
    classes = setup.dataset.classes if setup.dataset else ()
    needed = max(width, int(labels.max()) + 1, int(stated.max()) + 1)
    classes += tuple(str(index) for index in range(len(classes), needed))
    if scores is not None and width != len(classes):
        # Outputs that cannot name every class still give answers, but no ranking.
        stated, is_stated, scores = stated if is_stated else scores.argmax(axis=1), True, None
    return Predictions(
        classes,
        rows,
        table["input_index"][rows],
        labels,
        table["unix_time_s"][rows],
        stated if is_stated else None,
        scores,
        coding,
        *_lone_score_rule(setup, classes, scores, coding),
        per_input(session, DatasetArray.RECORDINGS, rows),
    )


def read_outputs(
    session: Session, rows: NDArray[np.intp], host: DatasetArray | None
) -> tuple[NDArray[Any], TensorFacts] | None:
    """The raw outputs for these rows' inputs, and their coding."""
    model = session.setup.float_model if host is DatasetArray.FLOAT_OUTPUTS else session.setup.model
    coding = model.output if model and model.output else _PLAIN
    if host is None and not ran_on_host(session):
        if session.outputs is None or not session.has_output[rows].all():
            return None
        return session.outputs.take(rows, axis=0), coding
    outputs = per_input(session, host or DatasetArray.QUANTIZED_OUTPUTS, rows)
    return None if outputs is None else (outputs, coding)


def per_input(session: Session, name: DatasetArray, rows: NDArray[np.intp]) -> NDArray[Any] | None:
    """A dataset array's entry for each row, if it has them all."""
    array, inputs = session.array(name), session.inferences["input_index"][rows]
    if array is None or inputs.min() < 0 or inputs.max() >= len(array):
        return None
    return array.take(inputs, axis=0)


def _scores(
    session: Session, rows: NDArray[np.intp], host: DatasetArray | None
) -> tuple[NDArray[Any] | None, TensorFacts]:
    found = read_outputs(session, rows, host)
    if found is None:
        return None, _PLAIN
    outputs, coding = found[0].reshape(len(rows), -1), found[1]
    if outputs.dtype.kind == "f":
        outputs = np.nan_to_num(outputs, nan=-_HUGE, posinf=_HUGE, neginf=-_HUGE)
    if task_of(session.setup) is Task.ANOMALY and outputs.shape[1] > 1:
        return _reconstruction_errors(session, rows, dequantize(outputs, coding)), _PLAIN
    if coding is _PLAIN and -128 <= outputs.min() < 0 and outputs.max() <= 127:
        return outputs, _PLAIN if (outputs % 1).any() else _RAW_INT8
    return outputs, coding


def _reconstruction_errors(
    session: Session, rows: NDArray[np.intp], outputs: NDArray[Any]
) -> NDArray[np.float64] | None:
    inputs, model = per_input(session, DatasetArray.INPUTS, rows), session.setup.model
    if inputs is None or inputs.size != outputs.size or model is None or model.input is None:
        return None
    errors = dequantize(inputs, model.input).reshape(outputs.shape) - outputs
    return np.asarray(np.square(errors, dtype=np.float64).mean(axis=1, keepdims=True))


def _lone_score_rule(
    setup: Setup, classes: tuple[str, ...], scores: NDArray[Any] | None, coding: TensorFacts
) -> tuple[int | None, float | None]:
    """The class that a lone score speaks for, and its default threshold."""
    if scores is None or scores.shape[1] > 1:
        return None, None
    if setup.score_class in classes:
        return classes.index(setup.score_class), setup.score_threshold
    if task_of(setup) is Task.ANOMALY:
        return 1, setup.score_threshold
    if setup.model is None or setup.model.output is None:
        return None, setup.score_threshold
    real = dequantize(scores, coding)
    return 1, 0.5 if real.min() >= 0 and real.max() <= 1 else 0.0
