"""Cuts a few lines of a table into cells, and tells what a cell holds."""

import csv
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from core.errors import InputError

_SEPARATORS = "\t;|,"  # A comma comes last, since it may be the decimal mark.
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|[+-]?(inf|infinity|∞)", re.I)
_MISSING = re.compile(r"|-+|nan|n/?a|null|#[a-z/0]+[!?]|#n/a", re.I)


def tidy(cell: str) -> str:
    """A cell without stray spaces, and with full-width characters and accents in one form."""
    return unicodedata.normalize("NFKC", cell).replace("−", "-").strip()


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    """Empty, or what programs write for no value, such as NaN and #DIV/0!."""
    return _MISSING.fullmatch(cell) is not None


def is_missing_class(cell: str) -> bool:
    """As `is_missing`, except for words that data sets do have as classes."""
    return is_missing(cell) and cell.lower() not in ("null", "na", "-")


@dataclass(frozen=True)
class Row:
    line: int  # From 1.
    cells: list[str]  # Tidied, and without the empty ones at the end.

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def split_rows(lines: list[str], separator: str, path: Path) -> list[Row]:
    reader = csv.reader(
        (line.strip().lstrip("#% ") for line in lines) if separator == " " else lines,
        delimiter=separator,
        skipinitialspace=True,
    )
    rows, line = [], 1
    try:
        for raw_cells in reader:
            cells = [tidy(cell) for cell in raw_cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}.") from error
    return rows


def find_separator(lines: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""
    unquoted = [re.sub(r'"[^"]*"', "q", line).strip(" \n") for line in lines if line.strip()]

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in unquoted if separator in line)
        return max(counts.values(), default=0)

    best = max(_SEPARATORS, key=agreement)
    last = unquoted[-1].split() if unquoted else []
    spaced = len(last) > 1 and all(is_number(cell) for cell in last)
    if spaced and (best == "," or best not in unquoted[-1]):
        return " "
    return best if agreement(best) else ","


def looks_cut(above: str, line: str, separator: str, path: Path) -> bool:
    """Whether a line is shaped like a part of those above. Cut short, 7.5e-03 reads as 7.5."""
    shapes = split_rows(re.sub(r"\d", "0", above + line).split("\n"), separator, path)
    rows = [[re.sub("[+-]", "", cell) for cell in row.cells] for row in shapes]
    if len(rows) < 2 or not line.strip() or len(last := rows.pop()) > len(rows[-1]):
        return False
    others = {row[len(last) - 1] for row in rows if len(row) >= len(last)}
    is_stub = last[-1] not in others and any(cell.startswith(last[-1]) for cell in others)
    # The first line above may itself be only the end of one.
    return is_stub or len(last) < min(map(len, rows[1:] or rows))
