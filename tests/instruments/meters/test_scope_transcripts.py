"""What goes over the wire to each scope, and the published and constructed byte vectors."""

import struct

import numpy as np
import pytest

from core.errors import BenchError, InputError
from instruments.connect import open_meter
from instruments.links.scpi import Scpi
from instruments.meters.scope_families import FAMILIES
from instruments.meters.scope_fetch import Trace
from instruments.settings import MeterConnection
from tests.instruments.rig import SCRIPTED, script, scripted

IDENTIFY = ("*IDN?", "Any,Scope")


def wavedesc():
    data = bytearray(b"WAVEDESC".ljust(346, b"\0"))
    struct.pack_into("<h", data, 32, 1)
    struct.pack_into("<fff", data, 156, 0.02, -0.04, 7680)
    struct.pack_into("<f", data, 176, 1e-6)
    struct.pack_into("<f", data, 328, 1)
    return b"DESC,#9000000346" + data + b"\n\n"


TEKTRONIX = [
    *script(
        """HOR:RECO? -> 1 | DAT:SOU CH1 | DAT:ENC SRI | DAT:WID 2 | DAT:STAR 1 | DAT:STOP 1
        WFMO:YMULT? -> 3.125E-6 | WFMO:YOFF? -> 0.0E+0 | WFMO:YZERO? -> 40.0E-3
        WFMO:XINCR? -> 1.0E-6"""
    ),
    ("CURV?", b"#12\x00\x19\n"),
]
# The traffic of fetching one sample from channel 1, its volts, and the sample interval.
FETCHES = {
    "Rigol DS1000Z": (
        [
            *script(
                """:WAV:SOUR CHAN1 | :WAV:MODE RAW | :WAV:FORM BYTE
                :WAV:PRE? -> 0,0,1200,1,2.000000e-05,-1.456000e-02,0,4.000000e-02,-75,127
                :ACQ:MDEP? -> 1 | :WAV:STAR 1 | :WAV:STOP 1"""
            ),
            (":WAV:DATA?", b"#9000000001\x8e\n"),
        ],
        3.6,
        2e-5,
    ),
    "Rigol DHO800/900": (
        [
            *script(
                """:WAV:MODE NORM | :WAV:SOUR CHAN1 | :WAV:MODE RAW | :WAV:FORM WORD
                :WAV:PRE? -> 1,2,1000,1,1.0E-06,-5.0E-04,0.0,2.0E-06,-20000,32768
                :ACQ:MDEP? -> 1.0000E+00 | :WAV:STAR 1 | :WAV:STOP 1"""
            ),
            (":WAV:DATA?", b"#9000000002\x0a\x8a\n"),  # 35338, and a line feed inside the block.
        ],
        (35338 + 20000 - 32768) * 2e-6,
        1e-6,
    ),
    "Siglent X-E": (
        [
            *script("WFSU SP,0,NP,0,FP,0 | C1:VDIV? -> 2.00E-02 | C1:OFST? -> -4.00E-02V"),
            ("SARA?", "1.00MSa/s"),
            ("C1:WF? DAT2", b"DAT2,#9000000001\xf6\n\n"),
        ],
        0.032,
        1e-6,
    ),
    "Siglent HD": (
        [
            *script(":WAV:SOUR C1 | :WAV:WIDT WORD"),
            (":WAV:PRE?", wavedesc()),
            *script(":ACQ:POIN? -> 1 | :WAV:MAXP? -> 5000000 | :WAV:STAR 0 | :WAV:POIN 1"),
            (":WAV:DATA?", b"#12\x00\x1e\n\n"),
        ],
        0.060,
        1e-6,
    ),
    "Keysight InfiniiVision": (
        [
            *script(
                """:WAV:SOUR CHAN1 | :WAV:FORM WORD | :WAV:UNS 1 | :WAV:BYT LSBF | :WAV:PRE? -> +0
                :WAV:PRE? -> +1,+0,+1,+1,+1.0E-06,-5.0E-04,+0,+8.0E-04,+4.0E-02,+128"""
            ),
            (":WAV:DATA?", b"#800000002\x99\x00\n"),
        ],
        0.060,
        1e-6,
    ),
    "Tektronix MDO3000/4000": (TEKTRONIX, 0.060, 1e-6),
    "Tektronix MSO 2/4/5/6": (TEKTRONIX, 0.060, 1e-6),
}
FETCHES["Rigol MSO5000"] = FETCHES["Rigol DS1000Z"]
FETCHES["Rigol DHO1000/4000"] = FETCHES["Rigol DHO800/900"]
FETCHES["Siglent SDS2000X Plus"] = FETCHES["Siglent HD"]


