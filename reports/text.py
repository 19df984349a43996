"""A report for the terminal."""

import io
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table as RichTable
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
_UNLIMITED_WIDTH = 10_000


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
    if sys.stdout.isatty():
        _write(sections, Console())
    else:
        print(_plain_text(sections))


def _plain_text(sections: Sequence[Section]) -> str:
    buffer = io.StringIO()
    _write(sections, Console(file=buffer, width=_UNLIMITED_WIDTH, color_system=None))
    return "\n".join(line.rstrip() for line in buffer.getvalue().strip().splitlines())


def _write(sections: Sequence[Section], console: Console) -> None:
    for section in sections:
        console.line()
        console.print(Text(section.title.upper(), "bold underline"))
        for block in section.blocks:
            if parts := list(_render(block)):
                console.line()
                console.print(Group(*parts))


def _text(text: str, tone: Tone = Tone.PLAIN) -> Text:
    """rich reads no markup in a Text."""
    return Text(printable(text), _STYLES[tone])


def _render(block: Block) -> Iterator[RenderableType]:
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
        yield _table(block)
        if block.caption:
            yield _text(block.caption, Tone.MUTED)


def _cell(cell: Cell) -> Text:
    return _text(str(cell), cell.tone)


def _table(table: Table) -> RichTable:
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
