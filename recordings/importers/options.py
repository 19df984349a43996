"""What a user can tell an import about a file that does not say it."""

import codecs
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from core.equipment import MeterFacts
from core.errors import InputError, Setting
from core.settings import Fraction, Hertz, Ohms, Settings, Volts
from core.units import parse_quantity
from recordings.annotations import Corrections

_LARGEST_SHUNT_OHM = 1e5
_COLUMN = "by its name, or its position among the signal columns from 1"


def _option(title: str, description: str, **limits: Any) -> Any:
    return Field(None, title=title, description=description, **limits)


class Tolerances(Settings):
    """The ± limits in the data sheets of the instruments that made a waveform."""

    gain_tolerance: Fraction | None = _option(
        "Gain tolerance", "Of the meter or scope, with any amplifier, such as 3 %.", ge=0
    )
    offset_tolerance: str | None = _option(
        "Offset tolerance", "Of the meter in amperes, or of the scope's input in volts."
    )
    shunt_tolerance: Fraction | None = _option("Shunt tolerance", "Such as 1 %.", ge=0)
    voltage_tolerance: Volts | None = _option(
        "Voltage tolerance", "Of the supply's voltage, such as 20 mV.", ge=0
    )

    @field_validator("gain_tolerance", "shunt_tolerance")
    @classmethod
    def _is_a_fraction(cls, tolerance: float | None) -> float | None:
        if tolerance is not None and tolerance >= 1:
            raise ValueError(f'{tolerance:g} means {100 * tolerance:g} %. Write it like "3 %"')
        return tolerance

    def as_corrections(self, meter: MeterFacts | None) -> Corrections:
        return Corrections(
            gain_tolerance=self.gain_tolerance,
            offset_tolerance_a=self._offset_a(meter),
            shunt_tolerance=self.shunt_tolerance,
            voltage_tolerance_v=self.voltage_tolerance,
        )

    def _offset_a(self, meter: MeterFacts | None) -> float | None:
        text = self.offset_tolerance
        if text is None:
            return None
        if not text.strip().lower().endswith("v"):
            return parse_quantity(text, "A")
        if meter is None or not meter.shunt_ohm:
            raise InputError(
                "No shunt was measured, so give ", Setting("offset_tolerance"), " in amperes."
            )
        return parse_quantity(text, "V") / meter.shunt_ohm / meter.amplifier_gain


class _FileOptions(Settings):
    shunt: Ohms | None = _option("Shunt", "The resistor that the volts were measured across.", gt=0)
    gain: float | None = _option(
        "Gain", "Of an amplifier between the shunt and the scope. -1 corrects a reversed probe."
    )
    voltage: Volts | None = _option("Voltage", "Of the supply. Power and energy need it.", gt=0)
    channel: str | None = _option("Channel", f"The current or the power, {_COLUMN}.")
    marker: str | None = _option(
        "Marker", f"The signal that is high for each inference, {_COLUMN}."
    )
    line: tuple[str, ...] | None = _option(
        "Lines", "Names the state in which a signal is high, as in D1=sensor."
    )
    cold_start: bool | None = _option(
        "Cold start", "The marker's first pulse is the first inference after a reset."
    )
    voltage_channel: str | None = _option(
        "Voltage channel", f"The voltage at the board, {_COLUMN}."
    )
    unit: str | None = _option("Unit", "Of the channel, such as mA or V, if the file has none.")
    voltage_unit: str | None = _option(
        "Voltage unit", "Of the voltage channel, such as mV, if the file has none."
    )
    time_column: str | None = _option("Time column", "The name of the column of times.")
    time_unit: str | None = _option("Time unit", "Such as s or ms, if the file has none.")
    rate: Hertz | None = _option(
        "Sample rate", "Takes the rows as evenly spaced at this rate.", gt=0
    )
    encoding: str | None = _option("Encoding", "Of text that is not Unicode, such as cp1251.")
    label_column: str | None = _option("Label column", "The name of the column of true values.")
    prediction_column: str | None = _option(
        "Prediction column", "The name of the column of the model's answers."
    )
    score_column: str | None = _option(
        "Score column", "The name of the column of the positive class's scores."
    )
    task: Literal["classification", "regression"] | None = _option(
        "Task", "Whether labels and predictions are classes or real values."
    )
    positive: str | None = _option("Positive class", "The class that a high score stands for.")
    threshold: float | None = _option("Threshold", "The least score that means the positive class.")
    labels: Path | None = _option(
        "Labels", "For an MLPerf accuracy run, or for the outputs of ST's validation."
    )
    float_predictions: Path | None = _option(
        "Float predictions", "The float model's answers to the same inputs, from any program."
    )
    quantized_predictions: Path | None = _option(
        "Quantised predictions", "The deployed model's answers to the same inputs on a computer."
    )

    @field_validator("shunt")
    @classmethod
    def _is_a_shunt(cls, shunt_ohm: float | None) -> float | None:
        if shunt_ohm and shunt_ohm > _LARGEST_SHUNT_OHM:
            raise ValueError('a shunt is at most 100 kΩ. Milliohms have a small m, as in "1 mohm"')
        return shunt_ohm

    @field_validator("gain")
    @classmethod
    def _is_not_zero(cls, gain: float | None) -> float | None:
        if gain == 0:
            raise ValueError("a gain cannot be zero")
        return gain

    @field_validator("line", mode="before")
    @classmethod
    def _split_at_commas(cls, lines: object) -> object:
        return (
            [each for each in lines.split(",") if each.strip()] if isinstance(lines, str) else lines
        )

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name.removesuffix("-sig")
        except LookupError as error:
            raise ValueError(f'"{encoding}" is not an encoding, as cp1251 and big5 are') from error


class ImportOptions(Tolerances, _FileOptions):
    def as_arguments(self) -> list[str]:
        """These options on a command line. Files go by name alone: a path may name its user."""
        arguments = []
        for name, value in self.to_table().items():
            option = Setting(name).as_option()
            if isinstance(path := getattr(self, name), Path):
                arguments += [option, path.name]
            elif isinstance(value, bool):
                arguments += [option] * value
            else:
                values = value if isinstance(value, list) else [value]
                arguments += [word for each in values for word in (option, str(each))]
        return arguments

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that the options name."""
        return tuple(value for _, value in self if isinstance(value, Path))


class AmbiguousError(InputError):
    """A file can be read in more than one way. The first setting in the message settles it."""

    def __init__(self, *parts: str | Setting, choices: Iterable[str] = ()) -> None:
        super().__init__(*parts)
        self.choices = tuple(choices)

    @property
    def option(self) -> str:
        """A field of ImportOptions."""
        return self.problem.settings[0].name
