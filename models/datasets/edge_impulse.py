"""Edge Impulse's exports: the list of files with their labels, and its JSON and CBOR samples."""

import io
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import InputError
from core.files import read_bytes, read_text
from models.datasets.stored import InputFile, LabelSpan, Split

INFO_FILE = "info.labels"

_MAX_FILE_BYTES = 2**28
_DAMAGE = (ValueError, KeyError, IndexError, TypeError, AttributeError, RecursionError)


def read_info(folder: Path, split: Split) -> list[InputFile]:
    """The files of a split. Where all are of one split, they count as the test split."""
    path = folder / INFO_FILE
    try:
        entries = json.loads(read_text(path, _MAX_FILE_BYTES))["files"]
        chosen = [entry for entry in entries if entry.get("category") in split.value]
        if len(chosen) in (0, len(entries)):
            chosen = entries if split is Split.TEST else []
        files = sorted((_input_file(folder, entry) for entry in chosen), key=lambda file: file.name)
    except _DAMAGE as error:
        raise InputError(f"{path} is not Edge Impulse's list of files ({error!r}).") from error
    if not entries:
        raise InputError(f"{path} lists no files.")
    return files


def _input_file(folder: Path, entry: dict[str, Any]) -> InputFile:
    name, label = entry["path"].replace("\\", "/"), entry.get("label") or {}
    spans = tuple(
        LabelSpan(int(span["startIndex"]), int(span["endIndex"]) + 1, str(span["label"]))
        for span in label.get("labels", ())
    )
    text = str(label["label"]) if label.get("type") == "label" else None
    return InputFile(folder, name, text, spans)


def labelled_by_name(files: list[InputFile]) -> list[InputFile]:
    """Take labels from names such as "wave.3.csv", if all are so named and they differ."""
    parts = [file.name.split(".") for file in files]
    if min(map(len, parts)) < 3 or len({label for label, *_ in parts}) < 2:
        return files
    return [replace(file, label=label) for file, (label, *_) in zip(files, parts, strict=True)]


def read_sample(path: Path) -> tuple[NDArray[np.float32], float | None, tuple[str, ...]]:
    """Return a recording's samples, their rate, and the names of its channels."""
    import cbor2

    stream = io.BytesIO(read_bytes(path, _MAX_FILE_BYTES))
    try:
        payload = (cbor2.load if path.suffix.lower() == ".cbor" else json.load)(stream)["payload"]
        values, channels = payload["values"], tuple(each["name"] for each in payload["sensors"])
        if isinstance(values[0], str) and values[0].lower().startswith("ref-binary-i16"):
            values = np.frombuffer(stream.read(), "<i2")  # A device appends its audio.
        samples = np.asarray(values, np.float32).reshape(-1, len(channels))
        return samples, 1000 / payload["interval_ms"] if payload["interval_ms"] else None, channels
    except (*_DAMAGE, cbor2.CBORDecodeError) as error:
        raise InputError(f"{path} is not a recording of Edge Impulse's ({error!r}).") from error
