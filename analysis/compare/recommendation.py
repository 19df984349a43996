"""Which model to ship, why not the others, and how sure that is."""

import math
from collections.abc import Sequence
from itertools import compress

from analysis.compare.changes import find_baseline, sensitivity
from analysis.compare.crossover import describe_crossovers
from analysis.compare.differences import difference, is_paired, within_uncertainty
from analysis.compare.setup_differences import find_differences, mixed_origins
from analysis.formatting import (
    format_brief,
    format_column,
    format_figure,
    format_percent,
    join_words,
    sentence,
    title_in_sentence,
)
from analysis.results import Comparison, Evaluation, SessionEvaluation, Verdict
from metrics.pareto import pareto_front
from recordings.contents import Status

# Each objective is the first figure of its row that is known. Later rows break ties.
_COST = "cost.per_decision"
_QUALITY = ("accuracy.miou", "accuracy.map", "accuracy.top1", "accuracy.auc")
_OBJECTIVES = (
    (_COST,),
    _QUALITY,
    ("energy.per_decision", "energy.per_inference"),
    ("latency.p50",),
    ("memory.flash",),
    ("memory.ram",),
)
_CLOSE_WITHOUT_UNCERTAINTY = 0.05


def compare(
    sessions: Sequence[SessionEvaluation], baseline_name: str | None, is_sweep: bool
) -> Comparison:
    objectives = _objectives(sessions, is_sweep)
    scores = [[_badness(each, name) for name in objectives] for each in sessions]
    candidates = [each for each in sessions if not _obstacles(each, sessions)]
    ranked = sorted(candidates, key=lambda each: _rank(each, objectives))
    best, runner_up = (*ranked, None, None)[:2]
    if best and runner_up and all(_badness(best, name) is None for name in objectives):
        best = runner_up = None
    doubt = _doubt(best, runner_up, objectives) if best and runner_up else None
    offer = _advantage(runner_up, best, objectives) if doubt and best and runner_up else None
    explanation = [
        _explain(best, runner_up, sessions, objectives),
        doubt,
        offer,
        "No limits were set." if runner_up and not runner_up.checks else None,
        _caution(best, objectives) if best and runner_up else None,
        mixed_origins(sessions),
    ]
    baseline = find_baseline(sessions, baseline_name)
    changes = tuple(sensitivity(each, baseline) for each in sessions if each is not baseline)
    return Comparison(
        objectives,
        tuple(sessions[index].name for index in pareto_front(scores)),
        best.name if best else None,
        runner_up.name if runner_up else None,
        doubt is not None,
        _headline(best, runner_up if doubt else None, sessions),
        " ".join(filter(None, explanation)),
        {
            each.name: _against(each, best, sessions, objectives)
            for each in sessions
            if each is not best
        },
        describe_crossovers(ranked),
        find_differences(sessions),
        baseline.name if changes else None,
        baseline_name is not None or any(each.tags for each in changes),
        changes,
    )


def pareto_axes(evaluation: Evaluation) -> tuple[str, str] | None:
    """The two objectives that show the most, as the x and the y of a plot."""

    def dullness(name: str) -> tuple[bool, int]:
        values = [each.figures[name].value for each in evaluation.sessions]
        return len(set(values) - {None}) < 2, values.count(None)

    objectives = sorted(evaluation.comparison.objectives, key=dullness)
    return (objectives[1], objectives[0]) if len(objectives) > 1 else None


def _objectives(sessions: Sequence[SessionEvaluation], is_sweep: bool) -> tuple[str, ...]:
    usable = {
        name for one in sessions for name, got in one.figures.items() if got.value is not None
    }
    if not is_sweep:  # Only between operating points does the power in sleep differ.
        usable.discard("energy.per_decision")
    if _COST in usable and any(one.errors_have_a_price for one in sessions):
        usable -= set(_QUALITY)  # The cost has weighed the errors already.
    known = ([name for name in row if name in usable] for row in _OBJECTIVES)
    return tuple(names[0] for names in known if names)


