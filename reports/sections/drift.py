"""One model over time."""

from collections.abc import Iterator

from analysis.drift.trend import format_date
from analysis.formatting import join_words
from analysis.results import Drift, Evaluation
from reports.document import Block, Paragraph, Plot, Section, Tone, section
from reports.plots.drift import trend_plot
from reports.tables import figure_column, from_columns, plain_column


def drift_section(evaluation: Evaluation) -> Section:
    return section("Drift", (block for drift in evaluation.drift for block in _blocks(drift)))


def _blocks(drift: Drift) -> Iterator[Block]:
    periods = drift.periods
    trends = [
        (title, figures, name)
        for title, figures, name in (
            ("Recall", [one.recall for one in periods], "accuracy.recall"),
            ("Precision", [one.precision for one in periods], "accuracy.precision"),
            ("Cost per decision", [one.cost for one in periods], "cost.per_decision"),
            ("Shift in scores", [one.score_shift for one in periods], None),
        )
        if any(figure.value is not None for figure in figures)
    ]
    dates = [format_date(one.start, periods) for one in periods]
    yield from_columns(
        join_words(drift.sessions, 4),
        [
            plain_column("From (UTC)", dates),
            plain_column("Inputs", (one.count for one in periods)),
            *(figure_column(*trend) for trend in trends),
        ],
        "The shift is the Kolmogorov-Smirnov distance from the first period. It needs no labels.",
    )
    yield Paragraph(drift.trend)
    yield from (Paragraph(alarm, Tone.BAD) for alarm in drift.alarms)
    if trends:
        starts = [one.start for one in periods]
        yield Plot(lambda: [trend_plot(starts, *trend) for trend in trends])
