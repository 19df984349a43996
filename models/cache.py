"""Where converted and quantised models are kept: in the user's cache, under their hashes."""

import hashlib
import os
from pathlib import Path

from core.errors import InputError
from core.files import cache_folder


def cache_model(content: bytes, name: str) -> Path:
    """Return a .tflite file with this content. A model takes its name from its file's."""
    path = cache_folder() / "models" / hashlib.sha256(content).hexdigest()[:16] / f"{name}.tflite"
    write_cached(path, content)
    return path


def write_cached(path: Path, content: bytes) -> None:
    """Another process may read the file at any moment, so it appears whole or not at all."""
    scratch = path.with_suffix(f".{os.getpid()}")
    try:
        if not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            scratch.write_bytes(content)
            scratch.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write to the cache, {path.parent}: {error.strerror}.") from error
