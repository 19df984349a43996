"""Which session is best by the objectives, and which others may be as good."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from analysis.catalogue import FIGURES, FRACTION, Better, Group
from analysis.compare.differences import answer_alike, difference, within_uncertainty
from analysis.requirements import PRIORITIES, Requirements
from analysis.resources.memory import why_memory_differs
from analysis.results import SessionEvaluation
from core.figure import Figure
from metrics.propagation import bounds

COST = "cost.per_decision"
CLOSE_SHARE = 0.05  # A smaller gap counts for nothing where no uncertainty tells otherwise.
_CLOSE_POINTS = 0.01
_UNEVEN_DATASETS = 0.02  # The gap in a class's share from which accuracy would favour a dataset.


@dataclass(frozen=True)
class Objectives:
    figures: tuple[str, ...]  # The one that ranks comes first.
    falling: int = 0  # In the first so many, a tie within the uncertainty falls to the next.


@dataclass(frozen=True)
class Rival:
    """A session that the winner is not shown to beat."""

    session: SessionEvaluation
    figure: str | None  # The one that fails to part them. None if all are equal.
    apart: Figure | None = None  # The rival's less the winner's.


@dataclass(frozen=True)
class Standings:
    ranked: tuple[SessionEvaluation, ...]  # The winner comes first.
    rivals: tuple[Rival, ...]
    tied_in: tuple[str, ...]  # The priorities that could not decide.
    tied_with: tuple[SessionEvaluation, ...]  # Those that tie with the winner in all of them.
    deciding: str

    @property
    def best(self) -> SessionEvaluation:
        return self.ranked[0]


def choose_objectives(
    sessions: Sequence[SessionEvaluation],
    candidates: Sequence[SessionEvaluation],
    requirements: Requirements,
) -> Objectives:
    """The stated priorities, and then the usual ones, as far as the sessions know them."""

    def known(name: str) -> int:
        return sum(badness(one, name) is not None for one in sessions)

    def usefulness(name: str) -> tuple[int, bool]:
        usable = sum(badness(one, name) is not None for one in candidates or sessions)
        return usable, known(name) > 0

    # Errors with no price would look free, so then the cost cannot weigh the errors.
    has_unpriced = any(one.cost and one.cost.unpriced for one in sessions)
    prices_errors = (
        known(COST) and not has_unpriced and any(o.errors_have_a_price for o in sessions)
    )
    setups = [one.analysis.setup for one in sessions]
    is_memory_alike = not any(why_memory_differs(*pair) for pair in combinations(setups, 2))

    def figures_of(word: str) -> list[str]:
        if word == "cost" and (has_unpriced or not known(COST)):
            word = "accuracy"
        names = [max(row, key=usefulness) for row in PRIORITIES.get(word, ((word,),))]
        if word == "energy" and all(one.analysis.is_of_a_product for one in sessions):
            names = ["application.mean_current"]
        if word == "accuracy" and names == ["accuracy.top1"] and _balances_differ(sessions):
            names = ["accuracy.balanced"]
        return [
            name
            for name in names
            if known(name) and (is_memory_alike or FIGURES[name].group is not Group.MEMORY)
        ]

    stated = dict.fromkeys(
        name for word in requirements.priorities or () for name in figures_of(word)
    )
    usual = [word for word in PRIORITIES if word != "accuracy" or not prices_errors]
    names = stated | dict.fromkeys(name for word in usual for name in figures_of(word))
    return Objectives(tuple(names), max(len(stated) - 1, 0))


def _balances_differ(sessions: Sequence[SessionEvaluation]) -> bool:
    shares = [
        dict(zip(one.quality.classes, one.quality.population.shares.tolist(), strict=True))
        for one in sessions
        if one.quality
    ]
    return any(
        abs(share - each.get(name, 0)) > _UNEVEN_DATASETS
        for each in shares[1:]
        for name, share in shares[0].items()
    )


def badness(session: SessionEvaluation, name: str) -> float | None:
    """The figure's value, with its sign such that less is better."""
    value = session.figure(name).value
    if value is None:
        return None
    # Rounded, so that the same errors summed in another order still tie.
    return float(f"{-value if FIGURES[name].better is Better.HIGHER else value:.12g}")


