"""The change in every figure from a baseline session, beside the tags that changed."""

from collections.abc import Sequence
from pathlib import Path

from analysis.catalogue import FIGURES, SETTING
from analysis.compare.differences import difference, within_uncertainty
from analysis.results import Change, Sensitivity, SessionEvaluation
from core.errors import InputError, suggest


def find_baseline(sessions: Sequence[SessionEvaluation], name: str | None) -> SessionEvaluation:
    """The session of this name or path, or else the first."""
    if name is None:
        return sessions[0]
    for found in (
        [one for one in sessions if one.name == name],
        [one for one in sessions if one.analysis.path == Path(name)],
        [one for one in sessions if one.analysis.path.name == name],
    ):
        if len(found) == 1:
            return found[0]
    hint = suggest(name, (session.name for session in sessions))
    raise InputError(f'The baseline "{name}" is not among the sessions. {hint}')


def sensitivity(session: SessionEvaluation, baseline: SessionEvaluation) -> Sensitivity:
    own, base = session.analysis.tags, baseline.analysis.tags
    tags = {key: (base.get(key), own.get(key)) for key in sorted({*own, *base})}
    changes = []
    for name in FIGURES:
        apart, before = difference(session, baseline, name), baseline.figures[name].value
        if apart.value is not None:
            relative = (
                apart.value / abs(before) if before and FIGURES[name].measure != SETTING else None
            )
            changes.append(Change(name, apart, relative, within_uncertainty(apart)))
    changed_tags = {key: pair for key, pair in tags.items() if pair[0] != pair[1]}
    return Sensitivity(session.name, changed_tags, tuple(changes))
