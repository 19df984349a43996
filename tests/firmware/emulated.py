"""The production board drivers wired straight to an emulated chip, with no socket between."""

import time

from instruments.boards.microjoule import MicrojouleBoard
from instruments.virtual.chip.chip import EmulatedChip
from instruments.virtual.chip.machine import ChipOptions


class ChipLink:
    """A serial link to a chip. It keeps the chip's timeline and the bytes of each direction."""

    address = "the emulator"

    def __init__(self, chip):
        self.chip = chip
        self.activities = []
        self.bauds = []
        self.written = bytearray()
        self.received = bytearray()
        self._unread = b""

    def power_on(self):
        self._play(self.chip.power_on())

    def write(self, data):
        self.written += data
        self._play(self.chip.receive(data))

    def set_baud(self, baud):
        self.bauds.append(baud)

    def run_for(self, duration_s, until=lambda: False):
        """Let firmware that needs no bytes go on, for so much of its own time."""
        while self.chip.has_timed_work and duration_s > 0 and not until():
            self._play(activities := self.chip.receive(b""))
            duration_s -= sum(activity.duration_s for activity in activities)

    def read(self, timeout_s):
        self.run_for(timeout_s, until=lambda: self._unread)
        data, self._unread = self._unread, b""
        if not data:
            time.sleep(timeout_s)
        self.received += data
        return data

    def close(self):
        self.chip.power_off()

    def _play(self, activities):
        self.activities += activities
        self._unread += b"".join(activity.sent for activity in activities)


def powered_link(image, link_type=ChipLink, **chip_options):
    chip = EmulatedChip(ChipOptions(**chip_options))
    chip.program(image)
    link = link_type(chip)
    link.power_on()
    return link


def board_on(link):
    return MicrojouleBoard(link, 1_000_000, timeout_s=0.05)


def emulated_board(image, **chip_options):
    """A board that has started, and awaits its handshake."""
    return board_on(powered_link(image, **chip_options))
