"""What passes between the client and the recorder process."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from numpy.typing import NDArray

from bench.state import BenchState, LogLine
from recordings.contents import Inference, SupplyReading


class Verb(Enum):
    # These wait their turn.
    CONNECT = auto()
    RECONNECT = auto()
    DISCONNECT = auto()
    SET_SUPPLY = auto()
    SUPPLY_ON = auto()
    CHECK = auto()
    FLASH = auto()
    MEASURE = auto()
    INFER = auto()
    RECORD = auto()
    SAVE_TRAFFIC = auto()
    # These act at once.
    SUPPLY_OFF = auto()
    STOP = auto()
    ANSWER = auto()
    CLOSE = auto()


@dataclass(frozen=True)
class Command:
    """Numbers rise in the order of asking, so a stop also cancels what it overtook on the way."""

    number: int
    verb: Verb
    arguments: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Reply:
    number: int
    value: Any = None
    error: Exception | None = None


@dataclass
class News:
    """What has happened since the recorder's last message."""

    changes: dict[str, Any] = field(default_factory=dict)  # Fields of BenchState.
    recording_changes: dict[str, Any] = field(default_factory=dict)  # Its set-up is large.
    rows: list[tuple[Inference, NDArray[Any] | None]] = field(default_factory=list)
    supply_readings: list[SupplyReading] = field(default_factory=list)
    log: list[LogLine] = field(default_factory=list)
    replies: list[Reply] = field(default_factory=list)

    def applied_to(self, state: BenchState) -> BenchState:
        state = replace(state, **self.changes)
        if state.recording and self.recording_changes:
            return replace(state, recording=replace(state.recording, **self.recording_changes))
        return state


@dataclass(frozen=True)
class WaveformQuery:
    recording: int
    method: str
    arguments: tuple[Any, ...]
