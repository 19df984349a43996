"""The plan file: how an experiment is run. It cannot raise a bench's ceilings."""

from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from core.settings import Hertz, Seconds, Settings, Volts
from core.units import format_quantity
from firmware.targets import CLOCKS_HZ

IN_ANY_CASE = BeforeValidator(lambda word: str(word).lower())
Regulator = Annotated[Literal["smps", "ldo"], IN_ANY_CASE]

MAX_SWEEP_POINTS = 500
LONGEST_SETTLING_S = 0.1
_SHORTEST_SLEEP_S = 0.2


class Sweep(Settings):
    """Every combination of these values is measured into a session of its own."""

    voltage: tuple[Volts, ...] = Field((), title="Voltages", description="Of the supply.")
    clock: tuple[Hertz, ...] = Field((), title="Clocks", description="Of the core.")
    regulator: tuple[Regulator, ...] = Field((), title="Regulators", description="Of the core.")
    instruction_cache: tuple[bool, ...] = Field(
        (), title="Instruction cache", description="On, off or both."
    )

    @field_validator("*", mode="before")
    @classmethod
    def _require_list(cls, values: object) -> object:
        if not isinstance(values, list | tuple):
            raise ValueError('List the values in square brackets, as in ["160 MHz", "48 MHz"].')
        return values

    @model_validator(mode="after")
    def _check_points(self) -> Self:
        points = 1
        for name, values in self:
            if len(set(values)) < len(values):
                raise ValueError(f'"{name}" lists a value twice.')
            points *= len(values) or 1
        if points > MAX_SWEEP_POINTS:
            raise ValueError(f"This makes {points:,} sessions; the limit is {MAX_SWEEP_POINTS}.")
        return self


class Plan(Settings):
    repeats: int | None = Field(
        None,
        ge=1,
        le=10_000_000,
        title="Timed inferences",
        description="If left out, the 400 that P99 needs; as few as 100 for a slow model.",
    )
    warmups: int = Field(
        10, ge=0, le=1_000_000, title="Warm-ups", description="Run before the timed inferences."
    )
    bursts: int = Field(
        10,
        ge=1,
        le=10_000,
        title="Bursts",
        description="Windows of many inferences, for a model too quick for the meter.",
    )
    inputs: int | None = Field(
        None,
        ge=0,
        title="Inputs for accuracy",
        description="How many, drawn at random but the same each time. All of them if left out.",
    )
    idle: Seconds = Field(
        0.25, gt=0, le=3600, title="Idle time", description="How long idle current is recorded."
    )
    settling: Seconds = Field(
        0.001,
        gt=0,
        le=LONGEST_SETTLING_S,
        title="Settling time",
        description="How long the board sleeps on each side of a window. It is lengthened if "
        "the current takes longer to fall back to idle.",
    )
    reference_loads: bool = Field(
        True, title="Reference loads", description="Short loads that show where the power goes."
    )
    sleep: Seconds = Field(
        0.5,
        ge=0,
        le=30,
        title="Sleep time",
        description="Of each of two spells in Stop 2, for the sleep current. 0 s leaves them out.",
    )
    voltage: Volts | None = Field(
        None, gt=0, title="Voltage", description="The bench's own if left out."
    )
    clock: Hertz | None = Field(
        None, gt=0, title="Core clock", description="The firmware's own if left out."
    )
    regulator: Regulator | None = Field(
        None, title="Regulator", description="The firmware's own if left out."
    )
    instruction_cache: bool | None = Field(
        None, title="Instruction cache", description="The firmware's own if left out."
    )
    sweep: Sweep = Field(Sweep(), title="Sweep")

    @model_validator(mode="before")
    @classmethod
    def _refuse_ceilings(cls, table: Any) -> Any:
        if isinstance(table, dict) and table.keys() & {"max_voltage", "max_current"}:
            raise ValueError("A plan cannot raise a ceiling. Only the bench file can.")
        return table

    @field_validator("sleep")
    @classmethod
    def _check_sleep(cls, sleep_s: float) -> float:
        if 0 < sleep_s < _SHORTEST_SLEEP_S:
            raise ValueError("The current needs at least 200 ms to settle. Give that, or 0 s.")
        return sleep_s

    @model_validator(mode="after")
    def _check_clocks(self) -> Self:
        for clock_hz in (self.clock, *self.sweep.clock):
            if clock_hz is not None and clock_hz not in CLOCKS_HZ:
                offered = ", ".join(format_quantity(clock, "Hz") for clock in CLOCKS_HZ)
                raise ValueError(
                    f"The firmware has no clock of {format_quantity(clock_hz, 'Hz')}. "
                    f"It offers {offered}."
                )
        return self

    @model_validator(mode="after")
    def _check_sweep(self) -> Self:
        for name, values in self.sweep:
            if values and getattr(self, name) is not None:
                raise ValueError(f'"{name}" is both set and swept. Keep one of the two.')
        return self

    @property
    def chip_settings(self) -> dict[str, Any]:
        """The fields of the board's OperatingPoint that this plan sets."""
        settings = {
            "clock_hz": self.clock,
            "regulator": self.regulator,
            "instruction_cache": self.instruction_cache,
        }
        return {name: value for name, value in settings.items() if value is not None}

    def points(self) -> list[tuple["Plan", dict[str, str]]]:
        """A plan with no sweep for each session to record, and the tags that name its point."""
        swept = {name: values for name, values in self.sweep if values}
        points = [dict(zip(swept, values, strict=True)) for values in product(*swept.values())]
        return [
            (
                self.model_copy(update={**point, "sweep": Sweep()}),
                {name: _tag_text(name, value) for name, value in point.items()},
            )
            for point in points
        ]


def _tag_text(name: str, value: float | str | bool) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, str):
        return value
    return format_quantity(value, "V" if name == "voltage" else "Hz", 9)
