"""Energy and power, and where they go."""

from collections.abc import Container, Iterator
from dataclasses import replace
from functools import partial

from analysis.catalogue import FIGURES, Group
from analysis.energy.results import AveragedInference, EnergyAnalysis, LayerEnergy
from analysis.energy.split import SPLIT_FIGURES
from analysis.formatting import format_percent
from analysis.results import Evaluation, SessionEvaluation
from core.figure import Figure
from core.units import format_quantity
from metrics.estimate import Source
from recordings.contents import Origin
from reports.document import Block, Cell, Plot, Section, Table, Tone, section
from reports.plots.current import average_plot, current_plots
from reports.plots.data import PlotData
from reports.sections.application import shows_states
from reports.sections.changes import full_views
from reports.tables import (
    NumberColumn,
    Sessions,
    by_session,
    figure_column,
    figure_tables,
    from_columns,
    known_figures,
    layer_shape,
    plain_column,
    session_plots,
    session_table,
    titled,
    unknown_figures,
    without_empty_columns,
)

_OF_AN_INFERENCE = (
    *("energy.per_inference", "energy.mean_per_inference", "energy.above_idle"),
    *("efficiency.tops_per_watt", "power.mean", "power.peak"),
)
_BETWEEN_INFERENCES = ("power.idle", "power.sleep", "energy.wake")
_MOST_PLOTS = 4


def energy_section(evaluation: Evaluation) -> Section:
    return section("Energy", _energy_blocks(evaluation))


def _drawn_as_change(evaluation: Evaluation) -> set[str]:
    pairs = [
        pair for pair in full_views(evaluation) if all(o.analysis.energy.average for o in pair)
    ]
    return {one.name for pair in pairs for one in pair}


def _drawn_by_layer(evaluation: Evaluation) -> set[str]:
    """Among many sessions, a plot of each would bury the one that matters."""
    sessions = evaluation.sessions
    names = {o.name for o in sessions if o.analysis.energy.layers and o.analysis.energy.average}
    if len(sessions) > _MOST_PLOTS:
        names &= {evaluation.comparison.recommended or sessions[0].name}
    return names - _drawn_as_change(evaluation)


def _energy_blocks(evaluation: Evaluation) -> Iterator[Block]:
    sessions = evaluation.sessions
    recorded = [one for one in sessions if one.analysis.overview is not None]
    if not recorded:
        return
    # A recorded application has no figure of an inference unless a line marks it.
    inferring = [
        one for one in recorded if one.analysis.setup.model or len(one.analysis.inferences)
    ]
    on_bench = [one for one in inferring if one.analysis.setup.origin is not Origin.IMPORTED]
    yield from figure_tables(inferring, _OF_AN_INFERENCE)
    captures = [one for one in recorded if _is_a_capture(one)]
    # Cycles, layers and changes have plots of their own, which show the same waveforms.
    plotted = [
        one
        for one in recorded
        if (one.analysis.energy.average or _is_a_capture(one))
        and (one.analysis.setup.model or not shows_states(one))
    ]
    elsewhere = _drawn_by_layer(evaluation) | _drawn_as_change(evaluation)
    if any(one.name not in elsewhere for one in plotted):
        yield from session_plots(current_plots, plotted)
    of_models = [one for one in inferring if not one.analysis.is_of_a_product]
    yield unknown_figures("", of_models, _OF_AN_INFERENCE)
    yield by_session("", recorded, _accuracy)
    yield from figure_tables(on_bench, _BETWEEN_INFERENCES, "Between inferences")
    yield unknown_figures(
        "", [one for one in on_bench if one.analysis.setup.model], _BETWEEN_INFERENCES
    )
    yield from figure_tables(captures, FIGURES.of_group(Group.RECORDING), "The whole recording")


def _is_a_capture(session: SessionEvaluation) -> bool:
    """The recording of a model's run on our bench is mostly pauses and traffic."""
    analysis = session.analysis
    return analysis.setup.origin is Origin.IMPORTED or analysis.energy.budget is None


