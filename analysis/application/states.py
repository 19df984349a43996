"""Where each of a session's states occurs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.application.results import INFERENCE
from analysis.application.stretches import (
    Stretches,
    as_stretches,
    between_levels,
    joined,
    lengths,
    pauses,
    typical_length,
)
from core.samples import TextLine
from core.units import format_quantity
from recordings.annotations import LevelState, LineState, RangeState, StateDefinition, TextState
from recordings.session import Session
from recordings.storage.waveform import SessionWaveform

_GLITCH_SHARE = 0.05  # Noise and passing edges cross a level for less of a state's length.


@dataclass(frozen=True)
class LocatedState:
    name: str
    source: str
    occurrences: Stretches
    timing_limit_s: float = 0.0  # How far each end may be off, beyond a sample.


def locate_states(session: Session, waveform: SessionWaveform) -> list[LocatedState]:
    located = [_locate(state, session, waveform) for state in session.states]
    marked = waveform.marker_high(0, waveform.sample_count)
    has_pulses = len(marked) and session.setup.meter and not session.setup.meter.marker_edges_only
    if has_pulses and all(state.name != INFERENCE for state in located):
        located.insert(0, LocatedState(INFERENCE, "the marker", marked))
    return located


def _locate(state: StateDefinition, session: Session, waveform: SessionWaveform) -> LocatedState:
    length = waveform.sample_count
    match state:
        case LineState(name, line, active_low):
            high = waveform.line_high(line, 0, length)
            if not active_low:
                return LocatedState(name, f"line {line}", high)
            lost = as_stretches([(gap.start, gap.stop) for gap in waveform.gaps(0, length)])
            not_low = joined(np.concatenate((high, lost)))
            return LocatedState(name, f"line {line}, low", pauses(not_low, length))
        case TextState(name, start_text, stop_text):
            pairs = _between_texts(session.text_lines, start_text, stop_text)
            ranges_s = [(first.time_s, last.time_s) for first, last in pairs]
            limit_s = max((line.uncertainty_s for pair in pairs for line in pair), default=0.0)
            source = f'from "{start_text}" to "{stop_text}"'
            return LocatedState(name, source, _in_samples(ranges_s, waveform), limit_s)
        case LevelState(name, above_a, below_a):
            runs = between_levels(waveform, above_a, below_a or math.inf)
            glitch = _GLITCH_SHARE * typical_length(runs)
            runs = joined(runs, glitch)
            unit = session.setup.sample_unit
            source = f"above {format_quantity(above_a, unit)}"
            source += f", below {format_quantity(below_a, unit)}" if below_a else ""
            return LocatedState(name, source, runs[lengths(runs) > glitch])
        case RangeState(name, ranges_s):
            return LocatedState(name, "selected", _in_samples(ranges_s, waveform))


def _between_texts(
    lines: Sequence[TextLine], start_text: str, stop_text: str
) -> list[tuple[TextLine, TextLine]]:
    """A start with no end, as after a lost line, gives way to the next start."""
    pairs, opened = [], None
    for line in lines:
        starts, stops = start_text in line.text, stop_text in line.text
        if starts and stops and start_text != stop_text:
            # "TX" is also found in "TX done", and then the longer text is the one that is meant.
            starts = len(start_text) > len(stop_text)
            stops = not starts
        if stops and opened:
            pairs.append((opened, line))
            opened = None
        elif starts:
            opened = line
    return pairs


def _in_samples(ranges_s: Sequence[tuple[float, float]], waveform: SessionWaveform) -> Stretches:
    edges = np.rint(np.reshape(ranges_s, (-1, 2)) * waveform.rate_hz)
    edges = edges.clip(0, waveform.sample_count).astype(np.int64)
    return joined(edges[lengths(edges) > 0], -1)
