"""What changed from a baseline, by layer and by state."""

from collections.abc import Iterator, Sequence

from analysis.compare.differences import within_uncertainty
from analysis.energy.comparison import LayerChange, StateChange, layer_changes, state_changes
from analysis.energy.results import LayerTime
from analysis.formatting import format_change, signed
from analysis.results import SessionEvaluation
from core.figure import Figure
from reports.document import Block, Cell, Plot, Table, Tone
from reports.plots.application import wake_overlay_plot
from reports.plots.current import overlay_plot
from reports.plots.data import PlotData
from reports.tables import (
    NumberColumn,
    difference_cell,
    figure_cell,
    figure_column,
    from_columns,
    layer_shape,
    plain_column,
    without_empty_columns,
)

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
    shapes = (layer_shape(side[-1].facts) for side in (change.before, change.after) if side)
    return " → ".join(dict.fromkeys(shapes))


def _name(change: LayerChange) -> str:
    """A removed layer has the baseline's number, which a new layer may have too."""
    return change.name + (" (removed)" if not change.after else "" if change.before else " (added)")


def _before_and_after(
    title: str, changes: Sequence[LayerChange], pairs: Sequence[tuple[Figure, Figure]]
) -> list[NumberColumn]:
    """Two columns under one prefix, which are empty where a model has no such layer."""
    unit, shown = figure_column("", [figure for pair in pairs for figure in pair])
    sides = (side for change in changes for side in (change.before, change.after))
    cells = [cell if side else Cell("") for cell, side in zip(shown, sides, strict=True)]
    return [(f"{title} before\n{unit}", cells[::2]), (f"{title} after\n{unit}", cells[1::2])]


def _layer_table(title: str, changes: Sequence[LayerChange]) -> Table:
    columns = [
        ("Layer", [Cell(_name(one), _tone(one.change)) for one in changes]),
        plain_column("Output", map(_shapes, changes)),
        *_before_and_after(
            "Time", changes, [(_time(one.before), _time(one.after)) for one in changes]
        ),
    ]
    if changes[0].change.value is None:
        columns.append(plain_column("Change", map(_time_change, changes)))
        return without_empty_columns(from_columns(title, columns, text_columns=2))
    energies = [(one.energy_before, one.energy_after) for one in changes]
    header, cells = figure_column("Change", [one.change for one in changes])
    toned = [
        Cell(signed(cell.text, one.change.value or 0), _tone(one.change), cell.margin)
        for cell, one in zip(cells, changes, strict=True)
    ]
    columns += [*_before_and_after("Energy", changes, energies), (header, toned)]
    return without_empty_columns(from_columns(title, columns, _CAPTION, text_columns=2))


def _time_change(change: LayerChange) -> str:
    before_s, after_s = _time(change.before).value, _time(change.after).value
    return format_change(round(after_s / before_s - 1, 3)) if before_s and after_s else ""


def _state_table(title: str, changes: Sequence[StateChange]) -> Table:
    name = "application.charge_per_wake"
    rows = tuple(
        (
            Cell(one.name),
            figure_cell(one.before, name),
            figure_cell(one.after, name),
            difference_cell(one.change, name, _tone(one.change)),
        )
        for one in changes
    )
    has_margins = any(one.change.uncertainty is not None for one in changes)
    return Table(
        title, ("State", "Before", "After", "Change"), rows, caption=_CAPTION * has_margins
    )
