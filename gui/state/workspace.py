"""What the window has open, and the evaluation of it that every panel shows."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from analysis.compare.changes import last_comparable
from analysis.inferences import table_of_rows
from analysis.requirements import Requirements
from analysis.results import Evaluation, SessionEvaluation
from analysis.session import SessionAnalysis
from core.errors import InputError, Message
from core.figure import Figure
from gui.state.analyses import Analyses
from gui.state.baseline import BaselineChoice, analyse_folder
from gui.state.live import LiveRecording
from gui.state.reader import Reader
from gui.state.rows import Rows
from gui.state.tasks import Tasks
from gui.widgets.wording import explain
from recordings.session import Session, open_session

Shown = Session | LiveRecording

_LIVE_ROWS_MS = 500


class Workspace(QObject):
    sessions_changed = Signal()
    shown_changed = Signal()
    shown_grew = Signal()
    shown_edited = Signal()
    rows_changed = Signal()
    requirements_changed = Signal()
    evaluation_changed = Signal()
    inference_chosen = Signal(int, bool)  # The row, and whether the waveform is to go there.
    text_chosen = Signal(int, bool)  # The line of the board's log, and the same.
    range_chosen = Signal(float, float)  # In seconds: the waveform is to select it, and go there.
    cell_chosen = Signal(int, int)  # Of the confusion matrix: what it was, and what was said.
    failed = Signal(Exception)

    def __init__(self, tasks: Tasks, parent: QObject) -> None:
        super().__init__(parent)
        self.sessions: list[Session] = []
        self.live: LiveRecording | None = None
        self.shown: Shown | None = None
        self.rows: Rows | None = None
        self.chosen_row: int | None = None
        self.chosen_text: int | None = None
        self.requirements = Requirements()
        self.baseline = BaselineChoice()
        self.evaluation: Evaluation | None = None
        self._problem: str | None = None  # Why the requirements do not fit the sessions.
        self._tasks = tasks
        self._analyses = Analyses(tasks, self)
        self._analyses.changed.connect(self._evaluate)
        self._analyses.cancelled.connect(self.close)
        self._results: dict[Path, SessionAnalysis] = {}
        self._awaiting_evaluation: list[Callable[[], object]] = []
        self._evaluator = Reader(
            self, self._take_evaluation, lambda error: self._take_evaluation(None, explain(error))
        )
        self._row_reader = Reader(self, self._take_rows, lambda error: self._take_rows(None))
        self._live_rows_timer = QTimer(self, singleShot=True, interval=_LIVE_ROWS_MS)
        self._live_rows_timer.timeout.connect(self._read_rows)

    @property
    def session(self) -> Session | None:
        """What is shown, if that is a saved session."""
        return self.shown if isinstance(self.shown, Session) else None

    @property
    def recording(self) -> bool:
        """Whether a session is being written."""
        return self.live is not None and self.live.state.running and bool(self.live.state.path)

    @property
    def level_unit(self) -> str:
        return self.shown.setup.sample_unit if self.shown else "A"

    @property
    def shown_analysis(self) -> SessionAnalysis | None:
        return self._analyses.of(self.session) if self.session else None

    @property
    def shown_evaluation(self) -> SessionEvaluation | None:
        sessions = self.evaluation.sessions if self.evaluation else ()
        path = self.session.path if self.session else None
        return next((each for each in sessions if each.analysis.path == path), None)

    @property
    def shown_baseline(self) -> SessionEvaluation | None:
        """None where the report's default would be a session of another kind."""
        session = self.shown_evaluation
        if self.evaluation is None or session is None:
            return None
        baseline = self.evaluation.baselines.get(session.name)
        if baseline and (
            self.baseline.chosen or last_comparable(session.analysis, [baseline.analysis])
        ):
            return baseline
        return None

    def show_named(self, name: str) -> None:
        """Turn to a session by its name in the evaluation."""
        for each in self.evaluation.sessions if self.evaluation else ():
            if each.name == name and (session := self.find(each.analysis.path)):
                self.show(session)

    @property
    def busy(self) -> bool:
        """Whether the evaluation is behind the sessions or the requirements."""
        return self._analyses.busy or self._evaluator.busy

    def why_no_results(self) -> str:
        if self._problem is not None:
            return f"{self._problem} Load other requirements, or choose File > Clear requirements."
        if self.busy:
            return "Working it out…"
        if isinstance(self.shown, LiveRecording):
            return "Results appear here when a measurement ends."
        return "Measure a model, or open a session."

    def open(self, paths: Sequence[Path], show: bool = True) -> list[Session]:
        """Open sessions beside those that are open, and show the last. Bad files are told of."""
        opened: list[Session] = []
        problems: list[Message] = []
        for path in paths:
            try:
                opened.append(self.find(path) or self._add(open_session(path)))
            except InputError as error:
                problems.append(Message("\n" * bool(problems), error.message))
        self.sessions_changed.emit()
        if opened and show:
            self.show(opened[-1])
        if problems:
            self.failed.emit(InputError(*problems))
        return opened

    def find(self, path: Path) -> Session | None:
        return next((each for each in self.sessions if each.path.resolve() == path.resolve()), None)

    def close(self, session: Session) -> None:
        self.sessions.remove(session)
        self._analyses.forget(session)
        if self.shown is session:
            self.show(self.sessions[-1] if self.sessions else self.live)
        session.close()
        self.sessions_changed.emit()
        self._evaluate()

    def close_all(self) -> None:
        self._results.clear()
        self.baseline = BaselineChoice()
        for session in list(self.sessions):
            self.close(session)
        self._evaluate()

    def show(self, shown: Shown | None) -> None:
        if shown is not self.shown:
            self.shown, self.rows, self.chosen_row, self.chosen_text = shown, None, None, None
            self._row_reader.forget()
            self._read_rows()
            self.shown_changed.emit()
            self.rows_changed.emit()

    def set_live(self, live: LiveRecording | None) -> None:
        """A new recording takes the view from the one before it, but not from a session."""
        watching = self.session is None
        self.live = live
        self.sessions_changed.emit()
        if watching:
            self.show(live)

    def watch_live(self) -> None:
        """Turn to the bench, which is about to do something."""
        self.show(self.live)

    def take_live_news(self) -> None:
        if self.live is None or self.shown is not self.live:
            return
        self.shown_grew.emit()
        behind = self.rows is None or len(self.rows) != len(self.live.inferences)
        if behind and not self._live_rows_timer.isActive():
            self._live_rows_timer.start()

    def edit(self, change: Callable[[Session], object]) -> bool:
        """Change the shown session's tags, notes or corrections, and tell whether that worked."""
        if self.session is None:
            return False
        try:
            change(self.session)
        except InputError as error:
            self.failed.emit(error)
            return False
        self._analyses.analyse(self.session)
        self.shown_edited.emit()
        return True

    def take_edits(self) -> None:
        """Analyse again each session that has new markers, or that another program has edited."""
        for session in self.sessions:
            with suppress(InputError):  # A file that was moved or replaced is still open as it was.
                session.reload()
            if self._analyses.is_behind(session):
                self._analyses.analyse(session)
                if session is self.shown:
                    self.shown_edited.emit()

    def set_requirements(self, requirements: Requirements) -> None:
        self.requirements = requirements
        self._evaluate()
        self.requirements_changed.emit()

    def amend_requirements(self, **changes: Any) -> bool:
        """Set values as a user typed them, or remove them with None. Tells whether it worked."""
        table = self.requirements.to_table() | changes
        try:
            kept = {key: value for key, value in table.items() if value is not None}
            self.set_requirements(Requirements.from_table(kept, "Requirements"))
        except InputError as error:
            self.failed.emit(error)
            return False
        return True

    def choose_baseline(self, path: Path | None) -> None:
        """An open session, a folder of earlier ones, or None for the default."""

        def take(in_folder: tuple[SessionAnalysis, ...] = ()) -> None:
            self.baseline = replace(self.baseline, chosen=path, in_folder=in_folder)
            self._evaluate()

        if path is not None and path.is_dir():
            stems = {each.path.stem for each in self.sessions}
            self._tasks.start("Reading the baseline", partial(analyse_folder, path, stems), take)
        else:
            take()

    def note_run(self, path: Path | None) -> None:
        """Unless the user has chosen one, the last comparable run before it is the baseline."""
        self.baseline = self.baseline.after_run(path)
        self._evaluate()

    def set_box_figures(self, session: Session, figures: Mapping[str, Figure]) -> None:
        if session in self.sessions:
            self._analyses.analyse(session, figures)

    def add_results(self, analysis: SessionAnalysis) -> None:
        """Compare figures that come with no session."""
        self._results[analysis.path] = analysis
        self._evaluate()

    def when_evaluated(self, then: Callable[[], object]) -> None:
        """Call `then` once the evaluation takes in every change made so far, or has failed."""
        self._awaiting_evaluation.append(then)
        self._tell_evaluation()

    def choose_inference(self, row: int, go_there: bool = True) -> None:
        self.chosen_row = row
        self.inference_chosen.emit(row, go_there)

    def choose_text(self, index: int, go_there: bool = True) -> None:
        self.chosen_text = index
        self.text_chosen.emit(index, go_there)

    def shut_down(self) -> None:
        self._live_rows_timer.stop()
        self.shown = None
        while self.sessions:
            self.sessions.pop().close()

    def _add(self, session: Session) -> Session:
        self.sessions.append(session)
        self._analyses.analyse(session)
        return session

    def _evaluate(self) -> None:
        analyses = [*filter(None, map(self._analyses.of, self.sessions)), *self._results.values()]
        if analyses and not self._analyses.busy:
            self._evaluator.ask(partial(self.baseline.evaluate, analyses, self.requirements))
        else:  # A recommendation among only some of the sessions would mislead.
            self._evaluator.forget()
            self._take_evaluation(None)

    def _take_evaluation(self, evaluation: Evaluation | None, problem: str | None = None) -> None:
        self.evaluation, self._problem = evaluation, problem
        self._read_rows()
        self.evaluation_changed.emit()
        self._tell_evaluation()

    def _tell_evaluation(self) -> None:
        while self._awaiting_evaluation and not self.busy:
            self._awaiting_evaluation.pop(0)()

    def _read_rows(self) -> None:
        if isinstance(self.shown, LiveRecording):
            recorded, setup = self.shown.inferences, self.shown.setup
            self._row_reader.ask(lambda: Rows(table_of_rows(recorded, setup)))
        elif source := self.shown_evaluation or self.shown_analysis:
            self._row_reader.ask(lambda: Rows(source.inferences))

    def _take_rows(self, rows: Rows | None) -> None:
        self.rows = rows
        self.rows_changed.emit()
