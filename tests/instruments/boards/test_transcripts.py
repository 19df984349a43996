"""Both drivers against wire traffic that is spelt out."""

import struct

import numpy as np
import pytest

from core.errors import BenchError, InputError
from core.workload import TensorFacts
from firmware.frames import encode_frame
from instruments.boards.board import MarkerStyle, NoModelError
from instruments.boards.connect import open_board
from instruments.links.replay import Replay
from instruments.links.traffic import Direction, Exchange


def board_with(protocol, *pairs, **options):
    exchanges = []
    for sent, received in pairs:
        exchanges.append(Exchange("COM5", Direction.SENT, sent))
        exchanges.append(Exchange("COM5", Direction.RECEIVED, received))
    return open_board(Replay(exchanges), "COM5", protocol, timeout_s=0.02, **options)


def mlperf_board(*pairs, model="kws01", **options):
    """Reply lines are separated by |, and each reply ends with m-ready."""
    opening = [
        ("x%", "e-[Unknown command: x]|"),
        ("name%", "m-name-dut-[unspecified]|"),
        ("profile%", f"m-profile-[ULPMark for tinyML Firmware V0.0.1]|m-model-[{model}]|"),
        ("timestamp%", "m-lap-us-97000|"),
    ]
    wire = [
        (sent.encode(), f"{received}m-ready|".replace("|", "\r\n").encode())
        for sent, received in (*opening, *pairs)
    ]
    board = board_with("mlperf", *wire, **options)
    handshake = board.handshake()
    assert (handshake.model_name, handshake.marker) == (model, MarkerStyle.NONE)
    assert handshake.takes_real_inputs == (model == "ad01")
    return board


def loading(hex_digits):
    size = len(hex_digits) // 2
    return (f"db load {size}%", f"m-[Expecting {size} bytes]|"), (
        f"db {hex_digits}%",
        "m-load-done|",
    )


def inferring(count, first_us, second_us, results="0.100,0.900"):
    return (
        f"infer {count} 0%",
        f"m-warmup-start-0|m-warmup-done|m-infer-start-{count}|m-lap-us-{first_us}|"
        f"m-lap-us-{second_us}|m-infer-done|m-results-[{results}]|",
    )


@pytest.mark.parametrize(
    ("count", "laps_us", "each_s"),
    [
        (300, (17646104, 29221213), pytest.approx(38.58e-3, abs=5e-6)),  # From a real U575's log.
        (2, (2**32 - 1000, 63000), pytest.approx(32e-3)),
    ],
)
def test_mlperf_latency_is_the_difference_of_two_laps(count, laps_us, each_s):
    board = mlperf_board(*loading("0a0b0c0d"), inferring(count, *laps_us))
    board.load_input(np.array([10, 11, 12, 13], np.int8))
    run = board.run(count, 0)
    assert run.duration_s / count == each_s
    assert run.output.tolist() == pytest.approx([0.1, 0.9])


def test_mlperf_timer_that_did_not_tick_gives_no_time():
    board = mlperf_board(*loading("00"), inferring(1, 5000, 5000))
    board.load_input(np.zeros(1, np.int8))
    assert board.run(1, 0).duration_s is None


@pytest.mark.parametrize(
    ("model", "wire"),
    [
        ("kws01", "807f"),
        ("ic01", "00ff"),
        ("vww01", "00ff"),
    ],
)
def test_mlperf_inputs_travel_as_each_benchmark_stores_them(model, wire):
    board = mlperf_board(*loading(wire), inferring(1, 0, 9), model=model)
    board.load_input(np.array([-128, 127], np.int8))
    assert board.run(1, 0).count == 1


def test_mlperf_anomaly_firmware_gets_the_real_values_and_nothing_else():
    board = mlperf_board(*loading(struct.pack("<2f", -64.3, 0.7).hex()), model="ad01")
    with pytest.raises(InputError, match="takes real values"):
        board.load_input(np.zeros(2, np.int8))
    board.load_input(np.array([-64.3, 0.7], np.float32))


def test_mlperf_results_may_end_with_a_comma():
    board = mlperf_board(*loading("00"), inferring(1, 0, 9, "0.250,0.750,"))
    board.load_input(np.zeros(1, np.int8))
    assert board.run(1, 0).output.tolist() == [0.25, 0.75]


def test_mlperf_input_that_is_too_large_is_never_sent():
    refusal = ("db load 30000%", "Supplied buffer size 30000 exceeds maximum of 27648|")
    with pytest.raises(BenchError, match="exceeds maximum of 27648"):
        mlperf_board(refusal).load_input(np.zeros(30_000, np.int8))


