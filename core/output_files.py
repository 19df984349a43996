"""The one rule for writing or replacing a file.

Unasked, an output replaces only a file that Microjoule wrote and nobody has changed since.
With `overwrite` it replaces any file of its own kind. It never replaces an input, another output
of the same command, a read-only file, or a file that is being written.
"""

import atexit
import hashlib
import itertools
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from core.errors import InputError, Setting
from core.files import FileKind, cache_folder, is_same_file

_LOCK_WAIT_S = 2.0  # Long enough for somebody else's edit of a session to end.


class OutputExistsError(InputError):
    """The file may be replaced, but only if the user asks for that."""


@dataclass(frozen=True)
class OutputFile:
    """A file that a command will write. `keep` lists the command's inputs and other outputs."""

    path: Path
    kind: FileKind
    overwrite: bool = False
    keep: tuple[Path | None, ...] = ()

    def check(self) -> None:
        """Raise InputError unless the file may be written. Call this before any long work."""
        # A lock that a crash left behind is free, so the lock file alone proves nothing.
        may_be_busy = os.path.lexists(lock_path(self.path))
        with _write_errors(self.path), locked(self.path) if may_be_busy else nullcontext():
            self._check_existing()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Check, and keep other programs from writing this file until the block ends."""
        self.check()
        with ExitStack() as held:
            with _write_errors(self.path):
                self.path.parent.mkdir(parents=True, exist_ok=True)
                held.enter_context(locked(self.path))
                self._check_existing()  # Another program may have been quicker.
            yield

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a scratch path that takes the file's place only if the block succeeds."""
        target = _target(self.path)
        # The name is fixed, so that the next attempt clears away what a kill left behind.
        scratch = target.parent / f".{target.stem}.partial{target.suffix}"
        with self.claimed(), _write_errors(self.path), _removed_afterwards(scratch):
            scratch.unlink(missing_ok=True)
            yield scratch
            self.replace_with(scratch)

    def write(self, data: bytes | str) -> None:
        """Write the whole file. Text is written as UTF-8, with its line endings unchanged."""
        write_together({self: data})

    def replace_with(self, finished: Path) -> None:
        """Move a file from the same folder into place. Call this within `claimed`."""
        with _write_errors(self.path):
            self._check_existing()  # The user may have saved the file in the meantime.
            target = _target(self.path)
            if target.exists():
                with suppress(OSError):  # Not every file system has permissions.
                    shutil.copymode(target, finished)
            finished.replace(target)
        if self.kind.can_be_made_again:
            _keep_receipt(target)

    def _check_existing(self) -> None:
        path = self.path
        if any(is_same_file(path, other) for other in self.keep if other):
            raise InputError(
                f"{path} is an input or another output of this command. Choose another name."
            )
        if not path.exists():
            return
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path} is a {'folder' if path.is_dir() else 'device'}. Name a file.")
        if not (status.st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
            raise InputError(f"{path} is read-only, so it is not replaced. Choose another name.")
        if status.st_size and not self.kind.recognise(path):
            raise InputError(
                f"{path} exists and is not {self.kind.name}, so it is not replaced. "
                "Choose another name."
            )
        if self.overwrite or not status.st_size:
            return
        advice = ("Choose another name, or pass ", Setting("overwrite"), ".")
        if not self.kind.can_be_made_again:
            raise OutputExistsError(f"{path} already exists. ", *advice)
        if not is_as_written(path):
            cause = "Microjoule did not write it, or it has been changed since"
            raise OutputExistsError(f"{path} already exists, and {cause}. ", *advice)


def write_together(contents: Mapping[OutputFile, bytes | str]) -> None:
    """Write none of the files unless all may be written. One that would not change is left."""
    changes = {}
    for output, content in contents.items():
        data = content.encode() if isinstance(content, str) else content
        if not _holds(output.path, data):
            output.check()
            changes[output] = data
    for output, data in changes.items():
        with output.writing() as scratch:
            scratch.write_bytes(data)


def _holds(path: Path, data: bytes) -> bool:
    try:
        return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data
    except OSError:
        return False


def unused_path(path: Path) -> Path:
    """The path itself if nothing is there, or else the first free one of name-2, name-3..."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], numbered) if not os.path.lexists(each))


def is_as_written(path: Path) -> bool:
    """Whether Microjoule wrote this file, here and for this user, and nobody has changed it."""
    try:
        return _receipt_path(path).read_bytes() == _digest(path)
    except OSError:
        return False


def _keep_receipt(path: Path) -> None:
    with suppress(OSError):  # Without a receipt, the next command asks before it replaces the file.
        receipt = _receipt_path(path)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.write_bytes(_digest(path))


def _receipt_path(path: Path) -> Path:
    """A receipt holds the hash of what was written, and is named by the hash of the path."""
    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
    return cache_folder() / "written" / name


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _target(path: Path) -> Path:
    """Writing to a link changes the file that it points at, and keeps the link."""
    return path.resolve() if path.is_symlink() else path


def lock_path(path: Path) -> Path:
    target = _target(path)
    return target.parent / f".{target.name}.lock"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the only writer of a file. The system releases the lock if the program dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_path(path), timeout=_LOCK_WAIT_S, thread_local=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(
            f"{path} is still being recorded or written. Wait for that to end, or stop it."
        ) from error
    # Unix can remove the file while it is held, and on Windows the library does so afterwards.
    try:
        with _removed_afterwards(lock_path(path)):
            yield
    finally:
        lock.release()


@contextmanager
def _removed_afterwards(path: Path) -> Iterator[None]:
    def remove() -> None:
        with suppress(OSError):
            path.unlink()

    atexit.register(remove)  # The program may exit while another thread is in the block.
    try:
        yield
    finally:
        remove()
        atexit.unregister(remove)


@contextmanager
def _write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
