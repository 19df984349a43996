"""The cost ratio at which the winner changes."""

from collections.abc import Sequence

from analysis.formatting import error_in_words, format_value
from analysis.results import SessionEvaluation
from metrics.cost import crossovers

_Error = tuple[str, str]


def describe_crossovers(sessions: Sequence[SessionEvaluation]) -> tuple[str, ...]:
    """The price of one error moves, and all others stay. `sessions` are those that could win."""
    priced = [each for each in sessions if each.figures["cost.per_decision"].value is not None]
    errors = (
        _leading_errors(priced[0]) if len(priced) > 1 and priced[0].errors_have_a_price else None
    )
    if errors is None:
        return ()
    (moved, price), (other, other_price) = errors
    rates = [_field_rate(each, moved) for each in priced]
    fixed = [
        (each.figures["cost.per_decision"].value or 0) - price * rate
        for each, rate in zip(priced, rates, strict=True)
    ]
    words, other_words = f'"{error_in_words(*moved)}"', f'"{error_in_words(*other)}"'
    sentences = []
    for crossover in crossovers(fixed, rates):
        where = f"costs {_rounded(crossover.price)}"
        if other_price > 0:
            where = (
                f"costs {_rounded(crossover.price / other_price)} times as much as {other_words} "
                f"(the ratio is now {_rounded(price / other_price)})"
            )
        sentences.append(
            f"The winner changes when {words} {where}: {priced[crossover.cheapest_below].name} "
            f"is cheaper below that, and {priced[crossover.cheapest_above].name} above."
        )
    # With the same count of that error, only chance keeps the order at a high price.
    is_sure = len(set(rates)) == len(rates)
    stays = f"At these thresholds the winner stays the same, whatever the price of {words}."
    return tuple(sentences or [stays] * is_sure)


def _rounded(value: float) -> str:
    return format_value(float(f"{value:.3g}"))


def _leading_errors(session: SessionEvaluation) -> list[tuple[_Error, float]] | None:
    """The two most expensive, and their prices. Of two classes, a missed positive comes first."""
    if session.cost is None or session.quality is None or session.cost.unpriced:
        return None
    classes, pricing = session.quality.classes, session.cost.pricing
    if pricing.prices is None or not pricing.extremes:
        return None
    errors = [
        ((classes[truth], classes[said]), float(pricing.prices[truth, said]))
        for truth, said in pricing.extremes[:2]
    ]
    if len(classes) == 2 and errors[0][0][0] != session.quality.positive:
        errors.reverse()
    return errors


def _field_rate(session: SessionEvaluation, error: _Error) -> float:
    quality, cost = session.quality, session.cost
    if not quality or not cost or quality.confusion is None or set(error) - set(quality.classes):
        return 0.0
    truth, said = (quality.classes.index(name) for name in error)
    row = quality.confusion[truth]
    return float(cost.population.shares[truth] * row[said] / max(row.sum(), 1))
