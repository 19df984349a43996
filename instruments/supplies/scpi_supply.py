"""One channel of a SCPI supply. Writes are not acknowledged, so each is checked by a query."""

import math
import re
from contextlib import suppress

from core.errors import BenchError, InputError
from core.units import format_quantity
from instruments.links.link import VisaLink
from instruments.links.scpi import Scpi
from instruments.settings import SupplyConnection
from instruments.supplies.families import FAMILIES, Flag, Independence, SupplyFamily
from instruments.supplies.supply import Rail, SupplyStatus

# UR is unregulated: the measured voltage shows whether that matters.
_FLAG_WORDS = {
    **dict.fromkeys(("OFF", "NO", "CV", "UR", "NONE"), 0),
    **dict.fromkeys(("ON", "YES", "CC"), 1),
    **dict.fromkeys(("OVP", "OCP", "OTP", "RVS", "OPS"), 1),  # A 2280S names what tripped it.
}
_MAX_QUEUED_ERRORS = 32
_PROFILE_PAUSE_S = 0.05  # Cheap supplies are the ones that drop unpaced commands.
_SETTING_SLACK = 0.00051  # Half of the usual resolution: 1 mV and 1 mA.
_PROTECTION_SLACK_V = 0.063  # A Keithley sets its level in steps of 125 mV.
_OVERSHOOT_V = 0.05  # Assumed, at switching on.
_USUAL_RAIL_V, _CHIP_MAXIMUM_V = 3.3, 4.0


