"""Errors that reach the user. Each message gives the cause and what to try."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal, Self

Role = Literal["supply", "meter", "board"]


@dataclass(frozen=True)
class Setting:
    """A setting that a message names: an option on the command line, a field in the window."""

    name: str  # As in Python, such as "time_unit".
    value: str = ""  # A value to suggest.

    def as_option(self) -> str:
        return f"--{self.name.replace('_', '-')} {self.value}".rstrip()


class Message(str):
    """Text that names settings. As a plain string, it is worded for the command line.

    An f-string or `+` gives a plain string. To keep the settings, nest it in another Message.
    """

    __slots__ = ("parts",)
    parts: tuple[str | Setting, ...]

    def __new__(cls, *parts: str | Setting) -> Self:
        flat = [
            inner
            for part in parts
            for inner in (part.parts if isinstance(part, Message) else [part])
        ]
        message = super().__new__(cls, _join(flat, Setting.as_option))
        message.parts = tuple(flat)
        return message

    @property
    def settings(self) -> tuple[Setting, ...]:
        return tuple(part for part in self.parts if isinstance(part, Setting))

    def worded(self, word_setting: Callable[[Setting], str]) -> str:
        """Return the text, with each setting as `word_setting` words it."""
        return _join(self.parts, word_setting)


def _join(parts: Iterable[str | Setting], word_setting: Callable[[Setting], str]) -> str:
    return "".join(word_setting(part) if isinstance(part, Setting) else part for part in parts)


class MicrojouleError(Exception):
    """A failure that is shown as its message alone, with no traceback."""

    exit_status: int

    def __init__(self, *parts: str | Setting, instrument: Role | None = None) -> None:
        super().__init__(*parts)
        self.problem = Message(*parts)
        self.instrument = instrument  # The one that failed. The bench fills it in for a driver.

    @property
    def message(self) -> Message:
        """The problem, after the name of the instrument: a link knows only its address."""
        if self.instrument is None:
            return self.problem
        return Message(f"{self.instrument.capitalize()}: ", self.problem)

    def with_sentence(self, *parts: str | Setting) -> Self:
        """Return a copy that ends with one more sentence."""
        longer = copy(self)
        longer.problem = Message(self.problem, " ", *parts)
        return longer

    def __str__(self) -> str:
        return str(self.message)

    def __reduce__(self) -> tuple[Any, ...]:
        # Without `__init__`, whose arguments a subclass may have changed.
        return Exception.__new__, (type(self), *self.args), self.__dict__


class InputError(MicrojouleError):
    """A file, option or value is wrong."""

    exit_status = 2


class BenchError(MicrojouleError):
    """An instrument, the board, the wiring or the recording disk failed."""

    exit_status = 3


class CancelledError(MicrojouleError):
    """The user stopped the work."""

    exit_status = 130


def suggest(name: str, valid_names: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to a misspelt one."""
    by_folded = {valid.casefold(): valid for valid in valid_names}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0)
    return f'Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""
