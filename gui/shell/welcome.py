"""The first thing that a user sees: three ways in."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QPushButton

from gui.widgets.controls import column, holding, row
from gui.widgets.text import Label, set_role


class Welcome(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.virtual_button = QPushButton("Try the virtual bench")
        set_role(self.virtual_button, "primary")
        self.own_button = QPushButton("Connect my bench")
        self.open_button = QPushButton("Open a session")
        cards = (
            _card(
                "No hardware yet",
                "Measure a sample model on an emulated STM32U5, with a simulated supply and meter.",
                self.virtual_button,
            ),
            _card(
                "At the bench",
                "Pick your supply, meter and board, check the wiring, and measure your own model.",
                self.own_button,
            ),
            _card(
                "At your desk",
                "Review and compare sessions, or import a scope capture. It needs no instrument.",
                self.open_button,
            ),
        )
        title = Label("Microjoule", "title")
        subtitle = Label("Accuracy, cost, latency, memory and energy of a model on its chip")
        hint = Label("You can also drop sessions, models and captures on this window.", "muted")
        self._opening = Label("Opening…", "muted")
        for label in (title, subtitle, hint, self._opening):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        heading = column(title, subtitle)
        self._ways_in = holding(column(row(None, *cards, None, spacing=16), hint, spacing=28))
        self.setLayout(column(None, heading, self._ways_in, self._opening, None, spacing=28))
        self._opening.hide()

    def show_opening(self, is_opening: bool) -> None:
        """While other work is on its way, the ways in would only mislead."""
        self._ways_in.setVisible(not is_opening)
        self._opening.setVisible(is_opening)


def _card(title: str, text: str, way_in: QPushButton) -> QFrame:
    card = QFrame()
    card.setProperty("role", "card")
    card.setFixedWidth(38 * card.fontMetrics().averageCharWidth())
    way_in.setMinimumHeight(2 * card.fontMetrics().height() + 4)
    words = (Label(title, "headline"), Label(text, "muted", wrap=True))
    card.setLayout(column(*words, way_in, margin=20, spacing=12))
    return card
