"""Compressing a finished session with deflate, which every HDF5 library can read."""

import io
import math
import os
import shutil
import zlib
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np

from recordings.storage.layout import WAVEFORM

_LEAST_BYTES = 2**21  # A smaller file is not worth the time.
_MOST_BYTES = 2**30  # A larger one would keep the user waiting for over half a minute.
# At a lower rate, states are shorter than the summaries' rows, so analysis reads every sample.
_LEAST_RATE_HZ = 20e3
_CHUNK_BYTES = 2**16  # A read inflates whole chunks, so they are kept short.
_DEFLATE_LEVEL = 3
_MOST_PACKED_SHARE = 0.6


def pack(path: Path) -> None:
    """Call this with the session's lock held. After any failure the file is as it was."""
    scratch = path.with_name(f".{path.name}.packing")
    try:
        with suppress(OSError, ValueError, RuntimeError):
            size_bytes = path.stat().st_size
            has_room = shutil.disk_usage(path.parent).free > 2 * size_bytes
            if _LEAST_BYTES <= size_bytes <= _MOST_BYTES and has_room and _write(path, scratch):
                shutil.copymode(path, scratch)
                scratch.replace(path)
    finally:
        with suppress(OSError):
            scratch.unlink()


def _write(path: Path, scratch: Path) -> bool:
    """Whether `scratch` now holds a smaller copy that reads back the same."""
    with io.FileIO(path) as source_disk, h5py.File(source_disk) as source:
        is_fast = WAVEFORM in source and source[WAVEFORM].attrs["rate_hz"] >= _LEAST_RATE_HZ
        if not (is_fast and _packs_well(source[f"{WAVEFORM}/current"])):
            return False
        with io.FileIO(scratch, "w+") as disk:
            with h5py.File(disk, "w", libver="earliest") as target:
                target.attrs.update(source.attrs)
                source.visititems(lambda name, item: _copy(name, item, target))
            os.fsync(disk.fileno())
            with h5py.File(disk, "r") as copy:
                return not source.visititems(lambda name, item: _differs(item, copy[name]) or None)


def _stored_parts(dataset: h5py.Dataset) -> list[slice]:
    """Chunks that were never written are a long gap, which takes no space in the copy either."""
    starts: list[int] = []
    dataset.id.chunk_iter(lambda chunk: starts.append(chunk.chunk_offset[0]))
    return [slice(start, min(start + dataset.chunks[0], len(dataset))) for start in sorted(starts)]


def _packs_well(samples: h5py.Dataset) -> bool:
    """A meter's few codes do. Averaged or filtered readings, whose last bits are noise, do not."""
    parts = _stored_parts(samples)
    trials = [samples[part].tobytes()[:_CHUNK_BYTES] for part in parts[:: len(parts) // 8 + 1]]
    packed_bytes = sum(len(zlib.compress(trial, _DEFLATE_LEVEL)) for trial in trials)
    return packed_bytes < _MOST_PACKED_SHARE * sum(map(len, trials))


def _copy(name: str, item: h5py.Dataset | h5py.Group, target: h5py.File) -> None:
    if isinstance(item, h5py.Group):
        target.create_group(name).attrs.update(item.attrs)
        return
    if item.chunks is None or not len(item):
        target.copy(item, name)
        return
    row_bytes = item.dtype.itemsize * math.prod(item.shape[1:])
    rows = min(item.chunks[0], 2 ** int(math.log2(max(_CHUNK_BYTES // row_bytes, 1))), len(item))
    copy = target.create_dataset(
        name,
        item.shape,
        item.dtype,
        chunks=(rows, *item.shape[1:]),
        fillvalue=None if item.dtype.names else item.fillvalue,
        compression=_DEFLATE_LEVEL,
        shuffle=item.dtype != np.float32,  # Samples repeat as whole values, and not byte by byte.
    )
    copy.attrs.update(item.attrs)
    for part in _stored_parts(item):
        copy[part] = item[part]


def _differs(item: h5py.Dataset | h5py.Group, copy: h5py.Dataset | h5py.Group) -> bool:
    if isinstance(item, h5py.Group):
        return False
    parts = _stored_parts(item) if item.chunks else [()]
    return any(item[part].tobytes() != copy[part].tobytes() for part in parts)
