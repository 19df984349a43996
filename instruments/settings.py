"""The parts of a bench file that say which instruments to open, and how they are wired."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from core.settings import Fraction, Hertz, Ohms, Seconds, Settings, Volts

HAND_SET = "manual"
FROM_METER = "meter"
JOULESCOPE = "joulescope"
SCOPE = "scope"
CALIBRATION_FILE = "calibration.toml"

_VALUE = re.compile(r"\{value(:0?\d?\.\df)?\}")  # With a format if it needs one: {value:05.2f}.
_Resource = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Timeout = Annotated[Seconds, Field(gt=0, le=600)]
_Tolerance = Annotated[Fraction, Field(ge=0, le=0.5)]


def _check_command(command: str) -> str:
    plain = _VALUE.sub("", command.replace("{channel}", ""))
    if not (plain.strip() and plain.isascii() and plain.isprintable()) or set(plain) & set("{}"):
        raise ValueError(
            "A command is one line of ASCII, with only {channel} or {value} in braces."
        )
    return command


def _check_marker(marker: object) -> object:
    if str(marker).strip().lower() == "none":
        return "none"
    if not str(marker).strip().isdecimal():
        raise ValueError('Give the number of the marker\'s input, or "none".')
    return int(str(marker))


_Command = Annotated[str, AfterValidator(_check_command)]
_Marker = Annotated[int | Literal["none"], BeforeValidator(_check_marker)]


def _field(title: str, description: str, default: Any = None) -> Any:
    return Field(default, title=title, description=description)


class SupplyProfile(Settings):
    """A SCPI supply's words. `{channel}` and `{value}` are filled in."""

    select: _Command | None = _field("Select channel", "Sent before each group of commands.")
    read_selected: _Command | None = _field("Read selection", "Answers with a channel's number.")
    set_voltage: _Command = _field("Set voltage", "Takes {value} in volts.", "VOLT {value}")
    read_voltage: _Command = _field("Read voltage", "Answers with the setpoint.", "VOLT?")
    set_current: _Command = _field("Set limit", "Takes {value} in amperes.", "CURR {value}")
    read_current: _Command = _field("Read limit", "Answers with the current limit.", "CURR?")
    # These three have no default: on some supplies the usual words switch every channel.
    output_on: _Command = _field("Output on", "Must switch this channel alone.", ...)
    output_off: _Command = _field("Output off", "Must switch this channel alone.", ...)
    read_output: _Command = _field("Read output", "Answers 1 or ON, or 0 or OFF.", ...)
    measure_voltage: _Command = _field("Measure voltage", "Answers in volts.", "MEAS:VOLT?")
    measure_current: _Command = _field("Measure current", "Answers in amperes.", "MEAS:CURR?")
    set_protection: _Command | None = _field("Set protection", "Takes the over-voltage {value}.")
    read_protection: _Command | None = _field("Read protection", "Answers with its level.")
    enable_protection: _Command | None = _field("Enable protection", "If it is not always armed.")
    read_protection_enabled: _Command | None = _field("Read enabled", "Answers 1 or ON if armed.")
    read_tripped: _Command | None = _field("Read trip", "Answers 1 or YES after a trip.")
    read_error: _Command | None = _field("Read error", "Answers 0 when the queue is empty.")
    go_to_local: _Command | None = _field("Go to local", "Frees the front panel at the end.")
    output_bit: Annotated[int, Field(ge=0, le=7)] | None = _field(
        "Output bit", "If the output is read as one raw byte: the bit that is set while it is on."
    )
    line_feeds: bool = _field("Line feeds", "Whether commands and answers end in one.", True)

    @property
    def reaches_any_channel(self) -> bool:
        acting = (self.output_on, self.output_off, self.set_voltage, self.set_current)
        return "{channel}" in (self.select or "") or all("{channel}" in each for each in acting)

    @model_validator(mode="after")
    def _check_commands(self) -> Self:
        for name, command in self:
            if isinstance(command, str) and name.startswith("set_") != bool(_VALUE.search(command)):
                needs = "needs" if name.startswith("set_") else "cannot take"
                raise ValueError(f"{name} {needs} {{value}}.")
        if bool(self.set_protection) != bool(self.read_protection):
            raise ValueError("Give set_protection and read_protection together, or neither.")
        return self


