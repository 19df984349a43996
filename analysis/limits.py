"""Whether a figure meets its limit."""

import math
from collections.abc import Iterable

from analysis.formatting import format_figure, format_value, title_in_sentence
from analysis.requirements import Limit
from analysis.results import LimitCheck, Verdict
from core.figure import Figure
from metrics.propagation import bounds


def format_limit(limit: Limit, unit: str) -> str:
    relation = limit.relation.replace("<=", "≤").replace(">=", "≥")
    return f"{relation} {format_value(limit.bound, limit.figure, unit)}"


def check_limit(limit: Limit, figure: Figure) -> LimitCheck:
    title, bound = title_in_sentence(limit.figure), format_limit(limit, figure.unit)
    if figure.value is None:
        text = f"{title} cannot be judged against {bound}, since {figure.reason}"
        return LimitCheck(limit, figure, Verdict.UNKNOWN, text, limit.bound)
    ends = bounds(figure) or (figure.value, figure.value)
    ends_allowed = sum(limit.allows(end) for end in ends)
    verdict = (Verdict.FAIL, Verdict.MARGINAL, Verdict.PASS)[ends_allowed]
    verb = ("fails", "straddles", "meets")[ends_allowed]
    value = format_figure(figure, limit.figure)
    text = f"{title} of {value} {verb} the limit of {bound}"
    if verdict is Verdict.MARGINAL and math.isinf(ends[1]):
        text = f"{title} of {value} is not shown to be {bound}, since too few runs bound it"
    return LimitCheck(limit, figure, verdict, text, limit.bound)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=list(Verdict).index, default=Verdict.PASS)
