"""Makes a session from other programs' files, and asks about what they leave open."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QListWidget, QWidget

from core.errors import InputError
from core.progress import OnProgress
from gui.dialogs.outputs import Outputs
from gui.dialogs.work_dialog import WorkDialog
from gui.state.tasks import Tasks
from gui.widgets.controls import Choice, button, column, row, scrolling
from gui.widgets.document import Document
from gui.widgets.fields import PathField, TagsField
from gui.widgets.form import SettingsForm
from gui.widgets.prompts import ANY_FILE, choose_files, choose_folder
from recordings.importers.options import AmbiguousError, ImportOptions
from reports.document import Block, Cell, Paragraph, Points, Table, Tone

if TYPE_CHECKING:
    from recordings.importers.files import FilePreview

_MOST_COLUMNS = 12
_ABOUT = (
    "A scope's or a power tool's capture, predictions as CSV or xlsx, or an MLPerf Tiny folder. "
    "Several files are joined into one session. Leave empty what the files say themselves."
)


class ImportDialog(WorkDialog):
    def __init__(
        self,
        parent: QWidget,
        tasks: Tasks,
        outputs: Outputs,
        paths: Sequence[Path],
        on_imported: Callable[[list[Path]], object],
    ) -> None:
        self._outputs = outputs
        self._on_imported = on_imported
        self._open_option = ""
        self._previews = 0  # Only the last that was asked for is shown.
        self.preview = Document("Preview")
        self.files = QListWidget()
        self.files.setAccessibleName("Files to import")
        self.files.setFixedHeight(4 * self.files.fontMetrics().height() + 16)
        self.options = SettingsForm(
            ImportOptions, first=("shunt", "voltage", "channel", "marker", "line")
        )
        self.options.suggest(
            shunt="if a scope read one, such as 2 Ω",
            voltage="such as 3.3 V",
            line="D1=sensor, D2=radio",
        )
        self.tags = TagsField()
        self.out = PathField("Session", "named after the file", output=outputs.folder / "import.h5")
        self.answers = Choice()
        self.answers.setPlaceholderText("Choose…")
        buttons = column(
            button("Add files…", lambda: choose_files(self, "Import", ANY_FILE, self._add)),
            button("Add a folder…", lambda: choose_folder(self, "Import", self._add_one)),
            button("Remove", self._remove),
            spacing=3,
        )
        self.options.add_rows(("Tags", self.tags), ("Save as", self.out))
        fields, line_px = scrolling(column(self.options, None)), self.files.fontMetrics().height()
        fields.setFixedSize(26 * line_px, 21 * line_px)
        self.preview.setFixedSize(36 * line_px, 21 * line_px)
        content = column(row(self.files, buttons), row(fields, self.preview))
        super().__init__(parent, tasks, "Import", content, "Import", _ABOUT)
        self.under_problem(self.answers)
        self.answers.hide()
        self.answers.textActivated.connect(self._settle)
        self.options.edited.connect(self._ask_for_preview)
        self._add(paths)

    def _add(self, paths: Sequence[Path]) -> None:
        self.files.addItems([str(path) for path in paths])
        self._ask_for_preview()

    def _remove(self) -> None:
        self.files.takeItem(self.files.currentRow())
        self._ask_for_preview()

    def _add_one(self, path: Path) -> None:
        self._add([path])

    @property
    def _paths(self) -> list[Path]:
        return [Path(self.files.item(index).text()) for index in range(self.files.count())]

    def _ask_for_preview(self) -> None:
        def work(on_progress: OnProgress) -> list[Block]:
            from recordings.importers.files import preview_import  # It loads pandas.

            previews = preview_import(paths, ImportOptions.from_table(table, "Import"))
            return [block for each in previews for block in _blocks(each)]

        def show(outcome: list[Block] | Exception) -> None:
            if not self.is_open or number != self._previews:
                return
            self.problem.hide()
            self.answers.hide()
            if isinstance(outcome, Exception):
                self.refuse(outcome)
                outcome = [
                    Paragraph("The preview waits for an answer to what is said below.", Tone.MUTED)
                ]
            self.preview.show_blocks(outcome)

        self._previews += 1
        paths, table, number = self._paths, self.options.table(), self._previews
        if paths:
            self._tasks.start("Previewing", work, show, show)
        else:
            show([Paragraph("What would be taken from the files appears here.", Tone.MUTED)])

    def begin(self) -> None:
        if not (paths := self._paths):
            raise InputError("Add the file or the folder to import.")
        options, tags = ImportOptions.from_table(self.options.table(), "Import"), self.tags.tags()
        out = self._outputs.session_path(self.out.path, paths[0].stem)
        on_imported = self._on_imported

        def work(overwrite: bool, on_progress: OnProgress) -> None:
            from recordings.importers.files import import_files  # It loads pandas.

            import_files(paths, out, options, overwrite, on_progress, tags)

        self._previews += 1
        self.answers.hide()
        self._outputs.claim_session(
            out, lambda overwrite: self.run(partial(work, overwrite), lambda _: on_imported([out]))
        )

    def refuse(self, error: Exception) -> None:
        super().refuse(error)
        if isinstance(error, AmbiguousError):
            self._open_option = error.option
            self.options.unfold(error.option)
            self.answers.offer(error.choices)
            self.answers.setCurrentIndex(-1)
            self.answers.setVisible(bool(error.choices))

    def _settle(self, answer: str) -> None:
        self.options.set_value(self._open_option, answer)
        self._ask_for_preview()


def _blocks(preview: "FilePreview") -> Iterator[Block]:
    yield Points(f"{preview.path.name}: {preview.kind}", tuple(preview.facts.items()))
    yield from (Paragraph(warning, Tone.DOUBTFUL) for warning in preview.warnings)
    if preview.first_rows:
        width = min(max(map(len, preview.first_rows)), _MOST_COLUMNS)
        header, *rows = ((*row, *[""] * width)[:width] for row in preview.first_rows)
        yield Table("", header, tuple(tuple(map(Cell, row)) for row in rows), text_columns=width)
