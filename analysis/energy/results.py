"""What the energy analysis finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from core.figure import Figure
from core.workload import LayerFacts
from metrics.estimate import Estimate
from metrics.uncertainty import Budget


@dataclass(frozen=True)
class AveragedInference:
    """Many windows laid over one another. Time 0 is the marker's rise."""

    time_s: NDArray[np.float64]
    current_a: NDArray[np.float64]
    power_w: NDArray[np.float64] | None
    duration_s: float
    windows: int
    is_power_only: bool  # Then `current_a` is a power in watts.


@dataclass(frozen=True)
class LayerTime:
    """One layer by the board's cycle stamps, which need no meter."""

    facts: LayerFacts
    cycles: float
    duration_s: float | None

    @property
    def cycles_per_mac(self) -> float | None:
        return self.cycles / self.facts.macs if self.facts.macs else None


@dataclass(frozen=True)
class LayerEnergy:
    """One layer, or neighbours that are too short to tell apart (then `grouped`)."""

    name: str
    operators: tuple[str, ...]
    start_s: float  # On the time axis of the averaged inference.
    duration_s: float
    cycles: float
    macs: int | None
    cycles_per_mac: float | None
    energy: Figure
    share: Figure  # Of the inference's energy. The meter's gain error cancels here.
    members: range  # Positions in `EnergyAnalysis.layer_times`.
    estimate: Estimate  # Of `energy`.

    @property
    def grouped(self) -> bool:
        return len(self.operators) > 1


@dataclass(frozen=True)
class EnergyAnalysis:
    figures: dict[str, Figure]
    method: str | None = None  # How the windows were found and summed, in a sentence or two.
    budget: Budget | None = None  # Of energy.per_inference.
    average: AveragedInference | None = None
    layers: tuple[LayerEnergy, ...] = ()
    layer_times: tuple[LayerTime, ...] = ()
    reference_loads: tuple[tuple[str, Figure], ...] = ()  # Their power, behind the power split.
    estimates: Mapping[str, Estimate] = field(default_factory=dict)  # Behind the known figures.
    # Per inference, for every row of the session. NaN where its window is absent or voided.
    row_energies_j: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    row_uncertainties_j: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    warnings: tuple[str, ...] = ()
