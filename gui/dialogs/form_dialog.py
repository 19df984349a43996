"""A dialog of a few fields and one button."""

from collections.abc import Callable

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QDialog, QLayout, QWidget

from core.errors import MicrojouleError
from gui.widgets.controls import button, column, row
from gui.widgets.prompts import present
from gui.widgets.text import Label
from gui.widgets.wording import explain

_WIDTH_CHARACTERS = 72


class FormDialog(QDialog):
    """Closes when `on_accept` returns. If that refuses, the reason shows and nothing is lost."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        content: QLayout | QWidget,
        verb: str,
        on_accept: Callable[[], object],
        about: str = "",
    ) -> None:
        super().__init__(parent.window())
        self.setWindowTitle(title)
        self._on_accept = on_accept
        self.is_open = True  # Once it is not, Qt deletes its fields.
        self.problem = Label(role="bad", wrap=True)
        self.problem.hide()
        self.accept_button = button(verb, self.submit, "primary")
        self.accept_button.setDefault(True)
        introduction = Label(about, "muted", wrap=True)
        self.cancel_button = button("Cancel", self.reject)
        buttons = row(None, self.cancel_button, self.accept_button)
        layout = self._layout = column(
            introduction, content, self.problem, buttons, margin=16, spacing=10
        )
        layout.addStrut(_WIDTH_CHARACTERS * self.fontMetrics().averageCharWidth())
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.setLayout(layout)
        introduction.setVisible(bool(about))
        self.finished.connect(self._note_closed)
        present(self)

    def _note_closed(self) -> None:
        self.is_open = False

    def resizeEvent(self, event: QResizeEvent) -> None:
        """It grows downward as fields unfold, which must not take its buttons off the screen."""
        super().resizeEvent(event)
        screen, frame = self.screen().availableGeometry(), self.frameGeometry()
        if self.isVisible() and frame.bottom() > screen.bottom():
            self.move(frame.left(), max(screen.bottom() + 1 - frame.height(), screen.top()))

    def under_problem(self, widget: QWidget) -> None:
        self._layout.insertWidget(self._layout.indexOf(self.problem) + 1, widget)

    def submit(self) -> None:
        try:
            self._on_accept()
        except MicrojouleError as error:
            self.refuse(error)
        else:
            self.finish()

    def finish(self) -> None:
        self.accept()

    def refuse(self, error: Exception) -> None:
        self.problem.setText(explain(error))
        self.problem.show()
