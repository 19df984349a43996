"""What the open sessions are compared with."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from analysis.compare.changes import last_comparable
from analysis.evaluate import evaluate
from analysis.requirements import Requirements
from analysis.results import Evaluation
from analysis.session import SessionAnalysis, analyse_session
from core.errors import InputError
from core.progress import OnProgress, Progress
from recordings.session import open_session, session_files
from recordings.writer import SESSION


@dataclass(frozen=True)
class BaselineChoice:
    """The user's choice comes first, then the run before the last, and then the report's own."""

    chosen: Path | None = None  # An open session, or a folder.
    in_folder: tuple[SessionAnalysis, ...] = ()  # They are paired with the open ones by name.
    last_run: Path | None = None

    def evaluate(
        self, analyses: Sequence[SessionAnalysis], requirements: Requirements
    ) -> Evaluation:
        paths, stems = [each.path for each in analyses], {each.path.stem for each in analyses}
        own = {path.resolve() for path in paths}
        earlier = [
            it for it in self.in_folder if it.path.stem in stems and it.path.resolve() not in own
        ]
        baseline = self.chosen if self.chosen in paths else None
        if baseline is None and self.last_run in paths:
            index = paths.index(self.last_run)
            comparable = last_comparable(analyses[index], analyses[:index])
            baseline = comparable.path if comparable else None
        name = str(baseline) if baseline and not earlier else None
        return evaluate(analyses, requirements, name, earlier=earlier)


def analyse_folder(
    folder: Path, stems: set[str], on_progress: OnProgress
) -> tuple[SessionAnalysis, ...]:
    paths = list(filter(SESSION.recognise, session_files(folder)))
    if not any(path.stem in stems for path in paths):
        raise InputError(f"No session in {folder} has the name of an open session.")
    analyses = []
    for done, path in enumerate(paths):
        on_progress(Progress(path.stem, done, len(paths)))
        with open_session(path) as session:
            analyses.append(analyse_session(session))
    return tuple(analyses)
