import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from core.errors import BenchError, InputError
from instruments.connect import open_meter
from instruments.meters.ppk2_stream import Ppk2Decoder, current_table_a
from instruments.settings import MeterConnection
from instruments.supplies.supply import Rail
from instruments.virtual.chip.activity import ChipActivity, Work
from instruments.virtual.options import Calibration, VirtualOptions
from instruments.virtual.simulation import simulate
from tests.instruments.rig import joined, scripted, state

PORT = "COM7"
SET_A = {"GI": 1, "UG": 1}
SET_B = {"O": 100, "GS": 0.5, "GI": 0.98, "S": 1e-7, "I": -2e-7, "UG": 1}
SHUNTS = {f"R{n}": ohms for n, ohms in enumerate((1031.64, 101.65, 10.15, 0.94, 0.043))}


def constants(values):
    per_range = {f"{key}{n}": value for key, value in values.items() for n in range(5)}
    return {key: str(value) for key, value in (SHUNTS | per_range).items()}


def metadata(mode, millivolts, **changes):
    fields = constants(SET_A) | {"VDD": millivolts, "HW": 9173, "mode": mode} | changes
    text = "".join(f"{key}: {value}\n" for key, value in fields.items())
    return b"\x19", f"Calibrated: 0\n{text}END\n".encode()


