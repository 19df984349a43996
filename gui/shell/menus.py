"""The menu bar."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu

from gui.dialogs.detection import DetectionDialog
from gui.dialogs.firmware import HarnessDialog, ImageDialog, show_memory
from gui.dialogs.keys import OFF_KEY, START_KEY, show_keys
from gui.dialogs.manual import ManualDialog
from gui.dialogs.models import ConvertDialog, KerasDialog
from gui.dialogs.report import show_report
from gui.panels.docks import Layout
from gui.shell.workbench import Workbench
from gui.theme import Appearance
from gui.widgets.canvas import Canvas
from gui.widgets.controls import action
from gui.widgets.prompts import ANY_FILE, choose_file
from gui.widgets.wording import reporting
from reports.document import Banner, Tone


class Menus(QObject):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__(workbench)
        self._workbench = workbench
        self._window = workbench.window
        menus = workbench.window.menus
        self._add_file(menus["File"])
        self._add_bench(menus["Bench"])
        menus["Waveform"].addActions(workbench.panels.waveform.commands.menu.actions())
        self._add_view(menus["View"])
        self._add_tools(menus["Tools"])
        helping = menus["Help"]
        self._add(helping, "Manual", partial(ManualDialog, self._window), "F1")
        self._add(helping, "Keys and gestures", partial(show_keys, self._window), "Shift+F1")
        self._add(helping, "About Microjoule", self._about)

    def _add(self, menu: QMenu, text: str, command: Callable[[], object], *keys: str) -> QAction:
        def run() -> None:
            with reporting(self._workbench.workspace.failed):
                command()

        added = action(menu, text, run, *keys)
        menu.addAction(added)
        return added

    def _add_file(self, menu: QMenu) -> None:
        workbench = self._workbench
        exports, requirements = workbench.exports, workbench.requirements
        opening = self._add(menu, "Open sessions…", workbench.files.choose_sessions, "Ctrl+O")
        recent = menu.addMenu("Recent files")
        recent.aboutToShow.connect(partial(self._list_recent, recent))
        importing = self._add(menu, "Import or join…", workbench.files.import_files, "Ctrl+I")
        closing = self._add(menu, "Close the session", self._close_session, "Ctrl+W")
        closing.setToolTip("Take the session in view out of the comparison and the report")
        self._add(menu, "Close all", workbench.workspace.close_all)
        menu.addSeparator()
        report = self._add(menu, "Export the report as PDF…", exports.pdf, "Ctrl+E")
        self._add(menu, "Export the figures as JSON…", exports.json)
        self._add(menu, "Export the verdicts as JUnit XML…", exports.junit)
        self._add(menu, "Export the inferences as CSV…", exports.rows)
        self._add(menu, "Export samples as CSV…", exports.samples)
        pictures = menu.addMenu("Save a picture of")
        pictures.aboutToShow.connect(partial(self._list_plots, pictures))
        menu.addSeparator()
        self._add(menu, "Load requirements…", requirements.choose)
        self._add(menu, "Save requirements…", requirements.save)
        self._add(menu, "More requirements…", requirements.edit)
        self._add(menu, "Clear requirements", requirements.clear)
        menu.addSeparator()
        self._add(menu, "Quit", self._window.close, "Ctrl+Q")
        words = {closing: "Close", opening: "Open", importing: "Import", report: "Export PDF"}
        for command, word in words.items():
            command.setIconText(word)
            workbench.toolbar.insertAction(workbench.toolbar.end_of_commands, command)

    def _add_bench(self, menu: QMenu) -> None:
        workbench, panels = self._workbench, self._workbench.panels
        self._add(menu, "Start", workbench.measuring.start, START_KEY)
        off = self._add(menu, "Supply off", workbench.bench.switch_off, OFF_KEY)
        off.setShortcutContext(Qt.ShortcutContext.ApplicationShortcut)  # In dialogs too.
        menu.addSeparator()
        self._add(menu, "Try the virtual bench", workbench.measuring.try_virtual_bench)
        self._add(menu, "Try the example application", workbench.measuring.try_application)
        self._add(menu, "Connect my bench", workbench.measuring.connect_own_bench)
        self._add(menu, "Calibrate the meter…", panels.bench.calibrate)
        menu.addSeparator()
        self._add(menu, "Load a bench file…", panels.bench.choose_file)
        self._add(menu, "Save the bench file…", panels.bench.save)
        self._add(menu, "Load a plan…", panels.run.choose_plan)
        self._add(menu, "Save the plan…", panels.run.save_plan)

    def _add_view(self, menu: QMenu) -> None:
        workbench = self._workbench
        for number, layout in enumerate(Layout, 1):
            self._add(
                menu, f"{layout} layout", partial(workbench.docks.use, layout), f"Ctrl+{number}"
            )
        self._add(menu, "Reset this layout", workbench.docks.reset)
        panels = menu.addMenu("Show panel")
        for panel in workbench.panels.all:
            self._add(panels, panel.title, partial(workbench.docks.reveal, panel.title))
        menu.addSeparator()
        themes, one_of = menu.addMenu("Theme"), QActionGroup(menu)
        for appearance in Appearance:
            choice = self._add(themes, appearance, partial(self._window.set_appearance, appearance))
            choice.setCheckable(True)
            choice.setChecked(appearance is self._window.preferences.appearance)
            one_of.addAction(choice)
        hours = menu.addAction("Charge and energy in Ah and Wh")
        hours.setCheckable(True)
        hours.toggled.connect(workbench.set_in_hours)
        hours.setChecked(self._window.preferences.in_hours)

    def _add_tools(self, menu: QMenu) -> None:
        workbench, tasks = self._workbench, self._workbench.tasks
        self._add(
            menu,
            "Convert a model…",
            lambda: ConvertDialog(
                self._window, tasks, workbench.outputs, workbench.panels.run.model.path
            ),
        )
        self._add(
            menu,
            "Make a firmware image…",
            lambda: ImageDialog(
                self._window, tasks, workbench.outputs, workbench.panels.run.model.path
            ),
        )
        self._add(
            menu, "Add the harness to a project…", partial(HarnessDialog, self._window, tasks)
        )
        show = partial(show_memory, self._window, tasks)
        title = "An ELF, a linker map or an ST Edge AI report"
        self._add(
            menu, "Read a memory file…", partial(choose_file, self._window, title, ANY_FILE, show)
        )
        self._add(menu, "Score detections…", self._score_detections)
        self._add(menu, "Install Keras…", partial(KerasDialog, self._window, tasks))

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for path in filter(Path.exists, self._window.preferences.recent_files):
            text = f"{path.name}    {path.parent}".replace("&", "&&")
            self._add(menu, text, partial(self._workbench.files.take, [path]))
        if menu.isEmpty():
            menu.addAction("None yet").setEnabled(False)

    def _list_plots(self, menu: QMenu) -> None:
        menu.clear()
        for panel in self._workbench.panels.all:
            for canvas in panel.findChildren(Canvas):
                save = partial(self._workbench.exports.picture, canvas)
                entry = self._add(menu, canvas.accessibleName(), save)
                entry.setEnabled(panel.exposed and canvas.isVisible())

    def _close_session(self) -> None:
        if (session := self._workbench.workspace.session) is not None:
            self._workbench.workspace.close(session)

    def _score_detections(self) -> None:
        workbench = self._workbench
        dialog = DetectionDialog(
            self._window, workbench.tasks, workbench.workspace, workbench.workspace.session
        )
        dialog.accepted.connect(partial(workbench.docks.use, Layout.COMPARE))

    def _about(self) -> None:
        text = "Measures the accuracy, cost, latency, memory and energy of models on an STM32U5."
        about = Banner(f"Microjoule {version('microjoule')}", text, Tone.PLAIN)
        show_report(self._window, "About Microjoule", [about])
