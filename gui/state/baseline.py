"""What the open sessions are compared with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from analysis.compare.changes import last_comparable
from analysis.evaluate import evaluate
from analysis.requirements import Requirements
from analysis.results import Evaluation
from analysis.session import SessionAnalysis, analyse_session
from core.errors import InputError
from core.progress import OnProgress, Progress
from recordings.session import are_whole_folders, open_session, session_files
from recordings.writer import SESSION


@dataclass(frozen=True)
class BaselineChoice:
    """The user's choice comes first, then the run before the last, and then the report's own."""

    chosen: Path | None = None  # An open session, or a folder.
    in_folder: tuple[SessionAnalysis, ...] = ()  # They are paired with the open ones by name.
    last_run: Path | None = None

    def after_run(self, path: Path | None) -> "BaselineChoice":
        """A folder that has no session of the run's name would leave it with no baseline."""
        if path and self.in_folder and all(it.path.stem != path.stem for it in self.in_folder):
            return BaselineChoice(last_run=path)
        return replace(self, last_run=path)

    def evaluate(
        self, analyses: Sequence[SessionAnalysis], requirements: Requirements
    ) -> Evaluation:
        paths, stems = [each.path for each in analyses], {each.path.stem for each in analyses}
        own = {path.resolve() for path in paths}
        outside = [each for each in self.in_folder if each.path.resolve() not in own]
        earlier = [each for each in outside if each.path.stem in stems]
        if earlier and are_whole_folders(paths):
            earlier = outside  # A model that has no new run must not go unnoticed.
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
