"""The gain calibrations that are kept in calibration.toml, by meter and range."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from platformdirs import user_config_path
from pydantic import AwareDatetime, Field

from core.equipment import GainCalibration, MeterFacts
from core.settings import Amperes, Fraction, Ohms, Settings, Volts
from core.units import format_quantity
from instruments.settings import CALIBRATION_FILE, MeterConnection

LARGEST_GAIN_ERROR = 0.25  # No working meter is further off.


class StoredCalibration(Settings):
    meter: str
    serial: str
    range: str
    channel: int = 1  # Each channel of a scope has a gain of its own.
    gain: Annotated[float, Field(ge=1 - LARGEST_GAIN_ERROR, le=1 + LARGEST_GAIN_ERROR)]
    current: Annotated[Amperes, Field(gt=0)]
    resistor: Annotated[Ohms, Field(gt=0)]
    resistor_tolerance: Annotated[Fraction, Field(ge=0)]
    voltage: Annotated[Volts, Field(gt=0)]
    voltage_tolerance: Annotated[Volts, Field(ge=0)]
    date: AwareDatetime
    scatter: Annotated[float, Field(ge=0)] = 0.0

    def is_for(self, meter: MeterFacts, channel: int, current_a: float) -> bool:
        key = str(meter.identity), meter.identity.serial, describe_range(meter, current_a)
        return (self.meter, self.serial, self.range) == key and self.channel == channel


class CalibrationFile(Settings):
    calibration: tuple[StoredCalibration, ...] = ()


def describe_range(meter: MeterFacts, current_a: float) -> str:
    """Name what a calibration at this current holds for."""
    if not meter.ranges:  # A scope's gain belongs to its shunt, its probe and its scale.
        return (
            f"steps of {format_quantity(meter.step_a or 0, 'A')} across "
            f"{format_quantity(meter.shunt_ohm or 0, 'Ω')}, at a gain of {meter.amplifier_gain:g}"
        )
    index = meter.ranges.index(meter.range_at(current_a))
    bottom_a = meter.ranges[index - 1].top_a if index else 0
    return f"{format_quantity(bottom_a, 'A')} to {format_quantity(meter.ranges[index].top_a, 'A')}"


def calibration_path(connection: MeterConnection) -> Path:
    """A bench that has no file keeps its calibrations with the user's settings."""
    return connection.calibration_file or user_config_path("microjoule") / CALIBRATION_FILE


def with_calibrations(meter: MeterFacts, connection: MeterConnection) -> MeterFacts:
    """Return the facts with the calibrations that were stored for this very meter."""
    found = {
        stored.range: GainCalibration(
            stored.gain,
            stored.current,
            stored.resistor,
            stored.resistor_tolerance,
            stored.voltage,
            stored.voltage_tolerance,
            stored.date,
            stored.scatter,
        )
        for stored in _read(calibration_path(connection))
        if stored.is_for(meter, connection.channel, stored.current)
    }
    return replace(meter, calibrations=tuple(found.values()))


def save_calibration(
    calibration: GainCalibration, meter: MeterFacts, connection: MeterConnection
) -> Path:
    """Replace the calibration of this meter and range, and keep all the others."""
    path = calibration_path(connection)
    new = StoredCalibration.model_construct(
        meter=str(meter.identity),
        serial=meter.identity.serial,
        range=describe_range(meter, calibration.current_a),
        channel=connection.channel,
        gain=round(calibration.gain, 6),
        current=float(f"{calibration.current_a:.6g}"),
        resistor=calibration.resistor_ohm,
        resistor_tolerance=calibration.resistor_tolerance,
        voltage=calibration.voltage_v,
        voltage_tolerance=calibration.voltage_tolerance_v,
        date=calibration.date,
        scatter=float(f"{calibration.scatter:.2g}"),
    )
    others = (
        each
        for each in _read(path)
        if not each.is_for(meter, connection.channel, calibration.current_a)
    )
    CalibrationFile.model_construct(calibration=(*others, new)).save(path, overwrite=True)
    return path


def _read(path: Path) -> tuple[StoredCalibration, ...]:
    return CalibrationFile.load(path).calibration if path.exists() else ()
