"""What changed from a baseline, by layer and by state."""

from collections.abc import Iterator, Sequence

from analysis.compare.differences import within_uncertainty
from analysis.energy.comparison import LayerChange, StateChange, layer_changes, state_changes
from analysis.energy.results import LayerTime
from analysis.results import SessionEvaluation
from core.figure import Figure
from reports.document import Block, Cell, Plot, Table, Tone
from reports.plots.application import wake_overlay_plot
from reports.plots.current import overlay_plot
from reports.plots.data import PlotData
from reports.sections.energy import layer_shape
from reports.tables import NumberColumn, figure_cell, figure_column, from_columns, plain_column

_CAPTION = (
    "Errors that both sessions share cancel in the change, so its margin can be far smaller than "
    "theirs. A change beyond its margin is in bold."
)


def energy_change_blocks(
    session: SessionEvaluation, baseline: SessionEvaluation
) -> Iterator[Block]:
    """The two waveforms over one another, and the tables that the sessions have data for."""
    pair = (baseline, session)
    has_cycles = all(one.analysis.application.example for one in pair)
    if has_cycles or all(one.analysis.energy.average for one in pair):

        def panels() -> list[PlotData]:
            plot = wake_overlay_plot(pair) if has_cycles else overlay_plot(pair)
            return [plot] if plot else []

        yield Plot(panels)
    between = f"from {baseline.name} to {session.name}"
    if layers := layer_changes(session.analysis.energy, baseline.analysis.energy):
        yield _layer_table(f"Change by layer, {between}", layers)
    if states := state_changes(session, baseline):
        yield _state_table(f"Change in the charge of each state, {between}", states)


def _tone(change: Figure) -> Tone:
    is_real = change.uncertainty is not None and not within_uncertainty(change)
    return Tone.STRONG if is_real else Tone.PLAIN


def _time(layers: Sequence[LayerTime]) -> Figure:
    times_s = [layer.duration_s for layer in layers if layer.duration_s is not None]
    return Figure(sum(times_s) if len(times_s) == len(layers) else None, "s")


def _shapes(change: LayerChange) -> str:
    before, after = (
        layer_shape(side[-1].facts) if side else "none" for side in (change.before, change.after)
    )
    return after if before == after else f"{before} → {after}"


def _before_and_after(title: str, pairs: Sequence[tuple[Figure, Figure]]) -> list[NumberColumn]:
    """Two columns under one prefix."""
    unit, cells = figure_column("", [figure for pair in pairs for figure in pair])
    return [(f"{title} before\n{unit}", cells[::2]), (f"{title} after\n{unit}", cells[1::2])]


def _layer_table(title: str, changes: Sequence[LayerChange]) -> Table:
    columns = [
        ("Layer", [Cell(one.name, _tone(one.change)) for one in changes]),
        plain_column("Output", map(_shapes, changes)),
        *_before_and_after("Time", [(_time(one.before), _time(one.after)) for one in changes]),
    ]
    if changes[0].change.value is None:
        return from_columns(title, columns, text_columns=2)
    header, cells = figure_column("Change", [one.change for one in changes])
    columns += [
        *_before_and_after("Energy", [(one.energy_before, one.energy_after) for one in changes]),
        (
            header,
            [
                Cell(c.text, _tone(one.change), c.margin)
                for c, one in zip(cells, changes, strict=True)
            ],
        ),
    ]
    return from_columns(title, columns, _CAPTION, text_columns=2)


def _state_table(title: str, changes: Sequence[StateChange]) -> Table:
    def cell(figure: Figure, tone: Tone = Tone.PLAIN) -> Cell:
        shown = figure_cell(figure, "application.charge_per_wake")
        return Cell(shown.text, tone, shown.margin)

    rows = tuple(
        (Cell(one.name), cell(one.before), cell(one.after), cell(one.change, _tone(one.change)))
        for one in changes
    )
    has_margins = any(one.change.uncertainty is not None for one in changes)
    return Table(
        title, ("State", "Before", "After", "Change"), rows, caption=_CAPTION * has_margins
    )
