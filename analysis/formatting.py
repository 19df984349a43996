"""Figures as people read them. The digits follow the uncertainty."""

import math
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

from analysis.catalogue import FIGURES, FRACTION, MONEY, SETTING, FigureKind
from core.errors import Message
from core.figure import Figure
from core.units import display_unit
from metrics.propagation import bounds, is_only_a_bound

UNKNOWN = "unknown"
_LOPSIDED = 1.25  # An interval with one side this much the longer is printed side by side.
_TYPED_DIGITS = 6
# The shortest time that is shown in each unit, and the unit, both in seconds.
_LONG_TIMES = (
    (2 * 31557600, 31557600, "years"),
    (2 * 86400, 86400, "days"),
    (7200, 3600, "h"),
    (1000, 60, "min"),
)


class Shown(NamedTuple):
    number: str
    margin: str = ""  # "± 9.0" or "+1.2 −0.4"
    ends: str = ""  # "647.2 to 665.2"


class ShownColumn(NamedTuple):
    unit: str
    cells: tuple[Shown, ...]


def format_figure(figure: Figure, name: str | None = None) -> str:
    """Text such as "656.2 ± 9.0 µJ", or "57.1 % (45.5 to 68.1)" where the interval is lopsided.

    The figure's name tells a fraction or money from a plain number.
    """
    if figure.value is None:
        return UNKNOWN
    unit, (shown,) = format_column([figure], name)
    if not shown.margin or shown.margin.startswith("±"):
        return " ".join(filter(None, [shown.number, shown.margin, unit]))
    if not shown.margin[-1].isdigit():
        return f"{shown.number} {unit}".strip() + f" {shown.margin}"
    return f"{shown.number} {unit}".strip() + f" ({shown.ends})"


def format_brief(figure: Figure, name: str | None = None) -> str:
    """The same digits without the margin, for a sentence."""
    if figure.value is None:
        return UNKNOWN
    unit, (shown,) = format_column([figure], name)
    return f"{shown.number} {unit}".strip()


def format_value(value: float, name: str | None = None, unit: str | None = None) -> str:
    """A bound or a price, with no zeros that nobody typed: "50 ms"."""
    if unit is None:
        unit = FIGURES[name].unit if name else ""
    scale, shown_unit = scale_for([value], unit, name)
    if unit == "s" and scale > 1:  # The unit in which it was probably typed: 1,000 days.
        fitting = (
            each for each in _LONG_TIMES if float(f"{value / each[1]:.4g}") == value / each[1]
        )
        _, scale, shown_unit = next(
            (each for each in fitting if each[1] <= scale), (0, scale, shown_unit)
        )
    scaled = value / scale
    number = _number(scaled, max(_TYPED_DIGITS - _whole_digits(scaled), 0))
    return f"{number.rstrip('0').rstrip('.') if '.' in number else number} {shown_unit}".strip()


def format_percent(share: float) -> str:
    """Two or three digits of a share that is only a description: "4.8 %"."""
    percent = share * 100
    decimals = 0 if percent == 0 else min(max(2 - _whole_digits(percent), 0), 4)
    return f"{_number(percent, decimals)} %"


def format_change(relative: float, margin: float | None = None) -> str:
    """As in "−35 %" or "−5.9 ± 1.3 %", or "× 33" where a percentage would be hard to read."""
    if relative >= 2:
        return f"× {_number(1 + relative, max(2 - _whole_digits(1 + relative), 0))}"
    if not margin:
        return signed(format_percent(relative), relative)
    decimals = min(max(2 - _whole_digits(100 * margin), 0), 2)
    number, reach = _number(100 * relative, decimals), max(100 * margin, 10.0**-decimals)
    return f"{signed(number, relative)} ± {_number(reach, decimals)} %"


def format_difference(apart: Figure, name: str, before: float | None = None) -> str:
    """As in "−3.93 ± 0.85 µJ". Given the value `before`, also as a share: "(−5.9 ± 1.3 %)"."""
    if apart.value is None:
        return UNKNOWN
    unit, (shown,) = format_column([apart], name)
    is_fraction = FIGURES[name].measure == FRACTION
    unit, number = "points" if is_fraction else unit, signed(shown.number, apart.value)
    if shown.margin and not shown.margin.startswith("±"):
        return f"{number} {unit}".strip() + f" ({shown.ends})"
    text = " ".join(filter(None, [number, shown.margin, unit]))
    if not before or is_fraction or not apart.value:
        return text
    margin = apart.uncertainty and apart.uncertainty / abs(before)
    return f"{text} ({format_change(apart.value / abs(before), margin)})"


def signed(number: str, value: float) -> str:
    """A printed number, with a plus if it is above zero."""
    return f"+{number}" if value > 0 and number.strip("0.") else number


