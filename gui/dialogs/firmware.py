"""Makes a firmware image, writes the harness into a project, and shows a memory file."""

from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QWidget

from core.errors import InputError
from core.files import FIRMWARE
from firmware.drop_in import (
    DEFAULT_NETWORK_NAME,
    Runtime,
    harness_sources,
    next_steps,
    write_harness,
)
from firmware.targets import BAUDS, TARGETS, find_target
from gui.dialogs.outputs import Outputs
from gui.dialogs.report import show_report
from gui.dialogs.work_dialog import WorkDialog
from gui.state.tasks import Tasks
from gui.widgets.controls import Choice
from gui.widgets.fields import PathField, entry, labelled, model_field
from gui.widgets.prompts import MODELS
from models.formats.loading import load_model
from reports.document import Paragraph, Tone
from reports.sections.memory import footprint_section


def show_memory(parent: QWidget, tasks: Tasks, path: Path) -> None:
    from firmware.memory.read import read_memory

    tasks.start(
        f"Reading {path.name}",
        lambda _: list(footprint_section(read_memory(path)).blocks),
        lambda blocks: show_report(parent, f"Memory of {path.name}", blocks),
    )


class ImageDialog(WorkDialog):
    def __init__(self, parent: QWidget, tasks: Tasks, outputs: Outputs, model: Path | None) -> None:
        self._outputs = outputs
        self.model = model_field(model)
        self.board, self.baud = Choice(TARGETS), Choice(f"{baud:,}" for baud in BAUDS)
        form = labelled(("Model", self.model), ("Board", self.board), ("Baud rate", self.baud))
        about = "Joins a model and the prebuilt firmware into one file to flash."
        super().__init__(parent, tasks, "Make a firmware image", form, "Save…", about)

    def begin(self) -> None:
        from firmware.image import FirmwareImage, build_image

        if (model := self.model.path) is None:
            raise InputError("Choose a model.")
        target, baud = find_target(self.board.currentText()), BAUDS[self.baud.currentIndex()]
        outputs = self._outputs

        def save(image: FirmwareImage) -> None:
            outputs.save(
                "Save the firmware image",
                f"{model.stem}.bin",
                FIRMWARE,
                lambda output, _: output.write(image.data),
            )

        self.run(
            lambda on_progress: build_image(load_model(model, on_progress).path, target, baud), save
        )


class HarnessDialog(WorkDialog):
    def __init__(self, parent: QWidget, tasks: Tasks) -> None:
        self.project = PathField("Project", "an STM32CubeIDE or CMake folder", kinds=None)
        self.runtime = Choice(Runtime)
        self.model = PathField("Model", "for tflm", MODELS)
        self.network = entry("Network name", DEFAULT_NETWORK_NAME)
        self.force = QCheckBox("Replace files that differ")
        form = labelled(
            ("Project", self.project),
            ("Runtime", self.runtime),
            ("Model", self.model),
            ("Network name", self.network),
            ("", self.force),
        )
        about = "Writes the harness and an adapter into your project, to measure what you ship."
        super().__init__(parent, tasks, "Add the harness to a project", form, "Write", about)

    def begin(self) -> None:
        if (project := self.project.path) is None:
            raise InputError("Choose the project's folder.")
        runtime, model = Runtime(self.runtime.currentText()), self.model.path
        name, force = self.network.text().strip() or DEFAULT_NETWORK_NAME, self.force.isChecked()
        window = self.parentWidget() or self

        def tell(folder: Path) -> None:
            wrote = Paragraph(f"The files are in {folder}.", Tone.STRONG)
            show_report(window, "The harness is written", [wrote, Paragraph(next_steps(runtime))])

        self.run(
            lambda _: write_harness(project, harness_sources(runtime, model, name), force, model),
            tell,
        )
