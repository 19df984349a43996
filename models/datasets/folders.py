"""Finds the input files of a folder, and their labels."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from core.errors import InputError
from models.datasets.edge_impulse import INFO_FILE, labelled_by_name, read_info
from models.datasets.pictures import PICTURE_SUFFIXES
from models.datasets.recordings import AUDIO_SUFFIXES, SAMPLE_SUFFIXES, TABLE_SUFFIXES
from models.datasets.stored import InputFile, Split

# The first kind that a folder has gives its inputs. A table beside pictures is about them.
_KINDS = (PICTURE_SUFFIXES | {".npy"}, AUDIO_SUFFIXES, TABLE_SUFFIXES, SAMPLE_SUFFIXES, {".txt"})
_NOTE_SUFFIXES = {
    *TABLE_SUFFIXES,
    *(".db", ".html", ".ini", ".ipynb", ".json", ".labels", ".log", ".md", ".pdf", ".py"),
    *(".toml", ".txt", ".xml", ".yaml", ".yml"),
}
_NOTE_NAMES = {"icon\r", "licence", "license", "readme", "readme.txt"}
_SPLIT_NAMES = {*Split.TEST.value, *Split.TRAINING.value, "val", "valid", "validation"}


def list_folder(folder: Path, split: Split) -> list[InputFile]:
    """Empty if the training split is asked for, and the folder has none."""
    if (folder / INFO_FILE).is_file():
        return read_info(folder, split)
    inner = {path.name.lower(): path for path in folder.glob("[!._]*/") if path.is_dir()}
    chosen = [path for name, path in inner.items() if name in split.value]
    # A class may be named "test", but then no class is named "train".
    has_splits = inner.keys() <= _SPLIT_NAMES or len(inner.keys() & _SPLIT_NAMES) > 1
    if has_splits and chosen:
        files = list_folder(chosen[0], Split.TEST)
        return [
            replace(file, folder=folder, name=f"{chosen[0].name}/{file.name}") for file in files
        ]
    if split is Split.TRAINING:
        return []
    if has_splits and len(inner) > 1:
        raise InputError(f"{folder} holds splits, not classes. Name the folder of the test split.")
    return _list_classes(folder)


def _list_classes(folder: Path) -> list[InputFile]:
    found = sorted(_visible_files(folder))
    counts = Counter(suffix for _, suffix in found)
    # By the number of files, so that one plot among recordings does not make a set of pictures.
    few = max(counts[suffix] for kind in _KINDS for suffix in kind) / 4
    kind = next((kind for kind in _KINDS if sum(counts[suffix] for suffix in kind) > few), None)
    if kind is None:
        raise InputError(
            f"{folder} is not a dataset: it has no pictures, recordings or .npy files, and no "
            "y_labels.csv."
        )
    # In a class's folder, a file of an unknown kind is kept. Its reader then names it.
    files = [
        InputFile(folder, "/".join(parts), parts[0] if parts[1:] else None)
        for parts, suffix in found
        if suffix in kind or (parts[1:] and suffix not in _NOTE_SUFFIXES)
    ]
    return files if any(file.label for file in files) else labelled_by_name(files)


def _visible_files(folder: Path) -> Iterator[tuple[list[str], str]]:
    """Yield the parts of each file's relative path, and its suffix. Paths would be too slow."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error

    seen = set()
    for place, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(place)) in seen:
            raise InputError(f"{place} is a link to a folder that is already in the dataset.")
        seen.add(real)
        # Archives made on a Mac hold a hidden twin of every file, and Jupyter hides copies too.
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        parts = Path(place).relative_to(folder).parts
        for name in names:
            suffix = os.path.splitext(name)[1].lower()  # noqa: PTH122
            if not name.startswith(".") and name.lower() not in _NOTE_NAMES:
                yield [*parts, name], suffix
