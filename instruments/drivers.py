"""Every meter and board protocol that a bench file can name. A new one needs one row here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

from instruments.boards.board import Board
from instruments.boards.microjoule import MicrojouleBoard
from instruments.boards.mlperf import MlperfBoard
from instruments.boards.st_validation import StValidationBoard
from instruments.links.link import Links
from instruments.meters.joulescope import open_joulescope
from instruments.meters.meter import AnyMeter
from instruments.meters.powershield import LPM01A, STLINK_V3PWR, open_powershield
from instruments.meters.ppk2 import open_ppk2
from instruments.meters.scope import open_scope
from instruments.settings import JOULESCOPE, SCOPE, MeterConnection


@dataclass(frozen=True)
class MeterDriver:
    open: Callable[[MeterConnection, Links], AnyMeter]
    usb_id: tuple[int, int] | None = None  # Of its serial port, by which it is recognised.


METERS = {
    "ppk2": MeterDriver(open_ppk2, (0x1915, 0xC00A)),
    # This is ST's generic id, so the driver confirms the identity.
    "lpm01a": MeterDriver(partial(open_powershield, LPM01A), (0x0483, 0x5740)),
    "stlink-v3pwr": MeterDriver(partial(open_powershield, STLINK_V3PWR), (0x0483, 0x3757)),
    JOULESCOPE: MeterDriver(open_joulescope),
    SCOPE: MeterDriver(open_scope),
}

BOARDS: dict[str, type[Board]] = {
    "microjoule": MicrojouleBoard,
    "mlperf": MlperfBoard,
    "st-validation": StValidationBoard,
}

# For settings, so that a file is checked against the table and the window lists its names.
if TYPE_CHECKING:
    MeterModel = str
    BoardProtocol = str
else:
    MeterModel = Literal[tuple(METERS)]
    BoardProtocol = Literal[tuple(BOARDS)]
