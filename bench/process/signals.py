"""The ways in which a process is told to end, so that each of them switches the supply off."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

# Those that end a process by default. The faults, such as SIGSEGV, cannot be handled in Python;
# they end only one of the two processes, and the other switches off.
_ENDING = (
    *("TERM", "HUP", "QUIT", "BREAK", "ABRT", "ALRM", "USR1"),
    *("USR2", "XCPU", "VTALRM", "PROF", "IO", "PWR", "STKFLT"),
)
_CONSOLE_ENDING = (2, 5, 6)  # Windows' events for a closed console, logging off and shutting down.


def ending_signals() -> list[int]:
    """Return them without SIGINT, and without any that is ignored, as SIGHUP is under nohup."""
    numbers = [getattr(signal, f"SIG{name}") for name in _ENDING if hasattr(signal, f"SIG{name}")]
    if sys.platform == "linux":
        numbers += range(signal.SIGRTMIN, signal.SIGRTMAX + 1)
    return [number for number in numbers if signal.getsignal(number) is not signal.SIG_IGN]


def console_handler(shut_down: Callable[[], object]) -> Callable[[int], bool]:
    """Windows ends the process as soon as this handler returns, so `shut_down` must block."""

    def handle(event: int) -> bool:
        if event in _CONSOLE_ENDING:
            shut_down()
        return event in _CONSOLE_ENDING

    return handle


@contextmanager
def watching_console(shut_down: Callable[[], object]) -> Iterator[None]:
    """Call `shut_down` if a Windows console is closed during the block."""
    with ExitStack() as stack:
        if sys.platform == "win32":
            import ctypes

            callback = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_ulong)(console_handler(shut_down))
            set_handler = ctypes.windll.kernel32.SetConsoleCtrlHandler
            set_handler(callback, True)
            stack.callback(set_handler, callback, False)
        yield
