"""Lets `supply off` reach a supply whose port another Microjoule holds open.

The request is a file beside the supply's lock. The holder removes it once the output is off.
"""

import time
from concurrent.futures import Future
from contextlib import suppress

from bench.settings import BenchSettings
from instruments.locks import lock_path

_PATIENCE_S = 3.0  # A holder looks several times a second.


class OffRequest:
    def __init__(self, bench: BenchSettings) -> None:
        address = bench.addresses.get("meter" if bench.meter_is_supply else "supply")
        lock = lock_path(address) if address else None
        self._path = lock.with_suffix(".off") if lock else None
        self._taken_ns: int | None = None

    def take(self) -> bool:
        """For the holder. Return True once for each time that it is asked."""
        try:
            asked_ns = self._path.stat().st_mtime_ns if self._path else None
        except OSError:
            asked_ns = None
        is_new, self._taken_ns = asked_ns not in (None, self._taken_ns), asked_ns
        return is_new

    def confirm(self, switched: Future[None]) -> None:
        if switched.exception() is None:
            self.clear()

    def clear(self) -> None:
        if self._path:
            with suppress(OSError):
                self._path.unlink()

    def ask(self) -> bool:
        """Return whether the holder has confirmed that the output is off."""
        if self._path is None:
            return False
        try:
            self._path.touch()
        except OSError:
            return False
        deadline_s = time.monotonic() + _PATIENCE_S
        while self._path.exists() and time.monotonic() < deadline_s:
            time.sleep(0.02)
        return not self._path.exists()  # Otherwise it stays, for a holder that is only slow.