def test_mlperf_input_that_lost_a_byte_is_not_run():
    board = mlperf_board(loading("0102")[0], ("db 0102%", ""))
    with pytest.raises(BenchError, match="miscounted"):
        board.load_input(np.array([1, 2], np.int8))
    with pytest.raises(BenchError, match="no input"):
        board.run(1, 0)


@pytest.mark.parametrize(
    ("exchange", "message"),
    [
        (inferring(1, 0, 9, "0.1,0.#"), "not numbers"),
        (inferring(1, 0, "9#"), "two timestamps"),
        (("infer 1 0%", "e-[Input db has 1 elemented, expected 490]|"), "expected 490"),
        (("infer 1 0%", "Input db has 1 elemented, expected 490|" + inferring(1, 0, 9)[1]), "490"),
    ],
)
def test_mlperf_reply_that_is_wrong_gives_no_result(exchange, message):
    board = mlperf_board(*loading("00"), exchange)
    board.load_input(np.zeros(1, np.int8))
    with pytest.raises(BenchError, match=message):
        board.run(1, 0)


HELLO = encode_frame(bytes([1, 1, 0]))


def hello_reply(version=2, model_status=0, scale=0.5):
    payload = struct.pack("<6I", version, 80_000_000, 0, 1, 0, 1)
    payload += struct.pack("<I12sI24s32s", 0x1001_6481, bytes(range(12)), 2**22, b"", b"")
    payload += struct.pack("<I32s", model_status, b"")
    payload += struct.pack("<3IfiI", 1, 4, 2, scale, -1, 0) + struct.pack(
        "<3IfiI", 1, 4, 3, 0, 0, 0
    )
    payload += struct.pack("<4I", 1, 0, 64, 0) + b"0x" + b"A1" * 16 + b"\0mine\0"
    return encode_frame(bytes([1, 1, 0, 0]) + payload)


def test_our_protocol_byte_for_byte():
    window = struct.pack("<QQ3I", 8_000_000_000, 8_000_000_100, 2, 4 * 10**9, 3999 * 10**6)
    window += struct.pack("<I2Hf", 2, 0, 3, 1.5)
    board = board_with(
        "microjoule",
        (HELLO, hello_reply()),
        (encode_frame(bytes.fromhex("03 0200 00000000 0100 feff")), encode_frame(b"\3\2\0\0")),
        (
            encode_frame(bytes.fromhex("04 0300 05000000 e8030000 00000000")),
            encode_frame(b"\4\3\0\0" + window),
        ),
    )
    handshake = board.handshake()
    facts = handshake.facts
    assert (facts.chip, facts.chip_uid) == ("STM32U595/5A5", "000102030405060708090a0b")
    assert (facts.regulator, facts.instruction_cache, facts.clock_locked) == ("ldo", True, False)
    assert (facts.name, facts.model_sha256, facts.runtime) == (None, None, "mine")
    assert handshake.inputs == (TensorFacts((2,), "int16", 0.5, -1),)
    assert (handshake.stateful, handshake.model_md5) == (True, "a1" * 16)
    assert (handshake.weights_bytes, handshake.activations_bytes) == (None, 64)
    with pytest.raises(InputError, match="takes 2 int16 values, but the input has 4 int8"):
        board.load_input(np.zeros(4, np.int8))
    board.load_input(np.array([1, -2], ">i2"))
    run = board.run(5, 1e-3)
    assert (run.duration_s, run.output.tolist()) == (100, [1.5])
    assert run.layer_cycles.tolist() == [4_000_000_000, 3_999_000_000]
    assert run.layer_ids == (0, 3)


def test_a_runtime_that_cannot_tell_its_scale_says_so():
    assert (
        not board_with("microjoule", (HELLO, hello_reply(scale=0))).handshake().quantization_known
    )


@pytest.mark.parametrize(
    ("reply", "error", "message"),
    [
        (hello_reply(version=1), BenchError, "protocol version 1, and this program version 2"),
        (hello_reply(model_status=1), NoModelError, "holds no model.*--flash"),
        (encode_frame(bytes([1, 1, 0, 0, 2, 0, 0, 0, 9])), BenchError, "too short"),
        (b"e-[Unknown command: ]\r\nm-ready\r\n", BenchError, 'protocol = "mlperf"'),
        (b"\xf8\x80\xf8", BenchError, "no whole reply came at 1,000,000 baud"),
    ],
)
def test_the_handshake_names_the_mismatch(reply, error, message):
    with pytest.raises(error, match=message):
        board_with("microjoule", *[(HELLO, reply)] * 8).handshake()
