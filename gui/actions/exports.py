"""The report, tables and pictures that the window writes."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from analysis.energy.rows import row_energies_j, row_uncertainties_j
from analysis.inferences import inference_table
from analysis.results import Evaluation
from core.errors import InputError
from core.files import replacing
from core.progress import OnProgress
from core.units import format_quantity
from gui.dialogs.form_dialog import FormDialog
from gui.dialogs.outputs import Outputs
from gui.state.workspace import Workspace
from gui.waveform.frame import sample_range
from gui.waveform.view import WaveformView
from gui.widgets.controls import Choice, column
from gui.widgets.plot import Canvas
from gui.widgets.text import Label
from recordings.session import Session
from reports.json_report import to_json
from reports.pdf import write_pdf


class Exports:
    """Each method raises InputError if there is nothing of its kind to export."""

    def __init__(
        self, window: QWidget, workspace: Workspace, view: WaveformView, outputs: Outputs
    ) -> None:
        self._window = window
        self._workspace = workspace
        self._view = view
        self._outputs = outputs

    def pdf(self) -> None:
        self._evaluation()
        self._outputs.choose("Export the report", "report.pdf", self.write_pdf)

    def write_pdf(self, path: Path) -> None:
        evaluation = self._evaluation()
        self._outputs.write(
            path, lambda path, on_progress: write_pdf(evaluation, path, on_progress=on_progress)
        )

    def json(self) -> None:
        def write(evaluation: Evaluation, path: Path, on_progress: OnProgress) -> None:
            with replacing(path) as scratch:
                scratch.write_text(to_json(evaluation), "utf-8")

        self._evaluation()
        self._outputs.choose(
            "Export the figures",
            "report.json",
            lambda path: self._outputs.write(path, partial(write, self._evaluation())),
        )

    def rows(self) -> None:
        def write(path: Path, on_progress: OnProgress) -> None:
            from recordings.export import export_rows  # It loads pandas.

            answers, energies_j = inference_table(session, requirements), row_energies_j(session)
            margins_j = row_uncertainties_j(session, energies_j)
            export_rows(session, path, answers, energies_j, margins_j, overwrite=True)

        session, requirements = self._session(), self._workspace.requirements
        if not len(session.inferences):
            raise InputError(f"{session.name} holds no inference. Export its samples instead.")
        self._outputs.save("Export the inferences", f"{session.name}-inferences.csv", write)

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
                lambda path, on_progress: export_samples(
                    session, path, start, stop, on_progress, overwrite=True
                ),
            )

        choice, note = Choice(ranges), Label(wrap=True)
        choice.currentIndexChanged.connect(estimate)
        estimate()
        FormDialog(self._window, "Export samples", column(choice, note), "Export…", choose)

    def picture(self, canvas: Canvas) -> None:
        def write(path: Path, on_progress: OnProgress) -> None:
            with replacing(path) as scratch:
                if not image.save(str(scratch)):
                    raise InputError(f"Cannot write {path}. Choose a .png in a writable folder.")

        image = canvas.picture()
        name = canvas.accessibleName().lower().replace(" ", "-")
        self._outputs.save("Save the picture", f"{name}.png", write)

    def _evaluation(self) -> Evaluation:
        evaluation = self._workspace.evaluation
        if evaluation is None:
            raise InputError(f"There is no report yet. {self._workspace.why_no_results()}")
        if not self._workspace.evaluation_is_current:
            raise InputError("The last change is still being worked out. Try again in a moment.")
        return evaluation

    def _session(self) -> Session:
        if self._workspace.session is None:
            raise InputError("Open a session first, or wait for the recording to end.")
        return self._workspace.session
