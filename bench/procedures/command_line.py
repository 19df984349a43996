"""The command that repeats a measurement, whether it was started there or somewhere else."""

from pathlib import Path

from bench.plan import Plan
from bench.requests import MeasureRequest
from bench.settings import BenchSettings
from core.errors import Setting


def measure_command(
    request: MeasureRequest, bench: BenchSettings, plan: Plan, out: Path
) -> tuple[str, ...]:
    """Return the arguments for one point of a plan. Its plan.toml is the session's stored plan."""
    dataset = request.dataset_options.model_dump(mode="json", exclude_defaults=True)
    if "preprocess" in dataset:
        dataset["preprocess"] = "FILE.py:FUNCTION"  # A session never names code to run.
    options = {
        "bench": Path(request.bench_name or "bench.toml") if bench.addresses else None,
        "out": out.parent if request.precision else out,
        "data": request.data,
        **dataset,
        "float": request.float_model,
        "memory": request.memory,
        "plan": "plan.toml" if plan != Plan() else None,
        "variants": request.precision,
        "calibration": request.calibration,
        "flash": request.flash,
        "keep_inputs": request.keep_inputs,
    }
    words = ["measure", *([_word(request.model)] if request.model else [])]
    for name, value in options.items():
        if value:
            words += [Setting(name).as_option(), *([] if value is True else [_word(value)])]
    for key, value in request.tags.items():
        words += ["--tag", f"{key}={value}"]
    return tuple(words)


def _word(value: object) -> str:
    if isinstance(value, Path):
        # A session is sent to others, and a whole path would name the user's folders.
        return value.name if value.is_absolute() else value.as_posix()
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
