"""Tells by their names which columns hold the labels, predictions, scores and times."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from core.errors import Setting
from core.tables.named_columns import find_header
from core.tables.table_file import TableFile
from recordings.importers.headers import split_header
from recordings.importers.options import AmbiguousError, ImportOptions
from recordings.importers.signals import choose_signal, listing

_TRUE = r"(true|actual|real|expected|gt|(ground ?)?truth)"
_PREDICTED = r"(pred(s|ict|icted|ictions?)?)"
_SCORE = r"(?:scores?|prob(?:s|a|ability)?|conf(?:idence)?|logits?|p|分数|得分|概率)"
_NOT_A_CLASS = rf"(?!.*\b({_SCORE}|time|latency|ms|us|correct|error)\b)"
# For each role, the surest names first.
_NAMES = {
    "label": (
        rf"({_TRUE} )?labels?|{_TRUE}( class)?|y (true|test)|(真实)?标签|真实值",
        rf"{_NOT_A_CLASS}(?!.*\b{_PREDICTED}\b)(.+ {_TRUE}|{_TRUE} .+|.+ label|label .+)",
        r"class|targets?|y|category|reference|类别",
    ),
    "prediction": (
        rf"(y )?{_PREDICTED}( label| class)?|预测(值|结果|标签)?",
        rf"{_NOT_A_CLASS}((.+ )?{_PREDICTED}( .+)?|y ?hat|ypred)",
    ),
    "score": (r"(y )?(scores?|prob(a|ability)?)|分数|得分",),
    "time": (r"(unix )?time( ?stamp)?|date( ?time)?|时间戳?|日期",),
}
_CLASS_SCORES = (
    re.compile(
        rf"(?P<kind>(?:pred[_ ]|y_)?{_SCORE})(?:[_ -]|(?=[(\[\d]))[(\[]?(?P<of>.+?)[)\]]?", re.I
    ),
    re.compile(rf"(?P<of>.+?)(?P<kind>[_ ]{_SCORE})", re.I),
    re.compile(r"(?P<kind>confidence)(?P<of>)", re.I),
)


@dataclass(frozen=True)
class PredictionColumns:
    label: str | None
    prediction: str | None
    score: str | None  # One that is certainly the only score.
    times: tuple[str, ...]  # A date and a time of day may stand side by side.
    # Names such as prob_cat, in groups of one form. Each has what it may be the score of.
    score_groups: list[dict[str, str]]


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", split_header(name)[0])
    return re.sub(r"[_\s.-]+", " ", spaced).strip().casefold()


def _best(role: str, names: Sequence[str]) -> list[str]:
    found = ([n for n in names if re.fullmatch(pattern, _words(n))] for pattern in _NAMES[role])
    return next(filter(None, found), [])


def _as_class_score(name: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(name) for pattern in _CLASS_SCORES)), None)


def is_key_column(name: str, options: ImportOptions) -> bool:
    stated = (options.label_column, options.prediction_column, options.score_column)
    if name.casefold() in (each.strip().casefold() for each in stated if each):
        return True
    return any(_best(role, [name]) for role in _NAMES) or bool(_as_class_score(name))


def header_names(file: TableFile, options: ImportOptions) -> list[str]:
    header = find_header(file.head, lambda name: is_key_column(name, options))
    return [name for name in header.cells if name]


def holds_predictions(file: TableFile, options: ImportOptions) -> bool:
    """Otherwise the table is a waveform, which may have a column or a setting named "Label"."""
    if options.label_column or options.prediction_column or options.score_column:
        return True
    names = header_names(file, options)
    has_answers = any(_best(role, names) for role in ("prediction", "score"))
    if has_answers and _best("label", names):
        return True
    cells = {cell for row in file.head for cell in row.cells[:100] if not cell[-1:].isdecimal()}
    units = (split_header(cell)[1] for cell in cells if len(cell) > 1)  # "A" may be a class.
    has_signal = any(unit and unit.kind != "s" for unit in units)
    if has_signal or options.channel or options.unit or options.shunt:
        return False
    has_class_scores = any(map(_as_class_score, names))
    has_label = any(re.fullmatch(_NAMES["label"][0], _words(name)) for name in names)
    return has_answers or has_class_scores or (has_label and len(names) > 1)


def find_columns(path: Path, names: list[str], options: ImportOptions) -> PredictionColumns:
    stated = {
        role: names[choose_signal(path, f"{role}_column", wanted, [[name] for name in names])]
        for role in _NAMES
        if (wanted := getattr(options, f"{role}_column"))
    }
    free = [name for name in names if name not in stated.values()]
    chosen: dict[str, str | None] = {}
    for role in ("label", "prediction", "score"):
        found = [stated[role]] if role in stated else _best(role, free)
        if len(found) > 1 or (found and names.count(found[0]) > 1):
            raise AmbiguousError(
                f"{path} has several columns for the {role}: {listing(found)}. Name one with ",
                Setting(f"{role}_column"),
                ", and give each a header of its own." if len({*found}) < len(found) else ".",
                choices=found,
            )
        chosen[role] = found[0] if found else None
        free = [name for name in free if name not in found]
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name in () if "score" in stated else free:
        if score := _as_class_score(name):
            groups[score["kind"].casefold()][name] = score["of"]
    times = [stated["time"]] if "time" in stated else _best("time", free)
    return PredictionColumns(
        **chosen, times=tuple(times), score_groups=sorted(groups.values(), key=len, reverse=True)
    )
