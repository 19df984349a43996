"""Lets `supply off` reach a supply whose port another Microjoule holds open.

The request is a file beside the supply's lock. The holder removes it once the output is off.
"""

import time
from contextlib import suppress

from bench.settings import BenchSettings
from instruments.locks import lock_path

_PATIENCE_S = 3.0  # A holder looks several times a second.


class OffRequest:
    def __init__(self, bench: BenchSettings) -> None:
        address = bench.addresses.get("meter" if bench.meter_is_supply else "supply")
        lock = lock_path(address) if address else None
        self._path = lock.with_suffix(".off") if lock else None

    @property
    def is_pending(self) -> bool:
        return self._path is not None and self._path.exists()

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
        while self.is_pending and time.monotonic() < deadline_s:
            time.sleep(0.02)
        return not self.is_pending  # Otherwise it stays, for a holder that is only slow.
