"""The product in the field: its states, its cycle and its battery."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from analysis.catalogue import FIGURES, Group, state_figure
from analysis.formatting import format_percent, sentence
from analysis.requirements import SECONDS_PER_YEAR, Battery
from analysis.results import Evaluation, SessionEvaluation
from core.figure import Figure
from core.units import format_quantity
from reports.document import Block, Cell, Paragraph, Plot, Section, Table, Tone, section
from reports.plots.application import charge_plot, cycle_plots, life_plot, wake_overlay_plot
from reports.plots.data import PlotData
from reports.tables import (
    Sessions,
    figure_cell,
    figure_column,
    figure_tables,
    from_columns,
    known_figures,
    plain_column,
    unknown_figures,
)

_IN_THE_FIELD = ("battery.life", "energy.per_decision")
_MOST_CYCLES_DRAWN = 2
_NOTABLE_SHARE = 0.01


def application_section(evaluation: Evaluation) -> Section:
    sessions = evaluation.sessions
    recordings = [one for one in sessions if shows_states(one)] or _host_application(sessions)
    is_on_page_one = len(sessions) == 1 and sessions[0].analysis.is_of_a_product
    is_drawn = len(recordings) <= _MOST_CYCLES_DRAWN and not is_on_page_one
    blocks = [
        *_cycle_blocks(recordings, is_drawn),
        *_battery_blocks(evaluation, sessions, recordings),
    ]
    return section("Application" if recordings else "In the field", blocks)


def shows_states(session: SessionEvaluation) -> bool:
    return session.analysis.application.shows_a_product


def _host_application(sessions: Sessions) -> list[SessionEvaluation]:
    """The recording that the models were placed in, with no limits or verdict of its own."""
    for one in sessions:
        if recorded := one.field.application:
            return [replace(one, analysis=recorded, figures=recorded.figures, checks=())]
    return []


def cycle_picture(session: SessionEvaluation) -> Iterator[Plot]:
    if session.analysis.application.example:
        caption = f"The cycle of {session.name} that shows the most states."
        yield Plot(partial(cycle_plots, session), caption)


def _cycle_blocks(shown: Sessions, is_drawn: bool) -> Iterator[Block]:
    yield from figure_tables(shown, FIGURES.of_group(Group.APPLICATION))
    if len(shown) > 1 and any(one.analysis.application.example for one in shown):
        yield Plot(lambda: _present([wake_overlay_plot(shown)]), "One wake of each recording.")
    for session in shown:
        if is_drawn:
            yield from cycle_picture(session)
        yield state_table(session, f"States of {session.name}")


def _present(plots: Iterable[PlotData | None]) -> list[PlotData]:
    return [plot for plot in plots if plot]


def state_table(session: SessionEvaluation, title: str = "States") -> Table:
    """A row for each of the session's states, in their order, and one for the whole."""
    application = session.analysis.application
    states = application.states

    def each(quantity: str) -> list[Cell]:
        # Each cell has its own prefix, since states differ by factors of thousands.
        names = (state_figure(state.name, quantity) for state in states)
        return [*(figure_cell(session.figures[name], name) for name in names), Cell("")]

    def totals(figures: list[Figure]) -> list[Figure]:
        values = [figure.value for figure in figures if figure.value is not None]
        return [Figure(v, figures[0].unit) for v in (*values, sum(values))] if values else []

    shares = [session.figures[state_figure(one.name, "share")].value or 0 for one in states]
    charges = totals([one.total_charge for one in states])
    energies = totals([one.total_energy for one in states])
    columns = [
        ("State", [*(Cell(one.name) for one in states), Cell("Whole", Tone.STRONG)]),
        ("From", [*(Cell(one.source, Tone.MUTED) for one in states), Cell("")]),
        plain_column("Count", [*(len(one.occurrences) for one in states), ""]),
        ("Duration\nof one", each("duration")),
        *([("Charge\nof one", each("charge"))] if charges else []),
        *([("Energy\nof one", each("energy"))] if energies else []),
        figure_column("Total time", totals([Figure(one.total_s, "s") for one in states])),
        figure_column("Total charge" if charges else "Total energy", charges or energies),
        ("Share", [Cell(format_percent(s), shade=s % 1) for s in (*shares, sum(shares))]),
    ]
    notes = []
    if application.wake_level_a:
        unit = session.analysis.setup.sample_unit
        notes.append(f"Awake is above {format_quantity(application.wake_level_a, unit, 2)}.")
    if application.cycles and application.cycles.overlaps:
        notes.append("Where states overlap, the totals go to the shorter one.")
    if application.coverage < 1:
        notes.append(f"Totals are of the {format_percent(application.coverage)} that has samples.")
    return from_columns(title, columns, " ".join(notes), text_columns=2)


def _battery_blocks(
    evaluation: Evaluation, sessions: Sessions, charted: Sessions
) -> Iterator[Block]:
    """If `charted` is one recording, its charge by state is drawn beside the life."""
    battery = evaluation.requirements.battery
    yield from figure_tables(sessions, _IN_THE_FIELD, "In the field" if charted else "")
    if battery:
        yield unknown_figures("", sessions, ["battery.life"])
    if battery and known_figures(sessions, ["battery.life"]):
        yield Paragraph(_describe(battery), Tone.MUTED)
    if plots := _present(
        [charge_plot(charted[0]) if len(charted) == 1 else None, life_plot(sessions)]
    ):
        yield Plot(lambda: plots)


def model_share_sentence(session: SessionEvaluation) -> str | None:
    """What inference costs the product."""
    use, life_s = session.field, session.figures["battery.life"].value
    if use.inference_share is None or not life_s or not use.life_without_model_s:
        return None
    share = f"inference takes {format_percent(use.inference_share)} of the charge"
    lost_s = use.life_without_model_s - life_s
    if lost_s < _NOTABLE_SHARE * life_s:
        return sentence(f"{share}, and hardly shortens the battery's life")
    lost, whole = (
        str(figure_cell(Figure(each_s, "s"), "battery.life"))
        for each_s in (lost_s, use.life_without_model_s)
    )
    return sentence(f"{share}, and shortens the battery's life by {lost}, from {whole}")


def _describe(battery: Battery) -> str:
    parts = [f"The battery holds {format_quantity(battery.capacity, 'Ah')}"]
    if battery.voltage:
        parts[0] += f" at {format_quantity(battery.voltage, 'V')}"
    if battery.usable:
        parts.append(f"{format_percent(battery.usable)} of it is usable")
    if battery.self_discharge:
        parts.append(f"it loses {format_percent(battery.self_discharge * SECONDS_PER_YEAR)} a year")
    if battery.efficiency or battery.voltage:
        parts.append(f"the converter is {format_percent(battery.efficiency or 1)} efficient")
    return sentence("; ".join(parts))
