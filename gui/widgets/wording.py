"""Words errors for the window, which has fields where the command line has options."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import SignalInstance

from core.errors import Message, MicrojouleError, Setting
from models.datasets.options import DatasetOptions
from recordings.importers.options import ImportOptions

_TITLES = {
    **{name: field.title for name, field in ImportOptions.model_fields.items()},
    **{name: field.title for name, field in DatasetOptions.model_fields.items()},
    "calibrate": "Calibrate…",
    "float": "Float model",
    "keep_inputs": "Keep the inputs in the session",
    "line": "Lines",
    "memory": "Memory file",
    "resistor_tolerance": "Tolerance",
    "data": "Dataset",
    "flash": "Flash first",
    "force": "Replace files that differ",
    "name": "Network name",
    "out": "Save as",
    "positive": "Positive class",
}


def field_title(name: str) -> str:
    return _TITLES.get(name) or name.replace("_", " ").capitalize()


def with_field_names(text: str) -> str:
    def word(setting: Setting) -> str:
        field = f"“{field_title(setting.name)}”"
        return f"{field} = {setting.value}" if setting.value else field

    return Message(text).worded(word)


def explain(error: BaseException) -> str:
    """What to tell the user of an error."""
    if isinstance(error, MicrojouleError):
        return with_field_names(error.message)
    logging.getLogger(__name__).error("Unexpected error", exc_info=error)
    return (
        f"Microjoule met a fault of its own ({type(error).__name__}: {error}). "
        "Recorded data is safe. Please report this, with what you were doing."
    )


@contextmanager
def reporting(failed: SignalInstance) -> Iterator[None]:
    """Send a refusal to `failed`, and carry on after the block."""
    try:
        yield
    except MicrojouleError as error:
        failed.emit(error)
