"""The thin lanes under the traces: the run's phases, states, logic lines and the board's log."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.application.results import INFERENCE, StateSummary
from core.samples import TextLine
from gui.state.rows import phase_in_words
from gui.state.workspace import Workspace
from gui.theme import current_theme
from gui.waveform.frame import Frame
from recordings.annotations import LineState
from recordings.contents import Phase

LOG_STRIP = "Log"
_OF_NO_RUN = {Phase.OFF, Phase.ZERO, Phase.COLD, Phase.TIMING}
_MOST_TEXTS = 600  # Of more, only some are drawn: they would run together anyway.
_LINE_COLOUR, _MARKER_COLOUR = 2, 3


@dataclass(frozen=True)
class Stretches:
    """Ranges of samples, in rising order, that are drawn alike."""

    ranges: NDArray[np.int64]
    colour: str
    opacity: float
    label: str = ""


@dataclass(frozen=True)
class Strip:
    name: str
    stretches: Sequence[Stretches] = ()
    texts: Sequence[TextLine] = ()


class StripMaker:
    def __init__(self, workspace: Workspace) -> None:
        self.shows_unused_lines = False
        self._workspace = workspace
        self._used: set[str] = set()  # The inputs that have been seen to change.

    def start_over(self) -> None:
        self._used.clear()

    def strips(self, frame: Frame) -> list[Strip]:
        shown, theme = self._workspace.shown, current_theme()
        if shown is None or shown.setup.meter is None:
            return []
        strips = []
        if phases := list(self._phases()):
            strips.append(Strip("Phase", phases))
        if states := list(self._states()):
            strips.append(Strip("State", states))
        if shown.setup.meter.has_marker or len(frame.pulses):
            strips.append(
                Strip("Marker", [Stretches(frame.pulses, theme.series[_MARKER_COLOUR], 0.6)])
            )
        strips += self._lines(frame)
        if texts := shown.text_lines:
            first, last = text_index(texts, frame.start_s), text_index(texts, frame.read_until_s)
            strips.append(
                Strip(LOG_STRIP, texts=texts[first : last : 1 + (last - first) // _MOST_TEXTS])
            )
        return strips

    def _phases(self) -> Iterator[Stretches]:
        rows, session = self._workspace.rows, self._workspace.session
        spans = [*(rows.phases if rows else ()), *(session.spans if session else ())]
        shown = self._workspace.shown
        if shown and not shown.setup.model and {span.phase for span in spans} <= _OF_NO_RUN:
            return  # The pulses of an import or a recording belong to no run.
        for phase in sorted({span.phase for span in spans}):
            ranges = np.array(sorted((it.start, it.stop) for it in spans if it.phase is phase))
            yield Stretches(
                ranges, current_theme().muted, 0.16 + 0.14 * (phase % 2), phase_in_words(phase)
            )

    @property
    def _summaries(self) -> Sequence[StateSummary]:
        analysis = self._workspace.shown_analysis
        return analysis.application.states if analysis else ()

    def _states(self) -> Iterator[Stretches]:
        """In the colours that the plots give them. Where they overlap, the shorter lies on top."""
        is_plain = all(each.is_rest or each.name == INFERENCE for each in self._summaries)
        if is_plain and self._workspace.rows:
            return  # The marker's strip says as much.
        theme = current_theme()
        for index, state in sorted(
            enumerate(self._summaries), key=lambda it: (not it[1].is_rest, -it[1].total_s)
        ):
            colour, opacity = (
                (theme.muted, 0.12) if state.is_rest else (theme.series_colour(index), 0.55)
            )
            yield Stretches(state.occurrences, colour, opacity, state.name)

    def _lines(self, frame: Frame) -> Iterator[Strip]:
        """An input with no name, and no change so far, is taken to have no wire."""
        shown, session = self._workspace.shown, self._workspace.session
        assert shown is not None
        assert shown.setup.meter is not None
        states = session.states if session else ()
        names = {state.line: state.name for state in states if isinstance(state, LineState)}
        first, last = frame.start_s * frame.rate_hz, frame.stop_s * frame.rate_hz
        last = min(last, shown.waveform.sample_count - frame.rate_hz / 10 if shown.waveform else 0)
        for line in shown.setup.meter.lines:
            high = frame.lines.get(line.input, np.empty((0, 2), np.int64))
            if len(high) > 1 or np.any((first + 1 < high) & (high < last - 1)):
                self._used.add(line.input)
            name = names.get(line.input, line.name)
            if not line.is_marker and (name or line.input in self._used or self.shows_unused_lines):
                known = [each.name for each in self._summaries]
                colour = current_theme().series_colour(
                    known.index(name) if name in known else _LINE_COLOUR
                )
                yield Strip(f"{line.input} {name or ''}".strip(), [Stretches(high, colour, 0.6)])


def text_index(texts: Sequence[TextLine], time_s: float) -> int:
    """Of the first line at or after this time."""
    return bisect_left(texts, time_s, key=lambda text: text.time_s)


def nearest_text(texts: Sequence[TextLine], time_s: float) -> int:
    after = text_index(texts, time_s)
    near = range(max(after - 1, 0), min(after + 1, len(texts)))
    return min(near, key=lambda index: abs(texts[index].time_s - time_s))