def rank_key(session: SessionEvaluation, names: Sequence[str]) -> list[float]:
    values = (badness(session, name) for name in names)
    return [math.inf if value is None else value for value in values]


def choose(candidates: Sequence[SessionEvaluation], objectives: Objectives) -> Standings | None:
    """None if the candidates have no figure in common to rank them by."""
    names = [
        n for n in objectives.figures if any(badness(one, n) is not None for one in candidates)
    ]
    shared = [n for n in names if sum(badness(one, n) is not None for one in candidates) > 1]
    if not candidates or (len(candidates) > 1 and not shared):
        return None
    pool, tied_in = list(candidates), []
    while len(names) > 1 and names[0] in objectives.figures[: objectives.falling]:
        leader = min(pool, key=lambda one: rank_key(one, names))
        tied = [one for one in pool if one is leader or _are_tied(one, leader, names[0])]
        if len(tied) == 1:
            break
        pool = tied
        tied_in.append(names.pop(0))
    pool.sort(key=lambda one: rank_key(one, [*names, *tied_in]))
    others = [one for one in candidates if all(one is not member for member in pool)]
    others.sort(key=lambda one: rank_key(one, objectives.figures))
    best, *tied = pool
    rivals = [_as_doubtful_tie(one, best, tied_in) or _as_rival(one, best, names) for one in tied]
    known = [name for name in names if badness(best, name) is not None]
    parting = (n for n in known if tied and badness(best, n) != badness(tied[0], n))
    deciding = next(parting, known[0] if known else "")
    if not tied_in:
        tied_in = known[: known.index(deciding)] if known else []
        tied = [one for one in tied if rank_key(one, tied_in) == rank_key(best, tied_in)]
    return Standings(
        (*pool, *others), tuple(filter(None, rivals)), tuple(tied_in), tuple(tied), deciding
    )


def _are_tied(first: SessionEvaluation, second: SessionEvaluation, name: str) -> bool:
    apart = difference(first, second, name)
    if apart.value is None:
        return False
    if bounds(apart) is None and FIGURES[name].group is not Group.MEMORY:
        return abs(apart.value) <= CLOSE_SHARE * abs(second.figures[name].value or 0)
    return apart.value == 0 or within_uncertainty(apart)


def _as_doubtful_tie(
    session: SessionEvaluation, best: SessionEvaluation, tied_in: Sequence[str]
) -> Rival | None:
    """With few inputs everything ties, even a session that is far ahead in a higher priority."""
    for name in tied_in:
        if rank_key(session, [name]) < rank_key(best, [name]):
            apart = difference(session, best, name)
            if not _is_settled_tie(session, best, name, apart):
                return Rival(session, name, apart)
    return None


def _as_rival(
    session: SessionEvaluation, best: SessionEvaluation, names: Sequence[str]
) -> Rival | None:
    """None if the first objective that parts them clearly favours the winner."""
    for place, name in enumerate(names):
        own, winning = badness(session, name), badness(best, name)
        if own is None and winning is not None:
            # It might be as good in this, which matters if it is better in what comes next.
            rest = [later for later in names[place + 1 :] if badness(session, later) is not None]
            is_ahead = rank_key(session, rest) < rank_key(best, rest)
            return Rival(session, name) if is_ahead else None
        if own is None or winning is None:
            continue
        apart = difference(session, best, name)
        if own != winning:
            return Rival(session, name, apart) if _are_tied(session, best, name) else None
        if not _is_settled_tie(session, best, name, apart):
            return Rival(session, name, apart)
    return Rival(session, None)


def _is_settled_tie(
    session: SessionEvaluation, best: SessionEvaluation, name: str, apart: Figure
) -> bool:
    """Equal results may still hide a difference, if the inputs were few."""
    if FIGURES[name].group not in (Group.QUALITY, Group.COST) or answer_alike(session, best):
        return True
    return (apart.uncertainty or 0) <= negligible_difference(best, name)


def negligible_difference(session: SessionEvaluation, name: str) -> float:
    if FIGURES[name].measure == FRACTION:
        return _CLOSE_POINTS
    return CLOSE_SHARE * abs(session.figures[name].value or 0)
