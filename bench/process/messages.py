"""What passes between the client and the recorder process, besides the commands."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from numpy.typing import NDArray

from bench.state import BenchState, LogLine
from core.samples import TextLine, Waveform
from recordings.contents import Inference, SupplyReading


class Pipe(Protocol):
    """One end of a multiprocessing pipe, whose class differs by platform."""

    def send(self, obj: Any) -> None: ...
    def recv(self) -> Any: ...
    def poll(self, timeout: float) -> bool: ...
    def close(self) -> None: ...


@dataclass(frozen=True)
class CommandReply:
    number: int  # The command's.
    value: Any = None
    error: Exception | None = None


@dataclass
class RecordedItems:
    """What a recording has gained, apart from its samples."""

    rows: list[tuple[Inference, NDArray[Any] | None]] = field(default_factory=list)
    supply_readings: list[SupplyReading] = field(default_factory=list)
    text_lines: list[TextLine] = field(default_factory=list)

    def extend(self, later: "RecordedItems") -> None:
        self.rows += later.rows
        self.supply_readings += later.supply_readings
        self.text_lines += later.text_lines


@dataclass
class StateUpdate:
    """What has happened since the recorder's last message."""

    changes: dict[str, Any] = field(default_factory=dict)  # Fields of BenchState.
    sample_count: int | None = None  # Sent apart from its recording, whose set-up is large.
    recorded: RecordedItems = field(default_factory=RecordedItems)
    log: list[LogLine] = field(default_factory=list)
    replies: list[CommandReply] = field(default_factory=list)

    def applied_to(self, state: BenchState) -> BenchState:
        state = replace(state, **self.changes)
        if state.recording is None or self.sample_count is None:
            return state
        return replace(state, recording=replace(state.recording, sample_count=self.sample_count))


@dataclass(frozen=True)
class WaveformQuery:
    recording: int  # Its number.
    read: Callable[[Waveform], Any]  # Runs in the recorder.
