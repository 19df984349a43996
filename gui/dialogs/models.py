"""Converts a model, and installs what Keras models need."""

from PySide6.QtWidgets import QWidget

from gui.dialogs.report import show_report
from gui.dialogs.work_dialog import WorkDialog
from gui.state.tasks import Tasks
from gui.widgets.controls import column
from models.formats.keras_environment import install_keras, keras_is_installed
from reports.document import Paragraph


class KerasDialog(WorkDialog):
    def __init__(self, parent: QWidget, tasks: Tasks) -> None:
        about = (
            "Keras models are converted by TensorFlow, which gets an environment of its own. "
            "This downloads it, and takes about 1.5 GB of disk."
        )
        verb = "Install again" if keras_is_installed() else "Install"
        super().__init__(parent, tasks, "Install Keras", column(), verb, about)

    def begin(self) -> None:
        window, done = (
            self.parentWidget() or self,
            Paragraph("Every model field now takes Keras files."),
        )
        self.run(install_keras, lambda _: show_report(window, "Keras is installed", [done]))
