"""Questions and file choosers that call back, and leave the window usable meanwhile."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QWidget

from models.formats.loading import MODEL_SUFFIXES

SESSIONS = "Sessions (*.h5 *.hdf5)"
MODELS = f"Models ({' '.join(f'*{suffix}' for suffix in MODEL_SUFFIXES)})"
SETTINGS = "Settings (*.toml)"
ANY_FILE = "All files (*)"


def present(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowModality(Qt.WindowModality.NonModal)
    dialog.show()


def ask(parent: QWidget, question: str, answers: Mapping[str, Callable[[], object]]) -> None:
    """There is also Cancel, which is the default."""
    box = QMessageBox(QMessageBox.Icon.Question, "Microjoule", question, parent=parent.window())
    box.setTextFormat(Qt.TextFormat.PlainText)
    for verb, then in answers.items():
        answer = box.addButton(verb, QMessageBox.ButtonRole.AcceptRole)
        answer.clicked.connect(lambda _=False, then=then: then())
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    present(box)


def choose_files(
    parent: QWidget, title: str, kinds: str, on_chosen: Callable[[list[Path]], object]
) -> QFileDialog:
    return _choose(parent, title, kinds, QFileDialog.FileMode.ExistingFiles, on_chosen)


def choose_file(
    parent: QWidget, title: str, kinds: str, on_chosen: Callable[[Path], object]
) -> None:
    mode = QFileDialog.FileMode.ExistingFile
    _choose(parent, title, kinds, mode, lambda paths: on_chosen(paths[0]))


def choose_folder(parent: QWidget, title: str, on_chosen: Callable[[Path], object]) -> None:
    mode = QFileDialog.FileMode.Directory
    _choose(parent, title, ANY_FILE, mode, lambda paths: on_chosen(paths[0]))


def choose_output(
    parent: QWidget, title: str, suggested: Path, on_chosen: Callable[[Path], object]
) -> None:
    """The caller asks about a file that exists: some systems add the suffix only afterwards."""
    kinds = f"{suggested.suffix[1:].upper()} files (*{suggested.suffix})"
    mode = QFileDialog.FileMode.AnyFile
    _choose(parent, title, kinds, mode, lambda paths: on_chosen(paths[0]), suggested)


def _choose(
    parent: QWidget,
    title: str,
    kinds: str,
    mode: QFileDialog.FileMode,
    on_chosen: Callable[[list[Path]], object],
    output: Path | None = None,
) -> QFileDialog:
    for earlier in parent.window().findChildren(QFileDialog):
        if earlier.windowTitle() == title:
            earlier.close()  # It is not modal, so a second click would stack another on it.
    dialog = QFileDialog(parent.window(), title)
    dialog.setFileMode(mode)
    dialog.setNameFilters([kinds] if output or kinds == ANY_FILE else [kinds, ANY_FILE])
    if output is not None:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
        dialog.setDefaultSuffix(output.suffix)
        dialog.selectFile(str(output.absolute()))
    dialog.filesSelected.connect(lambda names: on_chosen([Path(name) for name in names]))
    present(dialog)
    return dialog
