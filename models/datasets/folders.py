"""Finds the input files of a folder, and their labels."""

from collections import Counter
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
_NOTE_NAMES = {"icon", "licence", "license", "readme"}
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
        return [replace(file, name=f"{chosen[0].name}/{file.name}") for file in files]
    if split is Split.TRAINING:
        return []
    if has_splits and len(inner) > 1:
        raise InputError(f"{folder} holds splits, not classes. Name the folder of the test split.")
    return _list_classes(folder)


def _list_classes(folder: Path) -> list[InputFile]:
    loose, nested = _visible_files(folder, "*"), _visible_files(folder, "*/**/*")
    suffixes = Counter(path.suffix.lower() for path in loose + nested)
    few = max(suffixes[suffix] for kind in _KINDS for suffix in kind) / 4
    # By the number of files, so that one plot among recordings does not make a set of pictures.
    kinds = (kind for kind in _KINDS if sum(suffixes[suffix] for suffix in kind) > few)
    kind = next(kinds, None)
    if kind is None:
        raise InputError(
            f"{folder} is not a dataset: it has no pictures, recordings or .npy files, and no "
            "y_labels.csv."
        )
    # In a class's folder, a file of an unknown kind is kept. Its reader then names it.
    nested = [path for path in nested if path.suffix.lower() not in _NOTE_SUFFIXES - kind]
    loose = [path for path in loose if path.suffix.lower() in kind]
    files = [InputFile(path, path.relative_to(folder).as_posix()) for path in loose + nested]
    if not nested:
        return labelled_by_name(files)
    in_classes = [replace(file, label=file.name.split("/")[0]) for file in files[len(loose) :]]
    return files[: len(loose)] + in_classes


def _visible_files(folder: Path, pattern: str) -> list[Path]:
    # Archives made on a Mac hold a hidden twin of every file, and Jupyter hides copies too.
    depth = len(folder.parts)
    return sorted(
        path
        for path in folder.glob(pattern)
        if not any(part.startswith((".", "__pycache__")) for part in path.parts[depth:])
        and path.stem.strip().lower() not in _NOTE_NAMES
        and not path.is_dir()
    )
