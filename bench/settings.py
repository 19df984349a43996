"""The bench file: which instruments stand on a desk, and how far they may be driven."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from bench.plan import IN_ANY_CASE
from core.errors import InputError, Role
from core.settings import Amperes, Seconds, Settings, Volts, reads, writes
from core.units import format_quantity, parse_quantity
from firmware.targets import DEFAULT_TARGET, TARGETS
from instruments.drivers import BoardProtocol, MeterModel
from instruments.settings import CALIBRATION_FILE, FROM_METER, MeterConnection, SupplyConnection
from instruments.virtual.options import VirtualOptions

SHIFTED = "shifted"


class SupplySettings(SupplyConnection):
    voltage: Volts = Field(gt=0, title="Voltage", description="What the board is run at.")
    current_limit: Amperes = Field(
        0.1, gt=0, title="Current limit", description="Programmed into the supply."
    )
    max_voltage: Volts = Field(
        3.6, gt=0, title="Voltage ceiling", description="No plan or control can go above it."
    )
    max_current: Amperes = Field(
        0.2, gt=0, title="Current ceiling", description="No plan or control can go above it."
    )
    calibrated: date | None = Field(None, title="Calibrated on", description="For the report.")


class MeterSettings(MeterConnection):
    model: MeterModel | None = Field(
        None, title="Model", description="Needed only for an ST meter on a port that has no USB id."
    )
    calibrated: date | None = Field(None, title="Calibrated on", description="For the report.")


class BoardSettings(Settings):
    port: str = Field(
        min_length=1, title="Port", description="A serial port such as COM5, or a pyserial URL."
    )
    name: str = Field(
        DEFAULT_TARGET.name,
        title="Board",
        description=f"Decides which firmware is flashed: {', '.join(TARGETS)}.",
    )
    protocol: Annotated[BoardProtocol, IN_ANY_CASE] = Field(
        "microjoule", title="Protocol", description="What the board's firmware speaks."
    )
    baud: int | None = Field(
        None, gt=0, title="Baud rate", description="The protocol's own if left out."
    )
    rail: Annotated[Literal["mcu", "board"], IN_ANY_CASE] = Field(
        "mcu", title="Measured rail", description="Whether the meter sees the chip or the board."
    )
    io_voltage: float | Literal["shifted"] = Field(
        3.3,
        title="I/O voltage",
        description='Of the UART and debug lines, or "shifted" if they pass a level shifter.',
    )
    timeout: Seconds = Field(
        2.0, gt=0, le=600, title="Timeout", description="How long to wait for each reply."
    )
    drive: Path | None = Field(
        None, title="ST-LINK drive", description="Where firmware is copied; found if left out."
    )
    auto_flash: bool = Field(
        False, title="Always flash", description="Flash each model before it is measured."
    )

    @field_validator("io_voltage", mode="before")
    @classmethod
    def _read_io_voltage(cls, text: object) -> float | str:
        if str(text).strip().casefold() == SHIFTED:
            return SHIFTED
        try:
            voltage_v = parse_quantity(str(text), "V")
        except InputError as error:
            raise ValueError(f'{error} Or write "{SHIFTED}".') from error
        if voltage_v <= 0:
            raise ValueError(f'Give a voltage above zero, or write "{SHIFTED}".')
        return voltage_v

    @field_serializer("io_voltage", when_used="json")
    def _write_io_voltage(self, value: float | str) -> str:
        return value if isinstance(value, str) else format_quantity(value, "V", 12)


class Conditions(Settings):
    operator: str | None = Field(None, title="Operator", description="For the report.")
    temperature: Annotated[float, reads("°C"), writes("°C")] | None = Field(
        None, title="Ambient temperature", description='For the report, such as "23 °C".'
    )


class BenchSettings(Settings):
    """Any instrument may be left out; the figures that need it are then unknown."""

    supply: SupplySettings | None = Field(None, title="Supply")
    meter: MeterSettings | None = Field(None, title="Meter")
    board: BoardSettings | None = Field(None, title="Board")
    conditions: Conditions = Field(Conditions(), title="Conditions")

    @property
    def addresses(self) -> dict[Role, str]:
        """Return the address of each instrument that this bench has."""
        addresses: dict[Role, str | None] = {
            "supply": self.supply.resource if self.supply else None,
            "meter": self.meter.resource if self.meter else None,
            "board": self.board.port if self.board else None,
        }
        return {role: address for role, address in addresses.items() if address}

    @property
    def meter_is_supply(self) -> bool:
        return self.supply is not None and self.supply.resource.lower() == FROM_METER

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """The calibration file is looked for from the bench file's folder."""
        settings = super().load(path)
        file = settings.meter.calibration_file if settings.meter else None
        folder = Path(path).absolute().parent
        return settings._with_calibration_file(folder / (file or CALIBRATION_FILE))

    def save(self, path: Path, overwrite: bool = False) -> None:
        """The usual calibration file is not named, so that the folder can be moved."""
        file = self.meter.calibration_file if self.meter else None
        is_usual = file == path.absolute().parent / CALIBRATION_FILE
        Settings.save(self._with_calibration_file(None if is_usual else file), path, overwrite)

    def _with_calibration_file(self, file: Path | None) -> Self:
        meter = self.meter and self.meter.model_copy(update={"calibration_file": file})
        return self.model_copy(update={"meter": meter})

    @model_validator(mode="after")
    def _check_wiring(self) -> Self:
        if self.meter_is_supply and not self.meter:
            raise ValueError("The meter is to power the board, but there is no [meter] table.")
        return self


class Virtual(StrEnum):
    """The benches that Microjoule simulates by itself."""

    METER = "virtual"
    SCOPE = "virtual-scope"
    APPLICATION = "virtual-application"  # Its board runs the example of a duty-cycled product.


@dataclass(frozen=True)
class CustomVirtual:
    """A virtual bench with the user's own image, or other options. Nothing is flashed unasked."""

    options: VirtualOptions
    protocol: BoardProtocol = "microjoule"
    baud: int | None = None


Bench = BenchSettings | Virtual | CustomVirtual


def read_bench(name: str | None) -> Bench:
    """Return the bench that a user named: a virtual one, a bench file, or one with nothing."""
    if name is None:
        return BenchSettings()
    if name in tuple(Virtual):
        return Virtual(name)
    if not Path(name).exists():
        virtual = ", ".join(f'"{each}"' for each in Virtual)
        raise InputError(f'There is no bench file "{name}". Give a file, or one of {virtual}.')
    settings = BenchSettings.load(Path(name))
    if not settings.addresses:
        raise InputError(f"{name} has no [supply], no [meter] and no [board].")
    return settings
