"""The frame parser and the request handlers, built for the host with sanitisers."""

import random
import shutil
import subprocess

import pytest

from firmware.frames import FrameReader, encode_frame
from firmware.messages import Fields, Kind, Reply, ReplyStatus, Request, WindowReport, pack_words
from tests.firmware.harness.probe import STANDINS
from tools.build_firmware import FIRMWARE

LONGEST_MESSAGE_BYTES = 1031

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc and its sanitisers")


@pytest.fixture(scope="module")
def sanitised_harness(tmp_path_factory):
    program = tmp_path_factory.mktemp("fuzz") / "harness"
    sources = [*(FIRMWARE / "harness").glob("*.c"), STANDINS / "host_port.c"]
    flags = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    flags += ["-Wall", "-Wextra", "-Werror", f"-I{FIRMWARE / 'harness'}"]
    subprocess.run(["gcc", *flags, *sources, "-o", program], check=True)
    return program


def random_requests(seeded):
    """Mostly a sound exchange, so that the deep paths are reached, with wild requests between."""
    sequence = 0
    while True:
        edge = seeded.choice([0, 1, 476, 1024, 1499, 1500, 1501, 2**31, 2**32 - 1])
        length = seeded.choice([0, 1, 3, 4, 5, 250, 254, 476, 1024, 1027, 1028, 1029, 3000])
        batches = [
            [(Kind.HELLO, b"")],
            [
                (Kind.INPUT, pack_words(0) + seeded.randbytes(1024)),
                (Kind.INPUT, pack_words(1024) + seeded.randbytes(476)),
            ],
            [(Kind.INFER, pack_words(seeded.randrange(3), edge, 0))] * 3,
            [(seeded.choice([Kind.SLEEP, Kind.BAUD]), pack_words(edge))],
            [(Kind.LOAD, pack_words(seeded.randrange(6), edge, 0))],
            [(Kind.CONFIGURE, seeded.randbytes(12))],
            [(Kind.INPUT, pack_words(edge) + seeded.randbytes(length))],
            [(seeded.randrange(11), seeded.choice([seeded.randbytes, bytes])(length))],
        ]
        for kind, payload in seeded.choice(batches):
            sequence = (sequence + seeded.choice([1] * 12 + [0, 0, -1, 20_000])) % 2**16
            yield Request(kind, sequence, payload).pack()


def mutate(frame, seeded):
    start = seeded.randrange(len(frame))
    stop = start + seeded.choice([0, 1, 1, 7, 300])
    patch = seeded.choice([b"", b"\0", b"\x01", b"\xff", b"\xff" * 1200, seeded.randbytes(9)])
    return frame[:start] + patch + frame[stop:]


@pytest.mark.parametrize("frames", [4000, pytest.param(120_000, marks=pytest.mark.slow)])
def test_the_harness_survives_fuzzing_and_agrees_with_the_python_codec(sanitised_harness, frames):
    seeded = random.Random(frames)
    stream = bytearray()
    for _, message in zip(range(frames), random_requests(seeded), strict=False):
        frame = encode_frame(message[: seeded.randrange(3)] if seeded.random() < 0.02 else message)
        stream += mutate(frame, seeded) if seeded.random() < 0.25 else frame
    # The leak checker needs to trace the process, which containers often forbid.
    options = {"ASAN_OPTIONS": "detect_leaks=0"}
    result = subprocess.run([sanitised_harness], input=stream, capture_output=True, env=options)
    assert (result.returncode, result.stderr) == (0, b"")

    _, *replies = map(Reply.unpack, FrameReader().feed(result.stdout))
    invocations, accepted, statuses = 0, None, set()
    for message, reply in zip(FrameReader().feed(bytes(stream)), replies, strict=True):
        statuses.add(reply.status)
        if message is None or not 3 <= len(message) <= LONGEST_MESSAGE_BYTES:
            assert (reply.kind, reply.status) == (Kind.NOTICE, ReplyStatus.DAMAGED)
            continue
        request = Request.unpack(message)
        assert (reply.kind, reply.sequence) == (request.kind, request.sequence)
        if (reply.kind, reply.status) == (Kind.INFER, ReplyStatus.OK):
            if accepted != (Kind.INFER, request.sequence, ReplyStatus.OK):
                invocations += Fields(request.payload).number()
            assert WindowReport.read(Fields(reply.payload)).output == pack_words(invocations)
        if reply.status != ReplyStatus.OUT_OF_ORDER:
            accepted = (reply.kind, reply.sequence, reply.status)
    assert invocations > frames / 100
    assert statuses >= {
        ReplyStatus.DAMAGED,
        ReplyStatus.OUT_OF_ORDER,
        ReplyStatus.BAD_REQUEST,
        ReplyStatus.NO_INPUT,
    }
