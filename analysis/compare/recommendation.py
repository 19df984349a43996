"""Which model to ship, why not the others, and how sure that is."""

from collections.abc import Iterator, Sequence
from itertools import compress

from analysis.catalogue import FIGURES, Better, Group
from analysis.compare.crossover import describe_crossovers
from analysis.compare.differences import difference, paired_outcomes, within_uncertainty
from analysis.compare.more_inputs import inputs_to_separate
from analysis.compare.ranking import (
    CLOSE_SHARE,
    COST,
    Objectives,
    Rival,
    Standings,
    badness,
    choose,
    choose_objectives,
    rank_key,
)
from analysis.compare.setup_differences import find_differences
from analysis.formatting import (
    format_brief,
    format_column,
    format_difference,
    format_percent,
    format_value,
    join_words,
    sentence,
    title_in_sentence,
)
from analysis.quality.decisions import ThresholdSource
from analysis.requirements import Requirements
from analysis.resolved import group_by_task
from analysis.results import Comparison, SessionEvaluation, Verdict
from metrics.pareto import pareto_front
from recordings.contents import Origin, Status

Sessions = Sequence[SessionEvaluation]

_MOST_NAMED = 3
_OF_ONE = {
    Verdict.PASS: "meets every limit",
    Verdict.MARGINAL: "is marginal, and does not pass",
    Verdict.UNKNOWN: "cannot be judged",
    Verdict.FAIL: "fails",
}


def compare(sessions: Sessions, requirements: Requirements) -> Comparison:
    """Without the changes from a baseline."""
    tasks = group_by_task([one.analysis for one in sessions])
    obstacles = {one.name: _obstacles(one, sessions, requirements) for one in sessions}
    candidates = [one for one in sessions if not obstacles[one.name]]
    objectives = choose_objectives(sessions, candidates, requirements)
    no_ranking = _why_no_cost(sessions, requirements)
    can_rank = len(sessions) == 1 or (len(tasks) == 1 and not no_ranking)
    choice = choose(candidates, objectives) if can_rank else None
    if choice and (no_ranking := _why_origins_cannot_rank(choice)):
        choice, can_rank = None, False
    hopeful = _best_if_settled(sessions, candidates, objectives) if can_rank else None
    rivals = [*choice.rivals, *_cheaper_by_known_prices(choice)] if choice else []
    doubts = list(dict.fromkeys(rival.session.name for rival in rivals))
    if len(sessions) == 1:
        headline, decision = _of_one(sessions[0], obstacles[sessions[0].name])
        remarks: list[str | None] = []
    elif len(tasks) > 1:
        headline = "No winner: these sessions are of different tasks"
        kinds = "; ".join(join_words((one.name for one in task), _MOST_NAMED) for task in tasks[:6])
        decision, remarks = f"Only models of one task can be ranked. The tasks are: {kinds}.", []
    elif choice is None:
        headline = "No winner" if candidates else "No model can be recommended"
        headline += f" yet ({hopeful.name} leads, but is marginal)" if hopeful else ""
        decision, remarks = (
            (candidates and no_ranking) or _why_none(sessions, candidates),
            [_if_settled(hopeful)],
        )
    else:
        headline = f"Recommended: {choice.best.name}"
        if hopeful:
            headline += f" (but {hopeful.name} may be better)"
        elif doubts:
            headline += f" (too close to call against {join_words(doubts, _MOST_NAMED)})"
        decision = _decision(choice, sessions, is_sure=not (doubts or hopeful))
        remarks = [
            _if_settled(hopeful),
            *(_doubt(choice.best, rivals[0], objectives) if rivals else ()),
            _caution(choice, sessions, objectives),
        ]
    scores = [[badness(one, name) for name in objectives.figures] for one in sessions]
    ranked = choice.ranked if choice else ()
    return Comparison(
        objectives=objectives.figures,
        pareto=tuple(sessions[index].name for index in pareto_front(scores) if len(tasks) == 1),
        recommended=ranked[0].name if ranked else None,
        runner_up=ranked[1].name if ranked[1:] else None,
        too_close_to_call=bool(choice and (doubts or hopeful)),
        rivals=(*([hopeful.name] if hopeful and choice else []), *doubts),
        headline=headline,
        explanation=" ".join(filter(None, [decision.strip(), *remarks])),
        reasons_against={
            one.name: reason
            for one in sessions
            if (reason := _against(one, obstacles[one.name], choice, objectives))
        },
        crossovers=describe_crossovers(ranked),
        differences=find_differences(sessions),
    )


