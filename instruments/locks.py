"""Keeps a second Microjoule away from instruments that are in use on this computer.

An instrument on the network takes commands from anyone, so the lock has to be ours. The
system releases it when its process ends, however that happens.
"""

import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from core.errors import BenchError
from instruments.settings import FROM_METER, HAND_SET

_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}")


@contextmanager
def lock_instruments(addresses: Mapping[str, str]) -> Iterator[None]:
    """Hold each instrument, given as {"supply": address, ...}. Take this before opening any."""
    with ExitStack() as locks:
        held: set[Path] = set()
        for role, address in addresses.items():
            if (path := lock_path(address)) and path not in held:
                locks.enter_context(_lock(path, f"The {role} at {address}"))
                held.add(path)
        yield


def lock_path(address: str) -> Path | None:
    """Returns None for a supply that has no address of its own."""
    name = _instrument_name(address)
    if name in (HAND_SET, FROM_METER):
        return None
    return _folder() / f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.lock"


def _instrument_name(address: str) -> str:
    """One name for all the ways in which an instrument's address can be written."""
    folded = address.strip().casefold()
    if visa := re.match(r"tcpip\d*::(\[.*?\]|[^:]+)(?:::(\d+)::socket)?", folded):
        # An instrument answers on several ports. Only virtual ones share a host.
        return f"localhost:{visa[2]}" if _LOOPBACK.fullmatch(visa[1]) else visa[1]
    if url := re.match(r"\w+://([^:/]+):(\d+)", folded):
        return f"{'localhost' if _LOOPBACK.fullmatch(url[1]) else url[1]}:{url[2]}"
    if usb := re.match(r"usb\d*::\w+::\w+::([^:]+)", folded):
        return f"usb:{usb[1]}"  # The serial number: the ids before it may be hex or decimal.
    if serial := re.fullmatch(r"(?i)asrl(.+?)(::instr)?", address.strip()):
        address = f"COM{serial[1]}" if serial[1].isdecimal() else serial[1]
    # On Linux a port is often named by its link in /dev/serial/by-id.
    return os.path.realpath(address) if address.startswith("/") else address.strip().casefold()


@contextmanager
def _lock(path: Path, instrument: str) -> Iterator[None]:
    holder_path = path.with_suffix(".txt")
    lock = FileLock(path, mode=0o666, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        holder = "another Microjoule"
        with suppress(OSError):
            holder = holder_path.read_text("utf-8", errors="replace") or holder
        raise BenchError(
            f"{instrument} is in use by {holder}. Nothing was changed. Wait for it to finish, "
            "or stop it."
        ) from None
    except OSError as error:
        raise BenchError(f"{instrument} cannot be locked at {path}: {error.strerror}.") from error
    try:
        with suppress(OSError):
            holder_path.unlink(missing_ok=True)  # It may belong to another user.
            with holder_path.open("x", encoding="utf-8", errors="replace") as file:
                file.write(_this_program())
        yield
    finally:
        lock.release()


def _folder() -> Path:
    folder = Path(tempfile.gettempdir()) / "microjoule-instruments"
    with suppress(OSError):  # It exists already, or taking the lock names the cause.
        folder.mkdir()
        folder.chmod(0o777)  # The users of one computer share its instruments.
    return folder


def _this_program() -> str:
    # Only the command's name: other users can read this, and the arguments name private files.
    words = [Path(sys.argv[0]).name, *(word for word in sys.argv[1:2] if word.isalpha())]
    return f'"{" ".join(words)}" (process {os.getpid()}, since {datetime.now():%H:%M})'
