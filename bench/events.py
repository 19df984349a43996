"""How the bench tells of its work, and how that work is stopped."""

import threading
from typing import Any

from numpy.typing import NDArray

from bench.state import Finding, InstrumentState, LogLine, RecordingState, SupplyState
from core.errors import CancelledError, Role
from core.progress import Progress
from core.samples import TextLine
from instruments.links.traffic import Exchange
from recordings.contents import Inference, SupplyReading


class Observer:
    """Is told what happens, from any thread, and must return at once. This one ignores it all.

    Nothing is ever read back from an observer, so no result can depend on what is displayed.
    """

    def on_log(self, line: LogLine) -> None: ...

    def on_traffic(self, role: Role, exchange: Exchange) -> None: ...

    def on_progress(self, progress: Progress) -> None: ...

    def on_findings(self, findings: tuple[Finding, ...]) -> None:
        """All that the present check or preflight has found so far."""

    def on_instrument(self, role: Role, state: InstrumentState) -> None: ...

    def on_simulated(self) -> None:
        """An instrument or the board has turned out to be a virtual one."""

    def on_supply(self, state: SupplyState) -> None: ...

    def on_size_estimate(self, size_bytes: int | None) -> None:
        """The size that the next session is expected to reach."""

    def on_recording(self, recording: RecordingState) -> None:
        """A recording has started or ended, or its set-up has changed."""

    def on_samples(self, sample_count: int) -> None: ...

    def on_row(self, row: Inference, output: NDArray[Any] | None) -> None: ...

    def on_text(self, line: TextLine) -> None: ...

    def on_supply_reading(self, reading: SupplyReading) -> None: ...


class StopToken:
    """Any thread may ask for a stop. The work ends at its next safe point."""

    def __init__(self) -> None:
        self._requested = threading.Event()

    @property
    def requested(self) -> bool:
        return self._requested.is_set()

    def request(self) -> None:
        self._requested.set()

    def reset(self) -> None:
        self._requested.clear()

    def raise_if_requested(self) -> None:
        if self.requested:
            raise CancelledError("Stopped.")
