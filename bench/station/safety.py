"""The rules that protect a board: what may be asked of a supply, and what it must read back."""

import math

from bench.settings import BenchSettings
from core.errors import BenchError, InputError, MicrojouleError
from core.units import format_quantity
from instruments.supplies.supply import Rail, SupplyStatus

_SETPOINT_RESOLUTION_V = 0.006
_SETPOINT_RESOLUTION_A = 0.0011


class UnknownOutputError(BenchError):
    """The supply could not be switched off, or did not confirm it."""


def volts(value: float, digits: int = 4) -> str:
    return format_quantity(value, "V", digits)


def amperes(value: float) -> str:
    return format_quantity(value, "A", 3)


def allowed_rail(bench: BenchSettings, voltage_v: float | None = None) -> Rail | None:
    """The rail to program, at the bench's own voltage unless another is given.

    Every way of setting a supply passes through here. None on a bench with no supply.
    """
    supply = bench.supply
    if supply is None:
        if voltage_v is not None:
            raise InputError("A voltage cannot be set: this bench has no [supply].")
        return None
    voltage_v = supply.voltage if voltage_v is None else voltage_v
    if not all(math.isfinite(value) and value > 0 for value in (voltage_v, supply.current_limit)):
        raise InputError("The voltage and the current limit must be above zero.")
    if voltage_v > supply.max_voltage:
        raise InputError(
            f"{volts(voltage_v, 7)} is above this bench's ceiling of "
            f"{volts(supply.max_voltage)}. If the board can take it, raise max_voltage in the "
            "bench file."
        )
    if supply.current_limit > supply.max_current:
        raise InputError(
            f"A current limit of {format_quantity(supply.current_limit, 'A', 7)} is above this "
            f"bench's ceiling of {amperes(supply.max_current)}. If the board can take it, raise "
            "max_current in the bench file."
        )
    io_voltage = bench.board.io_voltage if bench.board else None
    if isinstance(io_voltage, float) and voltage_v < io_voltage:
        raise InputError(
            f"{volts(voltage_v)} is below the {volts(io_voltage)} of the board's UART and debug "
            "lines, which would feed the chip around the meter. Put a level shifter on them and "
            'write io_voltage = "shifted" under [board], or give their true voltage there.'
        )
    return Rail(voltage_v, supply.current_limit)


def voltage_margin_v(voltage_v: float) -> float:
    """How far a reading may be from the setpoint: wider than any supply's own two errors."""
    return 0.03 + 0.02 * voltage_v


def rail_fault(rail: Rail, status: SupplyStatus) -> str | None:
    """What is wrong with a supply that should be delivering `rail`, if anything is."""
    if status.tripped:
        return "The supply's protection has tripped. Look for a short or an outside voltage."
    if status.output_on is False:
        return "The supply's output went off. Is someone else using the supply?"
    for name, unit, asked, found, resolution in (
        ("voltage", "V", rail.voltage_v, status.voltage_setpoint_v, _SETPOINT_RESOLUTION_V),
        (
            "current limit",
            "A",
            rail.current_limit_a,
            status.current_limit_a,
            _SETPOINT_RESOLUTION_A,
        ),
    ):
        if found is not None and not abs(found - asked) <= resolution:
            return (
                f"The supply's {name} was changed from {format_quantity(asked, unit)} to "
                f"{format_quantity(found, unit)}. Is someone else using the supply?"
            )
    if status.constant_current:
        return (
            f"The supply is in constant-current mode: the board wants more than the limit of "
            f"{amperes(rail.current_limit_a)}. Look for a short, or raise current_limit."
        )
    measured_v = status.voltage_v
    if measured_v is not None and not (
        abs(measured_v - rail.voltage_v) <= voltage_margin_v(rail.voltage_v)
    ):
        return (
            f"The rail reads {volts(measured_v)} although the supply is set to "
            f"{volts(rail.voltage_v)}. Check the supply, its channel and its sense leads."
        )
    return None


def may_be_rising(rail: Rail, status: SupplyStatus) -> bool:
    """Whether a fault just after switching on could be capacitors charging, or a slow reading."""
    return not status.tripped and (status.voltage_v or 0) < rail.voltage_v


def unknown_output(cause: BaseException) -> UnknownOutputError:
    if isinstance(cause, UnknownOutputError):
        return cause
    warning = "The supply's output is unknown and may still be on: switch it off by hand."
    if isinstance(cause, MicrojouleError):
        return UnknownOutputError(cause.problem, " ", warning, instrument=cause.instrument)
    return UnknownOutputError(f"{cause} {warning}".strip())
