"""Every figure that an evaluation can hold, and all that is known of it beforehand."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum, StrEnum

from core.figure import Figure

# Kinds of number that have no unit of their own, and that each print in their own way.
FRACTION = "fraction"
MONEY = "money"
SETTING = "setting"  # Someone will type it in, so it is never rounded.


class Better(Enum):
    LOWER = "lower"
    HIGHER = "higher"
    NEITHER = "neither"


class Group(StrEnum):
    QUALITY = "Quality"
    COST = "Cost"
    LATENCY = "Latency"
    ENERGY = "Energy"
    POWER_SPLIT = "Power split"
    BATTERY = "Battery"
    APPLICATION = "Application"
    STATE = "States"
    MEMORY = "Memory"
    RECORDING = "Recording"


@dataclass(frozen=True)
class FigureKind:
    title: str
    measure: str  # A unit, one of the kinds above, or "" for a plain number.
    most_digits: int = 4
    better: Better = Better.LOWER
    why_absent: str = ""  # The reason given when no analysis states one.
    group: Group | None = None

    @property
    def unit(self) -> str:
        """The unit in which a limit on this figure is written."""
        return "" if self.measure in (FRACTION, MONEY, SETTING) else self.measure

    def absent(self, currency: str = "") -> Figure:
        return Figure.unknown(currency if self.measure == MONEY else self.unit, self.why_absent)


def _group(group: Group, why_absent: str, kinds: dict[str, FigureKind]) -> dict[str, FigureKind]:
    return {
        name: replace(kind, group=group, why_absent=kind.why_absent or why_absent)
        for name, kind in kinds.items()
    }


def _score(title: str, measure: str = FRACTION, why_absent: str = "") -> FigureKind:
    return FigureKind(title, measure, better=Better.HIGHER, why_absent=why_absent)


def _fact(title: str, measure: str, why_absent: str = "") -> FigureKind:
    return FigureKind(title, measure, better=Better.NEITHER, why_absent=why_absent)


_NO_BOXES = "no boxes were scored"
_NO_HOST = "no model was run on the host"
_NO_PREVALENCE = "the requirements state no prevalence"
_NO_SLEEP = "the board's sleep was not measured"
_NO_TUNING = "tuning needs scores, labels and prices"

_QUALITY = {
    "accuracy.top1": _score("Accuracy"),
    "accuracy.top5": _score("Top-5 accuracy"),
    "accuracy.majority": _fact("Always-majority accuracy", FRACTION),
    "accuracy.balanced": _score("Balanced accuracy"),
    "accuracy.precision": _score("Precision"),
    "accuracy.recall": _score("Recall"),
    "accuracy.false_alarm_rate": FigureKind("False-alarm rate", FRACTION),
    "accuracy.f1": _score("F1"),
    "accuracy.dataset_top1": _score("Accuracy on the dataset", why_absent=_NO_PREVALENCE),
    "accuracy.dataset_precision": _score("Precision on the dataset", why_absent=_NO_PREVALENCE),
    "accuracy.dataset_f1": _score("F1 on the dataset", why_absent=_NO_PREVALENCE),
    "accuracy.auc": _score("ROC AUC", ""),
    "accuracy.pr_auc": _score("Precision-recall AUC", ""),
    "accuracy.miou": _score("Mean IoU", why_absent="no segmentation masks were scored"),
    "accuracy.map": _score("mAP at 0.5:0.95", why_absent=_NO_BOXES),
    "accuracy.map50": _score("mAP at 0.5", why_absent=_NO_BOXES),
    "accuracy.float": _score(
        "Float accuracy on the host", why_absent="no float classifier was run on the host"
    ),
    "accuracy.quantized": _score(
        "Quantised accuracy on the host", why_absent="no quantised classifier was run on the host"
    ),
    "accuracy.quantization_loss": FigureKind("Quantisation loss", FRACTION, why_absent=_NO_HOST),
    "accuracy.deployment_loss": FigureKind("Deployment loss", FRACTION, why_absent=_NO_HOST),
}
_REGRESSION = {
    "regression.mae": FigureKind("Mean absolute error", ""),
    "regression.rmse": FigureKind("RMS error", ""),
    "regression.r2": _score("R²", ""),
}
_COST = {
    "cost.total": FigureKind("Cost over the dataset", MONEY),
    "cost.per_decision": FigureKind("Cost per decision", MONEY),
    "cost.per_year": FigureKind("Cost per device-year", MONEY),
    "cost.running": FigureKind("Running cost per decision", MONEY),
    "cost.no_model": _fact("Cost per decision of a fixed answer", MONEY),
    "cost.tuned": FigureKind("Cost per decision when tuned", MONEY),
    "threshold.default": _fact(
        "Default threshold", SETTING, "the model does not decide by a known threshold"
    ),
    "threshold.cheapest": _fact("Cheapest threshold", SETTING, _NO_TUNING),
    "threshold.cheapest_raw": _fact("Cheapest raw threshold", SETTING, _NO_TUNING),
}
_LATENCY = {
    "latency.cold": FigureKind("Cold latency", "s"),
    "latency.p50": FigureKind("P50 latency", "s"),
    "latency.p95": FigureKind("P95 latency", "s"),
    "latency.p99": FigureKind("P99 latency", "s"),
    "latency.max": FigureKind("Slowest inference", "s"),
    "model.macs": FigureKind("MACs per inference", "", why_absent="the MACs were not recorded"),
    "efficiency.cycles_per_mac": FigureKind("Cycles per MAC", ""),
}
_ENERGY = {
    "efficiency.tops_per_watt": FigureKind("Efficiency", "TOPS/W", 3, Better.HIGHER),
    "energy.per_inference": FigureKind("Energy per inference", "J"),
    "energy.mean_per_inference": FigureKind("Mean energy per inference", "J"),
    "energy.above_idle": FigureKind("Energy above idle", "J"),
    "energy.wake": FigureKind("Energy of waking", "J", why_absent=_NO_SLEEP),
    "energy.per_decision": FigureKind("Energy per decision with sleep", "J"),
    "energy.voided_windows": FigureKind("Voided windows", ""),
    "power.mean": FigureKind("Mean power", "W"),
    "power.peak": FigureKind("Peak power", "W"),
    "power.idle": FigureKind("Idle power", "W"),
    "power.sleep": FigureKind("Sleep power", "W", why_absent=_NO_SLEEP),
}
_POWER_SPLIT = {
    "power.standing": FigureKind("Standing and peripheral power", "W", 2),
    "power.compute": FigureKind("Compute power", "W", 2),
    "power.memory_access": FigureKind("Memory access power", "W", 2),
}
_BATTERY = {"battery.life": FigureKind("Battery life", "s", 3, Better.HIGHER)}
_APPLICATION = {
    "application.wakes": _fact("Wakes", ""),
    "application.period": _fact("Time between wakes", "s"),
    "application.mean_current": FigureKind("Mean current of the application", "A"),
    "application.sleep_current": FigureKind("Sleep current of the application", "A"),
    "application.charge_per_wake": FigureKind("Charge per wake", "C"),
    "application.peak_current": FigureKind("Peak current of the application", "A"),
}
_MEMORY = {
    "memory.flash": FigureKind("Flash", "B", 3),
    "memory.ram": FigureKind("RAM", "B", 3),
    "memory.weights": FigureKind("Weights", "B", 3),
    "memory.activations": FigureKind("Activations", "B", 3),
    "memory.stack": FigureKind("Peak stack", "B", 3),
    "memory.flash_share": FigureKind("Share of the chip's flash", FRACTION),
    "memory.ram_share": FigureKind("Share of the chip's RAM", FRACTION),
    "memory.harness_flash": FigureKind("Harness flash", "B", 3, Better.NEITHER),
    "memory.harness_ram": FigureKind("Harness RAM", "B", 3, Better.NEITHER),
    "memory.unused_kernels": FigureKind("Unused kernels", "B", 3, Better.NEITHER),
}
_RECORDING = {
    "waveform.samples": _fact("Samples recorded", ""),
    "waveform.duration": _fact("Length of the recording", "s"),
    "waveform.mean_current": FigureKind("Mean current of the recording", "A"),
    "waveform.mean_power": FigureKind("Mean power of the recording", "W"),
    "waveform.energy": _fact("Energy of the recording", "J"),
}
# The figures of each state, as `state.NAME.count`. The state's name takes the place of {}.
STATE_QUANTITIES = {
    "count": _fact("Count of {}", ""),
    "duration": FigureKind("Duration of {}", "s"),
    "charge": FigureKind("Charge of {}", "C"),
    "energy": FigureKind("Energy of {}", "J"),
    "share": FigureKind("Share of {} in the charge", FRACTION),
}


def state_figure(state: str, quantity: str) -> str:
    """The name of a state's figure, such as "state.radio.charge"."""
    return f"state.{state}.{quantity}"


