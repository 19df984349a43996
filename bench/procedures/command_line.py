"""The command that repeats a run, also one that the window or a script started."""

from collections.abc import Mapping
from pathlib import Path

from bench.plan import Plan
from bench.requests import VARIANT_TAGS, MeasureRequest, RecordRequest
from bench.settings import BenchSettings
from core.errors import Setting
from core.units import format_quantity
from recordings.annotations import TextState


def measure_command(
    request: MeasureRequest, bench: BenchSettings, plan: Plan, out: Path
) -> tuple[str, ...]:
    """Return the arguments for one point of a plan. Its plan.toml is the session's stored plan."""
    dataset = request.dataset_options.model_dump(mode="json", exclude_defaults=True)
    if "preprocess" in dataset:
        dataset["preprocess"] = "FILE.py:FUNCTION"  # A session never names code to run.
    options = {
        "bench": _bench(request) if bench.addresses else None,
        "out": out.parent if request.precision else out,
        "data": request.data,
        **dataset,
        "float": request.float_model,
        "memory": request.memory,
        "plan": "plan.toml" if plan != Plan() else None,
        "variants": [*request.variants],
        "calibration": request.calibration,
        "flash": request.flash,
        "keep_inputs": request.keep_inputs,
    }
    model = [_word(request.model)] if request.model else []
    added = VARIANT_TAGS if request.precision else ()
    tags = {key: value for key, value in request.tags.items() if key not in added}
    return ("measure", *model, *_options(options), *_pairs("tag", tags))


def record_command(request: RecordRequest) -> tuple[str, ...]:
    options = {
        "bench": _bench(request),
        "out": request.out,
        "duration": request.duration_s and format_quantity(request.duration_s, "s", 9),
        "rate": request.rate_hz and format_quantity(request.rate_hz, "Hz", 9),
        "marker": request.marker,
        "log": request.log_port,
        "log_baud": request.log_port and request.log_baud,
    }
    states = {
        state.name: f"{state.start_text}..{state.stop_text}"
        for state in request.states
        if isinstance(state, TextState)
    }
    pairs = _pairs("line", request.lines) + _pairs("state", states) + _pairs("tag", request.tags)
    return ("record", *_options(options), *pairs)


def _bench(request: MeasureRequest | RecordRequest) -> Path:
    return Path(request.bench_name or "bench.toml")


def _options(options: Mapping[str, object]) -> list[str]:
    words = []
    for name, value in options.items():
        if value:
            words += [Setting(name).as_option(), *([] if value is True else [_word(value)])]
    return words


def _pairs(option: str, pairs: Mapping[str, str]) -> list[str]:
    return [word for key, value in pairs.items() for word in (f"--{option}", f"{key}={value}")]


def _word(value: object) -> str:
    if isinstance(value, Path):
        # A session is sent to others, and a whole path would name the user's folders.
        return value.name if value.is_absolute() else value.as_posix()
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
