"""A few inputs as the model will get them, with the host's answers, to see before a run."""

from collections.abc import Callable
from pathlib import Path

from analysis.formatting import join_words
from gui.state.tasks import Tasks
from gui.widgets.controls import MARGIN, Placeholder, column, empty, holding, row
from gui.widgets.input_chart import InputChart
from gui.widgets.panel import Panel
from gui.widgets.text import Label, Readout, as_html
from models.datasets.options import DatasetOptions
from models.datasets.preview import Preview, preview_dataset

_COUNT = 4


class PreviewPanel(Panel):
    def __init__(self, tasks: Tasks) -> None:
        super().__init__("Preview")
        self._tasks = tasks
        self._preview: Preview | None = None
        self.summary = Label(role="muted", wrap=True)
        self.cards = row(spacing=MARGIN)
        self._content = Placeholder(holding(column(self.summary, (self.cards, 1), margin=MARGIN)))
        self.setLayout(column(self._content))

    def prepare(
        self, model: Path, data: Path, options: DatasetOptions, then: Callable[[], object]
    ) -> None:
        def take(preview: Preview) -> None:
            self._preview = preview
            self.invalidate()
            then()

        self._tasks.start(
            "Preparing inputs",
            lambda on_progress: preview_dataset(model, data, options, _COUNT, on_progress),
            take,
        )

    def forget(self) -> None:
        self._preview = None
        self.invalidate()

    def is_blank(self) -> bool:
        return self._preview is None

    def refresh(self) -> None:
        preview = self._preview
        self._content.explain(None if preview else "Press Preview in the Run panel.")
        if preview is None:
            return
        facts = preview.facts
        said = {
            "Scaling": facts.scaling,
            "Prepared": facts.preparation,
            "Classes": join_words(facts.classes, 6),
        }
        parts = [f"{title}: {text}." for title, text in said.items() if text]
        self.summary.setText(" ".join([f"{facts.name}, as the model gets it.", *parts]))
        empty(self.cards)
        for number, item in enumerate(preview.items, 1):
            chart, lines = (
                InputChart(f"Prepared input {number}"),
                [Readout("muted"), Readout(), Readout()],
            )
            texts = item.name, f"Label: {item.label or 'none'}", f"Host: {item.answer}"
            for line, text in zip(lines, texts, strict=True):
                line.setText(text)
                line.setToolTip(as_html(text))
            self.cards.addWidget(holding(column((chart, 1), *lines, spacing=0)), 1)
            chart.show_input(item.values.astype(float))
