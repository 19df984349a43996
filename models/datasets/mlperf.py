"""MLPerf Tiny's datasets: raw input files beside a y_labels.csv."""

import math
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.files import read_bytes
from core.tables.cells import is_number
from core.tables.table_file import TableFile
from core.workload import TensorFacts
from models.datasets.stored import LABELS_FILE, MAX_DATASET_BYTES, StoredDataset, check_size

MAX_CLASSES = 100_000
CLASS_NAMES = {
    "kws01": (
        "Down",
        "Go",
        "Left",
        "No",
        "Off",
        "On",
        "Right",
        "Stop",
        "Up",
        "Yes",
        "Silence",
        "Unknown",
    ),
    "ic01": (
        "airplane",
        "automobile",
        "bird",
        "cat",
        "deer",
        "dog",
        "frog",
        "horse",
        "ship",
        "truck",
    ),
    "vww01": ("no person", "person"),
    "ad01": ("normal", "anomaly"),
}


@dataclass(frozen=True)
class MlperfLabels:
    by_file: dict[str, int]  # In the file's order.
    class_count: int

    def class_names(self, benchmark: str) -> tuple[str, ...]:
        """MLPerf's names for a benchmark id such as kws01; for any other, the indices."""
        names = CLASS_NAMES.get(benchmark, ())
        return names if len(names) == self.class_count else tuple(map(str, range(self.class_count)))


def read_labels(path: Path) -> MlperfLabels:
    """Rows of file name, number of classes and label. Lines above the first such row are titles."""
    file = TableFile.whole(path)
    rows = [
        row for row in file.head if row.cell(0).lower().endswith(".bin") or is_number(row.cell(2))
    ]
    if not rows:
        raise InputError(f"{path} has no line of file name, number of classes and label.")
    (table,) = file.chunks(rows[0].line, max(3, *(len(row.cells) for row in rows)))
    names = table[0].fillna("").astype(str).str.strip()
    counts, labels = file.numbers(table[1], "classes"), file.numbers(table[2], "label")
    by_file: dict[str, int] = {}
    class_counts = set()
    for line, name, count, label in zip(table.index, names, counts, labels, strict=True):
        if not name and np.isnan(count) and np.isnan(label):
            continue
        where = f"{path}, line {line}"
        if not (name and count.is_integer() and label.is_integer()):
            raise InputError(
                f"{where}: the label is missing or not a whole number. "
                "Each line needs a file name, the number of classes and the label."
            )
        if not 0 <= label < count <= MAX_CLASSES:
            raise InputError(f"{where}: label {label:g} is not one of {count:g} classes from 0.")
        if by_file.setdefault(name, int(label)) != label:
            raise InputError(f"{where}: {name} already has the label {by_file[name]}.")
        class_counts.add(int(count))
    if len(class_counts) != 1:
        raise InputError(f"The lines of {path} disagree on the number of classes.")
    return MlperfLabels(by_file, class_counts.pop())


def read_mlperf_folder(folder: Path, model_input: TensorFacts) -> StoredDataset:
    labels = read_labels(folder / LABELS_FILE)
    unlabelled = sorted({file.name for file in folder.glob("[!.]*.bin")} - set(labels.by_file))
    if unlabelled:
        raise InputError(
            f"{folder / LABELS_FILE} has no label for {unlabelled[0]} ({len(unlabelled)} files in "
            "all). Add the labels, or move those files out of the folder."
        )
    value_count = math.prod(model_input.shape)
    check_size(value_count * len(labels.by_file), folder)
    # Raw files have no type. MLPerf stores RGB images as bytes, and the rest as the tensor itself.
    is_rgb = len(model_input.shape) == 3 and model_input.shape[-1] == 3
    dtypes = {1: "uint8" if is_rgb or model_input.dtype == "uint8" else "int8", 2: "<i2", 4: "<f4"}
    inputs: list[NDArray[np.number]] = []
    for name in labels.by_file:
        data = read_bytes(folder / PureWindowsPath(name).name, MAX_DATASET_BYTES)
        dtype = dtypes.get(len(data) // value_count) if len(data) % value_count == 0 else None
        if dtype is None or (inputs and len(data) != inputs[0].nbytes):
            raise InputError(
                f"{folder / name} holds {len(data):,} bytes, but the model takes an input of shape "
                f"{model_input.shape}, which is {value_count:,} values. A file is one input."
            )
        inputs.append(np.frombuffer(data, dtype))
    return StoredDataset(
        (inputs,),
        labels=np.array(list(labels.by_file.values())),
        classes=labels.class_names(folder.resolve().name),
        names=tuple(labels.by_file),
    )
