"""Collects figures together with the estimates behind them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from analysis.catalogue import FIGURES
from analysis.formatting import join_notes
from core.errors import Message, Setting
from core.figure import Figure
from metrics.estimate import Estimate

_ASK_FOR_VOLTAGE = Message("; edit the session, and state ", Setting("voltage"))
NO_VOLTAGE = Message("the voltage was not recorded", _ASK_FOR_VOLTAGE)
POWER_ONLY = Message("the file holds only power", _ASK_FOR_VOLTAGE)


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
