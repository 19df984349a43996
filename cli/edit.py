"""The edit command."""

import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from cli.import_ import option
from core.errors import InputError, suggest
from core.units import format_quantity, parse_quantity
from recordings.annotations import (
    Annotations,
    Corrections,
    LevelState,
    LineState,
    Marker,
    RangeState,
    StateDefinition,
    TextState,
    parse_tag,
    parse_text_state,
)
from recordings.corrections import corrected_setup, with_corrections
from recordings.importers.options import ImportOptions, Tolerances

if TYPE_CHECKING:
    from recordings.session import Session

Item = TypeVar("Item")


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def edit(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(metavar="SESSION")],
    tag: Annotated[list[str] | None, _option("KEY=VALUE", "Add or change a tag.")] = None,
    note: Annotated[list[str] | None, _option("TEXT", "Add a note.")] = None,
    marker: Annotated[
        list[str] | None,
        _option("TIME[..TIME][=TEXT]", "Add a marker or a pair, as in 1s..2s=boot."),
    ] = None,
    shunt: Annotated[str | None, _option("2ohm", "The shunt's true value.")] = None,
    gain: Annotated[str | None, _option("50", "The amplifier's or probe's true gain.")] = None,
    voltage: Annotated[str | None, _option("3.3V", "The supply's true voltage.")] = None,
    gain_tolerance: Annotated[str | None, option("gain_tolerance", "3%")] = None,
    offset_tolerance: Annotated[str | None, option("offset_tolerance", "1uA")] = None,
    shunt_tolerance: Annotated[str | None, option("shunt_tolerance", "1%")] = None,
    voltage_tolerance: Annotated[str | None, option("voltage_tolerance", "20mV")] = None,
    line: Annotated[
        list[str] | None, _option("D1=NAME", "A state while a line is high, or low with ~D1.")
    ] = None,
    state: Annotated[
        list[str] | None, _option("NAME=FROM..TO", "A state between two texts in the log.")
    ] = None,
    level: Annotated[
        list[str] | None, _option("NAME=5mA[..9mA]", "A state above a current, or a power.")
    ] = None,
    ranges: Annotated[
        list[str] | None,
        typer.Option("--range", metavar="NAME=1s..2s[,...]", help="A state in ranges of time."),
    ] = None,
    wake_level: Annotated[
        str | None, _option("100uA|auto", "The level above which the board is awake.")
    ] = None,
    float_predictions: Annotated[Path | None, option("float_predictions", "FILE")] = None,
    quantized_predictions: Annotated[Path | None, option("quantized_predictions", "FILE")] = None,
    encoding: Annotated[str | None, option("encoding", "cp1251")] = None,
    remove_tag: Annotated[list[str] | None, _option("KEY", "Remove a tag.")] = None,
    remove_note: Annotated[list[int] | None, _option("NUMBER", "Remove a note.")] = None,
    remove_marker: Annotated[list[int] | None, _option("NUMBER", "Remove a marker.")] = None,
    remove_state: Annotated[list[str] | None, _option("NAME", "Remove a state.")] = None,
    remove_corrections: Annotated[
        bool, typer.Option("--remove-corrections", help="Go back to the recorded values.")
    ] = False,
) -> None:
    """Change a session's tags, notes, markers, states and corrections, and list them.

    The samples are never touched, and a report names every correction.
    """
    from recordings.importers.files import read_levels
    from recordings.session import open_session

    shared = (*Tolerances.model_fields, "float_predictions", "quantized_predictions", "encoding")
    options = ImportOptions.from_table(
        {name: context.params[name] for name in shared}, "The options"
    )
    with open_session(path) as session:
        corrected = _corrections(session, shunt, gain, voltage, options)

        def correct(saved: Annotations) -> Annotations:
            kept = Corrections() if remove_corrections else saved.corrections
            return with_corrections(session.recorded_setup, saved, replace(kept, **corrected))

        # Levels are in the unit that the samples have after this edit.
        setup = corrected_setup(session.recorded_setup, correct(session.annotations).corrections)
        unit = setup.sample_unit
        states: list[StateDefinition] = [
            *(_parse_line_state(text, session) for text in line or ()),
            *map(parse_text_state, state or ()),
            *(_parse_level_state(text, unit) for text in level or ()),
            *(_parse_range_state(text, session) for text in ranges or ()),
        ]
        if (states or wake_level) and session.waveform is None:
            raise InputError(f"{path} has no waveform, so it cannot have states.")
        levels = read_levels(session.setup, session.inferences, options) if options.files else {}

        def change(saved: Annotations) -> Annotations:
            saved = _without(saved, remove_tag or [], remove_note or [], remove_marker or [])
            saved = _with_states(correct(saved), remove_state or [], states)
            if wake_level:
                wake = None if wake_level == "auto" else parse_quantity(wake_level, unit)
                saved = saved.with_wake_level(wake)
            for text in tag or ():
                saved = saved.with_tag(*parse_tag(text))
            for text in note or ():
                saved = saved.with_note(text)
            for text in marker or ():
                saved = saved.with_marker(_parse_marker(text, session))
            return saved

        if change(session.annotations) != session.annotations:
            session.edit(change)
        for which, answers in levels.items():
            session.add_array(which, answers)
            typer.echo(f"Added {len(answers):,} {which.replace('_', ' ')}.")
        _list(session)


