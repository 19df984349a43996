"""The two roles of a meter: one streams, and the other is armed and then read."""

from collections.abc import Callable
from typing import Literal, Protocol, runtime_checkable

from core.equipment import Identity, LogicLine, MeterFacts
from core.samples import SampleBlock
from instruments.supplies.supply import Supply


def logic_lines(count: int, marker_input: int | None) -> tuple[LogicLine, ...]:
    return tuple(LogicLine(f"D{n}", is_marker=n == marker_input) for n in range(count))


class Meter(Protocol):
    @property
    def identity(self) -> Identity: ...

    @property
    def limitations(self) -> tuple[str, ...]:
        """What this meter cannot do, in sentences for the user."""

    def describe(self, *, zeroed: bool) -> MeterFacts:
        """The chain as it is now set up. `zeroed` says that a zero reading will be subtracted."""

    def close(self) -> None:
        """Stop, and release the link. Never raises."""


@runtime_checkable
class StreamingMeter(Meter, Protocol):
    @property
    def streams(self) -> Literal[True]: ...

    def as_supply(self) -> Supply:
        """Make this meter power the board. The supply may be used while another thread reads."""

    def start(self, rail_v: float | None) -> None:
        """Begin at sample 0. A meter in series may pass no current until it is started."""

    def read(self, timeout_s: float) -> SampleBlock | None:
        """The samples that have arrived, or None. Call it without long pauses.

        Lost samples leave a gap. A silent meter, or a loss that cannot be placed, raises.
        """

    def stop(self) -> None:
        """Raises if the count of samples disagrees with the time that they took."""


@runtime_checkable
class Scope(Meter, Protocol):
    """In order: `configure`, `fit_range`, zero, and then any number of captures."""

    @property
    def streams(self) -> Literal[False]: ...

    def configure(self, duration_s: float, lead_s: float, rail_v: float, top_a: float) -> None:
        """Capture at least `lead_s` before the trigger and `duration_s` after it, up to `top_a`.

        This fixes the rate and the length of every capture.
        """

    @property
    def capture_s(self) -> float:
        """The whole length of a capture."""

    def fit_range(self, trial: Callable[[], object]) -> None:
        """Choose the finest range that holds zero and the current that `trial` causes.

        `trial` runs a few times, each with the scope armed, and must pulse the marker.
        """

    def arm(self) -> None:
        """Return once the marker's next rising edge will trigger. With no marker, trigger now."""

    def force(self) -> None:
        """Trigger an armed scope now, as for idle and zero."""

    def wait(self, timeout_s: float) -> bool:
        """Whether the capture has ended. Call it again to wait longer."""

    def fetch(self) -> SampleBlock:
        """The ended capture, from sample 0. Find the window in its marker, not by position."""


AnyMeter = StreamingMeter | Scope  # Its `streams` tells which.