@pytest.mark.parametrize("family", FAMILIES)
def test_vector_converts_and_leaves_the_next_reply_in_step(family):
    steps, volts, interval_s = FETCHES[family]
    with scripted([IDENTIFY, *steps, ("*OPC?", "1")]) as links:
        scpi = Scpi(links.open_visa(SCRIPTED, 1))
        scpi.pause_s = 0
        trace = FAMILIES[family].fetch(scpi, 1)
        assert scpi.query("*OPC?") == "1"
    assert trace.volts == pytest.approx([volts])
    assert trace.interval_s == interval_s


RIGOL_CYCLE = """:SING | :TRIG:STAT? -> STOP | :TRIG:STAT? -> RUN | :TRIG:STAT? -> WAIT
    :TFOR | :TRIG:STAT? -> TD | :TRIG:STAT? -> STOP"""
TEKTRONIX_CYCLE = """ACQ:STOPA SEQ | ACQ:STATE RUN | TRIG:STATE? -> ARMED | TRIG:STATE? -> READY
    TRIG FORC | ACQ:STATE? -> 1 | ACQ:STATE? -> 0"""


@pytest.mark.parametrize(
    ("identity", "cycle"),
    [
        ("RIGOL TECHNOLOGIES,DS1104Z,DS1ZA1,00.04.03.SP2", RIGOL_CYCLE),
        ("RIGOL TECHNOLOGIES,DHO924S,DHO9S1,00.01.04", RIGOL_CYCLE),
        (
            "Siglent Technologies,SDS1204X-E,SDS1E1,7.6.1.15",
            """STOP | TRMD SINGLE | SAST? -> Arm | SAST? -> Ready
            TRMD SINGLE | SAST? -> Trig'd | SAST? -> Stop""",
        ),
        (
            "Siglent Technologies,SDS814X HD,SDS081,3.8.12.1.1.3.8",
            """:TRIG:MODE SINGLE | :TRIG:STAT? -> Arm | :TRIG:STAT? -> Ready
            :TRIG:MODE FTRIG | :TRIG:STAT? -> FStop""",
        ),
        (
            "KEYSIGHT TECHNOLOGIES,DSOX1204G,CN1,02.12",
            """:STOP | :AER? -> +1 | :SING | :AER? -> +0 | :AER? -> +1
            :TRIG:FORC | :OPER:COND? -> +40 | :OPER:COND? -> +32""",
        ),
        ("TEKTRONIX,MDO3102,C1,CF:91.1CT FV:v1.14", TEKTRONIX_CYCLE),
        ("TEKTRONIX,MSO58B,C1,CF:91.1CT FV:2.0", TEKTRONIX_CYCLE),
    ],
)
def test_stopped_counts_as_done_only_after_arming(identity, cycle):
    with scripted([("*IDN?", identity), *script(cycle)]) as links:
        scope = open_meter(MeterConnection(resource=SCRIPTED, shunt="2 ohm"), links)
        scope.arm()
        scope.force()
        assert scope.wait(30)


def test_unknown_scope_is_refused():
    connection = MeterConnection(resource=SCRIPTED, shunt="2 ohm")
    with scripted([IDENTIFY]) as links, pytest.raises(InputError, match="not a scope"):
        open_meter(connection, links)


@pytest.mark.parametrize("reply", [b"#X12\n", b"#3a1b\n", b"#9999999999\n", b"no block here" * 9])
def test_damaged_block_header_is_refused(reply):
    with scripted([IDENTIFY, ("CURV?", reply)]) as links:
        scpi = Scpi(links.open_visa(SCRIPTED, 1))
        with pytest.raises(BenchError, match="makes no sense"):
            scpi.query_block("CURV?")


@pytest.mark.parametrize(
    ("dtype", "clipped", "sound"),
    [
        ("u2", [0, 1, 0x0100, 0xFF00, 0xFFFF], [0x0200, 0xFD00]),
        ("u1", [0, 1, 255], [2, 253]),
        ("i1", [-128, -127, 127], [-126, 125]),
        ("i2", [-32768, 32512, 32767], [0, 32000]),
    ],
)
def test_codes_at_the_ends_of_the_range_are_clipped(dtype, clipped, sound):
    flags = Trace(np.array(clipped + sound, dtype), 1, 0, 1).at_end_of_range
    assert flags.tolist() == [True] * len(clipped) + [False] * len(sound)


def test_amplifier_is_in_the_facts_and_a_bare_10_milliohms_is_hopeless():
    def facts(**settings):
        with scripted([("*IDN?", "RIGOL TECHNOLOGIES,DS1104Z,1,1")]) as links:
            connection = MeterConnection(resource=SCRIPTED, shunt="10 mohm", **settings)
            return open_meter(connection, links).describe(zeroed=False)

    bare, amplified = facts(), facts(gain=100, gain_tolerance="3 %")
    assert bare.offset_tolerance_a > 0.2
    assert amplified.offset_tolerance_a < 0.004
    assert amplified.gain_tolerance == pytest.approx(0.05)
    assert (amplified.amplifier_gain, amplified.burden_ohm) == (100, 0.01)
