"""Converts a model, and installs what Keras models need."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from core.errors import InputError
from core.files import TFLITE
from core.output_files import OutputFile
from core.progress import OnProgress
from gui.dialogs.outputs import Outputs
from gui.dialogs.report import show_report
from gui.dialogs.work_dialog import WorkDialog
from gui.state.tasks import Tasks
from gui.widgets.controls import Choice, column
from gui.widgets.fields import Fold, PathField, labelled, model_field
from gui.widgets.form import dataset_form
from models.datasets.options import DatasetOptions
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
        window = self.parentWidget() or self
        done = Paragraph("Every model field now takes Keras files.")
        self.run(install_keras, lambda _: show_report(window, "Keras is installed", [done]))


class ConvertDialog(WorkDialog):
    def __init__(self, parent: QWidget, tasks: Tasks, outputs: Outputs, model: Path | None) -> None:
        self._outputs = outputs
        self.model = model_field(model)
        self.quantize = Choice(("no", "int8", "int16"))
        self.data = PathField("Dataset", "typical inputs, to quantise on", folders=True)
        self.options = dataset_form(without=("classes", "task"))
        fields = labelled(
            ("Model", self.model), ("Quantise", self.quantize), ("Dataset", self.data)
        )
        content = column(fields, Fold("Dataset options", column(self.options)))
        about = "Writes a model as a .tflite file, checked against the original."
        super().__init__(parent, tasks, "Convert a model", content, "Convert…", about)

    def begin(self) -> None:
        def work(output: OutputFile, on_progress: OnProgress) -> None:
            from models.convert import convert_model  # It loads LiteRT.

            assert model is not None
            convert_model(
                model, output.path, precision, data, options, output.overwrite, on_progress
            )

        def convert(output: OutputFile) -> None:
            self.run(partial(work, output), lambda _: outputs.written.emit(output.path))

        if (model := self.model.path) is None:
            raise InputError("Choose a model.")
        precision = self.quantize.currentText() if self.quantize.currentIndex() else None
        options, data = DatasetOptions.from_table(self.options.table(), "Dataset"), self.data.path
        outputs, name = self._outputs, f"{model.stem}-{precision or 'converted'}.tflite"
        outputs.choose("Save the model", str(model.absolute().with_name(name)), TFLITE, convert)
