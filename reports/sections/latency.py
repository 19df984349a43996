"""How long an inference takes."""

from collections.abc import Iterator

from analysis.results import Evaluation
from reports.document import Block, Section, section
from reports.plots.latency import NARROWEST_SPREAD, latency_plots
from reports.tables import (
    Sessions,
    by_session,
    figure_tables,
    known_figures,
    session_plots,
)

_LATENCIES = ("latency.cold", "latency.p50", "latency.p95", "latency.p99", "latency.max")
_FEWEST_PLOTTED = 20  # The percentiles say all that a histogram of fewer runs would.


def latency_section(evaluation: Evaluation) -> Section:
    return section("Latency", _blocks(evaluation.sessions))


def _blocks(sessions: Sessions) -> Iterator[Block]:
    if not known_figures(sessions, _LATENCIES):
        return
    yield from figure_tables(sessions, _LATENCIES)
    yield from figure_tables(sessions, ("model.macs", "efficiency.cycles_per_mac"))
    timed = {one.name: one.analysis.inferences.steady_latencies_s for one in sessions}
    spreads = {
        name: float(1 - runs[0] / runs[-1]) for name, runs in timed.items() if runs[1:].any()
    }
    scattered = [
        one
        for one in sessions
        if spreads.get(one.name, 0) > NARROWEST_SPREAD and len(timed[one.name]) >= _FEWEST_PLOTTED
    ]
    yield from session_plots(
        latency_plots,
        scattered,
        "Timed runs, counted on a logarithmic scale so that a single slow one shows.",
    )
    steady = f"All timed runs lie within {NARROWEST_SPREAD * 100:.0f} % of one another."
    yield by_session(
        "", sessions, lambda one: [steady] * (spreads.get(one.name, 1) <= NARROWEST_SPREAD)
    )
