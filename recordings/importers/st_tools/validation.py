"""The .npz of `stedgeai validate`: the original model's outputs, and the generated C model's."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError, Message, Setting
from core.files import ZIP_SIGNATURE, first_bytes, read_text
from core.tables.archive import archive_errors
from core.workload import DatasetFacts, Task
from firmware.memory.read import MAX_TEXT_BYTES
from recordings.contents import DatasetArray, Origin, Phase, Setup
from recordings.importers.imported_file import ImportContext, ImportedFile, ImportedRows
from recordings.rows import new_rows

_TABLE_COMMENT = re.compile(r"^# *(in|out)put .*features - \d+/\d+", re.M)
_CODING = re.compile(r"c_outputs_1:.* scale=(\d[\d.e-]*) zp=(-?\d+)")


def refuse_partial_table(path: Path, head: str) -> None:
    if _TABLE_COMMENT.search(head):
        raise InputError(
            f"{path} holds values from ST's validation with no labels, and often only its first "
            "rows. Scores need labels: import the _val_io.npz beside it, with ",
            Setting("labels", "FILE"),
            ".",
        )


def read_validation(path: Path, together: Sequence[Path], context: ImportContext) -> ImportedFile:
    """The inputs are not read. `together` may hold the report, which has the outputs' scale."""
    original, generated = (_load(path, (f"{side}_outputs_1", f"{side}_outputs")) for side in "mc")
    if original.shape != generated.shape:
        raise InputError(f"The two models in {path} have outputs of different shapes.")
    count, width = generated.shape
    rows = new_rows(count, Phase.ACCURACY, input_index=np.arange(count))
    is_regression = context.options.task == "regression"
    classes = () if is_regression else tuple(str(number) for number in range(max(width, 2)))
    arrays, warnings = {}, []
    if (labels_path := context.options.labels) is None:
        unknown = f"Accuracy is unknown, since {path.name} holds no labels. Give them with "
        warnings.append(Message(unknown, Setting("labels"), "."))
    elif is_regression:
        arrays[DatasetArray.TARGETS] = _read_targets(labels_path, generated.shape)
    else:
        rows["label"] = _read_labels(labels_path, count, len(classes))
    if original.dtype.kind == "f" != generated.dtype.kind and (coding := _coding(together)):
        generated = (generated.astype(np.float32) - coding[1]) * np.float32(coding[0])
    if (original.dtype.kind == "f") == (generated.dtype.kind == "f"):
        is_float = original.dtype.kind == "f"
        level = DatasetArray.FLOAT_OUTPUTS if is_float else DatasetArray.QUANTIZED_OUTPUTS
        arrays[level] = original
    elif width > 1 and not is_regression:
        # In different units, so only the answers can be compared.
        arrays[DatasetArray.FLOAT_PREDICTIONS] = original.argmax(axis=1).astype(np.int32)
    else:
        raise InputError(f"The outputs in {path} need their scale. Import the report with it.")
    if is_regression and generated.dtype.kind != "f":
        raise InputError(f"The outputs in {path} are quantised, so they are not the real values.")
    task = Task.REGRESSION if is_regression else Task.CLASSIFICATION
    setup = Setup(
        Origin.IMPORTED,
        host_runtime="the original model in ST Edge AI",
        dataset=DatasetFacts("ST's validation data", classes, task, size=count),
        score_class=classes[1] if classes and width == 1 else None,
        warnings=tuple(warnings),
    )
    return ImportedFile(
        "Outputs of ST's validation",
        setup,
        used_options=("labels", "task"),
        rows=[ImportedRows(rows, generated)],
        arrays=arrays,
    )


def _load(path: Path, keys: Sequence[str]) -> NDArray[Any]:
    """A row for each sample, from a .npy file or from the first of these keys in a .npz."""
    try:
        with archive_errors(path), path.open("rb") as file:
            loaded = np.load(file)
            if not isinstance(loaded, np.ndarray):
                loaded = loaded[next(key for key in keys if key in loaded)]
        if loaded.dtype.kind not in "fiub":
            raise ValueError("it does not hold numbers")
        return np.asarray(loaded.reshape(len(loaded), -1))
    except StopIteration:
        raise InputError(f"{path} has no array named {' or '.join(keys)}.") from None
    except (ValueError, TypeError, MemoryError) as error:
        raise InputError(f"{path} has an array that cannot be read ({error}).") from error


def _coding(paths: Sequence[Path]) -> tuple[float, int] | None:
    """The scale and the zero point of the C model's first output."""
    reports = (p for p in paths if p.is_file() and b"summary (validate" in first_bytes(p, 2**16))
    found = (_CODING.search(read_text(path, MAX_TEXT_BYTES)) for path in reports)
    return next(((float(each[1]), int(each[2])) for each in found if each), None)


def _read_reference(path: Path) -> NDArray[Any]:
    """The file that ST's tool takes as reference outputs, with a row for each sample."""
    if first_bytes(path, 4) in (ZIP_SIGNATURE, b"\x93NUM"):
        return _load(path, ("y_test", "outputs", "out_0", "labels", "y"))
    from core.tables.cells import is_number
    from core.tables.table_file import TableFile

    file = TableFile.whole(path)
    rows = [row for row in file.head if all(map(is_number, row.cells)) and not row.is_comment]
    if not rows:
        raise InputError(f"{path} has no rows of numbers, as labels do.")
    (table,) = file.chunks(rows[0].line, len(rows[0].cells))
    columns = table.dropna(how="all").items()
    return np.column_stack([file.numbers(column, "label") for _, column in columns])


def _read_targets(path: Path, shape: tuple[int, ...]) -> NDArray[Any]:
    values = _read_reference(path)
    if values.shape != shape or not np.isfinite(values).all():
        raise InputError(f"{path} needs {shape[0]:,} rows of {shape[1]:,} true values.")
    return values


def _read_labels(path: Path, count: int, class_count: int) -> NDArray[Any]:
    values = _read_reference(path)
    is_one_hot = values.shape[1] == class_count and np.isin(values, (0, 1)).all()
    labels = values.argmax(axis=1) if is_one_hot else values.ravel()
    if len(labels) != count or not np.isin(labels, np.arange(class_count)).all():
        raise InputError(
            f"{path} needs a label for each of the {count:,} samples: a class number from 0 to "
            f"{class_count - 1}, or a one-hot row."
        )
    return labels
