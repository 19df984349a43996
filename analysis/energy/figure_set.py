"""Collects figures together with the estimates behind them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from analysis.catalogue import FIGURES
from analysis.formatting import join_words
from core.figure import Figure
from core.units import format_quantity
from metrics.estimate import Estimate
from metrics.uncertainty import USUAL_SCOPE_OFFSET_V, Budget

NO_VOLTAGE = "the voltage was not recorded; state it with --voltage"
POWER_ONLY = "the file holds only power; give its voltage with edit --voltage"


@dataclass(frozen=True)
class FigureSet:
    figures: dict[str, Figure] = field(default_factory=dict)
    estimates: dict[str, Estimate] = field(default_factory=dict)

    def add(self, name: str, estimate: Estimate, n: int | None = None, *notes: str | None) -> None:
        self.estimates[name] = estimate
        self.figures[name] = estimate.figure(FIGURES[name].unit, n, join_notes(*notes))

    def add_unknown(self, names: Iterable[str], reason: str) -> None:
        for name in names:
            self.figures[name] = Figure.unknown(FIGURES[name].unit, reason)
            self.estimates.pop(name, None)


def join_notes(*notes: str | None) -> str | None:
    return "; ".join(filter(None, notes)) or None


def tolerance_note(budget: Budget) -> str | None:
    """Why a figure with this budget has no uncertainty."""
    if budget.estimate(1.0).shifts:
        signal, offset = (
            format_quantity(USUAL_SCOPE_OFFSET_V / share, "V", 2)
            for share in (budget.possible_offset, 1)
        )
        return (
            f"the shunt gives only {signal}, and a scope's offset is often {offset}; "
            "state the instrument's tolerances"
        )
    if not budget.unknown_sources:
        return None
    lacking = join_words(budget.unknown_sources)
    return f"uncertainty unknown, since no tolerance was recorded for {lacking}"
