"""Work for the cycle and for the joule, and what the energy means in the field."""

from collections.abc import Mapping
from dataclasses import replace

from analysis.formatting import format_value
from analysis.requirements import Requirements
from core.figure import Figure
from metrics.propagation import derive, exact
from recordings.contents import Setup

MOST_MACS_PER_CYCLE = 2  # A Cortex-M33's SMLAD.
_OPERATIONS_PER_MAC = 2
_JOULES_PER_KWH = 3.6e6


def efficiency_figures(setup: Setup, figures: Mapping[str, Figure]) -> dict[str, Figure]:
    count = (setup.model and setup.model.macs) or (setup.memory and setup.memory.macs)
    macs = exact(count, "") if count else Figure.unknown("", "the MACs were not recorded")
    clock_hz = setup.board.clock_hz if setup.board else None
    clock = (
        exact(clock_hz, "Hz") if clock_hz else Figure.unknown("Hz", "the clock was not recorded")
    )
    cycles_per_mac = derive(lambda s, hz, n: s * hz / n, "", figures["latency.p50"], clock, macs)
    return {
        "model.macs": macs,
        # The latency's uncertainty is the clock's, which a count of cycles does not have.
        "efficiency.cycles_per_mac": replace(cycles_per_mac, uncertainty=None, interval=None),
        "efficiency.tops_per_watt": derive(
            lambda joules, n: _OPERATIONS_PER_MAC * n / joules / 1e12,
            "TOPS/W",
            figures["energy.per_inference"],
            macs,
        ),
    }


def field_figures(
    setup: Setup, figures: Mapping[str, Figure], requirements: Requirements, period_s: float | None
) -> dict[str, Figure]:
    """Energy with sleep, battery life and their price, at one decision in each period."""
    energy = _energy_per_period(setup, figures, requirements, period_s)
    stored = _battery_energy(setup, requirements)
    life = derive(lambda used, held: held / used * (period_s or 0), "s", energy, stored)
    if requirements.battery is None:
        life = Figure.unknown("s", "the requirements give no battery")
    elif life.value is not None:
        life = replace(life, note="from the whole stated capacity, with no self-discharge")
    return {
        "energy.per_decision": energy,
        "battery.life": life,
        "cost.running": _running_cost(energy, stored, requirements),
    }


def _energy_per_period(
    setup: Setup, figures: Mapping[str, Figure], requirements: Requirements, period_s: float | None
) -> Figure:
    if period_s is None:
        return Figure.unknown("J", "the requirements give no decisions_per_day")
    active, latency = figures["energy.per_inference"], figures["latency.p50"]
    sleep = _sleep_power(setup, figures, requirements)
    if active.value is None or latency.value is None:
        return Figure.unknown("J", active.reason or latency.reason or "")
    if sleep.value is None:
        return Figure.unknown("J", f"the power in sleep is unknown: {sleep.reason}")
    period = format_value(period_s, unit="s")
    if latency.value > period_s:
        return Figure.unknown("J", f"an inference takes longer than the {period} between decisions")
    asleep_s = period_s - latency.value
    uncertainty = None
    if active.uncertainty is not None and sleep.uncertainty is not None:
        # One meter measured both, so their errors go the same way.
        uncertainty = active.uncertainty + sleep.uncertainty * asleep_s
    source = "measured idle" if requirements.sleep_current is None else "stated sleep"
    note = f"one decision in {period}, and the {source} current between them"
    return Figure(active.value + sleep.value * asleep_s, "J", uncertainty, active.n, note=note)


def _sleep_power(setup: Setup, figures: Mapping[str, Figure], requirements: Requirements) -> Figure:
    if requirements.sleep_current is None:
        return figures["power.idle"]
    if setup.rail is None:
        return Figure.unknown("W", "the rail's voltage was not recorded")
    return exact(requirements.sleep_current * setup.rail.voltage_v, "W")


def _battery_energy(setup: Setup, requirements: Requirements) -> Figure:
    battery = requirements.battery
    voltage_v = (battery and battery.voltage) or (setup.rail and setup.rail.voltage_v)
    if battery is None or not voltage_v:
        return Figure.unknown("J", "neither the battery's voltage nor the rail's is known")
    return exact(battery.capacity * 3600 * voltage_v, "J")


def _running_cost(energy: Figure, stored: Figure, requirements: Requirements) -> Figure:
    if not requirements.prices_energy:
        return Figure.unknown(requirements.currency, "the requirements put no price on energy")
    per_joule = (requirements.energy_price_per_kwh or 0) / _JOULES_PER_KWH
    replacement = requirements.battery.replacement_cost if requirements.battery else None
    if replacement is None:
        return derive(lambda used: used * per_joule, requirements.currency, energy)
    return derive(
        lambda used, held: used * (per_joule + replacement / held),
        requirements.currency,
        energy,
        stored,
    )
