"""A disk that can show a file as it was after any write."""

import errno
import io


class WatchedDisk(io.FileIO):
    """Notes every change, as (offset, bytes) or (size, None), and fills up at `capacity`."""

    def __init__(self, path, mode, changes=None, capacity=2**62):
        super().__init__(path, mode)
        self.changes = [] if changes is None else changes
        self.capacity = capacity

    def write(self, data):
        if self.tell() >= self.capacity:
            raise OSError(errno.ENOSPC, "No space left on device")
        data = bytes(data)[: self.capacity - self.tell()]
        self.changes.append((self.tell(), data))
        return super().write(data)

    def truncate(self, size):
        if size > self.capacity:
            raise OSError(errno.ENOSPC, "No space left on device")
        self.changes.append((size, None))
        return super().truncate(size)


def states(changes, first, torn=False):
    """The file after every change from `first` on, and if torn, halfway through every write."""
    content = bytearray()
    for number, (offset, data) in enumerate(changes):
        for part in [b""] if data is None else [data[: len(data) // 2]] * torn + [data]:
            content.extend(bytes(max(offset - len(content), 0)))
            content[offset : None if data is None else offset + len(part)] = part
            if number >= first:
                yield number, content
