"""Each session's baseline, and what a report says of the changes from it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from analysis.compare.changes import changes_from
from analysis.compare.setup_differences import fairness_warnings, find_differences
from analysis.formatting import join_words
from analysis.results import Comparison, SessionEvaluation, Verdict


def pair_by_file_name(
    sessions: Sequence[SessionEvaluation], earlier: Sequence[SessionEvaluation]
) -> dict[str, SessionEvaluation]:
    """By session, the earlier one of the same file name, if there is one."""
    by_file = {one.analysis.path.stem: one for one in earlier}
    stems = {one.name: one.analysis.path.stem for one in sessions}
    return {name: by_file[stem] for name, stem in stems.items() if stem in by_file}


def with_changes(
    comparison: Comparison,
    sessions: Sequence[SessionEvaluation],
    baselines: Mapping[str, SessionEvaluation],
    is_named: bool,
) -> Comparison:
    changes = tuple(
        changes_from(one, baselines[one.name])
        for one in sessions
        if one.name in baselines and baselines[one.name].name != one.name
    )
    names = list(dict.fromkeys(one.baseline for one in changes))
    if len(names) > 1:
        names = [next(iter(baselines.values())).analysis.path.resolve().parent.name]
    return replace(
        comparison,
        baseline=names[0] if names else None,
        changes_were_asked_for=is_named or any(one.tags for one in changes),
        sensitivity=changes,
    )


def without_new_run(
    earlier: Sequence[SessionEvaluation], baselines: Mapping[str, SessionEvaluation]
) -> tuple[str, ...]:
    paired = {one.name for one in baselines.values()}
    return tuple(one.name for one in earlier if one.name not in paired)


def lead_with_verdicts(
    comparison: Comparison, sessions: Sequence[SessionEvaluation], missing_runs: Sequence[str]
) -> Comparison:
    """A check against earlier runs asks what got worse, and not which model to choose."""
    missed = [one for one in sessions if one.verdict is not Verdict.PASS]
    headline, explanation = "Every session meets every limit", ""
    if names := [*(one.name for one in missed), *(f"{name} (not run)" for name in missing_runs)]:
        headline = f"{len(names)} of {len(sessions) + len(missing_runs)} sessions did not pass"
        explanation = f"Look at {join_words(names)}."
    return replace(
        comparison,
        pareto=(),
        recommended=None,
        runner_up=None,
        too_close_to_call=False,
        rivals=(),
        headline=headline,
        explanation=f"The baseline is {comparison.baseline}. {explanation}".strip(),
        reasons_against={one.name: comparison.reasons_against[one.name] for one in missed},
        crossovers=(),
    )


def pair_warnings(
    sessions: Sequence[SessionEvaluation],
    baselines: Mapping[str, SessionEvaluation],
    gone: Sequence[str],
) -> Iterator[str]:
    pairs = [(baselines[one.name], one) for one in sessions if one.name in baselines]
    warnings = (text for pair in pairs for text in fairness_warnings(find_differences(pair)))
    yield from dict.fromkeys(warnings)
    if lone := [one.name for one in sessions if one.name not in baselines]:
        yield f"The baseline has no session for {join_words(lone)}."
    if gone:
        yield f"Of the baseline's sessions, these have no new run: {join_words(gone)}."