def _corrections(
    session: "Session", shunt: str | None, gain: str | None, voltage: str | None, stated: Tolerances
) -> dict[str, float]:
    quantities = {"shunt_ohm": (shunt, "Ω"), "gain": (gain, ""), "voltage_v": (voltage, "V")}
    values = {
        name: parse_quantity(text, unit)
        for name, (text, unit) in quantities.items()
        if text is not None
    }
    # An offset in volts is divided by the shunt and the gain as they are after this edit.
    meter = session.setup.meter and replace(
        session.setup.meter,
        shunt_ohm=values.get("shunt_ohm") or session.setup.meter.shunt_ohm,
        amplifier_gain=values.get("gain") or session.setup.meter.amplifier_gain,
    )
    tolerances = asdict(stated.as_corrections(meter))
    return values | {name: value for name, value in tolerances.items() if value is not None}


def _parse_line_state(text: str, session: "Session") -> LineState:
    wanted, _, name = (part.strip() for part in text.partition("="))
    lines = session.setup.meter.lines if session.setup.meter else ()
    inputs = {line.input.casefold(): line.input for line in lines}
    if (found := inputs.get(wanted.lstrip("~").casefold())) is None:
        known = ", ".join(inputs.values()) or "none"
        raise InputError(f'{session.path} has no line "{wanted}". It has {known}.')
    return LineState(name, found, active_low=wanted.startswith("~"))


def _parse_level_state(text: str, unit: str) -> LevelState:
    name, _, levels = text.partition("=")
    above, _, below = levels.partition("..")
    below_a = parse_quantity(below, unit) if below else None
    return LevelState(name.strip(), parse_quantity(above, unit), below_a)


def _parse_range_state(text: str, session: "Session") -> RangeState:
    name, _, ranges = text.partition("=")
    pairs = [_parse_marker(each, session) for each in re.split(r"(?<=\D),", ranges)]
    return RangeState(name.strip(), tuple((pair.time_s, pair.stop_s or 0.0) for pair in pairs))


def _with_states(
    saved: Annotations, removed: list[str], added: list[StateDefinition]
) -> Annotations:
    for name in removed:
        if name not in (names := [state.name for state in saved.states]):
            raise InputError(f'There is no state "{name}". {suggest(name, names)}'.strip())
        saved = saved.without_state(name)
    for state in added:
        # A line has one state, so naming it again renames that.
        lines = {each.line: each.name for each in saved.states if isinstance(each, LineState)}
        saved = saved.with_state(
            state, lines.get(state.line) if isinstance(state, LineState) else None
        )
    return saved


def _without(
    saved: Annotations, keys: list[str], notes: list[int], markers: list[int]
) -> Annotations:
    for key in keys:
        if key not in saved.tags:
            raise InputError(f'There is no tag "{key}". {suggest(key, saved.tags)}'.strip())
    return replace(
        saved,
        tags={key: value for key, value in saved.tags.items() if key not in keys},
        notes=_except(saved.notes, notes, "note"),
        markers=_except(saved.markers, markers, "marker"),
    )


def _except(items: Sequence[Item], numbers: list[int], what: str) -> tuple[Item, ...]:
    for number in numbers:
        if not 1 <= number <= len(items):
            raise InputError(f"There is no {what} {number}. With no option, edit lists them.")
    return tuple(item for number, item in enumerate(items, 1) if number not in numbers)


def _parse_marker(text: str, session: "Session") -> Marker:
    times, _, label = text.partition("=")
    start, is_pair, stop = times.partition("..")
    marker = Marker(
        parse_quantity(start, "s"), parse_quantity(stop, "s") if is_pair else None, label.strip()
    )
    if session.waveform is None:
        raise InputError(f"{session.path} has no waveform to put a marker or a range on.")
    length_s = session.waveform.sample_count / session.waveform.rate_hz
    if (marker.stop_s or marker.time_s) > length_s:
        raise InputError(f'"{text}" lies past the end, at {format_quantity(length_s, "s", 9)}.')
    return marker


def _list(session: "Session") -> None:
    from reports.document import printable

    unit = session.setup.sample_unit
    lines = [f"Tag {key}={value}" for key, value in session.tags.items()]
    lines += [f"Note {number}: {text}" for number, text in enumerate(session.notes, 1)]
    for number, marker in enumerate(session.markers, 1):
        times_s = [marker.time_s] if marker.stop_s is None else [marker.time_s, marker.stop_s]
        where = " to ".join(format_quantity(time_s, "s", 9) for time_s in times_s)
        lines.append(f"Marker {number}: {where} {marker.text}".strip())
    lines += [f"State {state.name}: {_describe(state, unit)}" for state in session.states]
    if session.wake_level_a:
        lines.append(f"Awake above {format_quantity(session.wake_level_a, unit)}")
    lines += session.correction_notes
    typer.echo(f"{session.path} ({session.setup.origin_in_words}, {session.status})")
    typer.echo(printable("\n".join(lines)) or "No tags, notes, markers, states or corrections.")


def _describe(state: StateDefinition, unit: str) -> str:
    match state:
        case LineState():
            return f"while {state.line} is {'low' if state.active_low else 'high'}"
        case TextState():
            return f'from "{state.start_text}" to "{state.stop_text}"'
        case LevelState():
            below = f" and below {format_quantity(state.below_a, unit)}" if state.below_a else ""
            return f"above {format_quantity(state.above_a, unit)}{below}"
        case RangeState():
            ends = ([format_quantity(time_s, "s", 9) for time_s in pair] for pair in state.ranges_s)
            return ", ".join(map(" to ".join, ends))
