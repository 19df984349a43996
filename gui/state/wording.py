"""Messages are shared with the command line, and name its options. The window has fields."""

import re

from models.datasets.options import DatasetOptions
from recordings.importers.options import ImportOptions, flag

_FIELDS = {
    **{flag(name): field.title for name, field in ImportOptions.model_fields.items()},
    **{flag(name): field.title for name, field in DatasetOptions.model_fields.items()},
    "--data": "Dataset",
    "--flash": "Flash first",
    "--force": "Replace files that differ",
    "--model": "Model",
    "--name": "Network name",
}


def with_field_names(message: str) -> str:
    def rename(option: re.Match[str]) -> str:
        return f"“{_FIELDS[option[0]]}”" if option[0] in _FIELDS else option[0]

    return re.sub(r"(?<![^\s(])--[a-z-]+", rename, message)
