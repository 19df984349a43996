"""What goes over the wire to each supply, word for word."""

from contextlib import closing

import pytest

from core.equipment import Identity
from core.errors import BenchError, CancelledError, InputError
from instruments.connect import open_supply
from instruments.links.ports import Ports
from instruments.links.scpi import parse_identity
from instruments.manual_steps import ManualStep
from instruments.settings import SupplyConnection
from instruments.supplies.families import FAMILIES
from instruments.supplies.supply import Rail
from tests.instruments.rig import SCRIPTED, script, scripted

RAIL = Rail(3.3, 0.1)
SELECT = "INST:NSEL 2 | INST:NSEL? -> 2"
SET_AND_READ = "CURR 0.100 | VOLT 3.300 | CURR? -> 0.100 | VOLT? -> 3.300"
NO_ERROR = 'SYST:ERR? -> 0,"No error"'
DP832 = "*IDN? -> RIGOL TECHNOLOGIES,DP832,DP8C164750001,00.01.11"
UNTRACKED = ":OUTP:TRAC? CH1 -> OFF | :OUTP:TRAC? CH2 -> OFF"
K2230 = "*IDN? -> Keithley instruments, 2230G-30-1, 9200001, 1.16-1.04 | SYST:REM"
SPD3303X = "*IDN? -> Siglent Technologies,SPD3303X-E,SPD3XIDX5R0001,1.01.01.02.07R2,V3.0"
E36312A = "*IDN? -> Keysight Technologies,E36312A,MY59000001,2.1.0-1.0.4-1.12"
UNCOUPLED = "OUTP:COUP:CHAN? -> NONE | OUTP:PAIR? -> OFF | OUTP:TRAC? -> 0"
HMP4040 = "*IDN? -> ROHDE&SCHWARZ,HMP4040,055310001,HW50020001/SW2.41"

