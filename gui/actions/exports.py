"""The report, tables and pictures that the window writes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer
from PySide6.QtWidgets import QWidget

from analysis.evaluate import evaluate
from analysis.results import Evaluation
from core.errors import InputError
from core.files import PDF, PNG, TEXT
from core.output_files import OutputFile, unused_path
from core.progress import OnProgress
from core.units import format_quantity
from gui.dialogs.form_dialog import FormDialog
from gui.dialogs.outputs import Outputs
from gui.dialogs.requirements import RequirementsFile
from gui.state.workspace import Workspace
from gui.waveform.frame import sample_range
from gui.waveform.view import WaveformView
from gui.widgets.canvas import Canvas
from gui.widgets.controls import Choice, column
from gui.widgets.text import Label
from gui.widgets.wording import reporting
from recordings.session import Session
from reports.json_report import to_json
from reports.junit import to_junit
from reports.pdf import write_pdf


class Exports:
    """Each method raises InputError if there is nothing of its kind to export."""

    def __init__(
        self,
        window: QWidget,
        workspace: Workspace,
        view: WaveformView,
        outputs: Outputs,
        requirements: RequirementsFile,
    ) -> None:
        self._window = window
        self._workspace = workspace
        self._view = view
        self._outputs = outputs
        self._requirements = requirements

    def pdf(self) -> None:
        self._require_results()
        self._outputs.choose("Export the report", "report.pdf", PDF, self.write_pdf)

    def write_pdf(self, output: OutputFile) -> None:
        def write(evaluation: Evaluation, output: OutputFile, on_progress: OnProgress) -> None:
            write_pdf(
                evaluation, output.path, on_progress, overwrite=output.overwrite, keep=output.keep
            )

        self._write_evaluation(write, output)

    def json(self) -> None:
        self._export_text("Export the figures", "report.json", to_json)

    def junit(self) -> None:
        self._export_text("Export the verdicts", "verdicts.xml", to_junit)

    def report_on(self, paths: Sequence[Path], out: Path) -> None:
        """Write a PDF of some of the open sessions, under a name that is not in use."""

        def write(evaluation: Evaluation, output: OutputFile, on_progress: OnProgress) -> None:
            analyses = [
                each.analysis for each in evaluation.sessions if each.analysis.path in paths
            ]
            part = evaluate(analyses, evaluation.requirements)
            named = replace(part, requirements_path=evaluation.requirements_path)
            write_pdf(named, output.path, on_progress)

        self._write_evaluation(write, OutputFile(unused_path(out), PDF))

    def rows(self) -> None:
        def write(evaluation: Evaluation, output: OutputFile, on_progress: OnProgress) -> None:
            from recordings.export import export_inferences  # It loads pandas.

            tables = {each.analysis.path: each.inferences for each in evaluation.sessions}
            if (table := tables.get(session.path)) is None:
                raise InputError(f"{session.name} has been closed, or could not be analysed.")
            export_inferences(session, output.path, table, output.overwrite, output.keep)

        session = self._session()
        if not len(session.inferences):
            raise InputError(f"{session.name} holds no inference. Export its samples instead.")
        name = f"{session.name}-inferences.csv"
        self._outputs.choose(
            "Export the inferences", name, TEXT, partial(self._write_evaluation, write)
        )

    def samples(self) -> None:
        from recordings.export import SPREADSHEET_ROWS, estimate_samples_csv, export_samples

        session, view = self._session(), self._view
        if (waveform := session.waveform) is None:
            raise InputError(f"{session.name} has no waveform.")
        ranges_s = {
            "The selection": view.marks.range_s,
            "The view": (view.viewport.start_s, view.viewport.stop_s),
            "All": (0, view.viewport.duration_s),
        }
        ranges = {name: sample_range(waveform, *ends) for name, ends in ranges_s.items() if ends}

        def estimate() -> None:
            count, size_bytes = estimate_samples_csv(session, *ranges[choice.currentText()])
            text = f"{count:,} rows, about {format_quantity(size_bytes, 'B', 2)}."
            if count <= SPREADSHEET_ROWS:
                note.say(text, "muted")
            else:
                note.say(f"{text} That is more rows than a spreadsheet can hold.", "warning")

        def choose() -> None:
            start, stop = ranges[choice.currentText()]
            self._outputs.save(
                "Export samples",
                f"{session.name}-samples.csv",
                TEXT,
                lambda output, on_progress: export_samples(
                    session, output.path, start, stop, on_progress, output.overwrite, output.keep
                ),
            )

        choice, note = Choice(ranges), Label(wrap=True)
        choice.currentIndexChanged.connect(estimate)
        estimate()
        FormDialog(self._window, "Export samples", column(choice, note), "Export…", choose)

    def picture(self, canvas: Canvas) -> None:
        png = QBuffer()
        canvas.picture().save(png, "PNG")  # type: ignore[call-overload]
        data, name = bytes(png.data().data()), canvas.accessibleName().lower().replace(" ", "-")
        self._outputs.save(
            "Save the picture", f"{name}.png", PNG, lambda output, _: output.write(data)
        )

    def _export_text(self, title: str, name: str, text_of: Callable[[Evaluation], str]) -> None:
        def write(evaluation: Evaluation, output: OutputFile, on_progress: OnProgress) -> None:
            output.write(text_of(evaluation))

        self._require_results()
        self._outputs.choose(title, name, TEXT, partial(self._write_evaluation, write))

    def _write_evaluation(
        self, write: Callable[[Evaluation, OutputFile, OnProgress], object], output: OutputFile
    ) -> None:
        """Wait until the evaluation has every note, marker and edit that was made until now."""

        def begin() -> None:
            with reporting(self._workspace.failed):
                self._require_results()
                if (evaluation := self._workspace.evaluation) is not None:
                    named = replace(evaluation, requirements_path=self._requirements.matching_path)
                    self._outputs.write(output, partial(write, named))

        self._workspace.take_edits()
        self._workspace.when_evaluated(begin)

    def _require_results(self) -> None:
        if self._workspace.evaluation is None and not self._workspace.busy:
            raise InputError(f"There is no report yet. {self._workspace.why_no_results()}")

    def _session(self) -> Session:
        if self._workspace.session is None:
            raise InputError("Open a session first, or wait for the recording to end.")
        return self._workspace.session
