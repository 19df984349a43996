"""ZIP files that hold tables: workbooks, and the archives of power tools."""

import csv
import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from core.errors import InputError

MAX_MEMBERS = 100_000
MAX_EXPANSION = 200  # Measurements deflate 2 to 30 times.
FREE_EXPANDED_BYTES = 256 * 2**20  # Up to this size, any ratio passes.
MAX_WORKBOOK_CELLS = 50_000_000


@contextmanager
def archive_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"{path} is damaged or was not copied whole ({error}).") from error


def open_archive(path: Path) -> zipfile.ZipFile:
    """zipfile never reads past a member's declared size, so checking those is enough."""
    with archive_errors(path):
        archive = zipfile.ZipFile(path)
    members = archive.infolist()
    expanded_bytes = sum(member.file_size for member in members)
    limit_bytes = max(FREE_EXPANDED_BYTES, MAX_EXPANSION * path.stat().st_size)
    if len(members) > MAX_MEMBERS:
        cause = f"holds {len(members):,} files, over the limit of {MAX_MEMBERS:,}"
    elif expanded_bytes > limit_bytes:
        cause = f"expands to {expanded_bytes:,} bytes, over the limit of {limit_bytes:,}"
    elif any(member.flag_bits & 1 for member in members):
        cause = "is protected by a password"
    else:
        return archive
    archive.close()
    raise InputError(f"{path} {cause}.")


def workbook_text(path: Path) -> str:
    """The one sheet of a workbook that holds a table, as CSV."""
    from openpyxl import load_workbook

    open_archive(path).close()
    try:
        # A file object, since openpyxl judges a path by its extension.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            workbook = load_workbook(file, read_only=True, data_only=True, keep_links=False)
            sheets = {sheet.title: _sheet_text(sheet, path) for sheet in workbook.worksheets}
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        raise InputError(f"{path} is not a workbook that can be read ({error}).") from error
    tables = {title: text for title, (text, full_rows) in sheets.items() if full_rows > 1}
    if len(tables) > 1:
        raise InputError(
            f"{path} has tables on several sheets ({', '.join(tables)}). "
            "Save the one that you want as a file of its own."
        )
    return max(tables.values() or (text for text, _ in sheets.values()), key=len, default="")


def _sheet_text(sheet: Any, path: Path) -> tuple[str, int]:
    """Also counts the rows that have more than one cell filled."""
    sheet.reset_dimensions()  # Some programs declare a wrong size.
    rows: list[tuple[Any, ...]] = []
    width = 0
    for row in sheet.iter_rows(values_only=True):
        rows.append(row)
        width = max(width, len(row))
        if max(width, 10) * len(rows) > MAX_WORKBOOK_CELLS:
            raise InputError(f"{path} has more than the limit of {MAX_WORKBOOK_CELLS:,} cells.")
    text = io.StringIO()
    # Every row gets the same width, as when a spreadsheet saves CSV.
    csv.writer(text, lineterminator="\n").writerows(
        [*row, *[""] * (width - len(row))] for row in rows
    )
    return text.getvalue(), sum(len(row) - row.count(None) > 1 for row in rows)
