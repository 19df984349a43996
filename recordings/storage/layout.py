"""The names and constants of the file format, as in docs/reference/session-format.md."""

import json
import math
from collections.abc import Hashable
from dataclasses import asdict
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import h5py
import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from core.errors import InputError
from core.samples import GapCause

FORMAT = "microjoule-session"
VERSION = 2

SETUP = "setup"
ANNOTATIONS = "user/annotations"
INFERENCES = "inferences/rows"
OUTPUTS = "inferences/outputs"
HAS_OUTPUT = "inferences/has_output"
LAYER_CYCLES = "inferences/layer_cycles"
SPANS = "spans"
SUPPLY = "supply"
LOG = "log"
TEXT_TIMES = "serial/times"
TEXT = "serial/text"
DATASET = "dataset"
WAVEFORM = "waveform"
GAPS = "gaps"  # This and the following lie in the waveform's group.
MARKER = "marker"

SPAN_DTYPE = np.dtype([("phase", "u1"), ("start", "<i8"), ("stop", "<i8")])
SUPPLY_DTYPE = np.dtype([("time_s", "<f8"), ("voltage_v", "<f8"), ("current_a", "<f8")])
TEXT_TIME_DTYPE = np.dtype([("time_s", "<f8"), ("uncertainty_s", "<f8")])
GAP_CAUSES = (GapCause.LOST, GapCause.CLIPPED, GapCause.DEAD_TIME)  # Stored as the position here.

BLOCK_SAMPLES = 256  # Under one row of the first level of summaries.
LEVEL_FACTOR = 4  # Rows of one level under one row of the next.

MAX_SAMPLE_COUNT = 2**53  # Indices stay exact as floats: 100 days at 1 GS/s.
_FREE_READ_BYTES = 2**28
_MAX_EXPANSION = 20  # Leaves room for a packed session.
_CACHE_BYTES, _CACHE_SLOTS = 2**23, 1021

Document = TypeVar("Document")


@cache
def level_samples(level: int) -> int:
    """How many samples one row of a level stands for. Level 0 is the samples themselves."""
    return BLOCK_SAMPLES * int(LEVEL_FACTOR ** (level - 1)) if level else 1


def level_name(channel: str, level: int) -> str:
    return f"{channel}_level_{level}" if level else channel


def line_name(position: int) -> str:
    """The runs of `setup.meter.lines[position]`."""
    return f"line_{position}"


def outputs_name(position: int) -> str:
    return f"{OUTPUTS}_{position}" if position else OUTPUTS


def read_number(group: h5py.Group, attribute_name: str, owner: str = ".") -> float:
    """As `group[owner].attrs[name]`, in a fifth of the time."""
    attribute = h5py.h5a.open(group.id, attribute_name.encode(), obj_name=owner.encode())
    value = np.empty(attribute.get_storage_size())  # Room for whatever the file holds.
    attribute.read(value, h5py.h5t.NATIVE_DOUBLE)
    return float(value[0])


def read_text(group: h5py.Group, attribute_name: str) -> str:
    """Text is stored at a fixed length: HDF5 can hang on damaged text of the other kind."""
    attribute = h5py.h5a.open(group.id, attribute_name.encode())
    kind = attribute.get_type()
    if not isinstance(kind, h5py.h5t.TypeStringID) or kind.is_variable_str():
        return ""
    value = np.empty(attribute.get_storage_size(), np.uint8)
    attribute.read(value, kind)
    return value.tobytes().rstrip(b"\0").decode(errors="replace")


def has_our_format(root: h5py.Group) -> bool:
    return bool(h5py.h5a.exists(root.id, b"format")) and read_text(root, "format") == FORMAT


def check_format(root: h5py.Group, path: Path) -> None:
    if not has_our_format(root):
        raise InputError(f"{path} is an HDF5 file of another program, not a Microjoule session.")
    version = int(read_number(root, "format_version"))
    if version > VERSION:
        raise InputError(
            f"{path} has format version {version}, and this Microjoule reads up to version "
            f"{VERSION}. Install a newer Microjoule."
        )


def open_dataset(group: h5py.Group, name: str) -> h5py.h5d.DatasetID:
    """As `group[name].id` in a third of the time. A session never draws on another file."""
    dataset = h5py.h5d.open(group.id, name.encode())
    properties = dataset.get_create_plist()
    if properties.get_layout() == h5py.h5d.VIRTUAL or properties.get_external_count():
        raise ValueError(f"{name} lies in another file")
    if properties.get_nfilters():
        # Each channel of a plot reads the same samples, and should not inflate them again.
        dataset.close()
        access = h5py.h5p.create(h5py.h5p.DATASET_ACCESS)
        access.set_chunk_cache(_CACHE_SLOTS, _CACHE_BYTES, 0.0)
        dataset = h5py.h5d.open(group.id, name.encode(), access)
    return dataset


def check_size(dataset: h5py.h5d.DatasetID, size_bytes: int) -> None:
    """Refuse a read that would fill the memory with what the file does not hold."""
    if size_bytes > _FREE_READ_BYTES and size_bytes > _MAX_EXPANSION * dataset.get_storage_size():
        raise ValueError(
            f"it declares {size_bytes:,} bytes in {h5py.h5i.get_name(dataset).decode()}"
        )


def read_whole(group: h5py.Group, name: str) -> NDArray[Any]:
    dataset = open_dataset(group, name)
    shape, dtype = dataset.shape, dataset.dtype
    check_size(dataset, math.prod(shape) * dtype.itemsize)
    array = np.zeros(shape, dtype)
    dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, array)
    return array


def write_document(group: h5py.Group, name: str, document: Any) -> None:
    """Store a dataclass as one JSON string, in place of any earlier one."""
    text = json.dumps(asdict(document), default=_plain, ensure_ascii=False, indent=1)
    data = text.encode(errors="replace")
    if name in group:
        del group[name]
    dataset = group.create_dataset(name, data=np.array(data, h5py.string_dtype(length=len(data))))
    # At a fixed length, since other text would add 4 KiB to the file at every edit.
    dataset.attrs["units"] = np.bytes_("JSON; each key ends in its unit")


def read_document(group: h5py.Group, name: str, kind: type[Document]) -> Document:
    dataset = open_dataset(group, name)
    text_type = dataset.get_type()
    if not isinstance(text_type, h5py.h5t.TypeStringID) or text_type.is_variable_str():
        raise ValueError(f"{name} is not a JSON text")
    size_bytes = text_type.get_size()
    check_size(dataset, size_bytes)
    text = np.zeros(size_bytes, np.uint8)
    dataset.read(h5py.h5s.create(h5py.h5s.SCALAR), h5py.h5s.ALL, text, text_type)
    document: Document = _adapter(cast(Hashable, kind)).validate_json(text.tobytes())
    return document


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _plain(value: datetime | np.generic) -> Any:
    return value.isoformat() if isinstance(value, datetime) else value.item()
