"""A report as plain text in blocks, which the terminal, the PDF and the window each lay out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from reports.plots.data import PlotData


class Tone(StrEnum):
    PLAIN = "plain"
    STRONG = "strong"
    MUTED = "muted"
    GOOD = "good"
    DOUBTFUL = "doubtful"
    BAD = "bad"


@dataclass(frozen=True)
class Cell:
    text: str
    tone: Tone = Tone.PLAIN
    margin: str = ""  # "± 9.0", which follows the text or stands under it.
    shade: float = 0.0  # From 0 to 1: the cell's share of its row or column.

    def __str__(self) -> str:
        return f"{self.text} {self.margin}".strip()


@dataclass(frozen=True)
class Table:
    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    text_columns: int = 1  # These come first and align left; the rest hold numbers.
    caption: str = ""
    last_text_columns: int = 0

    def holds_text(self, column: int) -> bool:
        return not self.text_columns <= column < len(self.header) - self.last_text_columns


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = Tone.PLAIN


@dataclass(frozen=True)
class Points:
    """A list, each of whose items may have a name in front."""

    title: str
    items: tuple[tuple[str, str], ...]
    are_commands: bool = False


@dataclass(frozen=True)
class Banner:
    headline: str
    text: str
    tone: Tone


@dataclass(frozen=True)
class Plot:
    panels: Callable[[], Sequence[PlotData]]  # Worked out only where plots are shown.
    caption: str = ""
    height_in: float = 1.8  # Of each row of panels, on paper.


Block = Table | Paragraph | Points | Banner | Plot


@dataclass(frozen=True)
class Section:
    title: str
    blocks: tuple[Block, ...]


def section(title: str, blocks: Iterable[Block | None]) -> Section:
    """Without the blocks that have nothing in them."""
    return Section(title, tuple(block for block in blocks if block and not _is_empty(block)))


def _is_empty(block: Block) -> bool:
    if isinstance(block, Table):
        return not block.rows
    return isinstance(block, Points) and not block.items


def printable(text: str) -> str:
    """Users' text may hold control codes, which would command a terminal and stop a PDF."""
    if text.replace("\n", "").isprintable():  # Spares the loop megabytes of SVG.
        return text
    return "".join(
        each if each.isprintable() or each == "\n" else " " if each.isspace() else ""
        for each in text
    )
