"""Runs the window until it is closed."""

import gc
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING

import shiboken6
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from gui.shell.window import Window
from gui.state.preferences import Preferences

if TYPE_CHECKING:
    from bench.demo import Demo
    from gui.shell.workbench import Workbench

_ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
_SIGNAL_CHECK_MS = 200
_FIRST_PAINT_MS = 500  # A window that starts minimised has none.


def run_window(paths: Sequence[Path]) -> None:
    _run(lambda workbench: workbench.resume(paths), has_work=bool(paths))


def run_demo(demo: "Demo") -> None:
    def play(workbench: "Workbench") -> None:
        from gui.shell.demo import play_demo

        play_demo(workbench, demo)

    _run(play, has_work=True)


def _run(begin: Callable[["Workbench"], object], has_work: bool) -> None:
    application = QApplication(["Microjoule"])
    window = Window(Preferences.of_user())
    window.welcome.show_opening(has_work or bool(window.preferences.table("work").get("layout")))
    _show_first(window)
    gc.disable()  # Loading makes no garbage, and the workbench then collects in its own way.
    from gui.shell.assembly import assemble

    workbench = assemble(window)

    def show_fault(_: type[BaseException], error: BaseException, __: TracebackType | None) -> None:
        workbench.show_error(error)

    sys.excepthook = show_fault
    for number in signal.Signals:
        if number.name in _ENDING_SIGNALS and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: QTimer.singleShot(0, application.exit))
    # Python sees a signal only while it runs, and an idle window runs none.
    heartbeat = QTimer(window, interval=_SIGNAL_CHECK_MS)
    heartbeat.timeout.connect(lambda: None)
    heartbeat.start()
    window.closed.connect(application.exit)
    QTimer.singleShot(0, lambda: begin(workbench))
    QTimer.singleShot(0, lambda: window.welcome.show_opening(False))
    try:
        if window.isVisible():
            application.exec()
    finally:
        sys.excepthook = sys.__excepthook__
        end(workbench)


def end(workbench: "Workbench") -> None:
    try:
        workbench.shut_down()
    finally:
        workbench.window.close()
        # At exit, PySide destroys a plot's parts in any order, and the rest then crash.
        shiboken6.delete(workbench.window)


def _show_first(window: Window) -> None:
    """Clicks wait until the panels have been loaded, which takes about a second."""
    until_painted = QEventLoop()
    window.painted.connect(until_painted.quit)
    QTimer.singleShot(_FIRST_PAINT_MS, until_painted, until_painted.quit)
    window.show()
    until_painted.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
