"""Large inputs travel at a higher rate, if the line carries it."""

import numpy as np
import pytest

from firmware.image import build_image
from instruments.boards.board import OperatingPoint
from instruments.links.link import LinkError
from tests.firmware.emulated import ChipLink, board_on, powered_link
from tests.models.builder import write_classifier

INPUT_BYTES = 8000


class LimitedLink(ChipLink):
    """Bytes turn to noise above a rate, or when the two ends disagree on theirs."""

    top_baud = port_top_baud = 10**9

    def set_baud(self, baud):
        if baud > self.port_top_baud:
            raise LinkError("The port does not take this rate.")
        super().set_baud(baud)

    def write(self, data):
        chip_byte_s = self.chip._machine._uarts[0]._byte_s()
        super().write(self._carry(data, chip_byte_s))

    def _play(self, activities):
        self.activities += activities
        self._unread += b"".join(self._carry(a.sent, a.byte_s) for a in activities if a.sent)

    def _carry(self, data, chip_byte_s):
        baud = self.bauds[-1] if self.bauds else 1_000_000
        whole = baud <= self.top_baud and 10 / chip_byte_s == pytest.approx(baud, rel=0.01)
        return data if whole else bytes(byte and 0x80 for byte in data)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return build_image(write_classifier(tmp_path_factory.mktemp("m") / "m.tflite", INPUT_BYTES))


def send_and_check(board, link, label):
    """Returns the time that the input took on the wire."""
    link.activities.clear()
    board.load_input((np.arange(INPUT_BYTES) == label).astype(np.int8) * np.int8(100))
    took_s = sum(activity.duration_s for activity in link.activities)
    assert board.run(1, 0).outputs[0].argmax() == label
    return took_s


def started(image):
    link = powered_link(image.data, LimitedLink)
    board = board_on(link)
    board.handshake()
    return board, link


@pytest.mark.parametrize(
    ("clock_hz", "baud"), [(160e6, 8e6), (80e6, 4e6), (48e6, 2e6), (24e6, 1e6)]
)
def test_an_input_travels_as_fast_as_the_clock_allows(image, clock_hz, baud):
    board, link = started(image)
    board.configure(OperatingPoint(clock_hz, instruction_cache=False))
    assert 1 < send_and_check(board, link, 1) / (10 * INPUT_BYTES / baud) < 1.35
    assert link.bauds == ([baud, 1e6] if baud > 1e6 else [])


@pytest.mark.parametrize("limit", ["top_baud", "port_top_baud"])
@pytest.mark.parametrize("top_baud", [3e6, 1e6])
def test_a_rate_that_fails_is_given_up_with_no_input_lost(image, limit, top_baud):
    board, link = started(image)
    setattr(link, limit, top_baud)
    for label in (2, 0, 1):
        send_and_check(board, link, label)
    link.bauds.clear()
    send_and_check(board, link, 2)
    assert link.bauds == ([2e6, 1e6] if top_baud > 2e6 else [])
