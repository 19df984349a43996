"""Finds the events that a triggered view stands still on. The recording is never affected."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from core.samples import Channel, Envelope, Waveform

_COLUMNS = 2048


class Edge(StrEnum):
    MARKER = "Marker rises"
    RISING = "Trace rises past"
    FALLING = "Trace falls past"


@dataclass(frozen=True)
class Trigger:
    edge: Edge
    level_a: float = 0.0
    pre_trigger: float = 0.2  # The share of the view that lies before the event.

    def find(self, waveform: Waveform, start: int, stop: int) -> int | None:
        """The sample of the first event in a range."""
        if stop <= start:
            return None
        if self.edge is Edge.MARKER:
            rises = waveform.pulses(start, stop)[:, 0]
            rises = rises[rises >= start]
            return int(rises[0]) if len(rises) else None

        def under(envelope: Envelope) -> NDArray[np.bool_]:
            return envelope.minimum < self.level_a

        def over(envelope: Envelope) -> NDArray[np.bool_]:
            return envelope.maximum >= self.level_a

        before, after = (under, over) if self.edge is Edge.RISING else (over, under)
        armed = _first(waveform, max(start - 1, 0), stop, before)
        return None if armed is None else _first(waveform, armed, stop, after)


def _first(
    waveform: Waveform, start: int, stop: int, holds: Callable[[Envelope], NDArray[np.bool_]]
) -> int | None:
    """Narrow down on the first sample for which something holds, without reading them all."""
    envelope = waveform.envelope(Channel.CURRENT, start, stop, _COLUMNS)
    for column in np.flatnonzero(holds(envelope)):
        low, high = max(int(envelope.edges[column]), start), min(envelope.edges[column + 1], stop)
        if stop - start <= 1 or envelope.edges[column + 1] - envelope.edges[column] == 1:
            return low
        # A column may reach beyond the range, and what it shows may lie there.
        if (found := _first(waveform, low, int(high), holds)) is not None:
            return found
    return None
