"""Cuts a few lines of a table into cells, and tells what a cell holds."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from core.errors import InputError

_SEPARATORS = "\t;|,"  # A comma comes last, since it may be the decimal mark.
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|[+-]?(inf|infinity|∞)", re.I)
_MISSING = re.compile(r"|-+|nan|n/?a|null|#[a-z/0]+[!?]|#n/a", re.I)
_SUMMARY = re.compile(
    r"(grand )?totals?|sum(me)?|averages?|avg|mean|median|m(in|ax)(imum)?|st(d|dev|d dev)|rms|count"
    r"|accuracy|mittelwert|[合总]计|平均值?|最[大小]值",
    re.I,
)
_BRACKETED = re.compile(r"[(\[].*[)\]]")

DITTO = "〃"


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


def is_summary(cell: str) -> bool:
    """Whether a cell names a row that sums up the rows above it, such as "Total"."""
    return _SUMMARY.fullmatch(cell.rstrip(":.= ")) is not None


def is_comment(line: str, separator: str) -> bool:
    """A line such as "#1,cat" or "#N/A" is a row, although it begins like a comment."""
    cells = [cell for cell in line.strip().split(separator) if cell]
    if not line.startswith(("#", "//")) or not cells or is_missing(cells[0]):
        return False
    return separator == " " or line.startswith(("# ", "//")) or len(cells) == 1


def with_ditto_marks(line: str, separator: str, width: int) -> str:
    """Replace quotation marks that stand alone in a cell: they would swallow the next lines."""
    cells = line.split(separator)
    if len(cells) != width or any('"' in cell and cell.strip() != '"' for cell in cells):
        return line
    return line.replace('"', DITTO)


@dataclass(frozen=True)
class Row:
    line: int  # From 1.
    cells: list[str]  # Tidied, and without the empty ones at the end.
    width: int  # With the empty ones.
    is_comment: bool

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def split_rows(lines: list[str], separator: str, path: Path) -> list[Row]:
    """The rows that are not empty. A comment may hold the header, so it is a row too."""
    comments = [is_comment(line, separator) for line in lines]
    width = usual_width(line.count(separator) + 1 for line in lines if line.strip())
    texts = [
        line.lstrip("#/ ").replace('"', "") if comment else with_ditto_marks(line, separator, width)
        for line, comment in zip(lines, comments, strict=True)
    ]
    reader = csv.reader(
        (text.strip().lstrip("% ") for text in texts) if separator == " " else texts,
        delimiter=separator,
        skipinitialspace=True,
    )
    rows, line = [], 1
    try:
        for raw_cells in reader:
            cells = [tidy(cell) for cell in raw_cells]
            cells = _with_units_joined(cells) if separator == " " else cells
            width = len(cells)
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(Row(line, cells, width, comments[line - 1]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}.") from error
    return rows


def _with_units_joined(cells: list[str]) -> list[str]:
    """Where spaces separate the cells, "Time (ms)" is still one."""
    joined: list[str] = []
    for cell in cells:
        if joined and _BRACKETED.fullmatch(cell) and not joined[-1].endswith((")", "]")):
            joined[-1] += f" {cell}"
        else:
            joined.append(cell)
    return joined


def usual_width(widths: Iterable[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def width_under(header: Row, rows: list[Row]) -> int:
    """How many cells a row may fill.

    A spreadsheet pads its header as far as any note beside the table. Without such padding, a
    cell that has no header comes from a stray separator or a decimal comma.
    """
    return header.width if all(row.width <= header.width for row in rows) else len(header.cells)


def find_separator(lines: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""
    unquoted = [re.sub(r'"[^"]*"', "q", line).strip(" \n") for line in lines if line.strip()]
    unquoted = [line for line in unquoted if not line.startswith(("#", "//"))] or unquoted

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in unquoted if separator in line)
        return max(counts.values(), default=0)

    best = max(_SEPARATORS, key=agreement)
    last = unquoted[-1].split() if unquoted else []
    are_numbers = len(last) > 1 and all(is_number(cell) and cell[-1] != "," for cell in last)
    if are_numbers and (best == "," or best not in unquoted[-1]):
        return " "
    lower_half = unquoted[len(unquoted) // 2 :]
    is_even = len(last) > 1 and all(len(line.split()) == len(last) for line in lower_half)
    # A lone column of classes such as "no person" has a header of one word.
    has_header = len(unquoted) > 1 and len(unquoted[0].split()) > 1
    if is_even and has_header and not any(best in line for line in lower_half):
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


def lacks_exponent(above: str, line: str, separator: str, path: Path) -> bool:
    """As `looks_cut`, for tables that people type, where cells of any length are usual."""
    has_exponents = all(re.search(r"\de[+-]\d+$", each, re.I) for each in above.split("\n")[-3:-1])
    return has_exponents and looks_cut(above, line, separator, path)