# The channel, then the traffic of opening, configuring, switching on, switching off and closing.
TRANSCRIPTS = {
    "Keysight E36300": (
        2,
        f"""{E36312A} | {UNCOUPLED}
        {SELECT} | OUTP? (@2) -> 0 | VOLT:PROT:TRIP? -> 0 | CURR:PROT:TRIP? -> 0 | {NO_ERROR}
        VOLT 0.000,(@2) | VOLT:PROT 3.600 | VOLT:PROT? -> +3.60000000E+00
        CURR 0.100,(@2) | VOLT 3.300,(@2)
        CURR? (@2) -> +1.00000000E-01 | VOLT? (@2) -> +3.30000000E+00 | {NO_ERROR}
        {UNCOUPLED} | {SELECT} | OUTP 1,(@2) | OUTP? (@2) -> 1
        OUTP 0,(@2) | OUTP? (@2) -> 0 | SYST:LOC""",
    ),
    "Keysight E36100": (
        1,
        f"""*IDN? -> Keysight Technologies,E36103B,MY61000001,1.0.2-1.02
        OUTP? -> 0 | SYST:ERR? -> -113,"Undefined header" | SYST:ERR? -> +0,"No error"
        VOLT 0.000 | VOLT:PROT 3.600 | VOLT:PROT? -> 3.6 | VOLT:PROT:STAT ON | VOLT:PROT:STAT? -> 1
        {SET_AND_READ} | {NO_ERROR}
        OUTP ON | OUTP? -> 1 | OUTP OFF | OUTP? -> 0 | SYST:LOC""",
    ),
    "Keysight EDU36311A": (
        2,
        f"""*IDN? -> Keysight Technologies,EDU36311A,CN6100001,1.0
        OUTP? (@2) -> 0 | VOLT:PROT:TRIP? (@2) -> 0 | CURR:PROT:TRIP? (@2) -> 0 | {NO_ERROR}
        VOLT 0.000,(@2) | VOLT:PROT 3.600,(@2) | VOLT:PROT? (@2) -> +3.60000000E+00
        CURR 0.100,(@2) | VOLT 3.300,(@2)
        CURR? (@2) -> +1.00000000E-01 | VOLT? (@2) -> +3.30000000E+00 | {NO_ERROR}
        OUTP 1,(@2) | OUTP? (@2) -> 1 | OUTP 0,(@2) | OUTP? (@2) -> 0 | SYST:LOC""",
    ),
    "Rigol DP900": (
        2,
        f"""*IDN? -> RIGOL TECHNOLOGIES,DP932A,DP9A0001,00.01.02
        :OUTP:PAIR? -> OFF | :OUTP:TRAC? -> 0
        :OUTP? CH2 -> 0 | :OUTP:OVP:QUES? CH2 -> 0 | :OUTP:OCP:QUES? CH2 -> 0 | :{NO_ERROR}
        :SOUR2:VOLT 0.000 | :OUTP:OVP:VAL CH2,3.600 | :OUTP:OVP:VAL? CH2 -> 3.600
        :OUTP:OVP CH2,ON | :OUTP:OVP? CH2 -> 1
        :SOUR2:CURR 0.100 | :SOUR2:VOLT 3.300 | :SOUR2:CURR? -> 0.100 | :SOUR2:VOLT? -> 3.300
        :{NO_ERROR} | :OUTP:PAIR? -> OFF | :OUTP:TRAC? -> 0
        :OUTP CH2,ON | :OUTP? CH2 -> 1 | :OUTP CH2,OFF | :OUTP? CH2 -> 0 | :SYST:LOC""",
    ),
    "R&S NGL/NGM/NGU": (
        1,
        f"""*IDN? -> Rohde&Schwarz,NGM201,3638.4472k02/100001,04.013
        OUTP? -> 0 | VOLT:PROT:TRIP? -> 0 | FUSE:TRIP? -> 0
        VOLT 0.000 | VOLT:PROT:LEV 3.600 | VOLT:PROT:LEV? -> 3.600
        VOLT:PROT:STAT ON | VOLT:PROT:STAT? -> 1 | {SET_AND_READ}
        OUTP ON | OUTP? -> 1 | OUTP OFF | OUTP? -> 0 | SYST:LOC""",
    ),
    "Rigol DP800": (
        2,
        f"""{DP832} | {UNTRACKED}
        :INST:NSEL 2 | :INST:NSEL? -> 2 | :OUTP? CH2 -> OFF
        :SOUR2:VOLT:PROT:TRIP? -> NO | :SOUR2:CURR:PROT:TRIP? -> NO | :{NO_ERROR}
        :SOUR2:VOLT 0.000 | :SOUR2:VOLT:PROT 3.600 | :SOUR2:VOLT:PROT? -> 3.600
        :SOUR2:VOLT:PROT:STAT ON | :SOUR2:VOLT:PROT:STAT? -> ON
        :SOUR2:CURR 0.100 | :SOUR2:VOLT 3.300 | :SOUR2:CURR? -> 0.100 | :SOUR2:VOLT? -> 3.300
        :{NO_ERROR}
        :INST:NSEL 2 | :INST:NSEL? -> 2 | :OUTP CH2,ON | :OUTP? CH2 -> ON
        :OUTP CH2,OFF | :OUTP? CH2 -> OFF | :SYST:LOC""",
    ),
    "Siglent SPD3303": (
        2,
        f"""{SPD3303X} | SYST:STAT? -> 0x14
        SYST:STAT? -> 0x14 | SYST:ERR? -> 0 No Error
        CH2:CURR 0.100 | CH2:VOLT 3.300 | CH2:CURR? -> 0.10 | CH2:VOLT? -> 3.30
        SYST:ERR? -> +0, No error
        SYST:STAT? -> 0x14 | OUTP CH2,ON | SYST:STAT? -> 0x34
        OUTP CH2,OFF | SYST:STAT? -> 0x14 | *UNLOCK""",
    ),
    "R&S HMP": (
        2,
        f"""{HMP4040}
        {SELECT} | OUTP? -> 0 | VOLT:PROT:TRIP? -> 0 | FUSE:TRIP? -> 0 | {NO_ERROR}
        VOLT 0.000 | VOLT:PROT:LEV 3.600 | VOLT:PROT:LEV? -> 3.600 | {SET_AND_READ} | {NO_ERROR}
        OUTP:GEN? -> 1 | {SELECT} | OUTP ON | OUTP? -> 1
        {SELECT} | OUTP OFF | OUTP? -> 0 | SYST:LOC""",
    ),
    "R&S NGE": (
        2,
        f"""*IDN? -> Rohde&Schwarz,NGE102B,5601.3800k02/100001,1.54
        {SELECT} | OUTP? -> 0 | VOLT:PROT:TRIP? -> 0 | FUSE:TRIP? -> 0
        VOLT 0.000 | VOLT:PROT:LEV 3.600 | VOLT:PROT:LEV? -> 3.600
        VOLT:PROT:STAT ON | VOLT:PROT:STAT? -> 1 | {SET_AND_READ}
        OUTP:GEN? -> 0 | INST:NSEL 1 | INST:NSEL? -> 1 | OUTP:SEL? -> 0
        {SELECT} | OUTP ON | OUTP? -> 1
        {SELECT} | OUTP OFF | OUTP? -> 0 | SYST:LOC""",
    ),
    "Keithley 2230": (
        2,
        f"""{K2230} | INST:COMB? -> NONE
        {SELECT} | CHAN:OUTP? -> 0 | {NO_ERROR} | {SET_AND_READ} | {NO_ERROR}
        INST:COMB? -> NONE | {SELECT} | CHAN:OUTP ON | CHAN:OUTP? -> 1
        {SELECT} | CHAN:OUTP OFF | CHAN:OUTP? -> 0 | SYST:LOC""",
    ),
    "Keithley 2280S": (
        1,
        f"""*IDN? -> KEITHLEY INSTRUMENTS LLC,MODEL 2280S-32-6,4000001,01.06 | FORM:ELEM "READ"
        OUTP? -> 2 | OUTP:PROT:TRIP? -> NONE | {NO_ERROR}
        VOLT 0.000 | VOLT:PROT 3.600 | VOLT:PROT? -> 3.600000E+00 | {SET_AND_READ} | {NO_ERROR}
        OUTP ON | OUTP? -> 1 | OUTP OFF | OUTP? -> 0 | SYST:LOC""",
    ),
}