class Catalogue(Mapping[str, FigureKind]):
    """It lists the fixed figures, and also looks up those of any state that a user names."""

    def __init__(self, fixed: Mapping[str, FigureKind]) -> None:
        self._fixed = fixed

    def __getitem__(self, name: str) -> FigureKind:
        if not name.startswith("state."):
            return self._fixed[name]
        state, _, quantity = name.removeprefix("state.").rpartition(".")
        kind = STATE_QUANTITIES[quantity if state else name]
        return replace(
            kind,
            title=kind.title.format(state),
            why_absent=f'the session has no state named "{state}"',
            group=Group.STATE,
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._fixed)

    def __len__(self) -> int:
        return len(self._fixed)

    def of_group(self, group: Group) -> tuple[str, ...]:
        return tuple(name for name, kind in self._fixed.items() if kind.group is group)


FIGURES = Catalogue(
    _group(Group.QUALITY, "no labelled answers were recorded", _QUALITY)
    | _group(Group.QUALITY, "no real-valued labels were recorded", _REGRESSION)
    | _group(Group.COST, "no labelled answers were recorded", _COST)
    | _group(Group.LATENCY, "no inference was timed", _LATENCY)
    | _group(Group.ENERGY, "no current was recorded", _ENERGY)
    | _group(Group.POWER_SPLIT, "the reference loads were not run", _POWER_SPLIT)
    | _group(Group.BATTERY, "the requirements give no battery", _BATTERY)
    | _group(Group.APPLICATION, "no duty cycle was recorded", _APPLICATION)
    | _group(Group.MEMORY, "memory was not recorded", _MEMORY)
    | _group(Group.RECORDING, "no current was recorded", _RECORDING)
)