class SupplyConnection(Settings):
    resource: _Resource = _field(
        "Address", 'A VISA address, "manual", or "meter" for a meter that powers the board.', ...
    )
    channel: Annotated[int, Field(ge=1)] = _field("Channel", "No other is ever switched.", 1)
    tolerance: Annotated[Volts, Field(ge=0)] | None = _field(
        "Voltage tolerance", "How far the output may be off, in place of the family's figure."
    )
    protection_margin: Annotated[Volts, Field(gt=0)] | None = _field(
        "Protection margin",
        "How far above the rail the over-voltage protection is set. By default, just enough "
        "that it cannot trip on a good rail.",
    )
    baud: Annotated[int, Field(gt=0)] | None = _field(
        "Baud rate", "For a supply on a serial port: 9600 by default."
    )
    timeout: _Timeout = _field("Timeout", "How long to wait for an answer.", 5.0)
    profile: SupplyProfile | None = _field("Profile", "The commands of an unknown SCPI supply.")

    @model_validator(mode="after")
    def _check_resource(self) -> Self:
        if self.resource.lower() not in (HAND_SET, FROM_METER) and "::" not in self.resource:
            raise ValueError(
                f'"{self.resource}" is not a supply. Give a VISA address such as '
                f'"TCPIP0::192.168.1.20::5555::SOCKET", or "{HAND_SET}", or "{FROM_METER}".'
            )
        if self.baud and not self.resource.upper().startswith("ASRL"):
            raise ValueError('Only a supply on a serial port ("ASRL...") takes a baud rate.')
        return self


class MeterConnection(Settings):
    resource: _Resource = _field(
        "Address", 'A scope\'s VISA address, a serial port or URL, or "joulescope".', ...
    )
    model: str | None = _field("Model", "Needed only for an ST meter on a port that has no USB id.")
    marker: _Marker | None = _field(
        "Marker input",
        'Logic input 0 or scope channel 2 by default; 7 on an LPM01A; "none" with no wire.',
    )
    rate: Annotated[Hertz, Field(gt=0)] | None = _field(
        "Sample rate", "A scope takes its nearest rate at or above this."
    )
    timeout: _Timeout = _field("Timeout", "How long to wait for an answer or for samples.", 10.0)
    channel: Annotated[int, Field(ge=1, le=8)] = _field(
        "Shunt channel", "The scope channel that reads the shunt.", 1
    )
    shunt: Annotated[Ohms, Field(gt=0, le=1e5)] | None = _field(
        "Shunt", "The resistor that a scope reads."
    )
    shunt_tolerance: _Tolerance = _field("Shunt tolerance", "As marked on the resistor.", 0.01)
    gain: Annotated[float, Field(gt=0)] = _field(
        "Gain", "Volts at the scope's input per volt across the shunt: 0.1 for a 10× probe.", 1.0
    )
    gain_tolerance: _Tolerance | None = _field(
        "Gain tolerance", "Of the probe or amplifier: 2 % by default, unless the gain is 1."
    )
    marker_gain: Annotated[float, Field(gt=0)] = _field(
        "Marker gain", "Of the scope's marker probe: 0.1 for a 10× probe.", 1.0
    )
    calibration_file: Path | None = _field(
        "Calibration file", f"Where gains are kept: {CALIBRATION_FILE} beside the bench file."
    )

    @property
    def is_scope(self) -> bool:
        return "::" in self.resource and "://" not in self.resource

    def marker_input(self, default: int) -> int | None:
        if self.marker == "none":
            return None
        return default if self.marker is None else self.marker

    @model_validator(mode="after")
    def _check_wiring(self) -> Self:
        if not self.is_scope:
            if self.shunt is not None or self.gain != 1:
                raise ValueError("Only a scope takes a shunt or a gain: this meter has its own.")
        elif self.shunt is None:
            raise ValueError('A scope needs the value of its shunt, as in shunt = "2 ohm".')
        elif self.marker_input(2) in (0, self.channel):
            raise ValueError("The marker needs a scope channel of its own, counted from 1.")
        return self
