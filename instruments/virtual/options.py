"""What a virtual bench is made of, and what can go wrong with it."""

from dataclasses import dataclass
from enum import StrEnum

from core.errors import InputError


class MeterKind(StrEnum):
    PPK2 = "ppk2"
    SCOPE = "scope"
    NONE = "none"


class SupplyKind(StrEnum):
    DP800 = "dp800"
    HAND_SET = "manual"
    METER = "meter"  # The PPK2 in source mode.
    NONE = "none"  # The board's own regulator, always on.


class MarkerSource(StrEnum):
    """What is wired to the meter's marker input."""

    PIN = "pin"  # PF13.
    TRANSMIT = "transmit"  # The serial port's transmit line.


class Calibration(StrEnum):
    """The instruments' errors of gain, offset, voltage and time. Noise is always there."""

    EXACT = "exact"
    TYPICAL = "typical"  # Drawn within a quarter of each specification.
    SPECIFIED = "specified"  # Drawn evenly over each specification.


class Fault(StrEnum):
    """Each lasts until it is cleared, except for the events in `MOMENTARY_FAULTS`."""

    SUPPLY_UNPLUGGED = "supply-unplugged"  # Its data cable: the output stays as it was.
    METER_UNPLUGGED = "meter-unplugged"
    BOARD_UNPLUGGED = "board-unplugged"
    IGNORED_SETPOINT = "ignored-setpoint"  # The rail is 2.785 V, whatever is set and read back.
    CHANGED_SETPOINT = "changed-setpoint"  # Someone turns the voltage down by a tenth.
    CONSTANT_CURRENT = "constant-current"  # A short overloads the rail.
    TRIP = "trip"
    OUTPUT_LEFT_ON = "output-left-on"
    STUCK_OUTPUT = "stuck-output"  # The supply ignores "off".
    LATE_REPLY = "late-reply"  # The supply answers its next query only along with the one after.
    DROPPED_SAMPLES = "dropped-samples"  # 50 ms of the stream.
    HALVED_STREAM = "halved-stream"  # Every other USB packet, which the PPK2's counter hides.
    LOST_BYTE = "lost-byte"
    BOARD_RESET = "board-reset"
    SILENT_BOARD = "silent-board"
    DAMAGED_REPLY = "damaged-reply"  # One bit of the board's next reply.
    STOPPED_CYCLE_COUNTER = "stopped-cycle-counter"
    NO_MARKER_WIRE = "no-marker-wire"
    BACK_POWERING = "back-powering"  # The UART feeds the chip while the supply is off.
    HIGH_IDLE_CURRENT = "high-idle-current"  # 30 mA more, enough to clip a fitted scope.
    SWAPPED_LEADS = "swapped-leads"
    BYPASSED_METER = "bypassed-meter"  # The IDD jumper is left on.
    MICROAMPERE_LEAK = "microampere-leak"  # 40 µA through the meter while the supply is off.
    SLEEP_REFUSED = "sleep-refused"  # The chip's attempt to enter Stop 2 falls through.
    NEVER_WAKES = "never-wakes"  # The chip stays in Stop 2 until its power is cycled.


MOMENTARY_FAULTS = frozenset(
    {
        Fault.CHANGED_SETPOINT,
        Fault.OUTPUT_LEFT_ON,
        Fault.LATE_REPLY,
        Fault.DROPPED_SAMPLES,
        Fault.LOST_BYTE,
        Fault.BOARD_RESET,
        Fault.DAMAGED_REPLY,
    }
)


@dataclass(frozen=True)
class ValidationModel:
    """The model of the stand-in for ST's validation firmware. It echoes its first inputs."""

    signature: str = "0x" + "00" * 16
    inputs: int = 16
    channels: int = 1
    outputs: int = 3
    nodes: tuple[tuple[int, int], ...] = ((0, 2_400_000), (1, 800_000))  # Layer ids and cycles.
    input_among_activations: bool = False
    has_marker_pin: bool = False  # The user has added one.
    version: int = 0x0301


@dataclass(frozen=True)
class VirtualOptions:
    """The instruments always start with awkward settings, as a colleague might leave them."""

    meter: MeterKind = MeterKind.PPK2
    supply: SupplyKind = SupplyKind.DP800
    seed: int = 0
    calibration: Calibration = Calibration.TYPICAL
    decoupling_f: float = 20e-6
    shunt_ohm: float = 2.0  # The scope's, with a tolerance of 0.1 %.
    voltage_v: float = 3.3  # Of a hand-set supply or the board's own regulator.
    marker_wire: bool = True  # Without one, the bench's settings say so too.
    marker_source: MarkerSource = MarkerSource.PIN
    resistor_ohm: float | None = None  # In place of the board.
    image: bytes | None = None  # Already in flash. Otherwise the chip is blank until flashed.
    application: bool = False  # The board has the example application's sensor and radio.
    mlperf_model: str | None = None  # An id such as "kws01": a stand-in for MLPerf Tiny firmware.
    mlperf_energy_mode: bool = False
    st_validation: ValidationModel | None = None  # A stand-in for ST's validation firmware.
    faults: frozenset[Fault] = frozenset()  # Injected from the start.

    def __post_init__(self) -> None:
        if self.supply is SupplyKind.METER and self.meter is not MeterKind.PPK2:
            raise InputError("Of the virtual meters, only the PPK2 can power the board.")
        if self.shunt_ohm <= 0 or (self.resistor_ohm is not None and self.resistor_ohm <= 0):
            raise InputError("A shunt or a resistor must be above 0 Ω.")
        if self.decoupling_f < 0:
            raise InputError("The decoupling cannot be negative.")
