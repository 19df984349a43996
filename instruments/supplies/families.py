"""The SCPI supplies that are recognised from their identity, a row each.

Only commands that a manual or another driver confirms are here. No row clears a trip: on
several families that also switches the output back on.
"""

import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, replace

from core.equipment import Identity
from instruments.settings import SupplyProfile


@dataclass(frozen=True)
class Flag:
    """A query that answers with a word, or with a register of which one bit matters."""

    query: str
    bit: int = 0
    bit_per_channel: bool = False  # `bit` is channel 1's, and the others follow it.


@dataclass(frozen=True)
class Independence:
    """A query, and a pattern for its reply while no channel follows another."""

    query: str
    reply: str
    model: str = ""  # A pattern for the models that are known to answer it.


@dataclass(frozen=True)
class SupplyFamily:
    maker: str  # This and the keys of `channels` are patterns for the start of their field.
    channels: Mapping[str, int]  # The first model that matches gives the count.
    words: SupplyProfile
    tolerance: tuple[float, float] | None  # A fraction of the setpoint, plus volts: worst model.
    # Likewise, of the level at which it trips. This is Rigol's figure for its DP1308A, which is
    # the widest that was found. It stands in wherever a family's own is unknown.
    protection_tolerance: tuple[float, float] = (0.005, 0.5)
    constant_current: Flag | None = None
    output: Flag | None = None  # Where `read_output` answers with a register.
    read_current_tripped: str | None = None
    on_connecting: tuple[str, ...] = ()
    pause_s: float = 0.0
    measures_when_off: bool = True
    independence: tuple[Independence, ...] = ()
    tracking: tuple[Independence, ...] = ()  # Only setpoints follow, so switching off is safe.
    has_master_switch: bool = False  # Switching one channel on also powers any that is armed.

    def tolerance_v(self, voltage_v: float) -> float | None:
        return self.tolerance[0] * voltage_v + self.tolerance[1] if self.tolerance else None

    def protection_tolerance_v(self, level_v: float) -> float:
        return self.protection_tolerance[0] * level_v + self.protection_tolerance[1]

    def channel_count(self, identity: Identity) -> int:
        """0 for a supply of another family."""
        if not re.match(self.maker, identity.maker, re.IGNORECASE):
            return 0
        model = identity.model.upper()
        return next((count for name, count in self.channels.items() if re.match(name, model)), 0)


_SELECTED = {"select": "INST:NSEL {channel}", "read_selected": "INST:NSEL?"}
_PLAIN_OUTPUT = {"output_on": "OUTP ON", "output_off": "OUTP OFF", "read_output": "OUTP?"}
_PROTECTION = {"set_protection": "VOLT:PROT {value}", "read_protection": "VOLT:PROT?"}
_PROTECTION_SWITCH = {
    "enable_protection": "VOLT:PROT:STAT ON",
    "read_protection_enabled": "VOLT:PROT:STAT?",
}
_ROHDE_PROTECTION = {
    "set_protection": "VOLT:PROT:LEV {value}",
    "read_protection": "VOLT:PROT:LEV?",
    "read_tripped": "VOLT:PROT:TRIP?",
}
_ERRORS = {"read_error": "SYST:ERR?"}
_CHANNEL_LISTS = {
    "set_voltage": "VOLT {value},(@{channel})",
    "read_voltage": "VOLT? (@{channel})",
    "set_current": "CURR {value},(@{channel})",
    "read_current": "CURR? (@{channel})",
    "output_on": "OUTP 1,(@{channel})",
    "output_off": "OUTP 0,(@{channel})",
    "read_output": "OUTP? (@{channel})",
    "measure_voltage": "MEAS:VOLT? (@{channel})",
    "measure_current": "MEAS:CURR? (@{channel})",
}
_RIGOL = {
    "set_voltage": ":SOUR{channel}:VOLT {value}",
    "read_voltage": ":SOUR{channel}:VOLT?",
    "set_current": ":SOUR{channel}:CURR {value}",
    "read_current": ":SOUR{channel}:CURR?",
    "output_on": ":OUTP CH{channel},ON",
    "output_off": ":OUTP CH{channel},OFF",
    "read_output": ":OUTP? CH{channel}",
    "measure_voltage": ":MEAS:VOLT? CH{channel}",
    "measure_current": ":MEAS:CURR? CH{channel}",
    "read_error": ":SYST:ERR?",
    "go_to_local": ":SYST:LOC",
}


