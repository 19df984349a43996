"""How long an inference takes."""

from collections.abc import Iterator

from analysis.results import Evaluation
from reports.document import Block, Section, section
from reports.plots.latency import draw_latencies
from reports.tables import (
    Sessions,
    by_session,
    figure_tables,
    known_figures,
    session_plots,
    unknown_figures,
)

_LATENCIES = ("latency.cold", "latency.p50", "latency.p95", "latency.p99", "latency.max")


def latency_section(evaluation: Evaluation) -> Section:
    return section("Latency", _blocks(evaluation.sessions))


def _blocks(sessions: Sessions) -> Iterator[Block]:
    if not known_figures(sessions, _LATENCIES):
        return
    yield from figure_tables(sessions, _LATENCIES)
    yield from figure_tables(sessions, ("model.macs", "efficiency.cycles_per_mac"))
    timed = {one.name: one.analysis.latencies_s for one in sessions}
    spread = {name for name, runs_s in timed.items() if runs_s.size and runs_s[0] < runs_s[-1]}
    steady = {name for name, runs_s in timed.items() if runs_s.size > 1} - spread
    if spread:
        yield from session_plots(
            draw_latencies,
            [one for one in sessions if one.name in spread],
            "Timed runs, on a logarithmic scale so that a single slow one shows. "
            "The lines mark P50, P95 and P99.",
        )
    yield unknown_figures("", sessions, (*_LATENCIES, "efficiency.cycles_per_mac"))
    yield by_session(
        "", sessions, lambda one: ["Every timed run took the same time."] * (one.name in steady)
    )
