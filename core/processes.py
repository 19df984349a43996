"""Starts child processes."""

import sys
import threading
from multiprocessing.process import BaseProcess
from types import ModuleType

_starting = threading.Lock()


def start_child(process: BaseProcess) -> None:
    """Start it without the user's script, which Python would run again from the top in the child.

    That script may switch a supply or write files, and no child needs anything from it.
    """
    with _starting:
        script = sys.modules["__main__"]
        sys.modules["__main__"] = ModuleType("__main__")
        try:
            process.start()
        finally:
            sys.modules["__main__"] = script