def _words(*groups: Mapping[str, str], **more: str) -> SupplyProfile:
    return SupplyProfile.model_validate(
        dict(ChainMap(more, *map(dict, groups), {"go_to_local": "SYST:LOC"}))
    )


_CHANNEL_SUMMARY = Flag("STAT:QUES:INST:ISUM{channel}:COND?")

KEYSIGHT_E36300 = SupplyFamily(
    maker="KEYSIGHT",
    channels={r"E3631[123]A": 3},
    words=_words(
        _SELECTED,
        _PROTECTION,
        _ERRORS,
        _CHANNEL_LISTS,
        read_tripped="VOLT:PROT:TRIP?",
    ),
    tolerance=(0.001, 0.02),
    constant_current=_CHANNEL_SUMMARY,
    read_current_tripped="CURR:PROT:TRIP?",
    independence=(
        Independence("OUTP:COUP:CHAN?", "NONE", "E3631[23]A"),
        Independence("OUTP:PAIR?", "OFF", "E3631[23]A"),
        Independence("OUTP:TRAC?", "0|OFF", "E3631[23]A"),
    ),
)
KEYSIGHT_EDU36311A = SupplyFamily(
    maker="KEYSIGHT",
    channels={"EDU36311A": 3},
    words=_words(
        _CHANNEL_LISTS,
        _ERRORS,
        set_protection="VOLT:PROT {value},(@{channel})",
        read_protection="VOLT:PROT? (@{channel})",
        read_tripped="VOLT:PROT:TRIP? (@{channel})",
    ),
    tolerance=(0.001, 0.025),
    read_current_tripped="CURR:PROT:TRIP? (@{channel})",
)
KEYSIGHT_E36100 = SupplyFamily(
    maker="KEYSIGHT",
    channels={r"E3610\d": 1},
    words=_words(_PLAIN_OUTPUT, _PROTECTION, _PROTECTION_SWITCH, _ERRORS),
    tolerance=(0.0005, 0.04),
)
RIGOL_DP800 = SupplyFamily(
    maker="RIGOL",
    channels={"DP81": 1, "DP82": 2, "DP83": 3},
    words=_words(
        _RIGOL,
        set_protection=":SOUR{channel}:VOLT:PROT {value}",
        read_protection=":SOUR{channel}:VOLT:PROT?",
        enable_protection=":SOUR{channel}:VOLT:PROT:STAT ON",
        read_protection_enabled=":SOUR{channel}:VOLT:PROT:STAT?",
        read_tripped=":SOUR{channel}:VOLT:PROT:TRIP?",
        select=":INST:NSEL {channel}",
        read_selected=":INST:NSEL?",
    ),
    tolerance=(0.001, 0.025),
    constant_current=Flag(":OUTP:MODE?"),
    read_current_tripped=":SOUR{channel}:CURR:PROT:TRIP?",
    tracking=(  # Only these channels can track each other.
        Independence(":OUTP:TRAC? CH1", "OFF", "DP832"),
        Independence(":OUTP:TRAC? CH2", "OFF", "DP83[12]"),
        Independence(":OUTP:TRAC? CH3", "OFF", "DP831"),
    ),
)
RIGOL_DP900 = SupplyFamily(
    maker="RIGOL",
    channels={"DP932": 3},
    words=_words(
        _RIGOL,
        set_protection=":OUTP:OVP:VAL CH{channel},{value}",
        read_protection=":OUTP:OVP:VAL? CH{channel}",
        enable_protection=":OUTP:OVP CH{channel},ON",
        read_protection_enabled=":OUTP:OVP? CH{channel}",
        read_tripped=":OUTP:OVP:QUES? CH{channel}",
    ),
    tolerance=(0.001, 0.025),
    constant_current=Flag(":OUTP:MODE? CH{channel}"),
    read_current_tripped=":OUTP:OCP:QUES? CH{channel}",
    independence=(Independence(":OUTP:PAIR?", "OFF"), Independence(":OUTP:TRAC?", "0|OFF")),
)
SIGLENT_SPD3303 = SupplyFamily(
    maker="SIGLENT",
    channels={"SPD3303[XC]": 2},  # The third has no setting and no read-back.
    words=_words(
        _ERRORS,
        set_voltage="CH{channel}:VOLT {value}",
        read_voltage="CH{channel}:VOLT?",
        set_current="CH{channel}:CURR {value}",
        read_current="CH{channel}:CURR?",
        output_on="OUTP CH{channel},ON",
        output_off="OUTP CH{channel},OFF",
        read_output="SYST:STAT?",
        measure_voltage="MEAS:VOLT? CH{channel}",
        measure_current="MEAS:CURR? CH{channel}",
        go_to_local="*UNLOCK",
    ),
    tolerance=(0.005, 0.02),
    constant_current=Flag("SYST:STAT?", 0, bit_per_channel=True),
    output=Flag("SYST:STAT?", 4, bit_per_channel=True),
    pause_s=0.025,
    independence=(Independence("SYST:STAT?", "0X.*[4-7]"),),  # Bit 2 is set, and bit 3 clear.
)
ROHDE_HMP = SupplyFamily(
    maker="HAMEG|ROHDE",
    channels={"HMP2020": 2, "HMP[24]030": 3, "HMP4040": 4},
    words=_words(_SELECTED, _PLAIN_OUTPUT, _ROHDE_PROTECTION, _ERRORS),
    tolerance=(0.0005, 0.005),
    constant_current=_CHANNEL_SUMMARY,
    read_current_tripped="FUSE:TRIP?",
    has_master_switch=True,
)
ROHDE_NGE = SupplyFamily(
    maker="ROHDE",
    channels={"NGE102": 2, "NGE103": 3},
    words=_words(_SELECTED, _PLAIN_OUTPUT, _ROHDE_PROTECTION, _PROTECTION_SWITCH),
    tolerance=(0.001, 0.03),
    read_current_tripped="FUSE:TRIP?",
    has_master_switch=True,
)
ROHDE_NGM = replace(ROHDE_NGE, channels={"NG[LM]202": 2, "NG[LM]201|NGU[24][01]1": 1})
KEITHLEY_2230 = SupplyFamily(
    maker="KEITHLEY",
    channels={"2220": 2, "223[01]": 3},
    words=_words(
        _SELECTED,
        _ERRORS,
        output_on="CHAN:OUTP ON",  # A plain OUTP switches every channel.
        output_off="CHAN:OUTP OFF",
        read_output="CHAN:OUTP?",
    ),
    tolerance=(0.0006, 0.02),
    constant_current=Flag("STAT:OPER:INST:ISUM{channel}:COND?", 1),
    on_connecting=("SYST:REM",),
    independence=(Independence("INST:COMB?", "NONE", "22[23]0"),),
)
KEITHLEY_2280S = SupplyFamily(
    maker="KEITHLEY",
    channels={"2280S": 1},
    words=_words(_PLAIN_OUTPUT, _PROTECTION, _ERRORS, read_tripped="OUTP:PROT:TRIP?"),
    tolerance=(0.0002, 0.006),
    protection_tolerance=(0.0025, 0.25),  # From the data sheet of its sister, the 2281S.
    on_connecting=('FORM:ELEM "READ"',),
    measures_when_off=False,
)

FAMILIES = {
    "Keysight E36300": KEYSIGHT_E36300,
    "Keysight E36100": KEYSIGHT_E36100,
    "Keysight EDU36311A": KEYSIGHT_EDU36311A,
    "Rigol DP800": RIGOL_DP800,
    "Rigol DP900": RIGOL_DP900,
    "Siglent SPD3303": SIGLENT_SPD3303,
    "R&S HMP": ROHDE_HMP,
    "R&S NGE": ROHDE_NGE,
    "R&S NGL/NGM/NGU": ROHDE_NGM,
    "Keithley 2230": KEITHLEY_2230,
    "Keithley 2280S": KEITHLEY_2280S,
}
