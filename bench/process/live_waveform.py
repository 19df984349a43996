"""The waveform of a recording in progress, read from the recorder process."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from operator import methodcaller
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from bench.process.messages import CommandReply, Pipe, WaveformQuery
from bench.state import RecordingState
from core.equipment import LogicLine
from core.errors import BenchError
from core.samples import Channel, Envelope, Gap, RangeStatistics, Waveform, WindowStatistics


class WaveformPipe:
    """The pipe for reading waveforms, which carries one question at a time."""

    def __init__(self, connection: Pipe) -> None:
        self._connection = connection
        self._lock = threading.Lock()

    def ask(self, query: WaveformQuery) -> Any:
        try:
            with self._lock:
                self._connection.send(query)
                reply: CommandReply = self._connection.recv()
        except (OSError, EOFError) as error:
            raise BenchError("That recording has ended.") from error
        if reply.error:
            raise reply.error
        return reply.value


class LiveWaveform:
    """A Waveform. Its properties never wait; its methods raise BenchError once it has ended."""

    def __init__(
        self,
        pipe: WaveformPipe,
        recording: RecordingState,
        latest: Callable[[], RecordingState | None],
    ) -> None:
        self._pipe, self._recording, self._latest = pipe, recording, latest

    @property
    def rate_hz(self) -> float:
        return self._state().rate_hz or 0.0

    @property
    def sample_count(self) -> int:
        return self._state().sample_count

    @property
    def channels(self) -> tuple[Channel, ...]:
        return self._state().channels

    @property
    def lines(self) -> tuple[LogicLine, ...]:
        meter = self._state().setup.meter
        return meter.lines if meter else ()

    def read(self, read: Callable[[Waveform], Any]) -> Any:
        """Run `read` on the waveform in the recorder. It must pickle, and must not import Qt."""
        return self._pipe.ask(WaveformQuery(self._recording.number, read))

    def samples(self, channel: Channel, start: int, stop: int) -> NDArray[np.float64]:
        return cast(NDArray[np.float64], self._call("samples", channel, start, stop))

    def statistics(self, channel: Channel, start: int, stop: int) -> RangeStatistics:
        return cast(RangeStatistics, self._call("statistics", channel, start, stop))

    def windows(
        self, channel: Channel, starts: NDArray[np.int64], stops: NDArray[np.int64]
    ) -> WindowStatistics:
        return cast(WindowStatistics, self._call("windows", channel, starts, stops))

    def envelope(self, channel: Channel, start: int, stop: int, columns: int) -> Envelope:
        return cast(Envelope, self._call("envelope", channel, start, stop, columns))

    def pulses(self, start: int, stop: int) -> NDArray[np.int64]:
        return cast(NDArray[np.int64], self._call("pulses", start, stop))

    def line_high(self, line: str, start: int, stop: int) -> NDArray[np.int64]:
        return cast(NDArray[np.int64], self._call("line_high", line, start, stop))

    def gaps(self, start: int, stop: int) -> list[Gap]:
        return cast(list[Gap], self._call("gaps", start, stop))

    def _call(self, method: str, *arguments: Any) -> Any:
        return self.read(methodcaller(method, *arguments))

    def _state(self) -> RecordingState:
        latest = self._latest()
        if latest and latest.number == self._recording.number:
            self._recording = latest
        return self._recording


def read_together(waveform: Waveform, reads: Sequence[Callable[[Waveform], Any]]) -> list[Any]:
    """Return the result of each read, such as a `methodcaller`. Live, they share one round trip."""
    if isinstance(waveform, LiveWaveform):
        return list(waveform.read(partial(read_together, reads=reads)))
    return [read(waveform) for read in reads]
