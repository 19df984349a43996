"""Several models, or the variants of one, measured one after another into a folder."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from bench.requests import VARIANT_TAGS, MeasureRequest, Precision
from bench.settings import Bench, BenchSettings
from core.errors import BenchError, InputError, Message, MicrojouleError, Setting, suggest
from recordings.session import SESSION_SUFFIXES

_PRECISIONS: tuple[Precision, ...] = get_args(Precision)


@dataclass
class BatchResult:
    paths: list[Path] = field(default_factory=list)  # The complete sessions.
    failures: list[tuple[MeasureRequest, MicrojouleError]] = field(default_factory=list)

    def raise_if_failed(self) -> None:
        """Raise one error that names every failed run. A lone run's error is raised as it is."""
        if not self.failures:
            return
        errors = [error for _, error in self.failures]
        if len(errors) == 1 and not self.paths:
            raise errors[0]
        lines = [Message(f"\n{each.out.stem}: ", error.message) for each, error in self.failures]
        kind = BenchError if any(isinstance(error, BenchError) for error in errors) else InputError
        raise kind(f"{len(errors)} of the runs failed.", *lines)


def batch_requests(
    request: MeasureRequest, models: Sequence[Path], variants: Sequence[str], bench: Bench
) -> list[MeasureRequest]:
    """Return a request for each model and variant, with the other settings of `request`.

    For several, `request.out` is a folder, in which each session is named after its model's file.
    """
    precisions = _precisions(variants)
    if precisions and not (models and request.data):
        needs = (Setting("variants"), " needs a float model, and a dataset in ", Setting("data"))
        raise InputError(*needs, ".")
    if request.calibration and not precisions:
        raise InputError(Setting("calibration"), " serves only ", Setting("variants"), ".")
    out = request.out
    if len(models) <= 1 and not precisions:
        model = models[0] if models else None
        is_folder = out.is_dir() or not (out.is_file() or any(map(str.isalpha, out.suffix)))
        out = out / f"{model.stem}.h5" if model and is_folder else out
        return [replace(request, model=model, out=out)]
    _check_batch(request, bench)
    requests = []
    for model, name in zip(models, _names(models), strict=True):
        each = replace(request, model=model, out=out / f"{name}.h5", variants=tuple(precisions))
        requests += [_variant(each, precision) for precision in precisions] or [each]
    return requests


def measure_each(
    requests: Sequence[MeasureRequest], measure: Callable[[MeasureRequest], list[Path]]
) -> BatchResult:
    """One failure does not stop the rest. A stop by the user does."""
    result = BatchResult()
    for request in requests:
        try:
            result.paths += measure(request)
        except (InputError, BenchError) as error:
            result.failures.append((request, error))
    return result


def _precisions(variants: Sequence[str]) -> list[Precision]:
    names = {name.strip().lower() for name in variants}
    for name in sorted(names.difference(_PRECISIONS)):
        raise InputError(f'There is no variant "{name}". {suggest(name, _PRECISIONS)}')
    return [each for each in _PRECISIONS if each in {"float32", *names}] if names else []


def _variant(request: MeasureRequest, precision: Precision) -> MeasureRequest:
    name = request.out.stem
    return replace(
        request,
        precision=precision,
        out=request.out.with_stem(f"{name}-{precision}"),
        tags=request.tags | dict(zip(VARIANT_TAGS, (name, precision), strict=True)),
    )


def _check_batch(request: MeasureRequest, bench: Bench) -> None:
    if request.out.suffix.lower() in SESSION_SUFFIXES or request.out.is_file():
        raise InputError(f"Several sessions go into a folder, but {request.out} names a file.")
    for name, path in (("float", request.float_model), ("memory", request.memory)):
        if path:
            raise InputError(Setting(name), " belongs to one model. Measure that model by itself.")
    board = bench.board if isinstance(bench, BenchSettings) else None
    if board and not (request.flash or board.auto_flash):
        raise InputError(
            "Each model must be flashed in its turn. Allow that with ", Setting("flash"), "."
        )


def _names(models: Sequence[Path]) -> list[str]:
    """Files of one name are told apart by their folders, or else by their suffixes too."""
    names = [model.stem for model in models]
    for pattern in ("{folder}-{stem}", "{folder}-{stem}-{suffix}"):
        counts = Counter(name.casefold() for name in names)
        for index, model in enumerate(models):
            if counts[names[index].casefold()] > 1:
                folder = model.absolute().parent.name
                names[index] = pattern.format(
                    folder=folder, stem=model.stem, suffix=model.suffix[1:]
                )
    name, count = Counter(name.casefold() for name in names).most_common(1)[0]
    if count > 1:
        raise InputError(f"Two of the models would both be saved as {name}.h5. Rename one.")
    return names