def _obstacles(
    session: SessionEvaluation, sessions: Sessions, requirements: Requirements
) -> list[str]:
    found = [check.text for check in session.checks if check.verdict is not Verdict.PASS]
    if session.analysis.status is not Status.COMPLETE:
        found.insert(0, f"its run is incomplete ({session.analysis.status})")
    # Where faults are rare, never raising an alarm would win on accuracy.
    answers = _answers_given(session)
    is_alone = len(answers) == 1 and any(len(_answers_given(one)) > 1 for one in sessions)
    if is_alone and not session.errors_have_a_price:
        found.append(f"it answers {answers[0]} whatever the input")
    if session.analysis.why_order_is_wrong and len(sessions) > 1:
        found.append("its classes seem to be in the wrong order")
    for name, kind in (("memory.flash_share", "flash"), ("memory.ram_share", "RAM")):
        if (session.figures[name].value or 0) > 1 and len(sessions) > 1:
            found.append(f"it does not fit in the chip's {kind}")
    latency_s, period_s = session.figures["latency.p50"].value, requirements.decision_period_s
    if latency_s and period_s and latency_s > period_s and len(sessions) > 1:
        found.append("it is too slow for the stated decisions_per_day")
    return found


def _answers_given(session: SessionEvaluation) -> list[str]:
    """Empty unless it was tried on more than one class."""
    quality = session.quality
    if quality is None or quality.confusion is None or (quality.population.counts > 0).sum() < 2:
        return []
    return list(compress(quality.classes, quality.confusion.sum(axis=0).tolist()))


def _why_no_cost(sessions: Sessions, requirements: Requirements) -> str | None:
    """Where errors have prices, no other figure may rank in the cost's place unasked."""
    priced = [one for one in sessions if one.errors_have_a_price and _answers_given(one)]
    is_leading = (requirements.priorities or ("cost",))[0] == "cost"
    if not (is_leading and priced) or any(badness(one, COST) is not None for one in sessions):
        return None
    return f"The cost that should rank them is unknown, since {priced[0].figures[COST].reason}."


def _why_origins_cannot_rank(choice: Standings) -> str | None:
    """The virtual bench's answers and memory are real, but its time and current are not."""
    simulated = [one.name for one in choice.ranked if one.analysis.setup.origin is Origin.SIMULATED]
    if not 0 < len(simulated) < len(choice.ranked) or not choice.deciding:
        return None
    is_priced = choice.deciding == COST and choice.best.figures["cost.running"].value is not None
    if (
        FIGURES[choice.deciding].group in (Group.QUALITY, Group.COST, Group.MEMORY)
        and not is_priced
    ):
        return None
    return (
        f"The {title_in_sentence(choice.deciding)} would decide, but that of "
        f"{join_words(simulated, _MOST_NAMED)} is simulated, and the others are real."
    )


def _best_if_settled(
    sessions: Sessions, candidates: Sessions, objectives: Objectives
) -> SessionEvaluation | None:
    """The marginal session that would win if it met its limits, as it may."""
    marginal = [one for one in sessions if one.verdict is Verdict.MARGINAL]
    choice = choose([*candidates, *marginal], objectives) if marginal else None
    return choice.best if choice and choice.best.verdict is Verdict.MARGINAL else None


def _if_settled(hopeful: SessionEvaluation | None) -> str | None:
    if hopeful is None:
        return None
    texts = (check.text for check in hopeful.checks if check.verdict is Verdict.MARGINAL)
    return f"{hopeful.name} would rank first, but is only marginal: its {'; its '.join(texts)}."


def _cheaper_by_known_prices(choice: Standings) -> Iterator[Rival]:
    """When accuracy ranks because some errors have no price, those that have one still count."""
    if any(one.cost and one.cost.unpriced for one in choice.ranked):
        for one in choice.ranked[1:]:
            if rank_key(one, [COST]) < rank_key(choice.best, [COST]):
                yield Rival(one, COST, difference(one, choice.best, COST))


def _of_one(session: SessionEvaluation, obstacles: Sequence[str]) -> tuple[str, str]:
    if not session.checks and not obstacles:
        headline = f"{session.name}: no limits were set"
        text = "A verdict needs limits, which a requirements file gives."
    else:
        headline = f"{session.name} {_OF_ONE[session.verdict]}"
        text = sentence("; ".join(obstacles or [one.text for one in session.checks]))
        if not obstacles and len(session.checks) >= _MOST_NAMED:
            text = f"It is inside all {len(session.checks)} limits, by more than each margin."
    if tuned := _tuned_threshold(session):
        text += f" It is judged at its cheapest threshold: ship {session.name} at {tuned}."
    return headline, text


def _tuned_threshold(session: SessionEvaluation) -> str | None:
    if session.quality is None or session.quality.threshold_source is not ThresholdSource.TUNED:
        return None
    return format_brief(session.figures["threshold.cheapest"], "threshold.cheapest")


def _why_none(sessions: Sessions, candidates: Sessions) -> str:
    if candidates:
        return "The sessions share no figure by which to rank them."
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


