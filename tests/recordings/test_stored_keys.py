"""The JSON keys in a session follow field names, and an unknown key silently takes its default.

So a renamed field would lose a value of every stored session. If this test fails, keep the old
name, or add a migration and a format version. Only then change stored-keys.txt.
"""

from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import Path
from typing import get_args, get_type_hints

from recordings.annotations import Annotations
from recordings.contents import INFERENCE_DTYPE, DatasetArray, Event, Phase, Setup, Status


def stored_keys(kind, path):
    """The path of every field below `kind`, and the stored value of every choice."""
    if is_dataclass(kind):
        hints = get_type_hints(kind)
        for field in fields(kind):
            yield f"{path}.{field.name}"
            yield from stored_keys(hints[field.name], f"{path}.{field.name}")
    elif isinstance(kind, type) and issubclass(kind, Enum):
        yield from (f"{path} = {member.value}" for member in kind)
    else:
        for argument in get_args(kind):
            yield from stored_keys(argument, path)


def current_keys():
    documents = {
        "setup": Setup,
        "annotations": Annotations,
        "log": Event,
        "status": Status,
        "dataset": DatasetArray,
    }
    keys = {key for name, kind in documents.items() for key in stored_keys(kind, name)}
    keys |= {f"inferences.{name}" for name in INFERENCE_DTYPE.names}
    return keys | {f"inferences.phase = {phase.value} ({phase.name})" for phase in Phase}


def test_stored_keys_are_the_pinned_ones():
    pinned = Path(__file__).with_name("stored-keys.txt").read_text("utf-8").splitlines()
    assert current_keys() == set(pinned)
