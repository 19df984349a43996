"""Another program's answers to a session's inputs, as its float or its quantised level."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.progress import ignore_progress
from core.tables.table_file import TableFile
from core.workload import DatasetFacts, Task
from recordings.contents import Phase
from recordings.importers.imported_file import ImportContext, ImportedFile
from recordings.importers.options import ImportOptions
from recordings.importers.predictions.classes import class_key, class_name
from recordings.importers.predictions.table import read_predictions
from recordings.importers.signals import listing


def read_level(
    path: Path, dataset: DatasetFacts | None, rows: NDArray[Any], options: ImportOptions
) -> NDArray[np.int32]:
    """The predicted class of each input. The table has a row for each, in the dataset's order."""
    rows = rows[(rows["phase"] == Phase.ACCURACY) & (rows["input_index"] >= 0)]
    if dataset is None or dataset.task is not Task.CLASSIFICATION or not len(rows):
        raise InputError(f"{path} cannot be compared: the session has no classified inputs.")
    own = ImportOptions.from_table(options.model_dump(include={"encoding", "positive"}), "Options")
    with ExitStack() as cleanup:
        context = ImportContext(own, ignore_progress, cleanup, None)
        part = read_predictions(TableFile.whole(path, own.encoding), context)
    table = part.rows[0].rows
    if len(table) != dataset.size:
        raise InputError(
            f"{path} has {len(table):,} rows, but the session's dataset has {dataset.size:,} "
            "inputs. It needs a row for each input, in the same order."
        )
    indices = _class_indices(path, part, dataset)
    labels = np.r_[indices, -1][table["label"]][rows["input_index"]]
    if (differs := (labels >= 0) & (rows["label"] >= 0) & (labels != rows["label"])).any():
        raise InputError(
            f"Row {rows['input_index'][differs].min() + 1:,} of {path} has another label than the "
            "session's input at that place. It needs the same inputs, in the same order."
        )
    return np.asarray(indices[_answers(path, part)], np.int32)


def _class_indices(path: Path, part: ImportedFile, dataset: DatasetFacts) -> NDArray[np.intp]:
    """The session's number for each of the table's classes, which are names or those numbers."""
    names = part.setup.dataset.classes if part.setup.dataset else ()
    for known in (dataset.classes, [str(number) for number in range(len(dataset.classes))]):
        positions = {class_key(class_name(name)): index for index, name in enumerate(known)}
        if all(class_key(name) in positions for name in names):
            return np.array([positions[class_key(name)] for name in names])
    raise InputError(
        f"The classes in {path} ({listing(names)}) are not the session's "
        f"({listing(dataset.classes)})."
    )


def _answers(path: Path, part: ImportedFile) -> NDArray[Any]:
    setup, rows, scores = part.setup, part.rows[0].rows, part.rows[0].outputs
    if scores is None or rows["prediction"].min() >= 0:
        return rows["prediction"]
    if scores.shape[1] > 1:
        return np.asarray(scores.argmax(axis=1))
    if setup.dataset is None or setup.score_class is None or setup.score_threshold is None:
        raise InputError(f'{path} does not say what its scores predict. Add a column "prediction".')
    positive = setup.dataset.classes.index(setup.score_class)
    return np.where(scores[:, 0] >= setup.score_threshold, positive, 1 - positive)
