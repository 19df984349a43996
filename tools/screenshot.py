"""Runs the demo in the window, and takes the README's picture of it: python -m tools.screenshot"""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtWidgets import QApplication

from bench.demo import prepare_demo
from gui.panels.docks import Layout
from gui.shell.assembly import assemble
from gui.shell.demo import play_demo
from gui.shell.window import Window
from gui.shell.workbench import Workbench
from gui.state.preferences import Preferences

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "window.png"


def wait_until(workbench: Workbench, condition: Callable[[], object]) -> None:
    while True:
        pause = QEventLoop()  # QTest.qWait would keep the worker threads from running.
        QTimer.singleShot(100, pause.quit)
        pause.exec()
        if workbench.window.notice.isVisible():
            raise SystemExit(workbench.window.notice.message.text())
        if condition():
            return


def photograph(workbench: Workbench) -> None:
    """A missed fault of the session in view, found through the confusion matrix."""
    workbench.docks.use(Layout.REVIEW)
    workbench.docks.reveal(workbench.panels.quality.title)
    workbench.window.status.dismiss()
    wait_until(workbench, lambda: workbench.settled)
    workbench.workspace.cell_chosen.emit(1, 0)
    wait_until(workbench, lambda: workbench.settled)
    PICTURE.parent.mkdir(exist_ok=True)
    if not workbench.window.grab().save(str(PICTURE)):
        raise SystemExit(f"Cannot write {PICTURE}.")


def main() -> None:
    os.environ.update(QT_QPA_PLATFORM="offscreen", QT_SCALE_FACTOR="1.5")
    _application = QApplication([])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        store = QSettings(str(folder / "window.ini"), QSettings.Format.IniFormat)
        window, demo = Window(Preferences(store, folder)), prepare_demo(folder)
        workbench = assemble(window)
        window.showNormal()
        window.resize(1400, 860)
        try:
            play_demo(workbench, demo)
            wait_until(workbench, lambda: demo.report.exists() and workbench.settled)
            photograph(workbench)
        finally:
            workbench.shut_down()


if __name__ == "__main__":
    main()
