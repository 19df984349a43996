"""A bench for scripts: each method returns when its work is done."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from bench.batch import batch_requests, measure_each
from bench.client import BenchClient
from bench.plan import Plan
from bench.requests import CheckRequest, MeasureRequest, RecordRequest
from bench.settings import Bench, BenchSettings, read_bench
from bench.state import BenchState, Finding
from core.progress import OnProgress, ignore_progress
from models.datasets.options import DatasetOptions
from recordings.annotations import parse_text_state

T = TypeVar("T")
FilePath = str | PathLike[str]


def ask_on_terminal(instruction: str) -> bool:
    print(f"{instruction} Then press Enter.", file=sys.stderr)
    return bool(sys.stdin.readline())  # At the end of input, nobody is there to do it.


@contextmanager
def open_bench(
    bench: FilePath | Bench | None = None,
    *,
    on_progress: OnProgress = ignore_progress,
    on_prompt: Callable[[str], bool] = ask_on_terminal,
) -> Iterator["OpenBench"]:
    """Open a bench file, "virtual" or "virtual-scope". Leaving the block switches the supply off.

    With no bench, models run on this computer alone. `on_prompt` is given each manual step, and
    returns whether it has been done.
    """
    name = str(bench) if isinstance(bench, str | PathLike) else None
    settings = read_bench(name) if bench is None or isinstance(bench, str | PathLike) else bench
    with BenchClient() as client:
        client.wait(client.connect(settings), on_progress, on_prompt)
        yield OpenBench(client, name, on_progress, on_prompt)


class OpenBench:
    """Every method raises InputError, BenchError or, after Ctrl+C, CancelledError."""

    def __init__(
        self,
        client: BenchClient,
        name: str | None,
        on_progress: OnProgress,
        on_prompt: Callable[[str], bool],
    ) -> None:
        self._client, self._name = client, name
        self._on_progress, self._on_prompt = on_progress, on_prompt

    @property
    def state(self) -> BenchState:
        """The instruments, and in `rail` what the supply last read."""
        return self._client.state

    def set_supply(self, voltage_v: float, current_limit_a: float | None = None) -> None:
        """Change the bench's voltage, within its ceilings, for everything that follows."""
        if current_limit_a is None:
            supply = self._settings.supply
            current_limit_a = supply.current_limit if supply else 0
        self._wait(self._client.set_supply(voltage_v, current_limit_a))

    def supply_on(self) -> None:
        self._wait(self._client.supply_on())

    def supply_off(self) -> None:
        self._wait(self._client.supply_off())

    def check(
        self,
        model: FilePath | None = None,
        *,
        flash: bool = False,
        resistor_ohm: float | None = None,
        resistor_tolerance: float = 0.01,
        calibrate: bool = False,
    ) -> tuple[Finding, ...]:
        """Check as the `check` command does. A fault is a failed finding, and is not raised."""
        request = CheckRequest(_path(model), resistor_ohm, resistor_tolerance, flash, calibrate)
        return self._wait(self._client.check(request))

    def flash(self, model: FilePath) -> None:
        self._wait(self._client.flash(Path(model)))

    def infer(self, count: int = 1) -> None:
        """Run inferences on a powered board, as during `recording`."""
        self._wait(self._client.infer(count))

    def measure(
        self,
        *models: FilePath,
        out: FilePath,
        data: FilePath | None = None,
        plan: FilePath | Plan | None = None,
        float_model: FilePath | None = None,
        memory: FilePath | None = None,
        variants: Sequence[str] = (),
        calibration: FilePath | None = None,
        tags: Mapping[str, str] | None = None,
        flash: bool = False,
        overwrite: bool = False,
        keep_inputs: bool = False,
        **dataset_options: Any,
    ) -> list[Path]:
        """Measure as the `measure` command does, and return the sessions' paths.

        If one of several models fails, the rest are measured before the error is raised.
        """
        if not isinstance(plan, Plan):
            plan = Plan.load(Path(plan)) if plan else Plan()
        request = MeasureRequest(
            Path(out),
            data=_path(data),
            dataset_options=DatasetOptions.from_table(dataset_options, "measure()"),
            float_model=_path(float_model),
            memory=_path(memory),
            plan=plan,
            tags={key: str(value) for key, value in (tags or {}).items()},
            flash=flash,
            overwrite=overwrite,
            keep_inputs=keep_inputs,
            calibration=_path(calibration),
            bench_name=self._name,
        )
        requests = batch_requests(request, list(map(Path, models)), variants, self._settings)
        result = measure_each(requests, lambda each: self._wait(self._client.measure(each)))
        result.raise_if_failed()
        return result.paths

    def record(self, out: FilePath, duration_s: float, **options: Any) -> Path:
        """Record as the `record` command does. `options` are fields of RecordRequest."""
        return self._wait(self._start_recording(out, duration_s=duration_s, **options))

    @contextmanager
    def recording(self, out: FilePath, **options: Any) -> Iterator[None]:
        """Record for the length of the block, in which the script can drive its own equipment."""
        recording = self._start_recording(out, **options)
        self._wait(self._client.all_started())
        if recording.done():
            recording.result()  # It was refused.
        try:
            yield
        finally:
            self._client.stop()
            self._wait(recording)

    @property
    def _settings(self) -> BenchSettings:
        return self.state.settings or BenchSettings()

    def _start_recording(self, out: FilePath, **options: Any) -> Future[Path]:
        options = {"switch_on": True, "bench_name": self._name, **options}
        options["states"] = tuple(
            parse_text_state(state) if isinstance(state, str) else state
            for state in options.get("states", ())
        )
        return self._client.record(RecordRequest(Path(out), **options))

    def _wait(self, future: Future[T]) -> T:
        return self._client.wait(future, self._on_progress, self._on_prompt)


def _path(path: FilePath | None) -> Path | None:
    return None if path is None else Path(path)