def _accuracy(session: SessionEvaluation) -> Iterator[str]:
    budget, meter = session.analysis.energy.budget, session.analysis.setup.meter
    if budget and budget.expanded is not None:
        yield f"In the energy's margin, the largest term is {budget.largest}."
    for each in meter.calibrations if meter else ():
        resistor, point = (
            format_quantity(each.resistor_ohm, "Ω"),
            format_quantity(each.current_a, "A", 3),
        )
        yield (
            f"The meter was calibrated on {each.date:%Y-%m-%d} at {point}, with {resistor} "
            f"± {100 * each.resistor_tolerance:g} %. Readings in that range are divided by "
            f"{each.gain:.4f}."
        )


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
    sessions, plotted = evaluation.sessions, _drawn_by_layer(evaluation)
    return section(
        "Where the energy goes", [*layer_blocks(sessions, plotted), *split_blocks(sessions)]
    )


def layer_blocks(sessions: Sessions, plotted: Container[str] = ()) -> Iterator[Block]:
    for session in sessions:
        layers, average = session.analysis.energy.layers, session.analysis.energy.average
        if session.analysis.energy.layer_times:
            yield _layer_table(titled("By layer", session, sessions), session.analysis.energy)
        if average and session.name in plotted:
            caption = f"The current of {session.name}, with its layers by number."
            yield Plot(partial(_layer_plots, average, layers), caption)


def _layer_plots(average: AveragedInference, layers: tuple[LayerEnergy, ...]) -> list[PlotData]:
    return [average_plot(average, layers)]


def split_blocks(sessions: Sessions) -> Iterator[Block]:
    if split := [one for one in sessions if known_figures([one], SPLIT_FIGURES)]:
        yield from figure_tables(split, SPLIT_FIGURES, "Where the power goes (an estimate)")
        yield unknown_figures("", split, SPLIT_FIGURES)
        yield _loads_table(split)


def _layer_table(title: str, energy: EnergyAnalysis) -> Table:
    """A row for each layer. A group's energy stands in the row of its longest layer."""
    times, groups = energy.layer_times, energy.layers
    columns = [
        plain_column("Layer", (one.facts.name for one in times)),
        plain_column("Output", (layer_shape(one.facts) for one in times)),
        figure_column("Time", [Figure(one.duration_s, "s") for one in times]),
        plain_column("MACs", (one.facts.macs or "" for one in times)),
        plain_column(
            "Cycles per MAC",
            (f"{one.cycles_per_mac:,.2f}" if one.cycles_per_mac else "" for one in times),
        ),
    ]
    if not groups:
        return without_empty_columns(from_columns(title, columns, text_columns=2))

    def by_layer(column: NumberColumn, above: str, below: str) -> NumberColumn:
        cells = []
        for cell, group in zip(column[1], groups, strict=True):
            longest = max(group.members, key=lambda index: times[index].duration_s or 0)
            for index in group.members:
                filler = Cell(above if index < longest else below, Tone.MUTED)
                cells.append(cell if index == longest else filler)
        return column[0], cells

    header, shares = figure_column("Share", [one.share for one in groups], "memory.ram_share")
    shaded = [
        replace(cell, shade=one.share.value or 0) for cell, one in zip(shares, groups, strict=True)
    ]
    columns += [
        by_layer(figure_column("Energy", [one.energy for one in groups]), "↓", "↑"),
        by_layer((header, shaded), "", ""),
    ]
    grouped = (
        "A layer with an arrow is too short for the meter or the board's decoupling. "
        "It is counted with the layer that the arrow points to."
    )
    caption = grouped * any(one.grouped for one in groups)
    return without_empty_columns(from_columns(title, columns, caption, text_columns=2))


def _loads_table(sessions: Sessions) -> Table:
    loads = [dict(one.analysis.energy.reference_loads) for one in sessions]
    columns = [
        figure_column(name.capitalize(), [one.get(name, Figure(None, "W")) for one in loads])
        for name in dict.fromkeys(name for one in loads for name in one)
    ]
    return session_table(
        "The reference loads behind that estimate",
        sessions,
        columns,
        "The firmware runs each load briefly. How well a load stands for a kernel is not known.",
    )
