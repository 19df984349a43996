"""The role of a supply. Ceilings and the order of powering up are the bench's business."""

from dataclasses import dataclass
from typing import Protocol

from core.equipment import Identity


@dataclass(frozen=True)
class Rail:
    voltage_v: float
    current_limit_a: float


@dataclass(frozen=True)
class SupplyStatus:
    """None is what this supply cannot tell."""

    output_on: bool | None = None
    voltage_setpoint_v: float | None = None
    current_limit_a: float | None = None
    voltage_v: float | None = None  # Measured, as is the current.
    current_a: float | None = None
    constant_current: bool | None = None
    tripped: bool | None = None


class Supply(Protocol):
    """One channel. Opening it changes nothing, and no other channel is ever switched."""

    @property
    def identity(self) -> Identity | None:
        """None for a hand-set supply."""

    @property
    def limitations(self) -> tuple[str, ...]:
        """What this supply cannot do, in sentences for the user."""

    def tolerance_v(self, voltage_v: float) -> float | None:
        """How far the output may be from this setpoint."""

    def output_v(self, setpoint_v: float) -> float:
        """The best value for the rail that was configured: the one that a session records."""

    def configure(self, rail: Rail) -> None:
        """Program the rail and any protection, and read them back. The output must be off."""

    def switch_on(self) -> None:
        """Raises unless the supply confirms it. The caller checks the rail."""

    def switch_off(self) -> None:
        """Reconnects if it has to. If this raises, the state of the output is unknown."""

    def read_status(self) -> SupplyStatus: ...

    def close(self) -> None:
        """Release the link, without switching. Never raises."""
