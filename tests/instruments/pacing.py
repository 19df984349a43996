"""A stand-in that drops commands which come too fast, as a Siglent does."""

import time

from instruments.virtual.scpi_instrument import ScpiInstrument


class PacedInstrument(ScpiInstrument):
    """Counts from its last reply, so that a busy machine can only make commands look slower."""

    def __init__(self, identity, commands, pause_s):
        super().__init__(identity, commands)
        self._pause_s = pause_s
        self._earliest_s = 0.0

    def answer(self, line):
        if time.perf_counter() < self._earliest_s:
            self.errors.append("-1, Too fast")
            return b""
        self._earliest_s += self._pause_s
        if reply := super().answer(line):
            self._earliest_s = time.perf_counter()
        return reply
