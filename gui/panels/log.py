"""Events and instrument traffic."""

import time
from collections import deque
from collections.abc import Iterable
from heapq import merge

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QCheckBox, QPlainTextEdit

from bench.state import LogKind, LogLine
from core.files import TEXT
from core.output_files import OutputFile
from gui.dialogs.outputs import Outputs
from gui.state.bench_link import BenchLink
from gui.state.workspace import Workspace
from gui.widgets.controls import MARGIN, button, column, row
from gui.widgets.panel import Panel
from gui.widgets.text import Readout
from gui.widgets.wording import with_field_names

_MOST_LINES = 5000  # Of each kind, so that traffic never pushes an event out.


class LogPanel(Panel):
    """The bench's log, or that of the saved session in view."""

    def __init__(self, workspace: Workspace, bench: BenchLink, outputs: Outputs) -> None:
        super().__init__("Log", workspace.shown_changed, bench.state_changed)
        self._workspace = workspace
        self._bench = bench
        self._outputs = outputs
        self._events: deque[LogLine] = deque(maxlen=_MOST_LINES)
        self._traffic: deque[LogLine] = deque(maxlen=_MOST_LINES)
        self._unwritten: deque[LogLine] | None = None  # None when all must be written anew.
        self.text = QPlainTextEdit(readOnly=True, placeholderText="The log is empty.")
        self.text.setAccessibleName("Log")
        self.text.setAcceptDrops(False)
        self.text.setMaximumBlockCount(2 * _MOST_LINES)
        self.text.setMinimumHeight(40)
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        self.text.setFont(font)
        self.show_traffic = QCheckBox("Instrument traffic")
        self._source = Readout("muted")
        self._save = button(
            "Save traffic…", self._save_traffic, tip="All that was sent and received, for a report."
        )
        tools = row((self._source, 1), self.show_traffic, self._save)
        self.setLayout(column(tools, self.text, margin=MARGIN))
        bench.logged.connect(self._add)
        workspace.shown_changed.connect(self._start_over)
        self.show_traffic.toggled.connect(self._start_over)

    def note_error(self, message: str) -> None:
        if not any(line.text == message for line in list(self._events)[-3:]):
            self._add([LogLine(time.time(), LogKind.ERROR, "window", message)])

    def is_blank(self) -> bool:
        session = self._workspace.session
        return session is not None and not session.events

    def refresh(self) -> None:
        session = self._workspace.session
        self._source.setText(f"As saved in {session.name}" if session else "")
        self._save.setEnabled(self._bench.state.settings is not None)
        if self._unwritten is None and session is not None:
            saved = [each for each in session.events if self._wanted(each.kind)][-_MOST_LINES:]
            self.text.setPlainText(
                "\n".join(_line(each.unix_time_s, each.kind, each.text) for each in saved)
            )
        elif self._unwritten is None:
            self.text.clear()
            self._append(merge(self._events, self._traffic, key=lambda line: line.unix_time_s))
        elif session is None:
            self._append(self._unwritten)
        self._unwritten = deque(maxlen=_MOST_LINES)

    def _wanted(self, kind: str) -> bool:
        return kind != LogKind.TRAFFIC or self.show_traffic.isChecked()

    def _append(self, lines: Iterable[LogLine]) -> None:
        text = "\n".join(
            _line(line.unix_time_s, line.kind, f"{line.source}: {with_field_names(line.text)}")
            for line in lines
            if self._wanted(line.kind)
        )
        if text:
            self.text.appendPlainText(text)

    def _add(self, lines: list[LogLine]) -> None:
        for line in lines:
            (self._traffic if line.kind is LogKind.TRAFFIC else self._events).append(line)
        if self._unwritten is not None:
            self._unwritten.extend(line for line in lines if self._wanted(line.kind))
        self.invalidate()

    def _start_over(self) -> None:
        self._unwritten = None
        self.invalidate()

    def _save_traffic(self) -> None:
        def save(output: OutputFile) -> None:
            saving = self._bench.client.save_traffic(output.path, output.overwrite)
            self._bench.watch(saving, lambda _: self._outputs.written.emit(output.path))

        self._outputs.choose("Save the wire traffic", "traffic.jsonl", TEXT, save)


def _line(unix_time_s: float, kind: str, text: str) -> str:
    alert = f"{kind.upper()}  " if kind in (LogKind.WARNING, LogKind.ERROR) else ""
    return f"{time.strftime('%H:%M:%S', time.localtime(unix_time_s))}  {alert}{text}"
