"""Flash and RAM, against the chip's capacity."""

from collections.abc import Iterator, Mapping

from analysis.catalogue import FIGURES
from analysis.formatting import format_figure
from analysis.resources.memory import memory_figures
from analysis.results import Evaluation
from core.workload import MemoryFacts, MemoryItem
from reports.document import Block, Cell, Paragraph, Section, Table, Tone, section
from reports.plots.memory import memory_plots
from reports.tables import (
    Sessions,
    figure_tables,
    from_columns,
    known_figures,
    plain_column,
    session_plots,
)

_TOTALS = ("memory.flash", "memory.flash_share", "memory.ram", "memory.ram_share")
_TOTAL_SIZES = ("memory.flash", "memory.ram")
_PARTS = ("memory.weights", "memory.activations", "memory.stack")
_APART = ("memory.harness_flash", "memory.harness_ram", "memory.unused_kernels")
_KINDS = ("Regions", "Sections", "Largest symbols")
_LISTED = 10
_SESSIONS_IN_A_TABLE = 3
_MOST_BROKEN_DOWN = 6


def memory_section(evaluation: Evaluation) -> Section:
    return section("Memory", _blocks(evaluation.sessions))


def _blocks(sessions: Sessions) -> Iterator[Block]:
    yield from figure_tables(sessions, _TOTALS)
    if sized := [one for one in sessions if known_figures([one], _TOTAL_SIZES)]:
        yield from session_plots(memory_plots, sized, "", 0.85 + 0.2 * min(len(sized), 12))
    yield from figure_tables(sessions, _PARTS, "Of which")
    yield from figure_tables(sessions, _APART, "Not counted, since a product would not carry them")
    found = [(one.name, one.analysis.setup.memory) for one in sessions if one.analysis.setup.memory]
    if len(found) > _MOST_BROKEN_DOWN:  # The JSON report has them all.
        return
    for start in range(0, len(found), _SESSIONS_IN_A_TABLE):
        part = found[start : start + _SESSIONS_IN_A_TABLE]
        yield _breakdown({f"{name}\nB": memory for name, memory in part})


def footprint_section(memory: MemoryFacts) -> Section:
    """Of an ELF, a linker map or an ST Edge AI report on its own."""
    figures = memory_figures(memory, None)
    names = [name for name, one in figures.items() if one.value is not None or name in _TOTAL_SIZES]
    totals = from_columns(
        memory.source,
        [
            plain_column("Figure", (FIGURES[name].title for name in names)),
            plain_column(
                "Bytes", ("" if figures[n].value is None else figures[n].value for n in names)
            ),
            plain_column("Size", (format_figure(figures[name], name) for name in names)),
        ],
    )
    remarks = [f"An inference takes {memory.macs:,} MACs."] if memory.macs else []
    if memory.flash_bytes is None or memory.ram_bytes is None:
        remarks.append(
            "This file leaves out the runtime's own share. Give the ELF or map for totals."
        )
    return section("Memory", [totals, *map(Paragraph, remarks), _breakdown({"Size\nB": memory})])


def _items(memory: MemoryFacts) -> dict[tuple[str, str, int], MemoryItem]:
    """By kind, name and repeat: static symbols of different files may share a name."""
    items = {}
    for kind, group in zip(
        _KINDS, (memory.regions, memory.sections, memory.largest_symbols[:_LISTED]), strict=True
    ):
        for index, item in enumerate(group):
            if item.size_bytes or item.capacity_bytes:
                items[kind, item.name, sum(one.name == item.name for one in group[:index])] = item
    return items


def _breakdown(memories: Mapping[str, MemoryFacts]) -> Table:
    """A column for each of `memories`, under its key."""
    items = {title: _items(memory) for title, memory in memories.items()}
    every = {key: item for one in items.values() for key, item in one.items()}
    keys = sorted(every, key=lambda key: _KINDS.index(key[0]))
    kinds = ["" if i and keys[i - 1][0] == key[0] else key[0] for i, key in enumerate(keys)]
    columns = [
        ("", [Cell(kind, Tone.MUTED) for kind in kinds]),
        plain_column("Name", (name for _, name, _ in keys)),
    ]
    for title, own in items.items():
        columns.append(
            plain_column(title, (own[key].size_bytes if key in own else "" for key in keys))
        )
    capacities = [{own[key].capacity_bytes for own in items.values() if key in own} for key in keys]
    if any(any(sizes) for sizes in capacities):
        shown = ("differs" if len(sizes) > 1 else sizes.pop() or "" for sizes in capacities)
        columns.append(plain_column("Capacity\nB", shown))
    caption = "Regions hold the whole image." if _KINDS[0] in kinds else ""
    return from_columns("Breakdown", columns, caption, text_columns=2)
