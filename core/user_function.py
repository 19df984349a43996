"""A function in a file of the user's, named as FILE.py:FUNCTION. A session never names one."""

import hashlib
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from core.errors import InputError, suggest
from core.files import read_bytes

_MAX_SOURCE_BYTES = 2**24
_MODULE_NAME = "microjoule_user_code"


class UserFunction:
    def __init__(self, reference: str) -> None:
        file_name, _, name = reference.rpartition(":")
        self._path = path = Path(file_name)
        source = read_bytes(path, _MAX_SOURCE_BYTES)
        self.name = f"{path.name}:{name}"
        self.sha256 = hashlib.sha256(source).hexdigest()
        _forget_neighbours(sys.modules.get(_MODULE_NAME))
        # Not imported, so that a file that was just edited is never taken from Python's caches.
        module = sys.modules[_MODULE_NAME] = ModuleType(_MODULE_NAME)
        module.__file__ = str(path.absolute())
        with self.running(f"{path} fails to load"):
            exec(compile(source, path, "exec"), vars(module))
        functions = {key: value for key, value in vars(module).items() if callable(value)}
        if name not in functions:
            raise InputError(f'{path} has no function "{name}". {suggest(name, functions)}')
        self.call: Callable[..., Any] = functions[name]  # Call it within `running`.

    @contextmanager
    def running(self, failure: str) -> Iterator[None]:
        """Any error in the block becomes an InputError that begins with `failure`.

        The code may import files that lie beside it, and its printing stays out of our output.
        """
        folder = str(self._path.absolute().parent)
        sys.path.append(folder)
        try:
            with redirect_stdout(sys.stderr):
                yield
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if Path(frame.filename) == self._path]
            where = f" on line {lines[-1]}" if lines else ""
            raise InputError(f"{failure}{where}: {type(error).__name__}: {error}") from error
        finally:
            sys.path.remove(folder)


def _forget_neighbours(earlier: ModuleType | None) -> None:
    """The files that an earlier function imported from its folder may have been edited since."""
    if earlier and earlier.__file__:
        for path in Path(earlier.__file__).parent.glob("*.py"):
            if getattr(sys.modules.get(path.stem), "__file__", None) == str(path):
                del sys.modules[path.stem]
