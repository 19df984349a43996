"""Where active power goes, estimated from the firmware's reference loads."""

from analysis.energy.steady_power import level_figure, measure_level
from core.figure import Figure
from core.samples import Waveform
from recordings.contents import Phase, Setup, Span

SPLIT_FIGURES = ("power.standing", "power.compute", "power.memory_access")
_SLEEP, _ARITHMETIC = "sleep", "register-only arithmetic"
_LOADS = {
    Phase.LOAD_SLEEP: _SLEEP,
    Phase.LOAD_LOOP: "idle loop",
    Phase.LOAD_ARITHMETIC: _ARITHMETIC,
    Phase.LOAD_MEMORY: "memory streaming",
}


def reference_loads(waveform: Waveform, spans: tuple[Span, ...], setup: Setup) -> dict[str, Figure]:
    levels = {name: measure_level(waveform, spans, phase) for phase, name in _LOADS.items()}
    return {name: level_figure(level, setup) for name, level in levels.items() if level}


def power_split(loads: dict[str, Figure], active: Figure) -> dict[str, Figure]:
    absent = Figure.unknown("W", "the reference loads were not run")
    sleep, arithmetic = loads.get(_SLEEP, absent), loads.get(_ARITHMETIC, absent)
    split = {
        "power.standing": _estimate(sleep, Figure(0.0, "W"), "power with the core asleep"),
        "power.compute": _estimate(arithmetic, sleep, "register-only arithmetic, less sleep"),
        "power.memory_access": _estimate(active, arithmetic, "the inference, less that arithmetic"),
    }
    parts_w = [split[name].value for name in ("power.compute", "power.memory_access")]
    if any(part_w is not None and part_w < 0 for part_w in parts_w):
        reason = "the inference's power is not above the reference loads', so they cannot split it"
        split["power.compute"] = split["power.memory_access"] = Figure.unknown("W", reason)
    return split


def _estimate(total: Figure, less: Figure, method: str) -> Figure:
    """With no uncertainty: how well a reference load stands for a kernel is not known."""
    if total.value is None or less.value is None:
        return Figure.unknown("W", total.reason or less.reason or "")
    return Figure(total.value - less.value, "W", note=f"an estimate, taken as {method}")
