"""Joulescope JS110 and JS220, through the vendor's pyjoulescope_driver.

Current, voltage and the marker arrive in separate messages, at their own rates. They are
aligned by `sample_id`, which counts at 2 MHz whatever the rate.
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
from core.samples import SampleBlock
from core.units import format_quantity
from instruments.links.link import Links
from instruments.settings import MeterConnection

_ID_RATE_HZ = 2_000_000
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


_MODELS = {"js110": _Model(2e6, 2, "s/i/range/select"), "js220": _Model(1e6, 4, "s/i/range/mode")}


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
        self._signals: dict[str, _Signal] = {}  # By topic: current, voltage, then any marker.
        self._streaming = ExitStack()
        self._first_id: int | None = None
        self._next_sample = 0
        self._delivered_s = 0.0
        with ExitStack() as resources, _explaining():
            resources.callback(driver.finalize)
            self._path = self._find(connection.resource.partition(":")[2].strip())
            _, self._model_name, serial = self._path.split("/")
            self.identity = Identity("Jetperch", f"Joulescope {self._model_name.upper()}", serial)
            self._check_settings(_MODELS[self._model_name])
            driver.open(self._path)
            resources.callback(driver.close, self._path)
            self._resources = resources.pop_all()

    def describe(self, *, zeroed: bool) -> MeterFacts:
        return MeterFacts(
            self.identity,
            self._rate_hz,
            has_marker=self._marker_input is not None,
            measures_voltage=True,
            # Assumed, on the generous side, for the range that holds an active board.
            gain_tolerance=0.005,
            offset_tolerance_a=30e-6,
            step_a=15e-6,
        )

    def as_supply(self) -> NoReturn:
        raise InputError(f'{self.limitations[0]} Give the supply\'s own address, or "manual".')

    def start(self, rail_v: float | None) -> None:
        self.stop()
        names = ["i", "v"] + ([] if self._marker_input is None else [f"gpi/{self._marker_input}"])
        self._signals = {f"{self._path}/s/{name}/!data": _Signal() for name in names}
        self._messages = queue.SimpleQueue()
        messages = self._messages  # A late message of an earlier stream goes to its own queue.
        self._first_id, self._next_sample = None, 0

        def on_message(topic: str, message: Mapping[str, Any]) -> None:
            messages.put((topic, message))  # This is the driver's thread, which must not wait.

        with _explaining():
            self._publish(_MODELS[self._model_name].range_topic, "auto")
            self._publish("h/fs", round(self._rate_hz))
            self._set_logic_level(rail_v or 3.3)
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

    @property
    def lacks(self) -> tuple[str, ...]:
        return self.limitations

    def close(self) -> None:
        with suppress(BenchError), _explaining(), self._resources:
            self.stop()

    def _find(self, serial: str) -> str:
        paths = [path for path in self._driver.device_paths() if path.split("/")[1] in _MODELS]
        matching = [path for path in paths if not serial or path.endswith(f"/{serial}")]
        if len(matching) == 1:
            return matching[0]
        if not paths:
            raise BenchError("No Joulescope JS110 or JS220 is connected. Check its cable.")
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

    def _set_logic_level(self, rail_v: float) -> None:
        if self._model_name == "js110":
            self._publish("s/extio/voltage", 3300 if rail_v > 2.5 else 1800)
        else:
            self._publish("c/gpio/vref", "3v3" if rail_v > 2.5 else "external")

    def _publish(self, topic: str, value: object) -> None:
        self._driver.publish(f"{self._path}/{topic}", value)

    def _add(self, topic: str, message: Mapping[str, Any]) -> None:
        values, step = message["data"], message["decimate_factor"]
        is_marker = "/gpi/" in topic
        if is_marker:
            values = np.unpackbits(values, bitorder="little")
        rate_hz = message["sample_rate"] / step
        if message["sample_rate"] != _ID_RATE_HZ or not (is_marker or rate_hz == self._rate_hz):
            raise BenchError(
                f"The Joulescope samples at {format_quantity(rate_hz, 'Hz')}, not at the "
                f"{format_quantity(self._rate_hz, 'Hz')} that was set. Choose another rate."
            )
        self._signals[topic].add(message["sample_id"], step, values)

    def _take_block(self) -> SampleBlock | None:
        signals = list(self._signals.values())
        step = round(_ID_RATE_HZ / self._rate_hz)
        if self._first_id is None:
            first_ids = [signal.first_id for signal in signals if signal.first_id is not None]
            if not signals or len(first_ids) < len(signals):
                return None
            self._first_id = max(first_ids) + (first_ids[0] - max(first_ids)) % step
        next_id = self._first_id + self._next_sample * step
        count = min(
            (min(signal.stop_id for signal in signals) - next_id) // step, _MAX_BLOCK_SAMPLES
        )
        if count <= 0:
            return None
        current_a, voltage_v, *marker = (signal.take(next_id, step, count) for signal in signals)
        for other in (voltage_v, *marker):
            current_a[np.isnan(other)] = np.nan
        block = SampleBlock(
            self._next_sample, current_a, voltage_v, marker[0] == 1 if marker else None
        )
        self._next_sample = block.stop
        return block
