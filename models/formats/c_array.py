"""A .tflite file written as a C array, as xxd and Edge Impulse write it."""

import re
from pathlib import Path

from core.errors import InputError
from core.files import read_bytes, read_text
from models.graph import MAX_MODEL_BYTES

C_SUFFIXES = (".h", ".hh", ".hpp", ".c", ".cc", ".cpp", ".cxx", ".inc", ".ino")

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_BYTE = r"-?(?:0x[0-9a-f]{1,2}|0|[1-9]\d{0,2})u?"
# The file identifier "TFL3" is the fifth to eighth byte of every model.
_IDENTIFIER = "".join(rf"\s*(?:0x{byte:x}|{byte})u?\s*," for byte in b"TFL3")
_ARRAY = re.compile(rf"(?:\A|\{{)((?:\s*{_BYTE}\s*,){{4}}{_IDENTIFIER}[^}}]*)", re.IGNORECASE)
_INCLUDED = re.compile(r'INCBIN\s*\(\s*\w+\s*,\s*"([^"\0]+\.tflite)"')


def read_c_array(path: Path) -> bytes:
    source = _COMMENT.sub(" ", read_text(path, MAX_MODEL_BYTES))
    arrays = _ARRAY.findall(_DIRECTIVE.sub("", source))
    if len(arrays) > 1:
        raise InputError(f"{path} holds {len(arrays)} models. Give each a file of its own.")
    if arrays:
        return _array_bytes(arrays[0], path)
    if included := _INCLUDED.search(source):
        # Edge Impulse's header only names the model, which lies beside it.
        return read_bytes(path.with_name(Path(included[1]).name), MAX_MODEL_BYTES)
    if "TfLiteRegistration" in source or "_compiled" in path.stem:
        raise InputError(
            f"{path} is code from Edge Impulse's EON Compiler, and holds no model file. Deploy "
            "again with TensorFlow Lite as the engine, or download the .tflite from the dashboard."
        )
    raise InputError(
        f"{path} holds no array with a TensorFlow Lite model. If it only declares the array, "
        "name the file that has the bytes."
    )


def _array_bytes(array: str, path: Path) -> bytes:
    items = "".join(array.lower().split()).rstrip(",").split(",")
    values = {}
    for item in set(items):
        value = int(item.rstrip("u"), 0) if re.fullmatch(_BYTE, item) else None
        if value is None or not -128 <= value <= 255:
            raise InputError(f'{path} has "{item[:20]}" in its array, where a byte should be.')
        values[item] = value % 256
    return bytes(map(values.__getitem__, items))
