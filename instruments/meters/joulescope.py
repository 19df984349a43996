"""Joulescope JS110, JS220 and JS320, through the vendor's pyjoulescope_driver.

Current, voltage and each logic input arrive in separate messages, at their own rates. They are
aligned by `sample_id`, which counts at one rate for all of them.

The meter always streams at its top rate, and lower rates are averaged here. The vendor's filter
would delay a JS220's current by ten samples but not its marker, and would ring at each step.
"""

import queue
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal, NoReturn, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from core.equipment import Identity, MeterFacts
from core.errors import BenchError, InputError, MicrojouleError
from core.meter_accuracy import JOULESCOPE_RANGES, with_ranges
from core.samples import SampleBlock
from core.units import format_quantity
from instruments.links.link import Links
from instruments.meters.meter import logic_lines
from instruments.settings import MeterConnection

_DEFAULT_RATE_HZ = 100_000.0
_RATES_HZ = [step * 10.0**power for power in range(3, 7) for step in (1, 2, 5)]
_MAX_BLOCK_SAMPLES = 2**20

OnMessage = Callable[[str, Mapping[str, Any]], None]


class VendorDriver(Protocol):
    """What we use of pyjoulescope_driver.Driver."""

    def device_paths(self) -> list[str]: ...
    def open(self, path: str, /) -> object: ...
    def publish(self, topic: str, value: object, /) -> object: ...
    def subscribe(self, topic: str, flags: str, on_message: OnMessage, /) -> object: ...
    def unsubscribe(self, topic: str, on_message: OnMessage, /) -> object: ...
    def close(self, path: str, /) -> object: ...
    def finalize(self) -> object: ...


@dataclass(frozen=True)
class _Model:
    top_rate_hz: float
    logic_inputs: int
    range_topic: str
    logic_topic: str | None  # The JS320's is not known, so its logic level is left as it is.
    logic_values: tuple[object, object] = (None, None)  # For a rail of 1.8 V, and of 3.3 V.


_MODELS = {
    "js110": _Model(2e6, 2, "s/i/range/select", "s/extio/voltage", (1800, 3300)),
    "js220": _Model(1e6, 4, "s/i/range/mode", "c/gpio/vref", ("external", "3v3")),
    "js320": _Model(1e6, 4, "s/i/range/mode", None),
}


def load_vendor_driver() -> VendorDriver:
    try:
        from pyjoulescope_driver import Driver
    except ImportError as error:
        raise BenchError(
            "A Joulescope needs its vendor's driver. Install Microjoule with the joulescope "
            'extra in its checkout: pip install ".[joulescope]".'
        ) from error
    with _explaining():
        return cast(VendorDriver, Driver())


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except MicrojouleError:
        raise
    except Exception as error:  # The driver has no exception class of its own.
        raise BenchError(
            f"The Joulescope failed: {error}. Check its cable, close the Joulescope UI, and on "
            "Linux install the vendor's udev rule."
        ) from error


