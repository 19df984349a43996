"""The stretches of a recording that the user marked, with their notes, pictures and statistics."""

from collections.abc import Iterator

from analysis.formatting import format_value
from analysis.results import Evaluation
from analysis.session import MarkedRange
from core.figure import Figure
from reports.document import Block, Plot, Section, section
from reports.plots.current import envelope_plot
from reports.tables import figure_column, from_columns, plain_column


def marked_ranges_section(evaluation: Evaluation) -> Section:
    sessions = evaluation.sessions
    return section(
        "Marked ranges",
        (
            block
            for one in sessions
            for marked in one.analysis.marked_ranges
            for block in _blocks(
                marked, f"{one.name}: " * (len(sessions) > 1), one.analysis.setup.is_power_only
            )
        ),
    )


def _blocks(marked: MarkedRange, prefix: str, is_power_only: bool) -> Iterator[Block]:
    summary, current = marked.summary, marked.summary.current
    quantity, unit = ("power", "W") if is_power_only else ("current", "A")
    figures = {
        "Duration": Figure(summary.duration_s, "s"),
        f"Mean {quantity}": Figure(current.mean if current.count else None, unit),
        "Lowest": Figure(current.minimum if current.count else None, unit),
        "Highest": Figure(current.maximum if current.count else None, unit),
        **({} if is_power_only else {"Charge": Figure(summary.charge_c, "C")}),
        "Energy": Figure(summary.energy_j, "J"),
    }
    coverage = f"Charge and energy are of the {100 * summary.coverage:.4g} % that has samples."
    start = plain_column("From", [format_value(marked.marker.time_s, unit="s")])
    yield from_columns(
        prefix + (marked.marker.text or "A range with no note"),
        [start, *(figure_column(title, [figure]) for title, figure in figures.items())],
        coverage * bool(current.missing),
    )
    yield Plot(
        lambda: [envelope_plot(marked.envelope, marked.rate_hz, is_power_only)], height_in=1.6
    )
