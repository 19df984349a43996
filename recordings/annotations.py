"""What users add to a session. None of it changes a recorded value."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

from core.errors import InputError


@dataclass(frozen=True)
class Marker:
    """A moment on the waveform's time axis or, with `stop_s`, a pair."""

    time_s: float
    stop_s: float | None = None
    text: str = ""


@dataclass(frozen=True)
class Corrections:
    """The true values of settings that were entered wrongly. None leaves one as recorded."""

    shunt_ohm: float | None = None
    gain: float | None = None  # Of the amplifier or probe: twice the gain halves the current.
    voltage_v: float | None = None
    gain_tolerance: float | None = None  # These are ± limits, as in MeterFacts and RailFacts.
    offset_tolerance_a: float | None = None
    shunt_tolerance: float | None = None
    voltage_tolerance_v: float | None = None


@dataclass(frozen=True)
class LineState:
    """The board is in this state while a logic input is high."""

    name: str
    line: str  # The input, such as "D1".
    active_low: bool = False


@dataclass(frozen=True)
class TextState:
    """From a line of the log that contains one text to the next that contains the other."""

    name: str
    start_text: str
    stop_text: str


@dataclass(frozen=True)
class LevelState:
    """While the current is above one level and, if there is a second, below that."""

    name: str
    above_a: float
    below_a: float | None = None


@dataclass(frozen=True)
class RangeState:
    """Ranges of time that the user selected."""

    name: str
    ranges_s: tuple[tuple[float, float], ...]


StateDefinition = LineState | TextState | LevelState | RangeState


@dataclass(frozen=True)
class Annotations:
    tags: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    markers: tuple[Marker, ...] = ()  # In order of time.
    corrections: Corrections = field(default_factory=Corrections)
    states: tuple[StateDefinition, ...] = ()
    wake_level_a: float | None = None  # The board is awake above it. None finds it automatically.

    def with_tag(self, key: str, value: str | None) -> Self:
        """None removes the tag."""
        if not key.strip():
            raise InputError("A tag needs a name, as in bits=8.")
        tags = {**self.tags, key.strip(): value}
        return replace(self, tags={key: text for key, text in tags.items() if text is not None})

    def with_note(self, text: str) -> Self:
        if not text.strip():
            raise InputError("The note is empty.")
        return replace(self, notes=(*self.notes, text))

    def without_note(self, text: str) -> Self:
        notes = list(self.notes)
        if text in notes:
            notes.remove(text)
        return replace(self, notes=tuple(notes))

    def with_marker(self, marker: Marker) -> Self:
        stop_s = marker.time_s if marker.stop_s is None else marker.stop_s
        if not 0 <= marker.time_s <= stop_s < math.inf:
            raise InputError("A marker lies at 0 s or later, and a pair ends after it starts.")
        markers = sorted((*self.markers, marker), key=lambda each: each.time_s)
        return replace(self, markers=tuple(markers))

    def without_marker(self, marker: Marker) -> Self:
        markers = list(self.markers)
        if marker in markers:
            markers.remove(marker)
        return replace(self, markers=tuple(markers))

    def with_state(self, state: StateDefinition, old_name: str | None = None) -> Self:
        """It takes the place of the state of the same name, or of the one that it renames."""
        check_state(state)
        names = [each.name for each in self.states]
        if old_name not in (None, state.name) and state.name in names:
            raise InputError(f'There is already a state "{state.name}". Choose another name.')
        name = old_name or state.name
        place = names.index(name) if name in names else len(names)
        return replace(self, states=(*self.states[:place], state, *self.states[place + 1 :]))

    def without_state(self, name: str) -> Self:
        return replace(self, states=tuple(each for each in self.states if each.name != name))

    def with_wake_level(self, level_a: float | None) -> Self:
        if level_a is not None and not 0 < level_a < math.inf:
            raise InputError("The wake level must be above zero.")
        return replace(self, wake_level_a=level_a)


def check_state(state: StateDefinition) -> None:
    # The name becomes part of figure names, such as state.radio.charge.
    if not state.name.strip() or "." in state.name or not state.name.isprintable():
        raise InputError(f'"{state.name}" cannot name a state. Give a name with no dot, as radio.')
    match state:
        case TextState() if not (state.start_text and state.stop_text):
            raise InputError(f'The state "{state.name}" needs a text for its start and its end.')
        case LevelState() if not 0 <= state.above_a < (state.below_a or math.inf):
            raise InputError(f'The state "{state.name}" needs its lower level first, from 0 up.')
        case RangeState() if not all(0 <= a < b < math.inf for a, b in state.ranges_s):
            raise InputError("A range starts at 0 s or later, and ends after it starts.")


def parse_text_state(text: str) -> TextState:
    """The state of an option such as --state "radio=TX on..TX off"."""
    name, _, texts = text.partition("=")
    start_text, _, stop_text = texts.partition("..")
    if not stop_text:
        raise InputError(f'"{text}" is not NAME=FROM..TO. Write it like "radio=TX on..TX off".')
    state = TextState(name.strip(), start_text, stop_text.lstrip("."))
    check_state(state)
    return state


def parse_tag(text: str) -> tuple[str, str]:
    """The key and the value of an option such as --tag bits=8."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f'The tag "{text}" is not KEY=VALUE. Write it like bits=8.')
    return key.strip(), value.strip()
