"""Reads users' files, and tells their kinds apart."""

import codecs
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from core.errors import InputError

# What Windows saves in the West and in China. Our files have so few letters beyond ASCII that, with
# more to choose from, "µA" and even UTF-8 are taken for Big5 or Cyrillic.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb2312", "cp1252"]

HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
ZIP_SIGNATURE = b"PK\x03\x04"


def first_bytes(path: Path, count: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    """The whole of a file that the user named."""
    try:
        if path.stat().st_size > limit_bytes:
            raise InputError(f"{path} is larger than the limit of {limit_bytes:,} bytes.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


class EncodingError(InputError):
    """A file's bytes are not text in any encoding that was tried."""


@dataclass(frozen=True)
class DecodedText:
    text: str
    encoding: str

    @property
    def is_unicode(self) -> bool:
        """Any other encoding may be a wrong guess, so the user is told which was taken."""
        return self.encoding.startswith(("utf", "ascii"))


def decode(data: bytes, path: Path, encoding: str | None = None) -> DecodedText:
    """No library tells encodings apart from a few words, so the user may state one."""
    from charset_normalizer import from_bytes

    # The library ranks by likeness to prose, which tables with "∞" or "−" lack: lift its threshold
    # on that, and let valid UTF-8 win.
    candidates = [encoding] if encoding else _ENCODINGS
    matches = from_bytes(data, cp_isolation=candidates, threshold=math.inf)
    decoded = max(matches, key=lambda match: "utf_8" in match.could_be_from_charset, default=None)
    if decoded is None:
        tried = encoding or "UTF-8, UTF-16, GB2312 or Windows-1252"
        raise EncodingError(f"{path} is not a text file in {tried}. Save it as UTF-8.")
    return DecodedText(str(decoded), decoded.encoding)


def read_text(path: Path, limit_bytes: int) -> str:
    """The whole of a text file, in whichever encoding it was saved."""
    return decode(read_bytes(path, limit_bytes), path).text


def is_same_file(one: Path, other: Path) -> bool:
    """Also through links, and for files that do not exist yet."""
    try:
        return one.samefile(other)
    except OSError:
        return os.path.normcase(os.path.realpath(one)) == os.path.normcase(os.path.realpath(other))


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("microjoule", appauthor=False)


@dataclass(frozen=True)
class FileKind:
    name: str
    recognise: Callable[[Path], bool]
    can_be_made_again: bool = True  # A measurement cannot, so it is never replaced unasked.


def _is_text(path: Path) -> bool:
    head = first_bytes(path, 4096)
    is_utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return is_utf16 or (b"\0" not in head and _is_raw_binary(path))


def _is_raw_binary(path: Path) -> bool:
    """A raw image has no signature, so this only rules out the files that have one."""
    has_signature = first_bytes(path, 8).startswith((HDF5_SIGNATURE, ZIP_SIGNATURE, b"\x7fELF"))
    return not has_signature and not any(kind.recognise(path) for kind in (PDF, PNG, TFLITE))


PDF = FileKind("a PDF", lambda path: first_bytes(path, 4) == b"%PDF")
PNG = FileKind("a PNG picture", lambda path: first_bytes(path, 4) == b"\x89PNG")
TFLITE = FileKind("a .tflite model", lambda path: first_bytes(path, 8)[4:] == b"TFL3")
TEXT = FileKind("a text file", _is_text)
FIRMWARE = FileKind("a firmware image", _is_raw_binary)
