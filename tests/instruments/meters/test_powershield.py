from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import BenchError, InputError
from instruments.meters.powershield import LPM01A, STLINK_V3PWR, PowerShield
from instruments.meters.powershield_stream import PowerShieldDecoder, parse_number
from instruments.meters.powershield_text import PowerShieldTextDecoder
from instruments.settings import MeterConnection
from instruments.supplies.supply import Rail
from tests.instruments.rig import scripted

PORT = "COM7"
END = bytes.fromhex("F0 F4 FF FF")
SAMPLE = bytes.fromhex("52 A0")
START = ("pwrend on", "acqtime inf", "trigsrc sw", "trigdelay 0")
FORMAT = ("output current", "format bin_hexa", "freq 100k")
LPM01A_SET_UP = (*START, "acqmode dyn", "funcmode high", *FORMAT)


def timestamp(milliseconds):
    return b"\xf0\xf3" + milliseconds.to_bytes(4, "big") + b"\x05\xff\xff"


def decode(data, is_documented=True):
    return PowerShieldDecoder("meter", 100e3, is_documented=is_documented).feed(data).current_a


@pytest.mark.parametrize(
    ("data", "amperes"),
    [
        ("52 A0 F0 F4 FF FF", 640.869e-6),
        ("31 45 F0 F4 FF FF", 79.346e-3),
        ("47 16 F0 F4 FF FF", 27.679e-3),
        ("F0 F3 00 00 00 0A 05 FF FF 45 F0 F0 F4 FF FF", 23.193e-3),
    ],
)
def test_vectors(data, amperes):
    assert decode(bytes.fromhex(data)) == pytest.approx([amperes], rel=2e-5)


def test_decimal_vector():
    assert parse_number("6409-07") == 640.9e-6


@given(st.integers(1, 3000))
def test_records_are_skipped_wherever_the_reads_fall(chunk_bytes):
    others = bytes.fromhex("F0 F8 FF FF FF FF  F0 F9 01 FF FF") + b"\xf0\xf2note\r\n\xff\xff"
    data = timestamp(0xFFF5) + SAMPLE * 400 + others + SAMPLE * 600 + timestamp(0xFFFF) + END
    decoder = PowerShieldDecoder("meter", 100e3, is_documented=True)
    chunks = (data[start : start + chunk_bytes] for start in range(0, len(data), chunk_bytes))
    assert (
        np.concatenate([decoder.feed(chunk).current_a for chunk in chunks]).tolist()
        == [672 / 16**5] * 1000
    )
    assert decoder.ended


def test_samples_come_out_of_a_stream_that_has_no_records():
    assert len(decode(SAMPLE * 5000, False)) == 5000 - 1024


@pytest.mark.parametrize("is_documented", [True, False])
def test_lost_byte_fails_before_any_sample_after_it_is_given_out(is_documented):
    decoder = PowerShieldDecoder("meter", 100e3, is_documented=is_documented)
    assert not decoder.feed(timestamp(0) + SAMPLE * 10 + (SAMPLE * 990)[1:]).current_a.size
    with pytest.raises(BenchError, match="garbled"):
        decoder.feed(timestamp(10) + SAMPLE * 1000)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (timestamp(0) + SAMPLE * 968 + timestamp(10), "968 samples arrived where 1,000"),
        (b"\xf0\xf1overcurrent\r\n\xff\xff", "failed: overcurrent."),
        (bytes.fromhex("F0 F5 FF FF"), "overload"),
        (bytes.fromhex("F0 F6 FF FF"), "powered the board down"),
    ],
)
def test_trouble_in_the_stream_is_named(data, message):
    with pytest.raises(BenchError, match=message):
        decode(data)


def lpm01a(*commands):
    return [(command, f"\r\nPowerShield > ack {command}\r\n".encode()) for command in commands]


LPM01A_OPENING = [
    ("stop", b"\0banner\r\n"),
    ("htc", b"PowerShield > error htc\r\n"),
    *lpm01a("htc"),
    ("status", "PowerShield > ack status ok"),
    ("powershield", b"PowerShield > ack powershield 540619864\r\n"),
    ("version", "PowerShield > ack version: 1.0.6"),
]


def open_lpm01a(links):
    model = replace(LPM01A, settle_s=0)
    return PowerShield(links.open_serial(PORT, 0), MeterConnection(resource=PORT), model)


def measure_once(meter):
    supply = meter.as_supply()
    supply.configure(Rail(3.3, 0.1))
    supply.switch_on()
    meter.start(3.3)
    block = meter.read(5)
    meter.close()
    return block