def _badness(session: SessionEvaluation, name: str) -> float | None:
    value = session.figures[name].value
    if value is None:
        return None
    # Rounded, so that the same errors summed in another order still tie.
    return float(f"{-value if name.startswith('accuracy.') else value:.12g}")


def _rank(session: SessionEvaluation, objectives: Sequence[str]) -> list[float]:
    values = (_badness(session, name) for name in objectives)
    return [math.inf if value is None else value for value in values]


def _deciding(
    first: SessionEvaluation, second: SessionEvaluation, objectives: Sequence[str]
) -> str | None:
    return next((n for n in objectives if _badness(first, n) != _badness(second, n)), None)


def _obstacles(session: SessionEvaluation, sessions: Sequence[SessionEvaluation]) -> list[str]:
    found = [check.text for check in session.checks if check.verdict is not Verdict.PASS]
    if session.analysis.status is not Status.COMPLETE and (session.checks or len(sessions) > 1):
        found.insert(0, f"its run is incomplete ({session.analysis.status})")
    # Where faults are rare, never raising an alarm would win on accuracy.
    answers = _answers_given(session)
    is_alone = len(answers) == 1 and any(len(_answers_given(one)) > 1 for one in sessions)
    if is_alone and not session.errors_have_a_price:
        found.append(f"it answers {answers[0]} whatever the input")
    return found


def _answers_given(session: SessionEvaluation) -> list[str]:
    """Empty unless it was tried on more than one class."""
    quality = session.quality
    if quality is None or quality.confusion is None or quality.confusion.any(axis=1).sum() < 2:
        return []
    return list(compress(quality.classes, quality.confusion.sum(axis=0).tolist()))


def _caution(best: SessionEvaluation, objectives: Sequence[str]) -> str | None:
    """What the leading objective is blind to."""
    if best.errors_have_a_price:
        return None
    if objectives[0] == _COST:
        return "Errors have no price, so they count for nothing in this cost."
    if objectives[0] == "accuracy.top1" and best.quality and not best.quality.is_balanced:
        return "With classes this unequal, accuracy can mislead: put a price on each error."
    return None


def _doubt(
    best: SessionEvaluation, runner_up: SessionEvaluation, objectives: Sequence[str]
) -> str | None:
    name = _deciding(best, runner_up, objectives)
    if name is None:
        return f"But nothing that was recorded sets it apart from {runner_up.name}."
    apart, title = difference(runner_up, best, name), title_in_sentence(name)
    if apart.value is None:
        return None
    if within_uncertainty(apart):
        test = "a paired test" if is_paired(best, runner_up, name) else "the uncertainty"
        return (
            f"But {test} cannot separate it from {runner_up.name}, whose {title} differs by "
            f"{format_figure(apart, name)}."
        )
    is_small = abs(apart.value) < _CLOSE_WITHOUT_UNCERTAINTY * abs(best.figures[name].value or 0)
    if is_small and apart.uncertainty is None and not name.startswith("memory."):
        return (
            f"But {runner_up.name} is within {_CLOSE_WITHOUT_UNCERTAINTY * 100:.0f} "
            f"% of it, and the uncertainty of the {title} is not known."
        )
    return None


def _advantage(
    runner_up: SessionEvaluation, best: SessionEvaluation, objectives: Sequence[str]
) -> str | None:
    """What speaks for the runner-up, when the ranking cannot."""
    savings = []
    for name in objectives:
        apart, spent = difference(best, runner_up, name), best.figures[name].value
        if name in (_COST, *_QUALITY) or not spent or within_uncertainty(apart):
            continue
        if (share := (apart.value or 0) / spent) >= _CLOSE_WITHOUT_UNCERTAINTY:
            savings.append(f"{format_percent(share)} less {title_in_sentence(name)}")
    return f"Choosing {runner_up.name} would mean {join_words(savings)}." if savings else None