def opened(links, channel=1, **settings):
    return open_supply(
        SupplyConnection(resource=SCRIPTED, channel=channel, **settings), links, None
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_wire_traffic(family):
    channel, text = TRANSCRIPTS[family]
    with (
        scripted(script(text)) as links,
        closing(opened(links, channel, protection_margin="0.3 V")) as supply,
    ):
        supply.configure(RAIL)
        supply.switch_on()
        supply.switch_off()


@pytest.mark.parametrize(
    ("reply", "identity"),
    [
        (
            "Keithley instruments, 2230G-30-1, 92, 1.16",
            ("Keithley instruments", "2230G-30-1", "92", "1.16"),
        ),
        ("KEITHLEY,MODEL 2280S-32-6,4,01.06", ("KEITHLEY", "2280S-32-6", "4", "01.06")),
        ("Siglent,SPD3303X-E,S1,1.01,V3.0", ("Siglent", "SPD3303X-E", "S1", "1.01,V3.0")),
    ],
)
def test_identities(reply, identity):
    assert parse_identity(reply) == Identity(*identity)


@pytest.mark.parametrize(
    ("text", "channel", "error", "message"),
    [
        ("*IDN? -> Acme,PS-2,1,1", 1, InputError, r"Acme PS-2.*\[supply.profile\]"),
        ("*IDN? -> RIGOL TECHNOLOGIES,DS1104Z,1,1", 1, InputError, "not a supply"),
        (DP832, 4, InputError, "no channel 4"),
        (SPD3303X, 3, InputError, "no channel 3"),
        (f"{SPD3303X} | SYST:STAT? -> 0xC", 1, BenchError, "in series or in parallel"),
        (f"{SPD3303X} | SYST:STAT? -> 0x48", 1, BenchError, "in series or in parallel"),
        (f"{E36312A} | OUTP:COUP:CHAN? -> CH1,CH2", 1, BenchError, "are coupled"),
        (f"{K2230} | INST:COMB? -> Series", 1, BenchError, "in series"),
    ],
)
def test_unusable_supply_is_refused_with_nothing_set(text, channel, error, message):
    with scripted(script(text)) as links, pytest.raises(error, match=message):
        opened(links, channel)


def test_no_voltage_is_set_on_a_channel_that_another_tracks():
    text = f"{DP832} | :OUTP:TRAC? CH1 -> ON"
    with scripted(script(text)) as links, pytest.raises(BenchError, match="tracking"):
        opened(links).configure(RAIL)


def test_master_switch_never_powers_another_armed_channel():
    text = f"{HMP4040} | OUTP:GEN? -> 0 | INST:NSEL 1 | INST:NSEL? -> 1 | OUTP:SEL? -> 1"
    with scripted(script(text)) as links, pytest.raises(BenchError, match=r"Channel 1 .* is armed"):
        opened(links, 2).switch_on()


def test_nothing_is_switched_if_the_selection_did_not_take():
    text = f"{HMP4040} | OUTP:GEN? -> 1 | INST:NSEL 2 | INST:NSEL? -> 1"
    with scripted(script(text)) as links, pytest.raises(BenchError, match="did not select"):
        opened(links, 2).switch_on()


@pytest.mark.parametrize("reply", ["9.91E+37", "nan", "3.3,0.1", "ERROR"])
def test_reply_that_is_no_reading_is_refused(reply):
    text = f"*IDN? -> Keysight Technologies,E36103B,1,1 | OUTP? -> 1 | VOLT? -> {reply}"
    with scripted(script(text)) as links, pytest.raises(BenchError, match="makes no sense"):
        opened(links).read_status()


def test_a_serial_supply_is_opened_at_its_baud_rate():
    link = Ports().open_visa("ASRLloop://::INSTR", 1, 115_200)
    with closing(link):
        assert link._resource.baud_rate == 115_200
    with pytest.raises(InputError, match="serial port"):
        SupplyConnection.from_table({"resource": SCRIPTED, "baud": 115_200}, "bench.toml")


def test_stated_tolerance_replaces_the_familys():
    with scripted(script(DP832) * 2) as links:
        assert opened(links).tolerance_v(3.3) == pytest.approx(0.0283)
        assert opened(links, tolerance="2 mV").tolerance_v(3.3) == 0.002


SWITCHING = {"output_on": "OUTP 1", "output_off": "OUTP 0", "read_output": "OUTP?"}


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        ({}, "output_on: Field required"),
        (SWITCHING | {"set_voltage": "VOLT"}, "set_voltage needs {value}"),
        (SWITCHING | {"output_on": "OUTP {value}"}, "output_on cannot take"),
        (SWITCHING | {"output_on": "OUTP {chanel}"}, "only {channel} or {value}"),
        (SWITCHING | {"output_on": "OUTP 1\nOUTP:ALL 1"}, "one line"),
        (SWITCHING | {"set_protection": "OVP {value}"}, "together"),
    ],
)
def test_faulty_profile_is_refused(profile, message):
    with pytest.raises(InputError, match=message):
        SupplyConnection.from_table({"resource": SCRIPTED, "profile": profile}, "bench.toml")


