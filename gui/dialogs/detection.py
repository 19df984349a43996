"""Scores a detector's boxes against COCO annotations."""

from PySide6.QtWidgets import QWidget

from analysis.quality.detection import BoxTruth, load_decoder
from analysis.session import analyse_results_file
from core.errors import InputError
from core.figure import Figure
from core.progress import OnProgress
from gui.dialogs.work_dialog import WorkDialog
from gui.state.tasks import Tasks
from gui.state.workspace import Workspace
from gui.widgets.fields import FunctionField, PathField, labelled
from recordings.session import Session

_JSON = "COCO files (*.json)"


class DetectionDialog(WorkDialog):
    def __init__(
        self, parent: QWidget, tasks: Tasks, workspace: Workspace, session: Session | None
    ) -> None:
        self._workspace = workspace
        self._session = session
        self.annotations = PathField("Annotations", "the true boxes", _JSON)
        self.detections = PathField("Detections", "a COCO results file", _JSON)
        self.decoder = FunctionField("Decoder")
        form = labelled(
            ("Annotations", self.annotations),
            ("Detections", self.detections),
            ("Or a decoder", self.decoder),
        )
        about = (
            "Works out the mAP of the session in view, or of a results file alone. "
            "A decoder is code that runs on this computer: choose only one that you trust."
        )
        super().__init__(parent, tasks, "Score detections", form, "Score", about)

    def begin(self) -> None:
        truth, results, decoder = self.annotations.path, self.detections.path, self.decoder.path
        if truth is None or (results is None) == (decoder is None):
            raise InputError("Choose the annotations, and either detections or a decoder.")
        if decoder is not None and self._session is None:
            raise InputError("A decoder needs the detector's session. Open that first.")
        workspace, session = self._workspace, self._session

        def score(on_progress: OnProgress) -> dict[str, Figure]:
            boxes = BoxTruth.load(truth)
            if results is not None:
                return boxes.score_results(results)
            assert session is not None
            return boxes.score_outputs(session, load_decoder(str(decoder)))

        def take(figures: dict[str, Figure]) -> None:
            if session is not None:
                workspace.set_box_figures(session, figures)
            elif results is not None:
                workspace.add_results(analyse_results_file(results, figures))

        self.run(score, take)