class _Signal:
    """The messages of one signal that have not yet been used."""

    def __init__(self) -> None:
        self._parts: deque[tuple[int, int, NDArray[Any]]] = deque()  # First id, id step, values.
        self.first_id: int | None = None
        self.stop_id = 0

    def add(self, first_id: int, step: int, values: NDArray[Any]) -> None:
        self._parts.append((first_id, step, values))
        self.first_id = first_id if self.first_id is None else self.first_id
        self.stop_id = first_id + step * len(values)

    def take(self, first_id: int, step: int, count: int) -> NDArray[np.float32]:
        """The values at `count` evenly spaced ids. NaN where none arrived."""
        taken = np.full(count, np.nan, np.float32)
        for part_id, part_step, values in self._parts:
            start = max(-((first_id - part_id) // step), 0)
            stop = min(-((first_id - part_id - part_step * len(values)) // step), count)
            if start >= stop:
                continue
            offset = first_id + start * step - part_id
            if step % part_step:
                taken[start:stop] = values[(offset + np.arange(stop - start) * step) // part_step]
            else:
                taken[start:stop] = values[offset // part_step :: step // part_step][: stop - start]
        while self._parts:
            part_id, part_step, values = self._parts[0]
            if part_id + part_step * len(values) > first_id + step * count:
                break
            self._parts.popleft()
        return taken


def _averaged(values: NDArray[np.float32], factor: int) -> NDArray[np.float32]:
    return values if factor == 1 else np.asarray(values.reshape(-1, factor).mean(axis=1))


def open_joulescope(connection: MeterConnection, links: Links) -> "Joulescope":
    return Joulescope(load_vendor_driver(), connection)


class Joulescope:
    streams: Literal[True] = True
    limitations = ("A Joulescope cannot power the board.",)

    def __init__(self, driver: VendorDriver, connection: MeterConnection) -> None:
        self._driver = driver
        self._rate_hz = connection.rate or _DEFAULT_RATE_HZ
        self._timeout_s = connection.timeout
        self._marker_input = connection.marker_input(0)
        self._messages: queue.SimpleQueue[tuple[str, Mapping[str, Any]]] = queue.SimpleQueue()
        self._signals: dict[str, _Signal] = {}  # By topic: current, voltage, then the logic inputs.
        self._streaming = ExitStack()
        self._id_rate_hz = 0
        self._first_id: int | None = None
        self._next_sample = 0
        self._delivered_s = 0.0
        with ExitStack() as resources, _explaining():
            resources.callback(driver.finalize)
            self._path = self._find(connection.resource.partition(":")[2].strip())
            _, model_name, serial = self._path.split("/")
            self._model = _MODELS[model_name]
            self.identity = Identity("Jetperch", f"Joulescope {model_name.upper()}", serial)
            self._check_settings(self._model)
            driver.open(self._path)
            resources.callback(driver.close, self._path)
            self._resources = resources.pop_all()

    def describe(self, *, zeroed: bool) -> MeterFacts:
        facts = MeterFacts(
            self.identity,
            self._rate_hz,
            has_marker=self._marker_input is not None,
            measures_voltage=True,
            lines=logic_lines(self._model.logic_inputs, self._marker_input),
        )
        return with_ranges(facts, JOULESCOPE_RANGES)

    def as_supply(self) -> NoReturn:
        raise InputError(f'{self.limitations[0]} Give the supply\'s own address, or "manual".')

    def start(self, rail_v: float | None) -> None:
        self.stop()
        names = ["i", "v", *(f"gpi/{number}" for number in range(self._model.logic_inputs))]
        self._signals = {f"{self._path}/s/{name}/!data": _Signal() for name in names}
        self._messages = queue.SimpleQueue()
        messages = self._messages  # A late message of an earlier stream goes to its own queue.
        self._first_id, self._next_sample = None, 0

        def on_message(topic: str, message: Mapping[str, Any]) -> None:
            messages.put((topic, message))  # This is the driver's thread, which must not wait.

        with _explaining():
            self._publish(self._model.range_topic, "auto")
            self._publish("h/fs", round(self._model.top_rate_hz))
            if self._model.logic_topic:
                is_high = rail_v is None or rail_v > 2.5
                self._publish(self._model.logic_topic, self._model.logic_values[is_high])
            for name, topic in zip(names, self._signals, strict=True):
                self._driver.subscribe(topic, "pub", on_message)
                self._streaming.callback(self._driver.unsubscribe, topic, on_message)
                self._publish(f"s/{name}/ctrl", 1)
                self._streaming.callback(self._publish, f"s/{name}/ctrl", 0)
        self._delivered_s = time.monotonic()

    def read(self, timeout_s: float) -> SampleBlock | None:
        deadline_s = time.monotonic() + timeout_s
        while (block := self._take_block()) is None:
            try:
                self._add(*self._messages.get(timeout=max(deadline_s - time.monotonic(), 0)))
            except queue.Empty:
                if time.monotonic() - self._delivered_s > self._timeout_s:
                    raise BenchError(
                        f"The Joulescope has sent no samples for {self._timeout_s:g} s. "
                        "Check its cable, and connect again."
                    ) from None
                return None
        self._delivered_s = time.monotonic()
        return block

    def stop(self) -> None:
        with _explaining():
            self._streaming.close()

    def close(self) -> None:
        with suppress(BenchError), _explaining(), self._resources:
            self.stop()

    def _find(self, serial: str) -> str:
        paths = [path for path in self._driver.device_paths() if path.split("/")[1] in _MODELS]
        matching = [path for path in paths if not serial or path.endswith(f"/{serial}")]
        if len(matching) == 1:
            return matching[0]
        if not paths:
            raise BenchError("No Joulescope JS110, JS220 or JS320 is connected. Check its cable.")
        choices = ", ".join(f'"joulescope:{path.split("/")[2]}"' for path in paths)
        raise InputError(f"Give the meter's resource as one of these: {choices}.")

    def _check_settings(self, model: _Model) -> None:
        if self._rate_hz not in _RATES_HZ or self._rate_hz > model.top_rate_hz:
            raise InputError(
                f"The {self.identity.model} samples at 1 kHz to "
                f"{format_quantity(model.top_rate_hz, 'Hz')}, in steps of 1, 2 and 5."
            )
        if (self._marker_input or 0) >= model.logic_inputs:
            raise InputError(
                f"The logic inputs of the {self.identity.model} are 0 to {model.logic_inputs - 1}."
            )

    def _publish(self, topic: str, value: object) -> None:
        self._driver.publish(f"{self._path}/{topic}", value)

    def _add(self, topic: str, message: Mapping[str, Any]) -> None:
        values, step = message["data"], message["decimate_factor"]
        self._id_rate_hz = message["sample_rate"]
        if "/gpi/" in topic:
            values = np.unpackbits(values, bitorder="little")
        elif (rate_hz := self._id_rate_hz / step) != self._model.top_rate_hz:
            raise BenchError(
                f"The Joulescope samples at {format_quantity(rate_hz, 'Hz')}, not at the "
                f"{format_quantity(self._model.top_rate_hz, 'Hz')} that was set. Connect again."
            )
        self._signals[topic].add(message["sample_id"], step, values)

    def _take_block(self) -> SampleBlock | None:
        signals = list(self._signals.values())
        native_step = round(self._id_rate_hz / self._model.top_rate_hz)
        factor = round(self._model.top_rate_hz / self._rate_hz)
        step = native_step * factor
        if self._first_id is None:
            first_ids = [signal.first_id for signal in signals if signal.first_id is not None]
            if not signals or len(first_ids) < len(signals):
                return None
            self._first_id = max(first_ids) + (first_ids[0] - max(first_ids)) % native_step
        next_id = self._first_id + self._next_sample * step
        count = min(
            (min(signal.stop_id for signal in signals) - next_id) // step,
            _MAX_BLOCK_SAMPLES // factor,
        )
        if count <= 0:
            return None
        current_a, voltage_v = (
            _averaged(signal.take(next_id, native_step, count * factor), factor)
            for signal in signals[:2]
        )
        current_a[np.isnan(voltage_v)] = np.nan
        lines = np.zeros(count, np.uint8)
        for number, signal in enumerate(signals[2:]):
            levels = signal.take(next_id + factor // 2 * native_step, step, count)
            current_a[np.isnan(levels)] = np.nan
            lines |= (levels == 1).view(np.uint8) << number
        marker = None if self._marker_input is None else lines & 1 << self._marker_input != 0
        block = SampleBlock(self._next_sample, current_a, voltage_v, marker, lines=lines)
        self._next_sample = block.stop
        return block