@pytest.mark.parametrize("changes", [{}, {"output_on": "OUTP{channel} 1"}])
def test_profile_that_cannot_name_the_channel_is_refused(changes):
    with scripted(script(DP832)) as links, pytest.raises(InputError, match="reach channel 2"):
        opened(links, 2, profile=SWITCHING | changes)


class Person:
    def __init__(self):
        self.asked, self.cancels = [], False

    def ask(self, step, instruction):
        self.asked.append((step, instruction))
        if self.cancels:
            raise CancelledError("Cancelled.")


def test_hand_set_supply_is_in_the_state_that_a_person_confirmed():
    person = Person()
    supply = open_supply(SupplyConnection(resource="Manual"), None, person)
    assert supply.read_status().output_on is None
    supply.switch_off()
    supply.switch_off()
    supply.configure(RAIL)
    supply.switch_on()
    assert supply.read_status().output_on
    assert person.asked == [
        (ManualStep.SWITCH_SUPPLY_OFF, "Switch the supply off."),
        (
            ManualStep.SWITCH_SUPPLY_ON,
            "Set the supply to 3.3 V with a limit of 100 mA, then switch it on.",
        ),
    ]
    person.cancels = True
    with pytest.raises(CancelledError):
        supply.switch_off()
    assert supply.read_status().output_on is None
