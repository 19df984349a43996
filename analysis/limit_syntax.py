"""A limit, and how it is read from text such as "<= 50 ms" or "<= baseline + 3 %"."""

import math
import operator
import re
import unicodedata
from dataclasses import dataclass
from enum import StrEnum

from analysis.catalogue import FIGURES, FRACTION, MONEY, STATE_QUANTITIES, state_figure
from core.errors import InputError, suggest
from core.settings import refuse_thousands
from core.units import parse_quantity

_RELATIONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


class Reference(StrEnum):
    """What a limit's bound is counted from."""

    ZERO = "zero"
    BASELINE = "baseline"  # The bound is added to the baseline's value.
    SHARE_OF_BASELINE = "share of baseline"  # The bound is a share of it, and is added likewise.


@dataclass(frozen=True)
class Limit:
    figure: str
    relation: str  # "<=", ">=", "<" or ">".
    bound: float
    reference: Reference = Reference.ZERO

    @property
    def is_relative(self) -> bool:
        return self.reference is not Reference.ZERO

    def allows(self, value: float) -> bool:
        # 45 of 50 is 90 % exactly, whatever the last bit of the division says.
        if math.isclose(value, self.bound, rel_tol=1e-12):
            value = self.bound
        return bool(_RELATIONS[self.relation](value, self.bound))


def _check_figure(name: str) -> None:
    if name not in FIGURES:
        state = name.split(".")[1] if name.count(".") > 1 else "NAME"
        of_state = [state_figure(state, quantity) for quantity in STATE_QUANTITIES]
        raise ValueError(f'"{name}" is not a figure. {suggest(name, [*FIGURES, *of_state])}')


def parse_limit(figure: str, text: str, currency: str) -> Limit:
    _check_figure(figure)
    kind = FIGURES[figure]
    plain = unicodedata.normalize("NFKC", text).strip()
    plain = plain.replace("≤", "<=").replace("≥", ">=").replace("−", "-")
    match = re.fullmatch(r"(<=|>=|<|>)\s*(.+)", plain)
    if not match:
        raise ValueError(
            f'The limit on {figure}, "{text}", must begin with <=, >=, < or >, as in "<= 50 ms".'
        )
    relation, quantity, unit, reference = match[1], match[2], kind.unit, Reference.ZERO
    if quantity.lower().startswith("baseline"):
        change = re.fullmatch(r"(?i:baseline)\s*(?:([+-])\s*(.+))?", quantity)
        if not change:
            raise ValueError(f'Write the limit on {figure} like "{relation} baseline + 3 %".')
        if not change[1]:
            return Limit(figure, relation, 0.0, Reference.BASELINE)
        quantity, reference = change[1] + re.sub("points?$", "%", change[2]), Reference.BASELINE
        # Of a figure that is itself a percentage, people mean percentage points.
        if quantity.endswith("%") and kind.measure != FRACTION:
            unit, reference = "", Reference.SHARE_OF_BASELINE
    if kind.measure == MONEY or figure in ("battery.life", "model.macs"):
        refuse_thousands(quantity)
    try:
        bound = parse_quantity(quantity.removesuffix(currency * (kind.measure == MONEY)), unit)
    except InputError as error:
        raise ValueError(f"{figure}: {error}") from error
    if kind.measure == FRACTION and abs(bound) > 1:
        raise ValueError(f'The limit on {figure} is above 100 %. Did you mean "{plain} %"?')
    return Limit(figure, relation, bound, reference)
