"""Makes a session from other programs' files, and asks about what they leave open."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QListWidget, QWidget

from core.errors import InputError
from core.progress import OnProgress
from gui.dialogs.outputs import Outputs
from gui.dialogs.work_dialog import WorkDialog
from gui.state.tasks import Tasks
from gui.widgets.controls import Choice, button, column, row
from gui.widgets.fields import PathField, TagsField
from gui.widgets.form import SettingsForm
from gui.widgets.prompts import ANY_FILE, choose_files, choose_folder
from recordings.importers.options import AmbiguousError, ImportOptions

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
        self.files = QListWidget()
        self.files.setAccessibleName("Files to import")
        self.files.setFixedHeight(5 * self.files.fontMetrics().height() + 16)
        self.options = SettingsForm(ImportOptions, first=("shunt", "voltage", "channel", "marker"))
        self.options.suggest(shunt="if a scope read one, such as 2 Ω", voltage="such as 3.3 V")
        self.tags = TagsField()
        self.out = PathField("Session", "named after the file", output=outputs.folder / "import.h5")
        self.answers = Choice()
        self.answers.setPlaceholderText("Choose…")
        buttons = column(
            button("Add files…", lambda: choose_files(self, "Import", ANY_FILE, self._add)),
            button("Add a folder…", lambda: choose_folder(self, "Import", self._add_one)),
            button("Remove", lambda: self.files.takeItem(self.files.currentRow())),
            spacing=3,
        )
        self.options.add_rows(("Tags", self.tags), ("Save as", self.out))
        content = column(row(self.files, buttons), self.options)
        super().__init__(parent, tasks, "Import", content, "Import", _ABOUT)
        self.under_problem(self.answers)
        self.answers.hide()
        self.answers.textActivated.connect(self._settle)
        self._add(paths)

    def _add(self, paths: Sequence[Path]) -> None:
        self.files.addItems([str(path) for path in paths])

    def _add_one(self, path: Path) -> None:
        self._add([path])

    def begin(self) -> None:
        paths = [Path(self.files.item(index).text()) for index in range(self.files.count())]
        if not paths:
            raise InputError("Add the file or the folder to import.")
        options, tags = ImportOptions.from_table(self.options.table(), "Import"), self.tags.tags()
        out = self._outputs.session_path(self.out.path, paths[0].stem)
        on_imported = self._on_imported

        def work(overwrite: bool, on_progress: OnProgress) -> None:
            from recordings.importers.files import import_files  # It loads pandas.

            import_files(paths, out, options, overwrite, on_progress, tags)

        self.answers.hide()
        self._outputs.claim_session(
            out, lambda overwrite: self.run(partial(work, overwrite), lambda _: on_imported([out]))
        )

    def refuse(self, error: Exception) -> None:
        super().refuse(error)
        if isinstance(error, AmbiguousError):
            self._open_option = error.option
            self.options.reveal(error.option)
            self.answers.offer(error.choices)
            self.answers.setCurrentIndex(-1)
            self.answers.setVisible(bool(error.choices))

    def _settle(self, answer: str) -> None:
        self.options.set_value(self._open_option, answer)
        self.submit()