def stream(count):
    """Noisy samples in range 3, with the marker high in every other hundred."""
    index = np.arange(count)
    codes = np.random.default_rng(0).integers(140, 160, count)
    return (codes | 3 << 14 | index % 64 << 18 | index // 100 % 2 << 24).astype("<u4")


def decoder(marker_input=0, values=SET_A):
    return Ppk2Decoder(current_table_a(constants(values), 3.3), marker_input)


@pytest.mark.parametrize(
    ("word", "a_microamps", "b_microamps", "logic"),
    [
        ("64 00 00 00", 4.259753, 3.260923, 0x00),
        ("E8 83 04 00", 4329.587, 4145.961, 0x00),
        ("C2 C1 14 01", 21037.650, 19669.030, 0x01),
        ("64 00 FD 81", 102198.401, 78053.474, 0x81),
    ],
)
def test_vectors(word, a_microamps, b_microamps, logic):
    words = np.frombuffer(bytes.fromhex(word), "<u4")
    for values, microamps in ((SET_A, a_microamps), (SET_B, b_microamps)):
        current_a = decoder(values=values).convert(words, 0).current_a
        assert current_a == pytest.approx([microamps * 1e-6], rel=1e-6)
    assert sum(int(decoder(n).convert(words, 0).marker[0]) << n for n in range(8)) == logic


@example(407, 6, 257)  # The misaligned ADC bytes pass for the next two counters.
@given(st.integers(200, 3000), st.integers(0, 200), st.integers(33, 700))
def test_lost_bytes_never_give_a_wrong_or_misplaced_sample(position, lost_bytes, chunk_bytes):
    words = stream(1000)
    data = words.tobytes()
    data = data[:position] + data[position + lost_bytes :]
    reader = decoder()
    chunks = (data[start : start + chunk_bytes] for start in range(0, len(data), chunk_bytes))
    read = joined([block for chunk in chunks for block in reader.feed(chunk)])
    truth = decoder().convert(words[:984], 0)
    present = np.isfinite(read.current_a)
    assert np.array_equal(read.current_a[present], truth.current_a[present])
    assert np.array_equal(read.marker[present], truth.marker[present])
    assert (~present).sum() <= (lost_bytes / 4 + 20 if lost_bytes else 0)


def test_noise_is_never_averaged():
    with pytest.raises(BenchError, match="garbled"):
        decoder().feed(np.random.default_rng(0).bytes(20_000))


def test_full_scale_is_clipped():
    words = np.array([0x3FFF | 4 << 14, 0x3FFE | 4 << 14], "<u4")
    assert decoder().convert(words, 0).clipped.tolist() == [True, False]


def test_wire_traffic_as_an_ammeter():
    steps = [
        (b"\x07", stream(50).tobytes()),
        metadata(2, 5000),
        *(b"\x0c\x00", b"\x11\x01", b"\x0d\x0c\xe4", metadata(1, 3300), b"\x0c\x01"),
        (b"\x06", stream(300).tobytes()),
        *(b"\x0c\x00", b"\x07"),
    ]
    with scripted(steps, PORT) as links:
        meter = open_meter(MeterConnection(resource=PORT), links)
        meter.start(3.3)
        block = meter.read(1)
        meter.close()
    assert (block.start, block.stop, block.marker.sum()) == (0, 284, 100)


def test_units_are_told_apart_by_their_calibration():
    def serial(*settings, **changes):
        with scripted([b"\x07", metadata(*settings, **changes)], PORT) as links:
            return open_meter(MeterConnection(resource=PORT), links).identity.serial

    assert serial(1, 3300) == serial(2, 1800) != serial(1, 3300, R3=0.95)


def test_wire_traffic_as_the_supply():
    steps = [b"\x07", metadata(1, 3000), b"\x0c\x00", b"\x11\x02", b"\x0d\x07\x08"]
    with scripted([*steps, metadata(2, 1800), b"\x0c\x01", b"\x0c\x00"], PORT) as links:
        supply = open_meter(MeterConnection(resource=PORT), links).as_supply()
        supply.configure(Rail(1.8, 0.1))
        supply.switch_on()
        supply.switch_off()


def test_switch_stays_open_if_it_is_still_a_source():
    steps = [b"\x07", metadata(2, 5000), b"\x0c\x00", b"\x11\x01", b"\x0d\x0c\xe4"]
    with scripted([*steps, metadata(2, 5000)], PORT) as links:
        meter = open_meter(MeterConnection(resource=PORT), links)
        with pytest.raises(BenchError, match="reports mode 2 at 5000 mV"):
            meter.start(3.3)


def test_lost_calibration_makes_the_accuracy_unknown():
    with scripted([b"\x07", metadata(1, 3300, R3="-nan")], PORT) as links:
        meter = open_meter(MeterConnection(resource=PORT), links)
    assert meter.describe(zeroed=False).gain_tolerance is None
    assert "lost its calibration" in meter.limitations[-1]


def test_another_device_is_named_as_such():
    with scripted([b"\x07", b"\x19"], PORT) as links, pytest.raises(BenchError, match="as a PPK2"):
        open_meter(MeterConnection(resource=PORT), links)


@pytest.mark.parametrize("settings", [{"rate": "2 kHz"}, {"marker": 8}])
def test_what_it_cannot_do_is_refused(settings):
    with scripted([], PORT) as links, pytest.raises(InputError, match="PPK2"):
        open_meter(MeterConnection(resource=PORT, **settings), links)


@given(st.integers(4, 400))
def test_spikes_after_a_range_switch_are_mended_wherever_the_reads_fall(chunk_bytes):
    ranges = np.repeat([2, 3, 2, 3, 2], [40, 30, 30, 2, 40])
    codes = np.where(ranges == 3, 150, 500)
    codes[40:43], codes[100] = (1200, 450, 225), 1200
    data = (codes | ranges << 14 | np.arange(142) % 64 << 18).astype("<u4").tobytes()
    reader = decoder()
    chunks = (data[start : start + chunk_bytes] for start in range(0, len(data), chunk_bytes))
    read_a = joined([block for chunk in chunks for block in reader.feed(chunk)]).current_a
    # 150 codes across 0.94 Ω, and 500 across 10.15 Ω. The two ranges meet at 5 mA.
    expected_ma = np.where(ranges == 3, 7.0125, 2.1648)
    expected_ma[40:43], expected_ma[70:73] = (5, 5, 5.8006), (5, 4.5887, 3.3767)
    expected_ma[100:102] = 5  # Too short to settle, so only its range is known.
    assert read_a * 1e3 == pytest.approx(expected_ma[:126], rel=1e-4)


@pytest.mark.parametrize(
    ("rest", "pulse_s", "allowed"),
    [(Work.SLEEP, 35e-6, 0.15), (Work.SLEEP, 47e-6, 0.04), (Work.STOP, 300e-6, 0.015)],
)
def test_short_pulses_keep_their_charge(rest, pulse_s, allowed):
    pause = ChipActivity(1.0013e-3, state(rest))

    def charge_c(*timeline):
        options = VirtualOptions(calibration=Calibration.EXACT)
        samples = simulate(options, [pause, *timeline * 100]).samples
        return samples.current_a.sum(dtype=float) / 100e3 / 100

    found_c = charge_c(ChipActivity(pulse_s, state(Work.INFERENCE)), pause) - charge_c(pause)
    assert found_c == pytest.approx(pulse_s * 0.023 / 3.3, rel=allowed)
