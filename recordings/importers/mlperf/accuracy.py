"""The accuracy run of an MLPerf Tiny benchmark, with its labels."""

import hashlib
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from core.errors import InputError, Message, Setting
from core.workload import DatasetFacts, Task
from models.datasets.mlperf import MlperfLabels, read_labels
from recordings.contents import DatasetArray, Origin, Phase, Setup
from recordings.importers.imported_file import ImportedFile, ImportedRows
from recordings.importers.mlperf.runs import MlperfRun, MlperfTrial
from recordings.rows import new_rows


def read_accuracy(run: MlperfRun, benchmark: str, labels_path: Path | None) -> ImportedFile:
    trials = [trial for trial in run.trials if trial.results]
    widths = {len(trial.results) for trial in trials}
    if len(widths) != 1:
        raise InputError(f"The results in {run.folder} are missing, or differ in length.")
    is_anomaly = widths == {1}
    if is_anomaly:
        trials = [_mean(list(windows)) for _, windows in groupby(trials, lambda trial: trial.file)]
    class_count = max(*widths, 2)
    # Sorted, so that an input has the same index in every round that uses the same test set.
    names = sorted({trial.file for trial in trials})
    labels = _find_labels(run, benchmark, names, labels_path)
    if labels and not all(0 <= labels[name] < class_count for name in names):
        raise InputError(f"The labels for {run.folder} go beyond its {class_count} classes.")
    classes = MlperfLabels(labels, class_count).class_names(benchmark)
    dataset = DatasetFacts(
        benchmark,
        classes,
        Task.ANOMALY if is_anomaly else Task.CLASSIFICATION,
        size=len(names),
        sha256=hashlib.sha256("\n".join(names).encode()).hexdigest(),
    )
    warnings: list[str] = []
    if not labels:
        warnings.append(
            Message(
                "Accuracy is unknown, since the log holds no labels. Import again with ",
                Setting("labels"),
                f" and the y_labels.csv of {benchmark}.",
            )
        )
    if unanswered := sum(not trial.results for trial in run.trials):
        warnings.append(f"{unanswered} inferences of the accuracy run have no result.")
    indices = {name: index for index, name in enumerate(names)}
    rows = new_rows(
        len(trials),
        Phase.ACCURACY,
        count=[trial.count for trial in trials],
        input_index=[indices[trial.file] for trial in trials],
        label=[labels.get(trial.file, -1) for trial in trials],
        duration_s=[trial.duration_s for trial in trials],
    )
    score_class = classes[1] if is_anomaly else None
    return ImportedFile(
        "MLPerf Tiny accuracy run",
        Setup(Origin.IMPORTED, dataset=dataset, score_class=score_class, warnings=tuple(warnings)),
        used_options=("labels",),
        rows=[ImportedRows(rows, np.array([trial.results for trial in trials]))],
        arrays={DatasetArray.NAMES: np.array(names)},
    )


def _mean(windows: list[MlperfTrial]) -> MlperfTrial:
    """A recording is scored window by window, and its score is their mean error."""
    return replace(
        windows[0],
        count=sum(window.count for window in windows),
        duration_s=sum(window.duration_s for window in windows),
        results=[float(np.mean([window.results[0] for window in windows]))],
    )


def _find_labels(
    run: MlperfRun, benchmark: str, names: list[str], path: Path | None
) -> dict[str, int]:
    """Empty if there are none. Test sets change between rounds, so a list must cover the files."""
    if path:
        labels = read_labels(path).by_file
        if unlabelled := [name for name in names if name not in labels]:
            raise InputError(
                f"{path} has no label for {unlabelled[0]} ({len(unlabelled)} of {len(names)} files "
                "lack one). It may belong to another benchmark or round."
            )
        return labels
    own = {trial.file: trial.label for trial in run.trials if trial.label is not None}
    if own.keys() >= set(names):
        return own
    for ancestor in run.folder.resolve().parents:
        paths = sorted((ancestor / "datasets" / benchmark).glob("y_labels*.csv"))
        lists = [read_labels(each).by_file for each in paths]
        covering = {
            tuple(each[name] for name in names) for each in lists if each.keys() >= {*names}
        }
        if len(covering) == 1:
            return dict(zip(names, covering.pop(), strict=True))
    return {}