def test_lpm01a_wire_traffic():
    steps = [
        *LPM01A_OPENING,
        *lpm01a("pwr off", "volt 3300m"),
        ("volt get", b"PowerShield > ack volt get 3300-03\r\n"),
        *lpm01a("calib", "status", "pwr on", *LPM01A_SET_UP),
        ("start", b"PowerShield > ack start\r\n" + timestamp(0) + SAMPLE * 1000 + timestamp(10)),
        ("stop", END + b"summary beg\r\n6409-07\r\nsummary end\r\nAcquisition completed\r\n"),
        *lpm01a("pwr off", "hrc"),
    ]
    with scripted(steps, PORT) as links:
        meter = open_lpm01a(links)
        assert len(measure_once(meter).current_a) == 1000
    assert meter.identity.serial == "540619864"


def test_v3pwr_wire_traffic():
    def acknowledged(*commands):
        return [(f"{c}\r\n".encode(), f"stlp > ack {c}\r\n\r\n".encode()) for c in commands]

    steps = [
        b"stop\r\n",
        *acknowledged("htc", "status"),
        (b"whoami\r\n", b"ack STLINK-V3PWR 002A\r\n\r\n"),
        *acknowledged(
            "pwr off", "volt vout 3300m", "pwr vout on", "calib", "status", *START, *FORMAT
        ),
        (b"start\r\n", b"ack start\r\n"),
    ]
    # The empty line that follows a reply comes late, and must not be read as a sample.
    late = None, b"\r\n" + timestamp(7) + SAMPLE * 3 + timestamp(7)
    with scripted(
        [*steps, late, (b"stop\r\n", END), *acknowledged("pwr off", "hrc")], PORT
    ) as links:
        model = replace(STLINK_V3PWR, settle_s=0)
        meter = PowerShield(links.open_serial(PORT, 0), MeterConnection(resource=PORT), model)
        assert measure_once(meter).current_a.tolist() == [672 / 16**5] * 3


def test_voltage_that_did_not_take_is_refused():
    steps = [
        *LPM01A_OPENING,
        *lpm01a("pwr off", "volt 1800m"),
        ("volt get", "ack volt get 3300-03"),
    ]
    with scripted(steps, PORT) as links:
        supply = open_lpm01a(links).as_supply()
        with pytest.raises(BenchError, match="set to 1800 mV"):
            supply.configure(Rail(1.8, 0.1))
        with pytest.raises(BenchError, match="has not been set"):
            supply.switch_on()


@pytest.mark.parametrize("last_bytes", [b"\xff\xff" + END, SAMPLE + b"ack stop\r\n"])
def test_garbage_or_text_after_stop_does_not_hold_up_switching_off(last_bytes):
    steps = [
        *LPM01A_OPENING,
        *lpm01a("pwr on", *LPM01A_SET_UP),
        *lpm01a("start"),
        ("stop", last_bytes),
        *lpm01a("pwr off"),
    ]
    with scripted(steps, PORT) as links:
        meter = open_lpm01a(links)
        supply = meter.as_supply()
        meter.switch_output(True)
        meter.start(3.3)
        supply.switch_off()
        assert supply.read_status().output_on is False
        meter.stop()


def test_it_must_be_the_supply():
    with scripted(LPM01A_OPENING, PORT) as links:
        meter = open_lpm01a(links)
        with pytest.raises(InputError, match="only what it supplies"):
            meter.start(3.3)


def test_text_stream_gives_amperes_and_events_wherever_the_reads_fall():
    text = b"\0TimeStamp: 000s 000ms, buff 00%\r\n"
    text += b"1800-08\r\nevent 07 ris\r\n3600-08\r\nend\r\n1000-08\r\n"
    decoder = PowerShieldTextDecoder("meter", 1e3, 1.8)
    blocks = [decoder.feed(bytes([byte])) for byte in text]
    assert np.concatenate([block.current_a for block in blocks]) == pytest.approx([0.01, 0.02])
    assert np.concatenate([block.marker for block in blocks]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("event 01 ris\nevent 03 ris\n", "before number 3 was lost"),
        ("180-08\n", "garbled"),
        ("Timestamp: 000s\n1800-08\nTimestamp: 001s\n", "1 samples arrived where 1,000"),
        ("error: overcurrent\n", "overcurrent"),
    ],
)
def test_trouble_in_the_text_stream_is_named(text, message):
    with pytest.raises(BenchError, match=message):
        PowerShieldTextDecoder("meter", 1e3, 1.8).feed(text.encode())
