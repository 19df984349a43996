import math
from pathlib import Path

import pytest

from analysis.catalogue import FIGURES
from analysis.formatting import format_column, format_figure
from core.figure import Figure


@pytest.mark.parametrize(
    ("figure", "name", "text"),
    [
        (Figure(656.163e-6, "J", 9e-6), None, "656.2 ± 9.0 µJ"),
        (Figure(656.163e-6, "J", 47e-6), None, "656 ± 47 µJ"),
        (Figure(656.163e-6, "J", 9.97e-6), None, "656 ± 10 µJ"),
        (Figure(656.163e-6, "J"), None, "656.2 µJ"),
        (Figure(0.029056123, "s", 1e-12), None, "29.06 ± 0.01 ms"),
        (Figure(0.03, "s", interval=(0.029, math.inf)), None, "30.00 ms or more"),
        (Figure(0.03, "A", interval=(0.029, 0.031)), None, "30.0 ± at least 1.0 mA"),
        (Figure(30, "s", interval=(0, 33)), None, "30.00 s or less"),
        (Figure(30, "s", interval=(0, 900)), None, "30.00 s but very uncertain"),
        (Figure(0.8, "", 0.11, interval=(0.67, 0.888)), "accuracy.recall", "80.0 % (67.0 to 88.8)"),
        (Figure(-1e-9, "", 0.004), "accuracy.deployment_loss", "0.00 ± 0.40 %"),
        (Figure(15050, "CNY"), "cost.total", "15,050 CNY"),
        (Figure(15050, "V"), "cost.total", "15,050 V"),
        (Figure(0.999985, ""), "threshold.cheapest", "0.999985"),
        (Figure(53936, "B"), "memory.flash", "52.7 KiB"),
        (Figure(3.2 * 31557600, "s"), "battery.life", "3.20 years"),
        (Figure.unknown("s", "not timed"), None, "unknown"),
    ],
)
def test_digits_follow_the_uncertainty(figure, name, text):
    assert format_figure(figure, name) == text


def test_a_column_has_one_prefix():
    unit, cells = format_column([Figure(value, "J") for value in (81.9e-6, 656e-6, 2579e-6, None)])
    assert (unit, [cell.number for cell in cells]) == ("µJ", ["81.90", "656.0", "2,579", "unknown"])


def test_the_manual_defines_every_figure():
    manual = (Path(__file__).parents[2] / "docs/reference/figures.md").read_text("utf-8")
    assert [name for name in FIGURES if f"`{name}`" not in manual] == []
