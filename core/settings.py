"""Settings files: TOML, checked by pydantic, with errors in the user's words."""

import re
import tomllib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

import tomli_w
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from core.errors import InputError, suggest
from core.files import TEXT, read_text
from core.output_files import OutputFile
from core.units import format_quantity, parse_quantity

MAX_SETTINGS_BYTES = 2**20


class Settings(BaseModel):
    """One table of a settings file. Validators raise ValueError with a whole sentence."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f'"{key}" is not a setting. {suggest(key, cls.model_fields)}')
        return table

    @classmethod
    def from_table(cls, table: Mapping[str, Any], source: str) -> Self:
        """Check settings that a user gave, with quantities as text. `source` says where."""
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(str(part) for part in first["loc"])
            message = first["msg"].removeprefix("Value error, ").rstrip(".")
            end = "" if message.endswith("?") else "."
            raise InputError(f"{source}{', ' + key if key else ''}: {message}{end}") from error

    @classmethod
    def load(cls, path: str | Path) -> Self:
        text = read_text(Path(path), MAX_SETTINGS_BYTES)
        # Text pasted from a web page or typed in Chinese has spaces that TOML does not know.
        text = text.replace("\u00a0", " ").replace("\u3000", " ")
        try:
            table = tomllib.loads("\n".join(text.splitlines()), parse_float=_float_or_text)
        except tomllib.TOMLDecodeError as error:
            raise InputError(
                f"{path} is not valid TOML: {error}. "
                'Text and quantities go in straight quotes, as in "3.3 V".'
            ) from error
        return cls.from_table(table, str(path))

    def to_table(self) -> dict[str, Any]:
        """What `from_table` reads back as these settings."""
        return self.model_dump(mode="json", exclude_none=True)

    def save(self, path: Path, overwrite: bool = False) -> None:
        OutputFile(path, TEXT, overwrite).write(tomli_w.dumps(self.to_table()))


def _float_or_text(text: str) -> float | str:
    """1.500 stays as typed, since a price may mean thousands by it. See `refuse_thousands`."""
    return text if re.fullmatch(r"[+-]?[1-9]\d{0,2}\.\d\d0", text) else float(text)


def refuse_thousands(value: object) -> object:
    """For settings that may well be in the thousands, which many countries write as "1.500"."""
    if isinstance(value, str) and (
        found := re.search(r"(?<![\d.,])([1-9]\d{0,2})\.(\d{3})(?![\deE])", value)
    ):
        raise ValueError(
            f'The point in "{value}" may mark decimals or thousands. '
            f"Write {found[1]}{found[2]} for thousands, or {found[0]}0 for decimals."
        )
    return value


def _parse(value: object, unit: str) -> float:
    try:
        return parse_quantity(str(value), unit)
    except InputError as error:
        raise ValueError(str(error)) from error


def reads(unit: str) -> BeforeValidator:
    """Makes a float field take text such as "3.3 V". A bare number is refused: no unit."""
    return BeforeValidator(partial(_parse, unit=unit))


def writes(unit: str) -> PlainSerializer:
    """Makes a float field save as text with its unit."""
    return PlainSerializer(lambda value: format_quantity(value, unit, 12), when_used="json")


Volts = Annotated[float, reads("V"), writes("V")]
Amperes = Annotated[float, reads("A"), writes("A")]
Ohms = Annotated[float, reads("Ω"), writes("Ω")]
Hertz = Annotated[float, reads("Hz"), writes("Hz")]
Seconds = Annotated[float, reads("s"), writes("s")]
Fraction = Annotated[float, reads("")]
