"""The fields of a virtual bench that runs the user's own image."""

from pathlib import Path

from pydantic import Field

from bench.settings import CustomVirtual
from core.settings import Ohms, Settings
from firmware.image_files import read_image
from instruments.drivers import BoardProtocol
from instruments.virtual.options import (
    Calibration,
    MarkerSource,
    MeterKind,
    SupplyKind,
    VirtualOptions,
)


class VirtualBenchFields(Settings):
    image: Path | None = Field(
        None, title="Image", description="A .bin, .hex or .elf file to boot."
    )
    protocol: BoardProtocol = Field(
        "microjoule", title="Protocol", description="What the image speaks."
    )
    baud: int | None = Field(
        None, gt=0, title="Baud rate", description="The protocol's own if left out."
    )
    meter: MeterKind = Field(MeterKind.PPK2, title="Meter")
    supply: SupplyKind = Field(SupplyKind.DP800, title="Supply")
    marker_source: MarkerSource = Field(
        MarkerSource.PIN,
        title="Marker from",
        description="PF13, or the serial port's transmit line.",
    )
    marker_wire: bool = Field(True, title="Marker wire")
    resistor: Ohms | None = Field(None, gt=0, title="Resistor", description="In the board's place.")
    shunt: Ohms = Field(VirtualOptions.shunt_ohm, gt=0, title="Shunt", description="The scope's.")
    calibration: Calibration = Field(
        Calibration.TYPICAL, title="Errors", description="How large the instruments' errors are."
    )
    seed: int = Field(0, ge=0, title="Seed", description="Decides the noise and the errors.")

    def bench(self) -> CustomVirtual:
        options = VirtualOptions(
            meter=self.meter,
            supply=self.supply,
            seed=self.seed,
            calibration=self.calibration,
            shunt_ohm=self.shunt,
            marker_wire=self.marker_wire,
            marker_source=self.marker_source,
            resistor_ohm=self.resistor,
            image=read_image(self.image) if self.image else None,
        )
        return CustomVirtual(options, self.protocol, self.baud)
