"""The oscilloscopes that are recognised from their identity, a row each.

In commands, {n} is a channel. A setting is a header: it is set by "HEADER value" and read
back by "HEADER?".
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from core.equipment import Identity
from instruments.links.scpi import Scpi
from instruments.meters.scope_fetch import (
    Trace,
    fetch_dho,
    fetch_ds1000z,
    fetch_infiniivision,
    fetch_siglent_hd,
    fetch_siglent_xe,
    fetch_tektronix,
)

LEARN = "*LRN"  # It answers with the commands that restore the set-up, and not with a block.


@dataclass(frozen=True)
class TriggerState:
    """A query, and a test of its reply in upper case."""

    query: str
    holds: Callable[[str], bool]


@dataclass(frozen=True)
class ScopeFamily:
    maker: str  # This and `model` are patterns for the start of their field.
    model: str
    fetch: Callable[[Scpi, int], Trace]
    divisions: int  # Across the screen.
    depths: Mapping[int, str]  # With two channels on.
    set_depth: tuple[str, ...]
    trigger: tuple[str, ...]  # On channel {n}, rising through {value} volts.
    arm: tuple[str, ...]
    armed: TriggerState
    done: TriggerState
    force: str
    time_scale: str
    # Puts the screen's centre {value} seconds after the trigger. Sources disagree on its sign
    # for Siglent, whose trigger therefore stays in the centre.
    set_delay: tuple[str, ...] = ()
    time_steps: tuple[int, ...] = (1, 2, 5)  # Any other scale would be rounded.
    first: tuple[str, ...] = ()
    confirmed: Mapping[str, float] = field(default_factory=dict)  # Set, and then read back.
    read_depth: str | None = None
    channel_on: str = ":CHAN{n}:DISP 1"
    channel_off: str = ":CHAN{n}:DISP 0"
    unit_probe: str = ":CHAN{n}:PROB 1"  # A probe that the scope senses keeps its own factor.
    read_probe: str = ":CHAN{n}:PROB?"
    probe_is_gain: bool = False  # It answers 0.1 for a 10× probe, where others answer 10.
    coupling: str = ":CHAN{n}:COUP"
    direct_coupling: str = "DC"
    limit_bandwidth: str = ":CHAN{n}:BWL 20M"
    scale: str = ":CHAN{n}:SCAL"
    offset: str = ":CHAN{n}:OFFS"
    offset_sign: int = -1  # Of the offset that centres a positive voltage.
    # The header that reads the whole set-up as a block, and takes it back. Siglent's is not known.
    setup: str | None = ":SYST:SET"
    pause_s: float = 0.0
    waits_for_settings: bool = False

    def matches(self, identity: Identity) -> bool:
        return bool(
            re.match(self.maker, identity.maker.upper())
            and re.match(self.model, identity.model.upper())
        )


def _is(*words: str) -> Callable[[str], bool]:
    return lambda reply: reply in words


def _has_stopped_running(register: str) -> bool:
    return register.lstrip("+").isdecimal() and not int(register) & 8


_EDGE_TRIGGER = (
    ":TRIG:MODE EDGE",
    ":TRIG:EDGE:SOUR CHAN{n}",
    ":TRIG:EDGE:SLOP POS",
    ":TRIG:EDGE:LEV {value}",
)
_DECADES = {10_000: "10000", 100_000: "100000", 1_000_000: "1000000"}

RIGOL_DS1000Z = ScopeFamily(
    maker="RIGOL",
    model=r"(DS|MSO)1\d\d\dZ",
    fetch=fetch_ds1000z,
    divisions=12,
    depths={points: str(points) for points in (6_000, 60_000, 600_000, 6_000_000)},
    set_depth=(":RUN", ":ACQ:MDEP {value}"),
    trigger=_EDGE_TRIGGER,
    arm=(":SING",),
    armed=TriggerState(":TRIG:STAT?", _is("WAIT")),
    done=TriggerState(":TRIG:STAT?", _is("STOP")),
    force=":TFOR",
    time_scale=":TIM:MAIN:SCAL",
    set_delay=(":TIM:MAIN:OFFS {value}",),
    read_depth=":ACQ:MDEP?",
    waits_for_settings=True,
)
RIGOL_MSO5000 = replace(
    RIGOL_DS1000Z,
    model=r"MSO5\d\d\d",
    divisions=10,
    depths={1_000: "1k", 10_000: "10k", 100_000: "100k", 1_000_000: "1M"},
    set_depth=(":TRIG:SWE AUTO", ":RUN", ":ACQ:MDEP {value}", ":TRIG:SWE NORM"),
)
RIGOL_DHO = replace(
    RIGOL_DS1000Z,
    model=r"DHO[89]\d\d(?!\d)",
    fetch=fetch_dho,
    divisions=10,
    depths={1_000: "1000", **_DECADES},
    confirmed={":TIM:ROLL": 0},  # By default it rolls from 50 ms a division, and never triggers.
)
# No source confirms that these answer the query, so the command is only sent.
RIGOL_DHO1000 = replace(RIGOL_DHO, model=r"DHO[14]\d\d\d", confirmed={}, first=(":TIM:ROLL 0",))
SIGLENT_XE = ScopeFamily(
    maker="SIGLENT",
    model=r"SDS\d+X-E",
    fetch=fetch_siglent_xe,
    divisions=14,
    depths={7_000: "7K", 70_000: "70K", 700_000: "700K", 7_000_000: "7M"},
    # The depth changes only while it runs, but in AUTO it may roll at a slow time base.
    set_depth=("TRMD AUTO", "MEMORY_SIZE {value}", "TRMD NORM"),
    trigger=("TRSE EDGE,SR,C{n},HT,OFF", "C{n}:TRSL POS", "C{n}:TRLV {value}"),
    arm=("STOP", "TRMD SINGLE"),
    armed=TriggerState("SAST?", _is("READY")),
    done=TriggerState("SAST?", _is("STOP")),
    force="TRMD SINGLE",  # Arming an armed scope triggers it.
    time_scale="TDIV",
    first=("CHDR OFF",),
    channel_on="C{n}:TRA ON",
    channel_off="C{n}:TRA OFF",
    unit_probe="C{n}:ATTN 1",
    read_probe="C{n}:ATTN?",
    coupling="C{n}:CPL",
    direct_coupling="D1M",
    limit_bandwidth="BANDWIDTH_LIMIT C{n},ON",
    scale="C{n}:VDIV",
    offset="C{n}:OFST",
    setup=None,
    pause_s=0.05,
)
SIGLENT_HD = ScopeFamily(
    maker="SIGLENT",
    model=r"SDS\d+X ?HD",
    fetch=fetch_siglent_hd,
    divisions=10,
    depths={10_000: "10k", 100_000: "100k", 1_000_000: "1M"},
    set_depth=(":TRIG:MODE AUTO", ":ACQ:MDEP {value}", ":TRIG:MODE NORMAL"),
    trigger=(
        ":TRIG:TYPE EDGE",
        ":TRIG:EDGE:SOUR C{n}",
        ":TRIG:EDGE:SLOP RISING",
        ":TRIG:EDGE:LEV {value}",
    ),
    arm=(":TRIG:MODE SINGLE",),
    armed=TriggerState(":TRIG:STAT?", _is("READY")),
    done=TriggerState(":TRIG:STAT?", _is("STOP", "FSTOP")),
    force=":TRIG:MODE FTRIG",
    time_scale=":TIM:SCAL",
    channel_on=":CHAN{n}:SWIT ON",
    channel_off=":CHAN{n}:SWIT OFF",
    unit_probe=":CHAN{n}:PROB VALUE,1",
    setup=None,
    pause_s=0.02,
)
SIGLENT_PLUS = replace(
    SIGLENT_HD,
    model=r"SDS2\d+X ?(PLUS|\+)",
    fetch=partial(fetch_siglent_hd, codes_per_division=30 * 256),  # It misstates this for words.
)
KEYSIGHT_INFINIIVISION = ScopeFamily(
    maker="KEYSIGHT|AGILENT",
    model=r"(DSO|MSO|EDU)-?X ?[1-46]\d\d\d",
    fetch=fetch_infiniivision,
    divisions=10,
    depths=_DECADES,
    set_depth=(":WAV:POIN:MODE RAW", ":WAV:POIN {value}"),
    trigger=(*_EDGE_TRIGGER, ":TRIG:SWE NORM"),
    arm=(":STOP", ":AER?", ":SING"),  # Reading the register clears an earlier arming.
    armed=TriggerState(":AER?", _is("1", "+1")),
    done=TriggerState(":OPER:COND?", _has_stopped_running),
    force=":TRIG:FORC",
    time_scale=":TIM:SCAL",
    set_delay=(":TIM:POS {value}",),
    limit_bandwidth=":CHAN{n}:BWL 1",
    offset_sign=1,
)
TEKTRONIX_MDO = ScopeFamily(
    maker="TEKTRONIX",
    model=r"MDO3\d|(MDO|MSO|DPO)[34]\d\d\d",
    fetch=fetch_tektronix,
    divisions=10,
    depths=_DECADES,
    set_depth=("HOR:RECO {value}",),
    trigger=(
        "TRIG:A:TYP EDGE",
        "TRIG:A:EDGE:SOU CH{n}",
        "TRIG:A:EDGE:SLO RISE",
        "TRIG:A:LEV:CH{n} {value}",
        "TRIG:A:MOD NORM",
    ),
    arm=("ACQ:STOPA SEQ", "ACQ:STATE RUN"),
    armed=TriggerState("TRIG:STATE?", lambda reply: reply.startswith("REA")),
    done=TriggerState("ACQ:STATE?", _is("0")),
    force="TRIG FORC",
    time_scale="HOR:SCA",
    set_delay=("HOR:DEL:MOD ON", "HOR:DELAY:TIME {value}"),
    time_steps=(1, 2, 4),
    first=("HEADER 0",),
    channel_on="SEL:CH{n} 1",
    channel_off="SEL:CH{n} 0",
    unit_probe="CH{n}:PRO:GAIN 1",
    read_probe="CH{n}:PRO:GAIN?",
    probe_is_gain=True,
    coupling="CH{n}:COUP",
    limit_bandwidth="CH{n}:BAN 20E6",
    scale="CH{n}:SCA",
    offset="CH{n}:OFFS",
    setup=LEARN,
    offset_sign=1,
)
TEKTRONIX_MSO = replace(
    TEKTRONIX_MDO,
    model=r"MSO[2456]\d(B|LP)?$",
    # In manual mode the length follows the scale, so the depth is set as a rate.
    set_depth=("HOR:MODE MAN", "HOR:MODE:SAMPLER {rate}", "HOR:MODE:RECO {value}"),
    unit_probe="CH{n}:PROBEF:EXTA 1",
)

FAMILIES = {
    "Rigol DS1000Z": RIGOL_DS1000Z,
    "Rigol MSO5000": RIGOL_MSO5000,
    "Rigol DHO800/900": RIGOL_DHO,
    "Rigol DHO1000/4000": RIGOL_DHO1000,
    "Siglent X-E": SIGLENT_XE,
    "Siglent HD": SIGLENT_HD,
    "Siglent SDS2000X Plus": SIGLENT_PLUS,
    "Keysight InfiniiVision": KEYSIGHT_INFINIIVISION,
    "Tektronix MDO3000/4000": TEKTRONIX_MDO,
    "Tektronix MSO 2/4/5/6": TEKTRONIX_MSO,
}
