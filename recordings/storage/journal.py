"""A file that changes only by whole commits, whatever HDF5 writes and in whichever order.

Bytes past the last commit go straight to disk: nothing committed points at them. Overwrites
wait in memory. A commit appends them to the file as a journal, applies them, and cuts the
journal off. A crash before the journal is whole leaves the previous commit, and a crash after
it leaves everything needed to finish. The journal lies in the file itself, past the end that
HDF5 knows, so that copying a crashed session cannot leave it behind.
"""

import io
import os
import struct
import zlib
from typing import Any

_MAGIC = b"MJOURNAL"
_ENTRY = struct.Struct("<QQ")  # Offset and length; the bytes follow.
_TRAILER = struct.Struct("<QQI8s")  # Size after the commit, length and CRC-32 of the entries.
_MAX_JOURNAL_BYTES = 2**30
_MOST_WRITE_BYTES = (
    2**18
)  # Larger writes were measured to cost the kernel up to four times as much.

# By offset and length, oldest first. HDF5 mostly rewrites the same few places.
Overwrites = dict[tuple[int, int], bytes]


def read_journal(disk: io.RawIOBase) -> tuple[int, Overwrites] | None:
    """The size and the overwrites of a commit that a crash cut short, if there is one."""
    entries_end = disk.seek(0, os.SEEK_END) - _TRAILER.size
    if entries_end < 0:
        return None
    disk.seek(entries_end)
    size, length, crc, magic = _TRAILER.unpack(disk.read(_TRAILER.size))
    if magic != _MAGIC or length > min(entries_end - size, _MAX_JOURNAL_BYTES):
        return None
    disk.seek(entries_end - length)
    entries = disk.read(length)
    if zlib.crc32(entries) != crc:
        return None
    overwrites: Overwrites = {}
    position = 0
    while position + _ENTRY.size <= length:
        offset, count = _ENTRY.unpack_from(entries, position)
        position += _ENTRY.size + count
        overwrites[offset, count] = entries[position - count : position]
    return size, overwrites


class JournaledFile(io.RawIOBase):
    """The file object that h5py writes through. With `durable`, commits survive a power cut."""

    def __init__(self, disk: io.RawIOBase, durable: bool = False) -> None:
        self._disk = disk
        self._durable = durable
        self._position = 0
        self._failure: OSError | None = None
        self.size, self._overwrites = read_journal(disk) or (disk.seek(0, os.SEEK_END), {})
        self._committed_size = self.size
        self._journal_is_whole = bool(self._overwrites)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position

    def truncate(self, size: int | None = None) -> int:
        self.size = self._position if size is None else size
        return self.size

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        start, stop = self._position, self._position + len(view)
        self._disk.seek(start)
        found = self._disk.readinto(view) or 0
        view[found:] = bytes(len(view) - found)
        for (offset, length), data in self._overwrites.items():
            if offset < stop and start < offset + length:
                first, last = max(start, offset), min(stop, offset + length)
                view[first - start : last - start] = data[first - offset : last - offset]
        self._position = stop
        return len(view)

    def write(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        start = self._position
        held = len(view) if self._failure else min(max(self._committed_size - start, 0), len(view))
        try:
            self._write_to_disk(start + held, view[held:])
        except OSError as error:
            # HDF5 crashes after a failed write, so it is not told: commit() raises instead.
            self._failure, held = error, len(view)
        if held:
            self._overwrites.pop((start, held), None)
            self._overwrites[start, held] = bytes(view[:held])
        self._position = start + len(view)
        self.size = max(self.size, self._position)
        return len(view)

    def commit(self) -> None:
        """Make everything written so far part of the file, or raise OSError."""
        if self._failure:
            raise self._failure
        if self._overwrites:
            entries = b"".join(
                _ENTRY.pack(*place) + data for place, data in self._overwrites.items()
            )
            trailer = _TRAILER.pack(self.size, len(entries), zlib.crc32(entries), _MAGIC)
            end = max(self.size, self._disk.seek(0, os.SEEK_END))
            self._sync()
            self._write_to_disk(end, entries + trailer)
            self._journal_is_whole = True
            self._sync()
        self._apply()

    def recover(self) -> None:
        """Finish the commit that a crash cut short, if there is one."""
        if self._journal_is_whole:
            self._apply()

    def roll_back(self) -> None:
        """Give back the space of whatever was written since the last commit."""
        if not self._journal_is_whole:
            self._disk.truncate(self._committed_size)

    def _apply(self) -> None:
        for (offset, _), data in self._overwrites.items():
            self._write_to_disk(offset, data)
        self._sync()
        self._disk.truncate(self.size)
        self._committed_size = self.size
        self._overwrites = {}
        self._journal_is_whole = False

    def _write_to_disk(self, offset: int, data: bytes | memoryview) -> None:
        self._disk.seek(offset)
        rest = memoryview(data)
        while rest:
            rest = rest[self._disk.write(rest[:_MOST_WRITE_BYTES]) :]

    def _sync(self) -> None:
        if self._durable:
            os.fsync(self._disk.fileno())
