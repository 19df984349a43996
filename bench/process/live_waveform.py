"""The waveform of a recording in progress, read from the recorder process."""

import threading
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from bench.process.launch import Pipe
from bench.process.messages import Reply, WaveformQuery
from bench.state import RecordingState
from core.errors import BenchError
from core.samples import Channel, Envelope, Gap, RangeStatistics, WindowStatistics


class WaveformLine:
    """The pipe for reading waveforms, which carries one question at a time."""

    def __init__(self, connection: Pipe) -> None:
        self._connection = connection
        self._lock = threading.Lock()

    def ask(self, query: WaveformQuery) -> Any:
        try:
            with self._lock:
                self._connection.send(query)
                reply: Reply = self._connection.recv()
        except (OSError, EOFError) as error:
            raise BenchError("That recording has ended.") from error
        if reply.error:
            raise reply.error
        return reply.value


class LiveWaveform:
    """A Waveform. Its properties never wait; its methods raise BenchError once it has ended."""

    def __init__(
        self,
        line: WaveformLine,
        recording: RecordingState,
        latest: Callable[[], RecordingState | None],
    ) -> None:
        self._line, self._recording, self._latest = line, recording, latest

    @property
    def rate_hz(self) -> float:
        return self._state().rate_hz or 0.0

    @property
    def sample_count(self) -> int:
        return self._state().sample_count

    @property
    def channels(self) -> tuple[Channel, ...]:
        return self._state().channels

    def samples(self, channel: Channel, start: int, stop: int) -> NDArray[np.float64]:
        return cast(NDArray[np.float64], self._ask("samples", channel, start, stop))

    def statistics(self, channel: Channel, start: int, stop: int) -> RangeStatistics:
        return cast(RangeStatistics, self._ask("statistics", channel, start, stop))

    def windows(
        self, channel: Channel, starts: NDArray[np.int64], stops: NDArray[np.int64]
    ) -> WindowStatistics:
        return cast(WindowStatistics, self._ask("windows", channel, starts, stops))

    def envelope(self, channel: Channel, start: int, stop: int, columns: int) -> Envelope:
        return cast(Envelope, self._ask("envelope", channel, start, stop, columns))

    def pulses(self, start: int, stop: int) -> NDArray[np.int64]:
        return cast(NDArray[np.int64], self._ask("pulses", start, stop))

    def gaps(self, start: int, stop: int) -> list[Gap]:
        return cast(list[Gap], self._ask("gaps", start, stop))

    def _state(self) -> RecordingState:
        latest = self._latest()
        if latest and latest.number == self._recording.number:
            self._recording = latest
        return self._recording

    def _ask(self, method: str, *arguments: Any) -> Any:
        return self._line.ask(WaveformQuery(self._recording.number, method, arguments))