class ScpiSupply:
    def __init__(self, link: VisaLink, connection: SupplyConnection) -> None:
        profile = connection.profile
        self._scpi = Scpi(
            link, line_feeds=not profile or profile.line_feeds, any_identity=bool(profile)
        )
        self.identity = self._scpi.identity
        self._channel = connection.channel
        self._stated_tolerance_v = connection.tolerance
        self._family = self._recognise(connection)
        self._words = self._family.words
        self._channel_count = self._family.channel_count(self.identity)
        if self._channel_count == 1:  # Such a model may not know the commands that select.
            self._words = self._words.model_copy(update={"select": None, "read_selected": None})
        self._protection_margin_v = connection.protection_margin
        self._scpi.pause_s = self._family.pause_s
        for command in self._family.on_connecting:
            self._write(command)
        self._refuse_coupled_channels(self._family.independence)

    @property
    def limitations(self) -> tuple[str, ...]:
        limitations = []
        if not self._words.set_protection:
            limitations.append("has no over-voltage protection that can be set remotely")
        else:
            level_v = self._protection_level_v(_USUAL_RAIL_V)
            latest_v = level_v + self._family.protection_tolerance_v(level_v)
            if latest_v > _CHIP_MAXIMUM_V:
                limitations.append(
                    f"has an over-voltage protection that may act as late as {latest_v:.2f} V on "
                    f"a {_USUAL_RAIL_V} V rail, which is above the {_CHIP_MAXIMUM_V} V that an "
                    "STM32U5 survives"
                )
        if self._words.set_protection and not self._words.read_tripped:
            limitations.append("does not report a trip, which shows only as the output going off")
        if not self._family.constant_current:
            limitations.append(
                "does not report constant-current mode, which shows only as a low rail"
            )
        if not self._family.measures_when_off:
            limitations.append("cannot measure the rail while its output is off")
        if self.tolerance_v(0) is None:
            limitations.append(
                "has no known accuracy: give the supply a tolerance in the bench file"
            )
        return tuple(f"The {self.identity} {limitation}." for limitation in limitations)

    def tolerance_v(self, voltage_v: float) -> float | None:
        stated_v = self._stated_tolerance_v
        return self._family.tolerance_v(voltage_v) if stated_v is None else stated_v

    def output_v(self, setpoint_v: float) -> float:
        return setpoint_v

    def configure(self, rail: Rail) -> None:
        words = self._words
        self._refuse_coupled_channels(self._family.tracking)
        self._select()
        if self._is_on():
            raise BenchError(f"The {self.identity} is on. Switch it off before changing the rail.")
        if self._is_tripped():
            raise BenchError(
                f"The protection of the {self.identity} has tripped. Find the cause, then clear "
                "the trip at its front panel with the board disconnected."
            )
        self._take_errors()  # Earlier users' errors.
        if words.set_protection and words.read_protection:
            self._write(words.set_voltage, 0)  # Some refuse a level below the old setpoint.
            level_v = self._protection_level_v(rail.voltage_v)
            self._write(words.set_protection, level_v)
            self._confirm(words.read_protection, level_v, "V", _PROTECTION_SLACK_V)
        if words.enable_protection:
            self._write(words.enable_protection)
        if words.read_protection_enabled and not self._flag(Flag(words.read_protection_enabled)):
            raise BenchError(f"The {self.identity} did not enable its over-voltage protection.")
        self._write(words.set_current, rail.current_limit_a)
        self._write(words.set_voltage, rail.voltage_v)
        self._confirm(words.read_current, rail.current_limit_a, "A", _SETTING_SLACK)
        self._confirm(words.read_voltage, rail.voltage_v, "V", _SETTING_SLACK)
        if errors := self._take_errors():
            raise BenchError(f"The {self.identity} refused a setting: {errors[0]}.")

    def switch_on(self) -> None:
        self._refuse_coupled_channels(self._family.independence)
        self._refuse_armed_channels()
        self._select()
        self._write(self._words.output_on)
        if not self._is_on():
            raise BenchError(
                f"The output of the {self.identity} did not come on, or tripped at once. "
                "Check its front panel, and the board for a short."
            )

    def switch_off(self) -> None:
        try:
            self._try_switch_off()
        except BenchError:
            self._try_switch_off()  # The first try may only have found a dead connection.

    def read_status(self) -> SupplyStatus:
        words, family = self._words, self._family
        self._select()
        output_on = self._is_on()
        measures = output_on or family.measures_when_off
        return SupplyStatus(
            output_on=output_on,
            voltage_setpoint_v=self._number(words.read_voltage),
            current_limit_a=self._number(words.read_current),
            voltage_v=self._number(words.measure_voltage) if measures else None,
            current_a=self._number(words.measure_current) if measures else None,
            constant_current=(
                output_on and self._flag(family.constant_current)
                if family.constant_current
                else None
            ),
            tripped=self._is_tripped(),
        )

    def close(self) -> None:
        with suppress(BenchError):
            if self._words.go_to_local:
                self._write(self._words.go_to_local)
        self._scpi.close()

    def _recognise(self, connection: SupplyConnection) -> SupplyFamily:
        if connection.profile:
            if self._channel > 1 and not connection.profile.reaches_any_channel:
                raise InputError(
                    f"The supply's profile cannot reach channel {self._channel}: "
                    "put {channel} in its select command, or in each of the others."
                )
            return SupplyFamily("", {}, connection.profile, None, pause_s=_PROFILE_PAUSE_S)
        for family in FAMILIES.values():
            if count := family.channel_count(self.identity):
                if self._channel > count:
                    raise InputError(
                        f"The {self.identity} has no channel {self._channel} that can be "
                        f"programmed: its highest is {count}."
                    )
                return family
        raise InputError(
            f"The {self.identity} at {connection.resource} is not a supply that Microjoule knows "
            f"({', '.join(FAMILIES)}). Describe its commands under [supply.profile]."
        )

    def _protection_level_v(self, voltage_v: float) -> float:
        """The lowest level that cannot trip on a good rail, unless the user has chosen one."""
        if self._protection_margin_v:
            return voltage_v + self._protection_margin_v
        highest_rail_v = voltage_v + (self.tolerance_v(voltage_v) or 0) + _OVERSHOOT_V
        fraction, volts = self._family.protection_tolerance
        return math.ceil((highest_rail_v + volts) / (1 - fraction) * 100) / 100

    def _try_switch_off(self) -> None:
        words = self._words
        # Where the words name the channel, no failed selection may stand in their way.
        if not all("{channel}" in command for command in (words.output_off, words.read_output)):
            self._select()
        self._write(words.output_off)
        if self._is_on():
            raise BenchError(
                f"The output of the {self.identity} is still on. Switch it off at the front panel."
            )

    def _select(self, channel: int | None = None) -> None:
        """The selection is the instrument's state: a hand on its panel can change it."""
        channel = channel or self._channel
        if self._words.select:
            self._scpi.write(self._words.select.format(channel=channel))
        if self._words.read_selected and self._number(self._words.read_selected) != channel:
            raise BenchError(
                f"The {self.identity} did not select channel {channel}. "
                "Check that nothing else is controlling it."
            )

    def _refuse_coupled_channels(self, checks: tuple[Independence, ...]) -> None:
        for check in checks:
            if not re.match(check.model, self.identity.model.upper()):
                continue
            if not re.fullmatch(check.reply, self._scpi.query(check.query).upper().strip('"')):
                raise BenchError(
                    f"The channels of the {self.identity} are coupled, tracking, in series or in "
                    "parallel, and would change together. Make them independent at its front panel."
                )

    def _refuse_armed_channels(self) -> None:
        may_power_others = self._family.has_master_switch and self._channel_count > 1
        if not may_power_others or self._flag(Flag("OUTP:GEN?")):
            return
        for other in range(1, self._channel_count + 1):
            if other != self._channel:
                self._select(other)
                if self._flag(Flag("OUTP:SEL?")):
                    raise BenchError(
                        f"Channel {other} of the {self.identity} is armed, and would come on "
                        "with the master switch. Deselect it at the front panel."
                    )

    def _is_on(self) -> bool:
        if (bit := self._words.output_bit) is not None:
            return bool(self._scpi.query_byte(self._fill(self._words.read_output)) >> bit & 1)
        return self._flag(self._family.output or Flag(self._words.read_output))

    def _is_tripped(self) -> bool | None:
        queries = [self._words.read_tripped, self._family.read_current_tripped]
        return any(self._flag(Flag(query)) for query in queries if query) if any(queries) else None

    def _take_errors(self) -> list[str]:
        errors: list[str] = []
        while self._words.read_error and len(errors) < _MAX_QUEUED_ERRORS:
            reply = self._scpi.query(self._fill(self._words.read_error))
            if re.match(r"[+-]?0+\b|(?i:no error)", reply):
                break
            errors.append(reply)
        return errors

    def _confirm(self, query: str, wanted: float, unit: str, slack: float) -> None:
        held = self._number(query)
        if abs(held - wanted) > slack:
            raise BenchError(
                f"The {self.identity} was set to {format_quantity(wanted, unit)}, but answers "
                f'"{self._fill(query)}" with {format_quantity(held, unit)}. '
                "Choose a value within its range and resolution."
            )

    def _flag(self, flag: Flag) -> bool:
        bit = flag.bit + (self._channel - 1 if flag.bit_per_channel else 0)
        return bool(self._register(flag.query) >> bit & 1)

    def _register(self, query: str) -> int:
        reply = self._scpi.query(self._fill(query)).upper()
        if reply in _FLAG_WORDS:
            return _FLAG_WORDS[reply]
        try:
            return int(reply, 16 if reply.startswith("0X") else 10)
        except ValueError:
            raise self._scpi.nonsense(self._fill(query), reply) from None

    def _number(self, query: str) -> float:
        return self._scpi.query_number(self._fill(query))

    def _write(self, command: str, value: float = 0) -> None:
        self._scpi.write(self._fill(command, value))

    def _fill(self, command: str, value: float = 0) -> str:
        return command.replace("{value}", "{value:.3f}").format(channel=self._channel, value=value)
