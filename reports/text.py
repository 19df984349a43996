"""A report for the terminal."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.text import Text

from analysis.results import Evaluation
from reports.contents import report_sections
from reports.document import Banner, Block, Cell, Paragraph, Points, Section, Table, Tone, printable
from reports.sections.summary import simulation_notice, summary_section

_STYLES = {
    Tone.PLAIN: "",
    Tone.STRONG: "bold",
    Tone.MUTED: "dim",
    Tone.GOOD: "green",
    Tone.DOUBTFUL: "yellow",
    Tone.BAD: "red",
}
_GAP = "  "


def to_text(evaluation: Evaluation, *, brief: bool = False) -> str:
    """Plain text with no line broken, so that it can be searched. Brief is the summary alone."""
    return _plain_text(terminal_sections(evaluation, brief=brief))


def terminal_sections(evaluation: Evaluation, *, brief: bool = False) -> list[Section]:
    """The summary comes last, where a terminal leaves it in view."""
    summary, *details = [summary_section(evaluation)] if brief else report_sections(evaluation)
    sections = [*details, summary]
    if notice := simulation_notice(evaluation):
        for index in {0, len(details)}:
            blocks = (Paragraph(notice, Tone.DOUBTFUL), *sections[index].blocks)
            sections[index] = replace(sections[index], blocks=blocks)
    return sections


def print_sections(sections: Sequence[Section]) -> None:
    """In colour and to the width of a terminal, and as plain text anywhere else."""
    if not sys.stdout.isatty():
        print(_plain_text(sections))
        return
    console = Console()
    with console:  # One write for all lines.
        for line in _lines(sections, console.width):
            console.print(line)


def _plain_text(sections: Sequence[Section]) -> str:
    return "\n".join(str(line).rstrip() for line in _lines(sections, math.inf)).strip()


def _lines(sections: Sequence[Section], width: float) -> Iterator[RenderableType]:
    for section in sections:
        yield ""
        yield Text(section.title.upper(), "bold underline")
        for block in section.blocks:
            if parts := list(_render(block, width)):
                yield from ("", *parts)


def _text(text: str, tone: Tone = Tone.PLAIN) -> Text:
    """rich reads no markup in a Text."""
    return Text(printable(text), _STYLES[tone])


def _render(block: Block, width: float) -> Iterator[RenderableType]:
    if isinstance(block, Banner):
        headline = _text(block.headline, block.tone)
        headline.stylize("bold")
        yield headline
        yield _text(block.text)
    elif isinstance(block, Paragraph):
        yield _text(block.text, block.tone)
    elif isinstance(block, Points):
        if block.title:
            yield _text(block.title, Tone.STRONG)
        for name, text in block.items:
            yield _text(f"- {name}: {text}" if name else f"- {text}")
    elif isinstance(block, Table):
        if block.title:
            yield _text(block.title, Tone.STRONG)
        lines = _aligned(block)
        yield from lines if max(line.cell_len for line in lines) <= width else [_folded(block)]
        if block.caption:
            yield _text(block.caption, Tone.MUTED)


def _cell(cell: Cell) -> Text:
    return _text(str(cell), cell.tone)


def _aligned(table: Table) -> list[Text]:
    """For a table that fits. rich's own layout takes ten times as long."""
    titles = [title.split("\n") for title in table.header] if any(table.header) else []
    depth = max(map(len, titles), default=0)
    header = zip(*([""] * (depth - len(lines)) + lines for lines in titles), strict=True)
    rows = [*([Cell(text, Tone.STRONG) for text in line] for line in header), *table.rows]
    texts = [[printable(str(cell)).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    lines = []
    for row, row_texts in zip(rows, texts, strict=True):
        line = Text()
        for column, (cell, text) in enumerate(zip(row, row_texts, strict=True)):
            room = " " * (widths[column] - cell_len(text))
            padded = text + room if table.holds_text(column) else room + text
            line.append(_GAP * bool(column) + padded, _STYLES[cell.tone])
        lines.append(line)
    if depth:
        lines.insert(depth, Text("─" * lines[0].cell_len))
    return lines


def _folded(table: Table) -> RenderableType:
    from rich import box
    from rich.table import Table as RichTable

    shown = RichTable(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        show_header=any(table.header),
        collapse_padding=True,
    )
    for index, title in enumerate(table.header):
        # Folded, never cut short: a cropped number would be a wrong one.
        shown.add_column(
            _text(title), justify="left" if table.holds_text(index) else "right", overflow="fold"
        )
    for row in table.rows:
        shown.add_row(*map(_cell, row))
    return shown
