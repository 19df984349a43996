"""Makes the manual's pictures from the demo: python -m tools.screenshot

It needs pdftoppm, from Poppler.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtWidgets import QApplication

from gui.app import end
from gui.panels.docks import Layout
from gui.shell.assembly import assemble
from gui.shell.window import Window
from gui.shell.workbench import Workbench
from gui.state.preferences import Preferences

ROOT = Path(__file__).parents[1]
PICTURES = ROOT / "docs" / "images"
_COMMANDS = (
    "demo --no-gui --out demo",
    "measure demo/medium-float.tflite --data demo/vibration.npz --variants int8,int16"
    " --requirements demo/requirements.toml --bench virtual -o choice",
)


def draw_page_one(pdf: Path, name: str) -> None:
    subprocess.run(
        ["pdftoppm", "-png", "-r", "100", "-singlefile", pdf, PICTURES / name], check=True
    )


def settle(workbench: Workbench) -> None:
    while True:
        pause = QEventLoop()  # QTest.qWait would keep the worker threads from running.
        QTimer.singleShot(500, pause.quit)
        pause.exec()
        if workbench.window.notice.isVisible():
            raise SystemExit(workbench.window.notice.message.text())
        if workbench.settled:
            return


def show(workbench: Workbench, session: str, layout: Layout, panel: str) -> None:
    workbench.workspace.show_named(session)
    workbench.docks.use(layout)
    settle(workbench)
    workbench.docks.reveal(panel)
    settle(workbench)


def save(workbench: Workbench, name: str) -> None:
    workbench.window.status.dismiss()
    settle(workbench)
    if not workbench.window.grab().save(str(PICTURES / f"{name}.png")):
        raise SystemExit(f"Cannot write {name}.png into {PICTURES}.")


def photograph(workbench: Workbench, demo: Path) -> None:
    panels, workspace = workbench.panels, workbench.workspace
    workbench.requirements.load(demo / "requirements.toml")
    workbench.files.take([demo / "medium.h5", demo / "large.h5"])
    settle(workbench)

    show(workbench, "large", Layout.REVIEW, panels.quality.title)
    workspace.cell_chosen.emit(1, 0)  # A missed fault.
    save(workbench, "window")
    show(workbench, "large", Layout.REVIEW, panels.energy.title)
    save(workbench, "layers")
    workspace.choose_baseline(demo / "medium.h5")
    show(workbench, "large", Layout.REVIEW, panels.changes.title)
    save(workbench, "change")

    workbench.files.take([demo / "sensor-node.h5"])
    settle(workbench)
    show(workbench, "sensor-node", Layout.APPLICATION, panels.states.title)
    save(workbench, "application")


def photograph_window(demo: Path) -> None:
    os.environ.update(QT_QPA_PLATFORM="offscreen", QT_SCALE_FACTOR="1.25")
    _application = QApplication([])
    store = QSettings(str(demo / "window.ini"), QSettings.Format.IniFormat)
    window = Window(Preferences(store, demo))
    workbench = assemble(window)
    window.showNormal()
    window.resize(1400, 860)
    try:
        photograph(workbench, demo)
    finally:
        end(workbench)


def main() -> None:
    # From inside the folder, so that no picture shows its path.
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for command in _COMMANDS:
            subprocess.run([sys.executable, ROOT / "main.py", *command.split()], check=True)
        draw_page_one(Path("choice/report.pdf"), "report")
        photograph_window(Path("demo"))


if __name__ == "__main__":
    main()
