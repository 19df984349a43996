"""Energy and power, where they go, and what they mean for a battery."""

from collections.abc import Container, Iterator
from dataclasses import replace
from functools import partial

from analysis.energy.results import AveragedInference, LayerEnergy
from analysis.formatting import format_percent
from analysis.results import Evaluation, SessionEvaluation
from core.figure import Figure
from metrics.uncertainty import Source
from recordings.contents import Origin
from reports.document import Block, Cell, Paragraph, Plot, Section, Table, Tone, section
from reports.plots.current import average_plot, current_plots
from reports.plots.data import PlotData
from reports.tables import (
    Sessions,
    by_session,
    figure_column,
    figure_tables,
    from_columns,
    known_figures,
    plain_column,
    session_plots,
    titled,
    unknown_figures,
)

_OF_AN_INFERENCE = (
    *("energy.per_inference", "energy.above_idle", "efficiency.tops_per_watt"),
    *("power.mean", "power.peak", "power.idle"),
)
_IN_THE_FIELD = ("energy.per_decision", "battery.life")
_OF_THE_RECORDING = (
    "waveform.samples",
    "waveform.duration",
    "waveform.mean_current",
    "waveform.energy",
)
_MOST_PLOTS = 4
SPLIT = ("power.standing", "power.compute", "power.memory_access")


def energy_section(evaluation: Evaluation) -> Section:
    return section("Energy", _energy_blocks(evaluation))


def _energy_blocks(evaluation: Evaluation) -> Iterator[Block]:
    sessions = evaluation.sessions
    recorded = [one for one in sessions if one.analysis.overview is not None]
    if not recorded:
        return
    yield from figure_tables(sessions, _OF_AN_INFERENCE)
    yield from session_plots(current_plots, recorded)
    yield unknown_figures("", sessions, _OF_AN_INFERENCE)
    yield by_session("", sessions, lambda one: [one.analysis.energy.method, _largest_term(one)])
    yield from figure_tables(sessions, _IN_THE_FIELD, "In the field")
    if evaluation.requirements.battery:
        yield unknown_figures("", sessions, ["battery.life"])
    # A bench's recording is mostly its own pauses and traffic.
    recorded = [
        one
        for one in recorded
        if one.analysis.setup.origin is Origin.IMPORTED or one.analysis.energy.budget is None
    ]
    yield from figure_tables(recorded, _OF_THE_RECORDING, "The whole recording")


def _largest_term(session: SessionEvaluation) -> str | None:
    budget = session.analysis.energy.budget
    if budget is None or budget.expanded is None:
        return None
    margin = format_percent(budget.expanded)
    return f"The energy is good to ± {margin}; the largest term is {budget.largest}."


def budget_table(sessions: Sessions) -> Table:
    sessions = [one for one in sessions if one.analysis.energy.budget]
    budgets = [one.analysis.energy.budget for one in sessions if one.analysis.energy.budget]

    def percent(share: float | None, is_largest: bool = False) -> Cell:
        if share is None:
            return Cell("unknown", Tone.MUTED)
        return Cell(
            format_percent(share).removesuffix(" %"), Tone.STRONG if is_largest else Tone.PLAIN
        )

    columns = [
        (
            f"{source.capitalize()}\n%",
            [
                percent(
                    one.terms.get(source, 0), one.expanded is not None and one.largest is source
                )
                for one in budgets
            ],
        )
        for source in Source
        if any(source in one.terms for one in budgets)
    ]
    return from_columns(
        "Uncertainty budget of the energy per inference",
        [
            plain_column("Session", (one.name for one in sessions)),
            *columns,
            ("Total at 95 %\n%", [percent(one.expanded) for one in budgets]),
        ],
        "Terms are relative standard uncertainties, with the largest in bold. "
        "The total is twice their root sum of squares.",
    )


def layers_section(evaluation: Evaluation) -> Section:
    sessions = evaluation.sessions
    # Among many sessions, a plot of each would bury the one that matters.
    plotted = (
        {one.name for one in sessions}
        if len(sessions) <= _MOST_PLOTS
        else {evaluation.comparison.recommended or sessions[0].name}
    )
    return section(
        "Where the energy goes", [*layer_blocks(sessions, plotted), *split_blocks(sessions)]
    )


def layer_blocks(sessions: Sessions, plotted: Container[str] = ()) -> Iterator[Block]:
    for session in sessions:
        layers, average = session.analysis.energy.layers, session.analysis.energy.average
        if len(layers) == 1 and layers[0].grouped:
            yield Paragraph(
                f"The layers of {session.name} are too short for the meter or the board's "
                "decoupling to tell apart."
            )
            continue
        if layers:
            yield _layer_table(titled("Energy by layer", session, sessions), layers)
        if layers and average and session.name in plotted:
            caption = f"The current of {session.name}, with the bands of the table above."
            yield Plot(partial(_layer_plots, average, layers), caption)


def _layer_plots(average: AveragedInference, layers: tuple[LayerEnergy, ...]) -> list[PlotData]:
    return [average_plot(average, layers)]


def split_blocks(sessions: Sessions) -> Iterator[Block]:
    if split := [one for one in sessions if known_figures([one], SPLIT)]:
        yield from figure_tables(split, SPLIT, "Where the power goes (an estimate)")
        yield unknown_figures("", split, SPLIT)
        yield _loads_table(split)


def _layer_table(title: str, layers: tuple[LayerEnergy, ...]) -> Table:
    share_title, shares = figure_column("Share", [one.share for one in layers], "memory.ram_share")
    shaded = [
        replace(cell, shade=one.share.value or 0) for cell, one in zip(shares, layers, strict=True)
    ]
    names = (f"{one.name}{' *' if one.grouped else ''}" for one in layers)
    return from_columns(
        title,
        [
            plain_column("Band", map(str, range(1, len(layers) + 1))),
            plain_column("Layer", names),
            figure_column("Time", [Figure(one.duration_s, "s") for one in layers]),
            figure_column("MACs", [Figure(one.macs, "") for one in layers]),
            plain_column(
                "Cycles per MAC",
                (f"{one.cycles_per_mac:.2f}" if one.cycles_per_mac else "" for one in layers),
            ),
            figure_column("Energy", [one.energy for one in layers]),
            (share_title, shaded),
        ],
        "* Layers too short for the meter or the board's decoupling are grouped."
        if any(one.grouped for one in layers)
        else "",
        text_columns=2,
    )


def _loads_table(sessions: Sessions) -> Table:
    loads = [dict(one.analysis.energy.reference_loads) for one in sessions]
    columns = [
        figure_column(name.capitalize(), [one.get(name, Figure(None, "W")) for one in loads])
        for name in dict.fromkeys(name for one in loads for name in one)
    ]
    return from_columns(
        "The reference loads behind that estimate",
        [plain_column("Session", (one.name for one in sessions)), *columns],
        "The firmware runs each load briefly. How well a load stands for a kernel is not known.",
    )
