"""Opening a session's HDF5 file, for any number of readers or for one writer.

HDF5 always gets a Python file object and never a path. It then takes no lock and shares no
state between handles, so a session that is open for reading can be edited, also on Windows.
"""

import io
import os
import weakref
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import h5py

from core.errors import InputError
from core.files import HDF5_SIGNATURE
from core.output_files import lock_path, locked
from recordings.storage.journal import JournaledFile, read_journal
from recordings.storage.layout import check_format, has_our_format
from recordings.storage.packing import pack

OpenDisk = Callable[[Path, str], io.RawIOBase]


def is_session(path: Path) -> bool:
    """Of any version. A crashed one counts too: its mark was written by the first commit."""
    with suppress(*Reading.DAMAGE), io.FileIO(path) as disk, h5py.File(disk) as hdf5:
        return has_our_format(hdf5)
    return False


class ReadableFile:
    """A session that nobody is recording, as of its last commit."""

    def __init__(self, path: Path) -> None:
        try:
            disk = io.FileIO(path)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        with ExitStack() as cleanup:
            cleanup.enter_context(disk)
            self._identity = os.fstat(disk.fileno())
            source: io.RawIOBase = disk
            if lock_path(path).exists() or read_journal(disk):
                _recover(path)
                # Where a crashed file is read-only, its journal is applied in memory.
                source = JournaledFile(disk) if read_journal(disk) else disk
            self.hdf5 = cleanup.enter_context(_open_existing(path, source, "r"))
            # A handle on a file object that is still open at exit crashes the interpreter.
            self.close = weakref.finalize(self, cleanup.pop_all().close)

    def is_still(self, path: Path) -> bool:
        return os.path.samestat(self._identity, path.stat())


def _recover(path: Path) -> None:
    with suppress(OSError), locked(path), io.FileIO(path, "r+") as disk:
        JournaledFile(disk, durable=True).recover()


class WritableFile:
    """Holds the session's lock. Changes reach the disk whole, at `commit`, or not at all.

    The mode is FileIO's: "x" for a new file, "r+" for an existing session.
    """

    def __init__(self, path: Path, mode: str, open_disk: OpenDisk = io.FileIO) -> None:
        with ExitStack() as cleanup:
            cleanup.enter_context(locked(path))
            self._after_closing = cleanup.enter_context(ExitStack())  # With the lock still held.
            self._path = path
            if mode == "x" and path.exists() and not path.stat().st_size:
                path.unlink()
            disk = cleanup.enter_context(open_disk(path, "r+" if mode == "r+" else "x+"))
            self._journal = JournaledFile(disk, durable=mode == "r+")
            self._journal.recover()
            cleanup.callback(self._roll_back, self._journal)
            if mode == "r+":
                self.hdf5 = _open_existing(path, self._journal, "r+")
            else:
                self.hdf5 = h5py.File(self._journal, "w", libver="earliest", rdcc_nbytes=0)
            cleanup.enter_context(self.hdf5)
            self.close = weakref.finalize(self, cleanup.pop_all().close)

    @property
    def size_bytes(self) -> int:
        return self._journal.size

    def commit(self) -> None:
        self.hdf5.flush()
        self._journal.commit()

    def pack_on_closing(self) -> None:
        self._after_closing.callback(pack, self._path)

    @staticmethod
    def _roll_back(journal: JournaledFile) -> None:
        with suppress(OSError):  # The disk may be gone; what is past the end does no harm.
            journal.roll_back()


def _open_existing(path: Path, source: io.RawIOBase, mode: str) -> h5py.File:
    source.seek(0)
    if source.read(len(HDF5_SIGNATURE)) != HDF5_SIGNATURE:
        raise InputError(
            f"{path} is not a Microjoule session. "
            'To make one from another program\'s file, use "microjoule import".'
        )
    with Reading(path), ExitStack() as cleanup:
        # Reads are small and scattered, so a chunk cache would only fetch more than is needed.
        hdf5 = cleanup.enter_context(h5py.File(source, mode, rdcc_nbytes=0))
        check_format(hdf5, path)
        cleanup.pop_all()
    return hdf5


class Reading:
    """A context that turns what h5py, numpy and pydantic raise on a damaged file into a message."""

    DAMAGE = (OSError, LookupError, ValueError, TypeError, RuntimeError, OverflowError)

    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, self.DAMAGE):
            detail = str(error).partition("\n")[0].strip("'\".")
            raise InputError(
                f"{self._path} is damaged or was not copied whole ({detail})."
            ) from error
