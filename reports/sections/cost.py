"""What the errors cost, and what another threshold would save."""

from collections.abc import Iterator

from analysis.formatting import format_percent, join_words
from analysis.results import Cost, Evaluation
from core.figure import Figure
from reports.document import Block, Paragraph, Points, Section, Table, section
from reports.plots.quality import threshold_plots
from reports.tables import (
    by_session,
    figure_column,
    figure_tables,
    from_columns,
    known_figures,
    plain_column,
    session_column,
    session_plots,
    stacked,
    unknown_figures,
)

_FIGURES = ("cost.total", "cost.per_decision", "cost.per_year", "cost.running", "cost.no_model")
_THRESHOLDS = ("threshold.default", "threshold.cheapest", "threshold.cheapest_raw")
_LISTED = 12
_MOST_PLOTS = 6


def cost_section(evaluation: Evaluation) -> Section:
    return section("Cost", _blocks(evaluation))


def _blocks(evaluation: Evaluation) -> Iterator[Block]:
    sessions, requirements = evaluation.sessions, evaluation.requirements
    if not known_figures(sessions, _FIGURES):
        return
    shares = [f"{name} {format_percent(share)}" for name, share in requirements.prevalence.items()]
    field = f"the field's prevalence ({join_words(shares)})" if shares else "the tested prevalence"
    running = " Energy and batteries are priced in." if requirements.prices_energy else ""
    yield Paragraph(f"The cost of a decision is the one expected at {field}.{running}")
    yield from figure_tables(sessions, _FIGURES)
    yield unknown_figures("", sessions, ["cost.per_decision"])
    yield Points("", tuple(("", text) for text in evaluation.comparison.crossovers))
    tables = {
        one.name: _errors_table(one.cost, requirements.currency) for one in sessions if one.cost
    }
    yield from stacked(tables, sessions)
    yield from _tuning(evaluation)


def _errors_table(cost: Cost, currency: str) -> Table:
    errors = cost.errors[:_LISTED]
    cut = f" Only the {_LISTED} most expensive are listed." if len(cost.errors) > _LISTED else ""
    amounts = {
        "Price": [error.price for error in errors],
        "Over the dataset": [error.total for error in errors],
        "Per decision": [error.per_decision for error in errors],
    }
    return from_columns(
        "Priced errors",
        [
            plain_column(
                "What happened",
                (error.words + f" ({error.outcome})" * bool(error.outcome) for error in errors),
            ),
            plain_column("Count", (error.count for error in errors)),
            *(
                figure_column(name, [Figure(value, currency) for value in values], "cost.total")
                for name, values in amounts.items()
            ),
        ],
        f"Per decision = price × the error's share of its class × the class's prevalence.{cut}",
    )


def _tuning(evaluation: Evaluation) -> Iterator[Block]:
    sessions, comparison = evaluation.sessions, evaluation.comparison
    tuned = [one for one in sessions if one.cost and one.cost.tuning]
    if not tuned:
        return
    tunings = {one.name: one.cost.tuning for one in tuned if one.cost and one.cost.tuning}
    defaults = [tuning.default_cost for tuning in tunings.values()]
    yield from_columns(
        "Threshold",
        [
            plain_column("Session", (one.name for one in tuned)),
            *(session_column(tuned, name) for name in known_figures(tuned, _THRESHOLDS)),
            figure_column("Cost by default", defaults, "cost.tuned"),
            figure_column("Cost held out", [o.figures["cost.tuned"] for o in tuned], "cost.tuned"),
            plain_column(
                "Real gain", ("yes" if each.real_gain else "no" for each in tunings.values())
            ),
        ],
        "Costs are of the errors alone, per decision. For the held-out cost, each fifth of the "
        "inputs is decided at the threshold that the other four fifths chose.",
    )
    texts = {name: each.text for name, each in tunings.items() if each.real_gain}
    if len(tuned) > _MOST_PLOTS:  # Only those that the choice depends on.
        notable = {comparison.recommended or tuned[0].name, *comparison.rivals, *texts}
        tuned = [one for one in tuned if one.name in notable]
    yield from session_plots(
        threshold_plots,
        tuned,
        "Cost per decision against threshold, over all inputs. Its minimum is optimistic.",
        most=_MOST_PLOTS,
    )
    yield by_session("", sessions, lambda one: [texts.get(one.name)])
