"""Accuracy and its kin, class by class, and what quantising and deploying lost."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from analysis.catalogue import FIGURES
from analysis.formatting import error_in_words, outcome_name
from analysis.quality.decisions import ThresholdSource
from analysis.results import ClassQuality, Evaluation, Quality, SessionEvaluation
from reports.document import Block, Cell, Plot, Section, Table, Tone, section
from reports.plots.quality import confusion_plot, curve_plots, regression_plots
from reports.sections.levels import level_blocks
from reports.tables import (
    NumberColumn,
    Sessions,
    by_session,
    figure_column,
    figure_tables,
    from_columns,
    plain_column,
    session_plots,
    stacked,
    titled,
)

_OVERALL = (
    *("accuracy.top1", "accuracy.dataset_top1", "accuracy.majority", "accuracy.top5"),
    *("accuracy.balanced", "accuracy.miou", "accuracy.map", "accuracy.map50"),
    *("regression.mae", "regression.rmse", "regression.r2"),
)
_OF_A_CLASS = (
    *("accuracy.recall", "accuracy.false_alarm_rate", "accuracy.precision"),
    *("accuracy.dataset_precision", "accuracy.f1", "accuracy.dataset_f1"),
    *("accuracy.auc", "accuracy.pr_auc"),
)
_BY_CLASS = "The figures of each class are at the dataset's balance of classes."
_MOST_CLASSES_IN_ONE_TABLE = 3
_MOST_CLASSES_IN_A_MATRIX = 16
_MOST_HEADER_CHARACTERS = 60
_MOST_CLASS_ROWS = 300  # In the whole report; JSON has them all.
_LISTED = 12


def quality_section(evaluation: Evaluation) -> Section:
    return section("Quality", _blocks(evaluation))


def _blocks(evaluation: Evaluation) -> Iterator[Block]:
    sessions = evaluation.sessions
    yield by_session("", sessions, lambda one: [one.quality.advice] if one.quality else [])
    yield from figure_tables(sessions, _OVERALL)
    yield from figure_tables(sessions, _OF_A_CLASS)
    if fitted := [one for one in sessions if one.figures["regression.mae"].value is not None]:
        yield from session_plots(
            regression_plots, fitted, "A perfect answer lies on the line.", 2.4
        )
    if with_curves := [one for one in sessions if one.quality and one.quality.curves]:
        quality = with_curves[0].quality
        subject = quality.positive if quality and quality.positive else "each class, averaged,"
        yield from session_plots(
            curve_plots,
            with_curves,
            f"ROC and precision-recall curves of {subject} against the rest.",
            2.3,
        )
    small = {one.name: table for one in sessions if (table := _small_matrix(one.quality))}
    yield from stacked(small, sessions)
    for session in sessions:
        if session.quality and session.name not in small and len(session.quality.classes) > 2:
            yield from _classes(session, session.quality, sessions)
        if session.analysis.overlap:
            yield _overlap_table(session, sessions)
    yield from level_blocks(sessions)


def _small_matrix(quality: Quality | None) -> Table | None:
    """With a few classes, their scores fit beside it."""
    if (
        not quality
        or quality.confusion is None
        or len(quality.classes) > _MOST_CLASSES_IN_ONE_TABLE
    ):
        return None
    counts = _matrix_columns(
        quality.classes, quality.confusion, "Said\n", quality.decisions.positive
    )
    caption = _BY_CLASS * bool(quality.population.is_stated.any())
    if quality.threshold_source is ThresholdSource.TUNED:
        caption = f"{caption} Where a threshold is tuned, the counts are held out.".strip()
    return from_columns("Confusion matrix", [*counts, *_score_columns(quality.per_class)], caption)


def _classes(session: SessionEvaluation, quality: Quality, sessions: Sessions) -> Iterator[Block]:
    matrix, title = quality.confusion, titled("Confusion matrix", session, sessions)
    if matrix is not None and len(matrix) <= _MOST_CLASSES_IN_A_MATRIX:
        caption = "Rows are the truth, and columns what the model said."
        yield from_columns(title, _matrix_columns(quality.classes, matrix, ""), caption)
    elif matrix is not None:
        yield Plot(lambda: [confusion_plot(quality.classes, matrix)], f"{title}.", 3.8)
        yield _commonest_errors(titled("Commonest errors", session, sessions), quality, matrix)
    rows, title = list(quality.per_class), "By class"
    if len(rows) * len(sessions) > _MOST_CLASS_ROWS:
        tested = [row for row in rows if row.count]
        rows, title = sorted(tested, key=lambda row: row.f1.value or 0)[:_LISTED], "Weakest classes"
    rows.append(quality.overall)
    names = plain_column("Class", (row.name for row in rows))
    counts = plain_column("Inputs", (row.count for row in rows))
    yield from_columns(
        titled(title, session, sessions),
        [names, counts, *_score_columns(rows)],
        _BY_CLASS * bool(quality.population.is_stated.any()),
    )


def _score_columns(rows: Sequence[ClassQuality]) -> list[NumberColumn]:
    figures = {
        "accuracy.recall": [row.recall for row in rows],
        "accuracy.precision": [row.precision for row in rows],
        "accuracy.f1": [row.f1 for row in rows],
        "accuracy.auc": [row.auc for row in rows],
    }
    if len(rows) == 2:  # Both classes have the one area, which stands above.
        del figures["accuracy.auc"]
    return [
        figure_column(FIGURES[name].title, column, name)
        for name, column in figures.items()
        if any(figure.value is not None for figure in column)
    ]


def _matrix_columns(
    classes: Sequence[str], matrix: NDArray[np.int64], prefix: str, positive: int | None = None
) -> list[NumberColumn]:
    names, headers = list(classes), [prefix + name for name in classes]
    if sum(map(len, classes)) > _MOST_HEADER_CHARACTERS:
        names = [f"{number}. {name}" for number, name in enumerate(classes, 1)]
        headers = [f"{prefix}{number}" for number in range(1, len(classes) + 1)]
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    columns = [plain_column("Truth", names)]
    for said, header in enumerate(headers):
        cells = [
            Cell(
                f"{count:,}",
                Tone.PLAIN if count else Tone.MUTED,
                outcome_name(truth, said, positive),
                float(shares[truth, said]),
            )
            for truth, count in enumerate(matrix[:, said].tolist())
        ]
        columns.append((header, cells))
    return columns


def _commonest_errors(title: str, quality: Quality, matrix: NDArray[np.int64]) -> Table:
    truths, answers = np.nonzero(matrix)
    order = np.argsort(-matrix[truths, answers] * (truths != answers), kind="stable")[:_LISTED]
    rows = tuple(
        (
            Cell(error_in_words(quality.classes[truth], quality.classes[said])),
            Cell(f"{matrix[truth, said]:,}"),
            Cell(f"{matrix[truth].sum():,}"),
        )
        for truth, said in zip(truths[order], answers[order], strict=True)
        if truth != said
    )
    return Table(title, ("Error", "Count", "Of the class's inputs"), rows)


def _overlap_table(session: SessionEvaluation, sessions: Sessions) -> Table:
    overlap, dataset = session.analysis.overlap, session.analysis.setup.dataset
    by_class = overlap.by_class if overlap else {}
    names = dict(enumerate(dataset.classes if dataset else ()))
    return from_columns(
        titled("Intersection over union", session, sessions),
        [
            plain_column("Class", (names.get(index, str(index)) for index in by_class)),
            figure_column("IoU", list(by_class.values()), "accuracy.miou"),
        ],
    )
