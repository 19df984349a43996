"""Files that hold power in place of current. A session stores the current."""

from dataclasses import replace

import numpy as np

from core.equipment import RailFacts
from core.samples import SampleBlock
from recordings.importers.imported_file import ImportedFile

_NOMINAL_RAIL = RailFacts(1.0)  # With no voltage known, watts are stored as amperes at 1 V.


def from_power(part: ImportedFile) -> ImportedFile:
    """The same file as current, where its blocks hold watts in `current_a`."""
    meter, rail = part.setup.meter, part.setup.rail
    if meter and not meter.measures_voltage and rail is None:
        setup = replace(part.setup, meter=replace(meter, power_only=True), rail=_NOMINAL_RAIL)
        return replace(part, setup=setup)

    def as_current(block: SampleBlock) -> SampleBlock:
        volts = (rail or _NOMINAL_RAIL).voltage_v if block.voltage_v is None else block.voltage_v
        with np.errstate(divide="ignore", invalid="ignore"):  # A board that is off has 0 V and 0 W.
            current_a = np.where(volts == 0, 0, block.current_a / volts)
        return replace(block, current_a=current_a.astype(np.float32))

    return replace(part, blocks=map(as_current, part.blocks))
