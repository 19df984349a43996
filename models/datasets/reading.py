"""Opens a dataset of any kind."""

import math
import tempfile
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from core.errors import InputError, Setting
from core.progress import OnProgress
from core.workload import ModelFacts, Task
from models.datasets.arrays import read_npy, read_npz
from models.datasets.edge_impulse import INFO_FILE
from models.datasets.folders import list_folder
from models.datasets.options import DatasetOptions
from models.datasets.pictures import PICTURE_SUFFIXES, FileValues
from models.datasets.recordings import AUDIO_SUFFIXES, SAMPLE_SUFFIXES, read_recordings
from models.datasets.stored import (
    LABELS_FILE,
    InputFile,
    Medium,
    Split,
    StoredDataset,
    check_size,
    file_labels,
    spread,
)

_ONE_INPUT_SUFFIXES = PICTURE_SUFFIXES | AUDIO_SUFFIXES | SAMPLE_SUFFIXES


def read_dataset(
    path: Path,
    model: ModelFacts,
    options: DatasetOptions,
    on_progress: OnProgress,
    split: Split = Split.TEST,
    most_files: int | None = None,
) -> StoredDataset | None:
    """A dataset with no splits is a test split. None if it has no training split to give."""
    if options.hop and not options.window:
        raise InputError(Setting("hop"), " needs ", Setting("window"), " too.")
    if path.suffix.lower() == ".zip" and path.is_file():
        return _read_archive(
            path,
            lambda folder: read_dataset(folder, model, options, on_progress, split, most_files),
        )
    found = _open(path, model, options, split)
    if isinstance(found, list):
        files = _thinned(found, most_files) if most_files else found
        sampled = (f"a sample of the {len(found):,} files",) * (len(files) < len(found))
        found = _read_files(files, path, model, options, on_progress) if files else None
        found = found and replace(found, notes=(*sampled, *found.notes))
    if found is not None and options.window and found.medium is not Medium.RECORDING:
        raise InputError(Setting("window"), f" cuts recordings, and {path} holds none.")
    return found


def _read_archive(path: Path, read: Callable[[Path], StoredDataset | None]) -> StoredDataset | None:
    """Pictures are read only when asked for, so the unpacked copy lasts as long as the result."""
    from core.tables.archive import archive_errors, open_archive

    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), path.stem)
        try:
            with open_archive(path) as archive, archive_errors(path):
                check_size(sum(member.file_size for member in archive.infolist()), path)
                folder.mkdir()
                archive.extractall(folder)
        except OSError as error:
            raise InputError(f"Cannot unpack {path}: {error.strerror}.") from error
        inner = [each for each in folder.glob("[!.]*") if each.name != "__MACOSX"]
        stored = read(inner[0] if len(inner) == 1 and inner[0].is_dir() else folder)
        if stored is not None:
            weakref.finalize(stored, cleanup.pop_all().close)
        return stored


def _open(
    path: Path, model: ModelFacts, options: DatasetOptions, split: Split
) -> StoredDataset | list[InputFile] | None:
    if not path.exists():
        raise InputError(f"The dataset {path} does not exist.")
    path = path.parent if path.name in (LABELS_FILE, INFO_FILE) else path
    if path.is_dir() and not (path / LABELS_FILE).is_file():
        return list_folder(path, split)
    if path.suffix.lower() == ".npz":
        return read_npz(path, model.inputs, split)
    return _open_unsplit(path, model, options) if split is Split.TEST else None


def _open_unsplit(
    path: Path, model: ModelFacts, options: DatasetOptions
) -> StoredDataset | list[InputFile]:
    suffix = path.suffix.lower()
    if path.is_dir():
        from models.datasets.mlperf import read_mlperf_folder  # Tables load pandas.

        return read_mlperf_folder(path, model.inputs[0])
    if suffix == ".npy":
        return StoredDataset((np.atleast_1d(read_npy(path)),), labels=None)
    if suffix in _ONE_INPUT_SUFFIXES:
        return [InputFile(path.parent, path.name)]
    from models.datasets.tables import InputTable, listed_files, table_dataset

    table = InputTable(path)
    if files := listed_files(table, path):
        return files
    if options.window:
        return [InputFile(path.parent, path.name)]
    return table_dataset(table, path, model, is_raw=options.preprocess is not None)


def _thinned(files: list[InputFile], most: int) -> list[InputFile]:
    """Every label stays, since the classes are named after the labels."""
    one_of_each = {(file.label, file.spans): index for index, file in enumerate(files)}
    return [files[index] for index in sorted({*spread(len(files), most), *one_of_each.values()})]


def _read_files(
    files: Sequence[InputFile],
    path: Path,
    model: ModelFacts,
    options: DatasetOptions,
    on_progress: OnProgress,
) -> StoredDataset:
    suffixes = {file.suffix for file in files}
    has_pictures = not suffixes.isdisjoint(PICTURE_SUFFIXES)
    if not has_pictures and ".npy" not in suffixes:
        # Samples in a WAV file take the same room in memory. Others are counted as they are read.
        sounds = (file.path for file in files if file.suffix == ".wav")
        check_size(sum(sound.stat().st_size for sound in sounds if sound.is_file()), path)
        return read_recordings(files, options, on_progress)
    check_size(len(files) * math.prod(model.inputs[0].shape), path)
    paths, names = [file.path for file in files], tuple(file.name for file in files)
    is_labelled = options.task is not Task.DETECTION
    return StoredDataset(
        (FileValues(paths),),
        file_labels([file.label for file in files], names) if is_labelled else None,
        names=names,
        medium=Medium.PICTURE if has_pictures else Medium.ARRAY,
        files=paths,
    )
