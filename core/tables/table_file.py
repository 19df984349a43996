"""A table as people save it: its encoding, separator and decimal mark, and its rows in chunks."""

import io
import re
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from core.errors import InputError
from core.files import ZIP_SIGNATURE, DecodedText, decode, first_bytes, read_bytes
from core.tables.archive import workbook_text
from core.tables.cells import (
    find_separator,
    is_comment,
    is_missing,
    is_number,
    split_rows,
    tidy,
    usual_width,
    with_ditto_marks,
)

MAX_LINE_CHARACTERS = 2**21
MAX_COLUMNS = 200_000
MAX_WHOLE_BYTES = 2**29  # For a table that is held in memory.
HEAD_LINES = 400  # The header lies within these.

_HEAD_BYTES = 2**15
_CHUNK_CELLS = 2**19
_ODD_LINE = re.compile(r'^(?:#|//).*|^(?:[^"\n]*[,;|\t] *)?" *(?:[,;|\t].*)?$', re.M)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


# From the text above a line, the line, the separator and the path.
CutTest = Callable[[str, str, str, Path], bool]


class TableFile:
    """Made by `whole` or `streamed`. `warnings` says what reading it has left out."""

    def __init__(
        self, path: Path, decoded: DecodedText, in_memory: bool, separator: str = ""
    ) -> None:
        self.path = path
        self._source = decoded.text.encode() if in_memory else None
        self._encoding = "utf-8" if in_memory else decoded.encoding
        self.legacy_encoding = None if decoded.is_unicode else decoded.encoding
        self.size_bytes = path.stat().st_size if self._source is None else len(self._source)
        self.position_bytes = 0  # How far `chunks` has read.
        self.warnings: list[str] = []
        with self._open() as text:
            lines = self._lines = _first_lines(text, path)
        self.separator = separator or find_separator(lines)
        self.head = split_rows(lines, self.separator, path)  # The first rows that are not empty.
        if not self.head:
            raise InputError(f"{path} is empty.")
        if max(len(row.cells) for row in self.head) > MAX_COLUMNS:
            raise InputError(f"{path} has more than the limit of {MAX_COLUMNS:,} columns.")

    @classmethod
    def whole(cls, path: Path, encoding: str | None = None) -> Self:
        """Held in memory, so that text anywhere in the file has a say in its encoding."""
        if first_bytes(path, len(ZIP_SIGNATURE)) == ZIP_SIGNATURE:
            return cls(path, DecodedText(workbook_text(path), "utf-8"), True, ",")
        return cls(path, decode(read_bytes(path, MAX_WHOLE_BYTES), path, encoding), True)

    @classmethod
    def streamed(cls, path: Path, encoding: str | None = None) -> Self:
        """For any size, where only the head holds text."""
        head = first_bytes(path, _HEAD_BYTES)
        if head.startswith(ZIP_SIGNATURE):
            return cls.whole(path)
        if len(head) == _HEAD_BYTES and (end := head.rfind(b"\n")) > 0:
            head = head[: end - end % 2 * (b"\0" in head)]  # Whole characters, in UTF-16 too.
        return cls(path, decode(head, path, encoding), False)

    @property
    def is_in_memory(self) -> bool:
        return self._source is not None

    def chunks(
        self,
        first_line: int,
        width: int,
        is_cut: CutTest | None = None,
        text_columns: Collection[int] = (),
    ) -> Iterator[pd.DataFrame]:
        """The rows from a line on, in columns numbered from 0 and indexed by line.

        A table that is in memory comes as one chunk, so each column has one type throughout.
        A comment becomes an empty row. A last line that `is_cut` is left out.
        """

        def last_line(above: str, line: str) -> str:
            if is_cut and is_cut(above, line, self.separator, self.path):
                left_out = f'its last line, "{line.strip()}", was left out'
                self.warnings.append(f"{self.path.name} seems cut off: {left_out}.")
                return ""
            return line

        with self._open() as text:
            for _ in range(first_line - 1):
                text.readline()
            line = first_line
            stream = CheckedText(text, self.path, last_line, self._mend)
            for chunk in self._parse(stream, first_line, width, text_columns):
                chunk.index = pd.RangeIndex(line, line + len(chunk))
                line += len(chunk)
                self.position_bytes = cast(IO[bytes], text.buffer).tell()
                for column in chunk.columns[width:]:
                    spare = chunk.pop(column).dropna()
                    if len(spare := spare[spare.astype(str).str.strip() != ""]):
                        raise self._too_many_cells(spare.index[0])
                yield chunk

    def note_summary_row(self, line: int, cell: str) -> None:
        self.warnings.append(f'{self.path.name}, line {line}: the row "{cell}" was left out.')

    def _mend(self, text: str) -> str:
        """Empty the comments, and tell ditto marks from quotation marks."""
        if "#" not in text and '"' not in text and "//" not in text:  # Much quicker than a pattern.
            return text
        width = usual_width(row.width for row in self.head)

        def mended(line: re.Match[str]) -> str:
            if is_comment(line[0], self.separator):
                return ""
            return with_ditto_marks(line[0], self.separator, width)

        return _ODD_LINE.sub(mended, text)

    def _parse(
        self, stream: Any, first_line: int, width: int, text_columns: Collection[int]
    ) -> Iterator[pd.DataFrame]:
        lines = [
            line for line in self._lines[first_line - 1 :] if not is_comment(line, self.separator)
        ]
        # Rows may end in empty cells. Allowing for those, or for spaces, slows pandas by a third.
        counts = (len(line.split(self.separator.strip(" ") or None)) for line in lines)
        widest = max(width, max(counts, default=0))
        spaced = any(self.separator + " " in line for line in lines)
        try:
            reader = pd.read_csv(
                stream,
                sep=r"\s+" if self.separator == " " else self.separator,
                decimal=self.decimal_mark,
                header=None,
                names=range(widest),
                dtype=dict.fromkeys(text_columns, object) or None,
                index_col=False,
                skip_blank_lines=False,
                skipinitialspace=spaced,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
                chunksize=self.size_bytes if self.is_in_memory else _CHUNK_CELLS // widest + 1,
            )
            while True:
                # pandas only warns when it cuts the first row short.
                with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
                    chunk = next(reader, None)
                if chunk is None:
                    return
                yield chunk
        except pd.errors.ParserWarning as error:
            raise self._too_many_cells(first_line) from error
        except pd.errors.ParserError as error:
            if found := re.search(r"fields in line (\d+)", str(error)):
                raise self._too_many_cells(first_line - 1 + int(found[1])) from error
            raise InputError(f"{self.path} has a quotation mark that is never closed.") from error

    def _too_many_cells(self, line: int) -> InputError:
        return InputError(
            f"{self.path}, line {line} has more cells than the table has columns. "
            "Look for a stray separator, or a decimal comma in a file that commas separate."
        )

    @cached_property
    def decimal_mark(self) -> str:
        numbers = [
            (row.line, cell)
            for row in self.head[len(self.head) // 4 :]  # Metadata may be written otherwise.
            for cell in row.cells[:1000]
            if is_number(cell) and not row.is_comment
        ]
        with_comma = [(line, cell) for line, cell in numbers if "," in cell]
        with_point = [(line, cell) for line, cell in numbers if "." in cell]
        # Semicolons come from countries with decimal commas, where a point groups thousands.
        usual = "," if self.separator == ";" else "."
        if not (marked := max(with_point, with_comma, key=len)):
            return usual
        mark = "." if marked is with_point else ","
        if mark != usual and all(_GROUPED.fullmatch(cell) for _, cell in marked):
            line, cell = marked[0]
            raise InputError(
                f'{self.path}, line {line}: the "{mark}" in "{cell}" may mark decimals or '
                f'thousands. Save the table with "{usual}" for decimals, and nothing for thousands.'
            )
        return mark

    def numbers(self, column: "pd.Series[Any]", name: str) -> NDArray[np.float64]:
        """A column of `chunks` as numbers, with NaN where a value is missing."""
        if column.dtype.kind in "fiub":
            return column.to_numpy(np.float64)
        if self.decimal_mark == ".":
            with suppress(ValueError, TypeError):  # Plain numbers need no look at each cell.
                return np.asarray(pd.to_numeric(column), np.float64)
        codes, cells = pd.factorize(column)
        values = [self.number(tidy(str(cell))) for cell in cells]
        if None in values:
            first = int(np.argmax(codes == values.index(None)))
            raise InputError(
                f'{self.path}, line {column.index[first]}: "{str(column.iloc[first])[:40]}" in '
                f'column "{name}" is not a number like {"1" + self.decimal_mark + "5"}.'
            )
        return np.array([*values, np.nan], np.float64)[codes]

    def number(self, cell: str) -> float | None:
        """None for text. A number with the other decimal mark is text: it may group thousands."""
        if is_missing(cell):
            return np.nan
        if not is_number(cell) or {".": ",", ",": "."}[self.decimal_mark] in cell:
            return None
        return float(cell.replace(",", ".").replace("∞", "inf"))

    def _open(self) -> io.TextIOWrapper:
        binary = self.path.open("rb") if self._source is None else io.BytesIO(self._source)
        encoding = "utf-8-sig" if self._encoding in ("ascii", "utf_8", "utf-8") else self._encoding
        return io.TextIOWrapper(binary, encoding, errors="replace")


def tidy_texts(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """A column of `chunks` as tidy text, with "" where a cell is empty."""
    cells = column.to_numpy(object, na_value="").tolist()
    if {*map(type, cells)} != {str}:  # pandas reads "True" as a truth value.
        cells = list(map(str, cells))
    joined = "\0".join(["", *cells, ""])
    if not joined.isascii() or any(mark in joined for mark in (" \0", "\0 ", "\t", "\n")):
        tidied = {cell: tidy(cell) for cell in set(cells)}
        cells = [tidied[cell] for cell in cells]
    return pd.Series(cells, column.index, object, name=column.name)


class CheckedText(io.TextIOBase):
    """Stops pandas from gathering a line without end, or cutting a cell short at a NUL.

    A last line with no line ending passes through `last_line`, with the text above it.
    All text passes through `mend`, in whole lines.
    """

    def __init__(
        self,
        text: IO[str],
        path: Path,
        last_line: Callable[[str, str], str] | None = None,
        mend: Callable[[str], str] = str,
    ) -> None:
        self._text = text
        self._path = path
        self._last_line = last_line
        self._mend = mend
        self._above = ""

    def read(self, size: int | None = -1) -> str:
        part = self._text.read(size or -1)
        rest = self._text.readline(MAX_LINE_CHARACTERS)
        if len(rest) == MAX_LINE_CHARACTERS:
            raise _line_too_long(self._path)
        part = self._mend((part + rest).replace("\0", " "))
        end = part.rfind("\n") + 1
        self._above = (self._above + part[max(end - _HEAD_BYTES, 0) : end])[-_HEAD_BYTES:]
        if self._last_line and end < len(part):
            return part[:end] + self._last_line(self._above, part[end:])
        return part


def _line_too_long(path: Path) -> InputError:
    return InputError(f"{path} has a line over the limit of {MAX_LINE_CHARACTERS:,} characters.")


def _first_lines(text: IO[str], path: Path) -> list[str]:
    lines: list[str] = []
    length = 0
    while len(lines) < HEAD_LINES and length < 2 * MAX_LINE_CHARACTERS:
        if not (line := text.readline(MAX_LINE_CHARACTERS)):
            break
        if len(line) == MAX_LINE_CHARACTERS:
            raise _line_too_long(path)
        lines.append(line.replace("\0", " "))
        length += len(line)
    return lines
