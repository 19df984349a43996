"""The real harness and the real driver, with a bad line between them."""

import random

import pytest

from core.errors import BenchError
from firmware.frames import FrameReader, encode_frame
from firmware.messages import Kind, Reply, ReplyStatus, Request, pack_words
from instruments.boards.board import BoardResetError, SilentBoardError
from tests.firmware.emulated import ChipLink, board_on, powered_link
from tests.firmware.harness.probe import INPUT_SUM, input_sum, invocations, orders, ready_probe


class BadLink(ChipLink):
    """Passes the next writes and reads through the functions in `outgoing` and `incoming`."""

    def __init__(self, chip):
        super().__init__(chip)
        self.outgoing, self.incoming = [], []

    def write(self, data):
        super().write(self.outgoing.pop(0)(data) if self.outgoing else data)

    def read(self, timeout_s):
        data = super().read(timeout_s)
        return self.incoming.pop(0)(data) if data and self.incoming else data


def put(position, value):
    return lambda data: data[:position] + value + data[position:][1:]


DAMAGES = {
    "changed byte": put(4, b"\x99"),
    "byte turned to zero": put(5, b"\0"),
    "lost byte": put(3, b""),
    "lost end": put(-1, b""),
    "lost frame": lambda data: b"",
    "noise before": lambda data: b"\x13\x37" + data,
    "sent twice": lambda data: data + data,
}


@pytest.mark.parametrize("direction", ["outgoing", "incoming"])
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_frame_never_runs_an_inference_twice(probe_image, direction, damage):
    board, link = ready_probe(probe_image, link_type=BadLink)
    first = board.run(1, 0)
    getattr(link, direction).append(DAMAGES[damage])
    second = board.run(1, 0)
    assert not getattr(link, direction)
    assert (invocations(second), invocations(board.run(1, 0))) == (2, 3)
    assert second.cycles == pytest.approx(first.cycles, abs=1)


def test_inputs_arrive_whole_through_steady_damage(probe_image):
    board, link = ready_probe(probe_image, link_type=BadLink)
    seeded = random.Random(1)

    def flip_a_bit(data):
        position = seeded.randrange(1, len(data) - 1)
        return put(position, bytes([data[position] ^ 1 << seeded.randrange(8)]))(data)

    link.outgoing += [flip_a_bit, bytes, bytes] * 20
    link.incoming += [bytes, bytes, bytes, flip_a_bit] * 20
    for expected in range(1, 5):
        board.load_input(orders())
        run = board.run(1, 0)
        assert (invocations(run), input_sum(run)) == (expected, INPUT_SUM)


def test_a_line_that_damages_everything_is_given_up(probe_image):
    board, link = ready_probe(probe_image, link_type=BadLink)
    link.outgoing += [DAMAGES["changed byte"]] * 20
    with pytest.raises(BenchError, match="no whole reply came at 1,000,000 baud"):
        board.run(1, 0)
    link.outgoing.clear()
    assert invocations(board.run(1, 0)) == 1


def test_a_late_reply_is_not_taken_for_the_next(probe_image):
    board, link = ready_probe(probe_image, link_type=BadLink)
    link.received.clear()
    board.run(1, 0)
    stale = bytes(link.received)
    link.incoming.append(lambda data: stale + data)
    assert invocations(board.run(1, 0)) == 2


def test_a_reset_is_noticed_even_if_its_notice_is_lost(probe_image):
    board, link = ready_probe(probe_image)
    link.chip.power_on()
    with pytest.raises(BoardResetError):
        board.run(1, 0)


def test_a_board_that_dies_is_reported_as_silent(probe_image):
    board, link = ready_probe(probe_image)
    board.run(1, 0)
    link.chip.power_off()
    with pytest.raises(SilentBoardError):
        board.run(1, 0)


def test_the_harness_refuses_what_it_cannot_do_safely(probe_image):
    link = powered_link(probe_image)
    board_on(link).handshake()

    def status(kind, sequence, payload):
        link.write(encode_frame(Request(kind, sequence, payload).pack()))
        (message,) = FrameReader().feed(link.read(0))
        return Reply.unpack(message).status

    infer = pack_words(1, 0, 0)
    assert status(Kind.INPUT, 10, pack_words(0) + bytes(1024)) == ReplyStatus.OK
    assert status(Kind.INFER, 11, infer) == ReplyStatus.NO_INPUT  # It has only a part.
    after_a_hole, too_long = pack_words(2048) + bytes(452), pack_words(2048) + bytes(453)
    assert status(Kind.INPUT, 12, after_a_hole) == ReplyStatus.BAD_REQUEST
    assert status(Kind.INPUT, 13, pack_words(1024) + bytes(1024)) == ReplyStatus.OK
    assert status(Kind.INPUT, 14, too_long) == ReplyStatus.BAD_REQUEST
    assert status(Kind.INPUT, 15, pack_words(2048) + bytes(452)) == ReplyStatus.OK
    assert status(Kind.INFER, 16, pack_words(0, 0, 0)) == ReplyStatus.BAD_REQUEST
    assert status(Kind.INFER, 11, infer) == ReplyStatus.OUT_OF_ORDER
    assert status(Kind.LOAD, 17, pack_words(4, 1, 0)) == ReplyStatus.BAD_REQUEST
    assert status(99, 18, b"") == ReplyStatus.BAD_REQUEST
    for sequence in (30_000, 60_000, 65_535, 0):
        assert status(Kind.INFER, sequence, infer) == ReplyStatus.OK