def format_column(figures: Sequence[Figure], name: str | None = None) -> ShownColumn:
    """Figures of one kind, under one prefix."""
    known = [figure for figure in figures if figure.value is not None]
    unit = known[0].unit if known else ""
    sizes = [max(abs(figure.value or 0), figure.uncertainty or 0) for figure in known]
    scale, shown_unit = scale_for(sizes, unit, name)
    kind = FIGURES[name] if name and name in FIGURES else FigureKind("", unit)
    if kind.measure == MONEY and known and not any(bounds(figure) for figure in known):
        # Sums of money line up at the point, as in a ledger.
        needed = max(_plain_decimals(size, scale, kind) for size in sizes)
        decimals = min(needed, max(5 - _whole_digits(max(sizes)), 2))
        texts = (UNKNOWN if one.value is None else _number(one.value, decimals) for one in figures)
        return ShownColumn(shown_unit, tuple(map(Shown, texts)))
    return ShownColumn(shown_unit, tuple(_show(figure, scale, kind) for figure in figures))


def scale_for(values: Iterable[float], unit: str, name: str | None = None) -> tuple[float, str]:
    """The scale and the unit that suit these values."""
    if name and name in FIGURES and FIGURES[name].measure == FRACTION:
        return 0.01, "%"
    if name and name in FIGURES and FIGURES[name].measure == MONEY:
        return 1, unit
    typical = median([abs(value) for value in values if value] or [0])
    for least, scale, word in _LONG_TIMES if unit == "s" else ():
        if typical >= least:
            return scale, word
    return display_unit(typical, unit)


def _show(figure: Figure, scale: float, kind: FigureKind) -> Shown:
    if figure.value is None:
        return Shown(UNKNOWN)
    value = figure.value / scale
    if kind.measure == SETTING:
        return Shown(f"{value:z.12g}".replace("-", "−"))
    low, high = (end / scale for end in bounds(figure) or (figure.value, figure.value))
    below, above = value - low, high - value
    if is_only_a_bound(figure):
        words = "or more" if math.isinf(above) else "or less"
        if low <= 0 < below and above > abs(value):
            words = "but very uncertain"
        return Shown(_number(value, _plain_decimals(value, scale, kind)), words, words)
    if above + below <= 0:
        return Shown(_number(value, _plain_decimals(value, scale, kind)))
    decimals = 2 - _whole_digits(float(f"{(above + below) / 2:.2g}"))
    if value:
        decimals = min(decimals, max(kind.most_digits - _whole_digits(value), 0))
    if kind.measure == FRACTION:
        decimals = min(max(decimals, 1), 2)
    least = 10.0**-decimals
    # An interval with no uncertainty holds only the errors that are known.
    at_least, or_wider = ("at least ", ", or wider") if figure.uncertainty is None else ("", "")
    if max(above, below) > max(_LOPSIDED * min(above, below), least):
        margin = f"{at_least}+{_number(above, decimals)} −{_number(below, decimals)}"
    else:
        # A margin too small to print is rounded up, never shown as zero.
        margin = f"± {at_least}{_number(max((above + below) / 2, least), decimals)}"
    ends = f"{_number(low, decimals)} to {_number(high, decimals)}{or_wider}"
    return Shown(_number(value, decimals), margin, ends)


def _plain_decimals(value: float, scale: float, kind: FigureKind) -> int:
    """For a figure that has no interval."""
    measure, digits = kind.measure, kind.most_digits
    if scale == 1 and measure in ("", "B", MONEY) and math.isclose(value, round(value)):
        return 0
    if measure == FRACTION:
        return 1
    if measure == MONEY and math.isclose(value, round(value, 2)):
        return 2
    return max(digits - _whole_digits(float(f"{value:.{digits}g}")), 2 if measure == MONEY else 0)


def _whole_digits(value: float) -> int:
    """3 for 656.2, and -1 for 0.03."""
    return math.floor(math.log10(abs(value))) + 1 if value else 1


def _number(value: float, decimals: int) -> str:
    return f"{round(value, decimals):z,.{max(decimals, 0)}f}".replace("-", "−")


def error_in_words(truth: str, said: str) -> str:
    """People swap "false positive" and "false negative", and that changes the winner."""
    return f"{truth} recognised" if truth == said else f"{truth} taken for {said}"


def outcome_name(truth: int, said: int, positive: int | None) -> str:
    """TP, FP, TN or FN, to stand beside the words. Empty without a positive class."""
    if positive is None or (truth != said and positive not in (truth, said)):
        return ""
    return ("T" if truth == said else "F") + ("P" if said == positive else "N")


def title_in_sentence(name: str) -> str:
    """A figure's title, in lower case unless it begins with an abbreviation."""
    title = FIGURES[name].title
    return title[0].lower() + title[1:] if title[1].islower() else title


def join_words(words: Iterable[str], most: int = 12) -> str:
    """As in "a, b and c"."""
    items = list(words)
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def join_notes(*notes: str | None) -> str | None:
    return "; ".join(filter(None, notes)) or None


def sentence(text: str) -> str:
    """A phrase of ours with a capital and a full stop. A `Message` keeps its settings."""
    first, *rest = Message(text).parts
    first = first[:1].upper() + first[1:] if isinstance(first, str) else first
    return Message(first, *rest, "" if text.endswith((".", "?")) else ".")