def _headline(
    best: SessionEvaluation | None,
    too_close: SessionEvaluation | None,
    sessions: Sequence[SessionEvaluation],
) -> str:
    if len(sessions) == 1:
        only = sessions[0]
        if not only.checks:
            return f"{only.name}: no limits were set"
        return (
            f"{only.name} "
            + {
                Verdict.PASS: "meets every limit",
                Verdict.MARGINAL: "is marginal, and does not pass",
                Verdict.UNKNOWN: "cannot be judged",
                Verdict.FAIL: "fails",
            }[only.verdict]
        )
    if best is None:
        return "No model can be recommended"
    return f"Recommended: {best.name}" + (
        f" (too close to call against {too_close.name})" if too_close else ""
    )


def _explain(
    best: SessionEvaluation | None,
    runner_up: SessionEvaluation | None,
    sessions: Sequence[SessionEvaluation],
    objectives: Sequence[str],
) -> str:
    has_limits = bool(sessions[0].checks)
    if len(sessions) == 1:
        if not has_limits:
            return "A verdict needs limits, which a requirements file gives."
        texts = _obstacles(sessions[0], sessions) or [one.text for one in sessions[0].checks]
        return sentence("; ".join(texts))
    if best is None:
        return _why_none(sessions)
    if runner_up is None:
        is_alone = sum(one.verdict is Verdict.PASS for one in sessions) == 1
        return "It alone meets every limit." if is_alone else "The others are ruled out."
    known = [name for name in objectives if best.figures[name].value is not None]
    name = _deciding(best, runner_up, known) or known[0]
    text = f"it has the {_merit(best, name)}"
    if name == known[0] and runner_up.figures[name].value is None:
        value = format_brief(best.figures[name], name)
        text = f"it alone has a known {title_in_sentence(name)}, {value}"
    elif name != known[0]:
        text = f"it shares the {_merit(best, known[0])}, with {runner_up.name}, and {text[3:]}"
    if has_limits:
        return f"Of the models that meet every limit, {text}."
    return sentence(text)


def _why_none(sessions: Sequence[SessionEvaluation]) -> str:
    if any(one.verdict is Verdict.PASS for one in sessions):
        return "None has a complete run with figures to rank."
    parts = ["None is shown to meet every limit in a complete run."]
    for verdict, words in (
        (Verdict.FAIL, "Failed"),
        (Verdict.MARGINAL, "Marginal"),
        (Verdict.UNKNOWN, "Could not be judged"),
    ):
        names = (c.limit.figure for one in sessions for c in one.checks if c.verdict is verdict)
        if titles := join_words(map(title_in_sentence, dict.fromkeys(names))):
            parts.append(f"{words}: {titles}.")
    return " ".join(parts)


def _merit(session: SessionEvaluation, name: str) -> str:
    extreme = "highest" if name.startswith("accuracy.") else "lowest"
    text = f"{extreme} {title_in_sentence(name)}, {format_brief(session.figures[name], name)}"
    yearly = session.figures["cost.per_year"]
    if name == "cost.per_decision" and yearly.value is not None:
        text += f" ({format_brief(yearly, 'cost.per_year')} a device-year)"
    return text


def _against(
    session: SessionEvaluation,
    best: SessionEvaluation | None,
    sessions: Sequence[SessionEvaluation],
    objectives: Sequence[str],
) -> str:
    if obstacles := _obstacles(session, sessions):
        return sentence("; ".join(obstacles))
    if best is None:
        return "It has no figure to rank it by."
    reasons = []
    for name in objectives:
        own, winning, title = session.figures[name], best.figures[name], title_in_sentence(name)
        if own.value is None and winning.value is not None:
            reasons.append(f"its {title} is unknown")
        elif own.value is not None and _rank(session, [name]) > _rank(best, [name]):
            unit, cells = format_column([own, winning], name)
            against = " against ".join(f"{cell.number} {unit}".strip() for cell in cells)
            if within_uncertainty(difference(session, best, name)):
                against += ", which is within the uncertainty"
            return sentence(", and ".join([*reasons, f"its {title} is {against}"]))
    return sentence(", and ".join(reasons) or f"it ties with {best.name}, which was named first")
