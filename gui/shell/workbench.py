"""Fills the window: puts the parts together, and closes them down in a safe order."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QObject, QUrl
from PySide6.QtGui import QDesktopServices

from core.errors import BenchError, MicrojouleError
from gui.actions.exports import Exports
from gui.actions.measuring import Measuring
from gui.actions.opening import FileOpener
from gui.actions.resuming import SavedWork
from gui.dialogs.models import KerasDialog
from gui.dialogs.outputs import Outputs
from gui.dialogs.requirements import RequirementsFile
from gui.dialogs.task_progress import TaskProgress
from gui.panels.docks import Docks, Layout
from gui.panels.panel_set import PanelSet
from gui.shell.toolbar import Toolbar
from gui.shell.window import Window
from gui.state.bench_link import BenchLink
from gui.state.reader import Reader
from gui.state.runs import Runs
from gui.state.tasks import Tasks
from gui.state.workspace import Workspace
from gui.widgets.notices import Choices
from gui.widgets.prompts import ask
from gui.widgets.wording import explain
from models.formats.keras_environment import KerasMissingError
from recordings.contents import Origin

_SIMULATED = "SIMULATED: from the virtual bench, not from hardware"
_UNSAVED = "The requirements are in no file. To keep them, choose File > Save requirements."
_RUNNING = (
    "A run is in progress. Closing stops it, switches the supply off, "
    "and keeps what has been recorded."
)


class Workbench(QObject):
    def __init__(self, window: Window) -> None:
        super().__init__(window)
        # Left to itself, Python would also free Qt's objects on worker threads, which crashes.
        self._collector = GarbageCollector()
        self.window = window
        self.tasks = Tasks(self)
        self.workspace = workspace = Workspace(self.tasks, self)
        self.bench = BenchLink(self)
        self.runs = Runs(workspace, self.bench, self)
        self.outputs = Outputs(window, workspace, self.tasks, window.preferences.folder)
        self.requirements = RequirementsFile(window, workspace, self.outputs)
        self.panels = PanelSet.build(
            workspace, self.bench, self.runs, self.tasks, self.outputs, self.requirements
        )
        self.exports = Exports(
            window, workspace, self.panels.waveform.view, self.outputs, self.requirements
        )
        self.docks = Docks(self.panels.all, window.preferences, window.pages)
        self.files = FileOpener(
            workspace,
            self.tasks,
            self.outputs,
            self.requirements,
            self.panels,
            self.docks,
            window.notice,
        )
        self.measuring = Measuring(
            workspace, self.bench, self.runs, self.panels, self.docks, window.status, self.exports
        )
        self._saved_work = SavedWork(
            window.preferences, workspace, self.requirements, self.panels, self.docks
        )
        self.toolbar = Toolbar(workspace, self.bench, self.docks)
        self.progress = TaskProgress(self.tasks, lambda: next(reversed(self.tasks.running), None))
        self._prompt_number: int | None = None
        self._error_source: QObject | None = None
        self._closed = False
        self._move_in()
        self._connect()

    def _move_in(self) -> None:
        window = self.window
        window.addToolBar(self.toolbar)
        self.toolbar.hide()
        window.pages.addWidget(self.docks)
        window.footer.addWidget(self.progress, 1)
        window.may_close = self._may_close
        window.files_dropped.connect(self.files.take)
        window.welcome.virtual_button.clicked.connect(self.measuring.try_virtual_bench)
        window.welcome.own_button.clicked.connect(self.measuring.connect_own_bench)
        window.welcome.open_button.clicked.connect(self.files.choose_sessions)

    def _connect(self) -> None:
        for source in (self.tasks, self.workspace, self.bench):
            source.failed.connect(partial(self.show_error, source=source))
        for source, retried in (
            (self.bench, self.bench.commanded),
            (self.workspace, self.workspace.requirements_changed),
            (self.workspace, self.workspace.shown_edited),
        ):
            retried.connect(partial(self._dismiss_error_of, source))
        for change in (
            self.workspace.shown_changed,
            self.workspace.evaluation_changed,
            self.bench.state_changed,
            self.docks.docks[self.panels.compare.title].visibilityChanged,
        ):
            change.connect(self._show_origin)
        self.bench.state_changed.connect(self._show_prompt)
        self.bench.informed.connect(self.window.status.inform)
        self.runs.saved.connect(self.window.preferences.note_recent)
        self.files.taken.connect(self.window.preferences.note_recent)
        self.runs.started.connect(self._saved_work.keep)
        self.runs.saved.connect(self._saved_work.keep)
        self.window.activated.connect(self.workspace.take_edits)
        self.window.activated.connect(self.panels.sessions.list_folder)
        self.outputs.written.connect(self._tell_written)
        self.docks.layout_changed.connect(self._leave_welcome)
        for choice in (self.workspace.inference_chosen, self.workspace.range_chosen):
            choice.connect(self._reveal_waveform)

    @property
    def settled(self) -> bool:
        """Whether the window has caught up with all that was asked of it, apart from the bench."""
        reading = any(reader.busy for reader in self.window.findChildren(Reader))
        return not (self.tasks.running or reading or self.docks.behind)

    def resume(self, paths: Sequence[Path] = ()) -> None:
        """Take these files, or with none, bring back the work that the window was closed on."""
        if paths:
            self.files.take(paths)
        else:
            self._saved_work.resume()

    def set_in_hours(self, in_hours: bool) -> None:
        self.window.preferences.in_hours = in_hours
        self.panels.waveform.set_in_hours(in_hours)
        self.panels.meter.set_in_hours(in_hours)

    def show_error(self, error: BaseException, source: QObject | None = None) -> None:
        message = explain(error)
        self._error_source = source
        self.panels.log.note_error(message)
        self.window.notice.say(message, "error", {**self._remedies(error), "Dismiss": lambda: None})

    def _remedies(self, error: BaseException) -> Choices:
        """Buttons that follow an error's advice."""
        named = error.message.settings if isinstance(error, MicrojouleError) else ()
        if isinstance(error, KerasMissingError):
            return {"Install Keras…": partial(KerasDialog, self.window, self.tasks)}
        if any(setting.name == "flash" for setting in named):
            run = self.panels.run
            return {
                "Flash now": run.flash_now,
                "Tick “Flash first”": partial(run.flash.setChecked, True),
            }
        if self.bench.needs_reconnecting:
            return {"Reconnect": self.panels.bench.connect_bench}
        return {}

    def shut_down(self) -> None:
        """End without asking. Raises BenchError if the supply is not confirmed to be off."""
        if self._closed:
            return
        self._closed = True
        try:
            self.bench.shut_down()
        finally:
            self.runs.end()
            self._saved_work.keep()
            self.tasks.shut_down()
            for reader in self.window.findChildren(Reader):
                reader.shut_down()
            self.workspace.shut_down()
            self.docks.remember()
            self._collector.timer.stop()

    def _dismiss_error_of(self, source: QObject) -> None:
        """A corrected entry clears its own error, but never a warning about the supply."""
        if source is self._error_source:
            self._error_source = None
            self.window.notice.dismiss()

    def _may_close(self) -> bool:
        if self._closed:
            return True
        would_be_lost = self.requirements.unsaved and not self._saved_work.resumed
        doubts = {_RUNNING: self.bench.saving, _UNSAVED: would_be_lost}
        if any(doubts.values()):
            question = "\n\n".join(doubt for doubt, applies in doubts.items() if applies)
            verb = "Stop and close" if self.bench.saving else "Close anyway"
            ask(self.window, question, {verb: lambda: self._end_safely() and self.window.close()})
            return False
        return self._end_safely()

    def _end_safely(self) -> bool:
        """A warning that the board may still be powered must not vanish with the window."""
        try:
            self.bench.shut_down()
        except BenchError as error:
            self.runs.end()
            self.show_error(error, self.bench)
            return False
        self.shut_down()
        return True

    def _leave_welcome(self) -> None:
        self.toolbar.show()
        self.docks.resize(self.window.pages.size())
        self.window.pages.setCurrentWidget(self.docks)

    def _reveal_waveform(self) -> None:
        waveform = self.panels.waveform
        if not waveform.exposed and waveform.view.marks.range_s is not None:
            if self.docks.current is Layout.COMPARE:
                self.docks.use(Layout.REVIEW)
                self.docks.reveal(self.panels.quality.title)
            self.docks.reveal(waveform.title)

    def _show_origin(self) -> None:
        shown, evaluation = self.workspace.shown, self.workspace.evaluation
        simulated = shown.setup.origin is Origin.SIMULATED if shown else self.bench.state.simulated
        if self.panels.compare.exposed and evaluation is not None:
            simulated = simulated or evaluation.simulated
        banner = self.window.banner
        if simulated != banner.isHidden():
            return
        banner.say(_SIMULATED, "caution", {})
        banner.setVisible(simulated)
        self.window.setProperty("stamp", "SIMULATED" * simulated)

    def _show_prompt(self) -> None:
        asked, number = self.bench.state.prompt, self.bench.state.prompt_number
        if asked is None:
            self.window.prompt.hide()
        elif number != self._prompt_number:
            answer = self.bench.client.answer
            choices = {"Done": lambda: answer(True), "Cancel": lambda: answer(False)}
            self.window.prompt.say(asked, "info", choices)
        self._prompt_number = None if asked is None else number

    def _tell_written(self, path: Path) -> None:
        folder = QUrl.fromLocalFile(path.absolute().parent)
        choices = {"Show the folder": lambda: QDesktopServices.openUrl(folder)}
        if path.suffix == ".pdf":
            choices["Open"] = lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(path.absolute()))
        self.window.status.inform(f"Saved {path}.", choices)
