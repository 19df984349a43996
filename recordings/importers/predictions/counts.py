"""The four counts of a test of two classes: TP, FP, TN and FN."""

import re
from itertools import pairwise

import numpy as np

from core.errors import InputError
from core.tables.cells import Row, is_number
from core.tables.table_file import TableFile
from core.workload import DatasetFacts
from recordings.contents import Origin, Phase, Setup
from recordings.importers.imported_file import ImportContext, ImportedFile, ImportedRows
from recordings.rows import new_rows

MAX_COUNTED_INFERENCES = 10_000_000  # Each becomes a row.
_LABEL_AND_PREDICTION = {"TN": (0, 0), "FP": (0, 1), "FN": (1, 0), "TP": (1, 1)}
_NAME = re.compile(
    r"(t|f)(?:(?:rue|alse)[ _-]?)?(p|n)(?:(?:ositive|egative)s?)?(?: \(.*\))?:?", re.I
)


def _count_name(cell: str) -> str | None:
    return (found[1] + found[2]).upper() if (found := _NAME.fullmatch(cell)) else None


def holds_counts(file: TableFile) -> bool:
    """Names that repeat are the outcomes of single predictions, in a column beside them."""
    names = [name for row in file.head for cell in row.cells[:100] if (name := _count_name(cell))]
    return sorted(names) == sorted(_LABEL_AND_PREDICTION) and bool(_count_cells(file.head))


def _count_cells(head: list[Row]) -> list[dict[str, str]]:
    """The cells under the four names, for each row; or else those to the right of them."""
    for index, header in enumerate(head):
        columns = {name: n for n, cell in enumerate(header.cells) if (name := _count_name(cell))}
        if len(columns) == 4 and (below := head[index + 1 :]):
            below = [row for row in below if any(map(is_number, row.cells))] or below
            return [{name: row.cell(n) for name, n in columns.items()} for row in below]
    pairs = [pair for row in head for pair in pairwise(row.cells) if _count_name(pair[0])]
    beside = {_count_name(name) or "": cell for name, cell in pairs if cell[:1].isdecimal()}
    return [beside] if len(beside) == 4 else []


def read_counts(file: TableFile, context: ImportContext) -> ImportedFile:
    cells, *others = _count_cells(file.head)
    if others:
        raise InputError(
            f"{file.path} has {len(others) + 1} rows of counts, and a session holds one model's. "
            "Save each row in a file of its own."
        )
    numbers = {name: file.number(cell) for name, cell in cells.items()}
    for name, number in numbers.items():
        # In "1.000" the point may group thousands.
        if (
            number is None
            or not (number >= 0 and number.is_integer())
            or re.search(r"[.,]000$", cells[name])
        ):
            raise InputError(
                f'{file.path}: {name} is "{cells[name]}". Write a whole number, like 1250.'
            )
    counts = [int(numbers[name] or 0) for name in _LABEL_AND_PREDICTION]
    if not 0 < (total := sum(counts)) <= MAX_COUNTED_INFERENCES:
        raise InputError(
            f"The counts in {file.path} add up to {total:,}, not 1 to {MAX_COUNTED_INFERENCES:,}."
        )
    outcomes = np.repeat(np.array([*_LABEL_AND_PREDICTION.values()], np.int8), counts, axis=0)
    # Counts have no order. Sorted rows would look like a model that changes during its test.
    labels, predictions = outcomes[np.random.default_rng(0).permutation(total)].T
    positive = context.options.positive
    classes = (f"not {positive}", positive) if positive else ("negative", "positive")
    dataset = DatasetFacts("imported counts", classes, size=total)
    return ImportedFile(
        "Counts of a test",
        Setup(Origin.IMPORTED, dataset=dataset, score_class=classes[1]),
        used_options=("positive",),
        rows=[ImportedRows(new_rows(total, Phase.ACCURACY, label=labels, prediction=predictions))],
        roles=cells,
    )