def _decision(choice: Standings, sessions: Sessions, is_sure: bool) -> str:
    """What to do and why, in two sentences."""
    best, tuned = choice.best, _tuned_threshold(choice.best)
    action = f"Ship {best.name}." if is_sure else ""  # The headline already names a close choice.
    if tuned:
        verb = f"Ship {best.name}" if is_sure else "It is judged"
        action = f"{verb} at {tuned}, its cheapest threshold."
    if len(choice.ranked) == 1:
        is_alone = best.checks and sum(one.verdict is Verdict.PASS for one in sessions) == 1
        return (
            f"{action} {'It alone meets every limit.' if is_alone else 'The others are ruled out.'}"
        )
    text = f"it has the {_merit(best, choice.deciding)}"
    if all(badness(one, choice.deciding) is None for one in choice.ranked[1:]):
        value = format_brief(best.figures[choice.deciding], choice.deciding)
        text = f"it alone has a known {title_in_sentence(choice.deciding)}, {value}"
    elif choice.tied_in:
        ties = join_words(map(title_in_sentence, choice.tied_in))
        others = join_words((one.name for one in choice.tied_with), 2 * _MOST_NAMED)
        text = f"it ties with {others} in {ties}, and {text.removeprefix('it ')}"
    return f"{action} {sentence('of those that meet every limit, ' * bool(best.checks) + text)}"


def _merit(session: SessionEvaluation, name: str) -> str:
    extreme = "highest" if FIGURES[name].better is Better.HIGHER else "lowest"
    text = f"{extreme} {title_in_sentence(name)}, {format_brief(session.figures[name], name)}"
    yearly = session.figures["cost.per_year"]
    if name == COST and yearly.value is not None:
        text += f" ({format_brief(yearly, 'cost.per_year')} a device-year)"
    return text


def _doubt(best: SessionEvaluation, rival: Rival, objectives: Objectives) -> Iterator[str]:
    other, name, apart = rival.session, rival.figure, rival.apart
    if name is None:
        yield f"But nothing that was recorded sets it apart from {other.name}."
    elif apart is None:
        yield f"But the {title_in_sentence(name)} of {other.name} is unknown."
    elif name not in objectives.figures:
        yield f"But the errors that have a price cost less with {other.name}."
    elif within_uncertainty(apart):
        test = "a paired test" if paired_outcomes(best, other, name) else "the uncertainty"
        by = format_difference(apart, name)
        yield (
            f"But {test} cannot separate it from {other.name}, whose {title_in_sentence(name)} "
            f"differs by {by}."
            if apart.value
            else f"But so few inputs may hide a difference from {other.name} ({by})."
        )
        if more := inputs_to_separate(other, best, name, apart):
            yield sentence(f"{more} would settle it")
    else:
        yield (
            f"But {other.name} is within {format_value(100 * CLOSE_SHARE)} % of it, "
            f"and the uncertainty of the {title_in_sentence(name)} is not known."
        )
    if savings := list(_savings(other, best, objectives)):
        yield f"Choosing {other.name} would mean {join_words(savings)}."


def _savings(
    rival: SessionEvaluation, best: SessionEvaluation, objectives: Objectives
) -> Iterator[str]:
    """What speaks for the rival, as far as it matters to the product.

    Energy is that of a whole decision where it is known. Time or memory to spare within a limit
    is worth nothing.
    """
    spare = {FIGURES[check.limit.figure].group for check in best.checks} - {Group.ENERGY}
    for name in objectives.figures:
        kind, apart, spent = FIGURES[name], difference(best, rival, name), badness(best, name)
        if kind.group in (Group.COST, Group.QUALITY, *spare) or kind.better is Better.HIGHER:
            continue
        if spent and not within_uncertainty(apart) and (apart.value or 0) / spent >= CLOSE_SHARE:
            yield f"{format_percent((apart.value or 0) / spent)} less {title_in_sentence(name)}"


def _caution(choice: Standings, sessions: Sessions, objectives: Objectives) -> str | None:
    """What the leading objective is blind to."""
    best, leading = choice.best, objectives.figures[:1]
    if any(one.cost and one.cost.unpriced for one in sessions):
        return (
            "Some errors have no price, so cost cannot rank the models. "
            "Price them, or set default_error_cost, which is 0 if they are free."
        )
    if best.errors_have_a_price or len(choice.ranked) == 1:
        return None
    if leading == (COST,):
        return "Errors have no price, so they count for nothing in this cost."
    if leading == ("accuracy.top1",) and best.quality and not best.quality.is_balanced:
        return "With classes this unequal, accuracy can mislead: put a price on each error."
    return None


def _against(
    session: SessionEvaluation,
    obstacles: Sequence[str],
    choice: Standings | None,
    objectives: Objectives,
) -> str | None:
    if obstacles:
        return sentence("; ".join(obstacles))
    if choice is None or session is choice.best:
        return None
    best, reasons = choice.best, []
    for name in objectives.figures:
        own, winning, title = badness(session, name), badness(best, name), title_in_sentence(name)
        if own is None and winning is not None:
            reasons.append(f"the {title} is unknown")
        elif own is not None and winning is not None and own > winning:
            is_tie = within_uncertainty(difference(session, best, name))
            if is_tie and name in choice.tied_in:
                continue
            unit, cells = format_column([session.figures[name], best.figures[name]], name)
            against = " against ".join(f"{cell.number} {unit}".strip() for cell in cells)
            against += ", which is within the uncertainty" * is_tie
            return sentence(", and ".join([*reasons, f"the {title} is {against}"]))
    return sentence(", and ".join(reasons) or f"it ties with {best.name}")
