"""Flash and RAM, against the chip's capacity."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analysis.catalogue import FIGURES
from analysis.formatting import format_brief
from analysis.results import SessionEvaluation
from reports.plots.comparison import limit_rules
from reports.plots.data import Ink, PlotData, PlotRule, boxes, floats, quantity_axis, row_axis

_BAR_HEIGHT = 0.6


def memory_plots(sessions: Sequence[SessionEvaluation]) -> list[PlotData]:
    boards = [one.analysis.setup.board for one in sessions]
    capacities = {
        "memory.flash": {board.flash_capacity_bytes for board in boards if board},
        "memory.ram": {board.ram_capacity_bytes for board in boards if board},
    }
    return [
        _bars(sessions, name, sorted(filter(None, sizes)))
        for name, sizes in capacities.items()
        if any(one.figures[name].value for one in sessions)
    ]


def _bars(sessions: Sequence[SessionEvaluation], name: str, capacities: list[int]) -> PlotData:
    figures, rows = [one.figures[name] for one in sessions], np.arange(len(sessions))
    sizes = floats([figure.value or 0 for figure in figures])
    bars = boxes([0 * sizes, sizes], [rows - _BAR_HEIGHT / 2, rows + _BAR_HEIGHT / 2], Ink.ACCENT)
    # Room for the label after the longest bar.
    end = max([1.45 * sizes.max(), *(1.04 * capacity for capacity in capacities)])
    limits = [rule for rule in limit_rules(sessions, name, True) if rule.value < end]
    return PlotData(
        replace(quantity_axis(FIGURES[name].title, "B", [end]), span=(0, end)),
        row_axis([one.name for one in sessions]),
        (replace(bars, labels=tuple(format_brief(figure, name) for figure in figures)),),
        (*(PlotRule(True, capacity, "chip's capacity") for capacity in capacities), *limits),
    )
