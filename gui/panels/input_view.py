"""The input of the chosen inference, as a picture or a signal."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PySide6.QtWidgets import QWidget

from gui.state.reader import Reader
from gui.state.workspace import Workspace
from gui.widgets.controls import Placeholder, column
from gui.widgets.input_chart import InputChart
from gui.widgets.text import Readout, as_html
from models.datasets.lookup import read_input
from models.quantization import dequantize
from recordings.contents import DatasetArray
from recordings.session import Session

_NOT_AT_HAND = "Its dataset was not found."


@dataclass(frozen=True)
class _Details:
    name: str
    values: NDArray[np.float64] | None


class InputView(QWidget):
    """It takes room only while it has an input, or its name, to show."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._reader = Reader(self, self._show, lambda error: self.hide())
        self.name = Readout("muted")
        self.chart = InputChart("Input")
        self._content = Placeholder(self.chart)
        self.setLayout(column(self.name, self._content, spacing=2))
        for change in (workspace.inference_chosen, workspace.shown_changed):
            change.connect(self._read)
        self.hide()

    def _read(self) -> None:
        session, row = self._workspace.session, self._workspace.chosen_row
        if session is not None and row is not None:
            self._reader.ask(partial(_details, session, row))
        else:
            self._reader.forget()
            self.hide()

    def _show(self, details: _Details) -> None:
        values = details.values
        self.setVisible(values is not None or bool(details.name))
        self.name.setText(details.name)
        self.name.setToolTip(as_html(details.name))
        self._content.explain(_NOT_AT_HAND if values is None else None)
        if values is not None:
            self.chart.show_input(values)


def _details(session: Session, row: int) -> _Details:
    index, model = int(session.inferences["input_index"][row]), session.setup.model
    values = session.array_item(DatasetArray.INPUTS, index)
    if values is not None and model is not None and model.input is not None:
        values = dequantize(values, model.input)
    if values is None and index >= 0:
        values = read_input(session.path, session.setup.dataset, model, index)
    file_name = session.array_item(DatasetArray.NAMES, index)
    name = "" if index < 0 else f"Input {index}" + ("" if file_name is None else f": {file_name}")
    return _Details(name, None if values is None else values.astype(np.float64))
