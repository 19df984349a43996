"""Wire traffic: for the log as it happens, and saved as a transcript for a bug report."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, ValidationError

from core.errors import InputError
from core.files import TEXT, read_text
from core.output_files import OutputFile

MAX_TRANSCRIPT_BYTES = 2**29
_KEPT_BYTES_PER_LINK = 2**24  # 40 s of a PPK2's stream.
_OVERHEAD_BYTES = 200  # Of keeping one exchange in memory.
_SHOWN_BYTES = 48


class Direction(StrEnum):
    SENT = ">"
    RECEIVED = "<"
    FAILED = "!"  # The data is the error's message.
    USB_ID = "="  # The data is the port's vendor and product, as in 1915:c00a.


@dataclass(frozen=True)
class Exchange:
    address: str
    direction: Direction
    data: bytes
    unix_time_s: float = field(default_factory=time.time, compare=False)

    @property
    def is_text(self) -> bool:
        """False for samples and binary frames, which would flood a log."""
        return self.data.isascii() and self.data.decode().strip().isprintable()

    def __str__(self) -> str:
        if self.is_text:
            shown = self.data.decode().strip()
        else:
            shown = self.data[:_SHOWN_BYTES].hex(" ")
            if len(self.data) > _SHOWN_BYTES:
                shown += f" ... ({len(self.data):,} bytes)"
        return f"{self.address} {self.direction} {shown}"


# Called on the thread that uses the link, so it must be quick.
OnTraffic = Callable[[Exchange], None]


def ignore_traffic(exchange: Exchange) -> None:
    """The callback of a caller that keeps no log."""


class _Line(BaseModel):
    unix_time_s: float
    address: str
    direction: Direction
    data: str  # One character per byte, so that text stays readable.


class Transcript:
    """Collects exchanges: pass `add` as the traffic callback. Keeps each link's first 16 MiB."""

    def __init__(self, exchanges: Iterable[Exchange] = ()) -> None:
        self.exchanges = list(exchanges)
        self._bytes_by_address: Counter[str] = Counter()

    def add(self, exchange: Exchange) -> None:
        if self._bytes_by_address[exchange.address] < _KEPT_BYTES_PER_LINK:
            self._bytes_by_address[exchange.address] += len(exchange.data) + _OVERHEAD_BYTES
            self.exchanges.append(exchange)

    def save(self, path: Path, overwrite: bool = False) -> None:
        """Write one JSON object a line."""
        out = OutputFile(path, TEXT, overwrite)
        with out.writing() as scratch, scratch.open("w", encoding="ascii") as file:
            for exchange in self.exchanges.copy():
                line = vars(exchange) | {"data": exchange.data.decode("latin-1")}
                print(json.dumps(line), file=file)


def load_transcript(path: Path) -> Transcript:
    exchanges = []
    for number, text in enumerate(read_text(path, MAX_TRANSCRIPT_BYTES).splitlines(), 1):
        if not text.strip():
            continue
        try:
            line = _Line.model_validate_json(text)
            data = line.data.encode("latin-1")
        except (ValidationError, UnicodeError) as error:
            raise InputError(f"{path}, line {number}: this is not a saved exchange.") from error
        exchanges.append(Exchange(line.address, line.direction, data, line.unix_time_s))
    return Transcript(exchanges)
