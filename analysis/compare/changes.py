"""The change in every figure from a baseline session, beside the tags that changed."""

from collections.abc import Sequence
from pathlib import Path

from analysis.catalogue import FIGURES, SETTING, Better
from analysis.compare.differences import difference, within_uncertainty
from analysis.compare.setup_differences import describe_conditions
from analysis.resolved import are_related
from analysis.results import Change, Sensitivity, SessionEvaluation
from analysis.session import SessionAnalysis
from core.errors import InputError, suggest
from recordings.contents import Status

_MUST_MATCH = ("origin", "measured rail")


def find_baseline(sessions: Sequence[SessionEvaluation], name: str | None) -> SessionEvaluation:
    """The session of this name or path. By default the float model among variants, or the first."""
    if name is None:
        floats = (one for one in sessions if _is_float_twin(one.analysis, sessions[0].analysis))
        return next(floats, sessions[0])
    for found in (
        [one for one in sessions if one.name == name],
        [one for one in sessions if one.analysis.path.resolve() == Path(name).resolve()],
        [one for one in sessions if one.analysis.path.name == name],
    ):
        if len(found) == 1:
            return found[0]
    hint = suggest(name, (session.name for session in sessions))
    raise InputError(f'The baseline "{name}" is not among the sessions. {hint}')


def _is_float_twin(session: SessionAnalysis, variant: SessionAnalysis) -> bool:
    is_float = session.tags.get("precision") == "float32" != variant.tags.get("precision")
    return is_float and session.tags.get("variant_of", "") == variant.tags.get("variant_of")


def last_comparable(
    session: SessionAnalysis, earlier: Sequence[SessionAnalysis]
) -> SessionAnalysis | None:
    """The last complete run of the same task, if possible under the same conditions.

    For a quantised variant it is the run of the float model.
    """
    own = describe_conditions(session.setup)
    candidates = [
        one
        for one in reversed(earlier)
        if one.path != session.path
        and one.status is Status.COMPLETE
        and are_related(one, session)
        and (one.setup.model is None) == (session.setup.model is None)
        and all(describe_conditions(one.setup)[aspect] == own[aspect] for aspect in _MUST_MATCH)
    ]
    if twins := [one for one in candidates if _is_float_twin(one, session)]:
        return twins[0]
    alike = (one for one in candidates if describe_conditions(one.setup) == own)
    return next(alike, candidates[0] if candidates else None)


def changes_from(session: SessionEvaluation, baseline: SessionEvaluation) -> Sensitivity:
    """Of every figure that both know, each with its margin."""
    own, base = session.analysis.tags, baseline.analysis.tags
    tags = {key: (base.get(key), own.get(key)) for key in sorted({*own, *base})}
    changes = []
    for name in session.figures:
        kind, apart = FIGURES[name], difference(session, baseline, name)
        if apart.value is None:
            continue
        before, is_chance = baseline.figure(name).value, within_uncertainty(apart)
        size = abs(before) if before and kind.measure != SETTING else None
        is_judged = bool(apart.value) and not is_chance and kind.better is not Better.NEITHER
        changes.append(
            Change(
                name,
                apart,
                apart.value / size if size else None,
                is_chance,
                apart.uncertainty / size if size and apart.uncertainty is not None else None,
                (apart.value > 0) == (kind.better is Better.HIGHER) if is_judged else None,
            )
        )
    changed_tags = {key: pair for key, pair in tags.items() if pair[0] != pair[1]}
    return Sensitivity(session.name, baseline.name, changed_tags, tuple(changes))
