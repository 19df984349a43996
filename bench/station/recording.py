"""A session being recorded: its writer, the meter that feeds it, and what the client sees of it."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from bench.acquisition.base import Acquisition
from bench.acquisition.captures import CaptureAcquisition
from bench.acquisition.matching import Window
from bench.acquisition.stream import StreamAcquisition
from bench.process.messages import WaveformQuery
from bench.state import LogKind, LogLine, RecordingState
from bench.station.station import Station
from core.equipment import MeterFacts
from core.errors import BenchError, CancelledError, InputError
from core.samples import Channel, RangeStatistics
from core.units import format_quantity
from instruments.meters.meter import Scope, StreamingMeter
from instruments.supplies.supply import Rail, SupplyStatus
from recordings.annotations import Annotations
from recordings.contents import Inference, Origin, Setup, SupplyReading
from recordings.writer import SessionWriter, refuse_existing


@dataclass(frozen=True)
class Destination:
    path: Path
    overwrite: bool = False
    expected_bytes: int = 0
    tags: dict[str, str] = field(default_factory=dict)

    def check(self) -> None:
        """Refuse now what the writer would refuse only after the board had been powered."""
        path = self.path
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name the session's file, such as run.h5.")
        refuse_existing(path, self.overwrite)
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"Cannot write {path}: {folder} is not a folder that can be written.")
        annotations = Annotations()
        for key, value in self.tags.items():
            annotations = annotations.with_tag(key, value)


class Recording:
    def __init__(self, station: Station, writer: SessionWriter, number: int) -> None:
        self.station = station
        self.writer = writer
        self.number = number
        self.acquisition: Acquisition | None = None
        self._reading = threading.Lock()
        self._readable = True

    @contextmanager
    def running(self, rail: Rail | None, kept_as: Path | None) -> Iterator[None]:
        """Take in samples, supply readings and events for the length of the block."""
        station, reporter = self.station, self.station.reporter
        station.read_waveform = self._read_waveform
        reporter.begin_recording(RecordingState(self.number, kept_as, self.writer.setup))
        reporter.on_event = self._note_event
        if station.power:
            station.power.on_status = self._note_status
        try:
            self._start_meter(rail)
            yield
        except Exception:
            with suppress(BenchError):  # The first error is the one to tell.
                self._stop()
            raise
        self._stop()

    def update_setup(self, **fields: Any) -> None:
        origin = Origin.SIMULATED if self.station.reporter.state.simulated else Origin.MEASURED
        setup = replace(self.writer.setup, origin=origin, **fields)
        self.writer.update_setup(setup)
        waveform = self.writer.waveform
        self.station.reporter.update_recording(
            setup=setup,
            rate_hz=waveform.rate_hz if waveform else None,
            channels=waveform.channels if waveform else (),
        )

    def describe_meter(self, *, zeroed: bool) -> MeterFacts:
        """Note the meter as it is now set up."""
        assert self.station.meter
        facts = self.station.meter.describe(zeroed=zeroed)
        self.update_setup(meter=facts)
        return facts

    def add_row(self, row: Inference, output: NDArray[Any], layer_cycles: NDArray[Any]) -> None:
        self.writer.add_inference(row, output, layer_cycles)
        self.station.reporter.add_row(row, output)

    def statistics(self, window: Window, channel: Channel = Channel.CURRENT) -> RangeStatistics:
        assert self.writer.waveform
        return self.writer.waveform.statistics(channel, *window)

    def raise_if_faulted(self) -> None:
        """Raise what the supply's and the meter's threads have found."""
        if self.station.power:
            self.station.power.raise_if_faulted()
        if self.acquisition:
            self.acquisition.raise_if_failed()

    def verify(self) -> None:
        """Read the supply now, so that all that came before is known to be sound."""
        power = self.station.power
        if power and power.rail:
            power.verify()
        self.raise_if_faulted()
        if power and not power.rail:
            self.station.reporter.raise_if_stopped()  # The user cut the rail at an unknown moment.

    def _read_waveform(self, query: WaveformQuery) -> Any:
        with self._reading:
            if not (self._readable and query.recording == self.number):
                raise BenchError("That recording has ended.")
            return getattr(self.writer.waveform, query.method)(*query.arguments)

    def cause_of(self, error: BenchError) -> Exception:
        """A board falls silent when its supply trips, or is switched off by the user."""
        if self.station.reporter.stopped:
            return CancelledError("Stopped.")
        try:
            self.verify()
        except (BenchError, CancelledError) as cause:
            return cause
        return error

    def _start_meter(self, rail: Rail | None) -> None:
        meter, reporter = self.station.meter, self.station.reporter
        if isinstance(meter, StreamingMeter):
            self.describe_meter(zeroed=False)
            rail_v = rail.voltage_v if rail else None
            self.acquisition = StreamAcquisition(meter, rail_v, self.writer, reporter)
        elif isinstance(meter, Scope):
            self.acquisition = CaptureAcquisition(meter, self.writer, reporter)

    def _stop(self) -> None:
        if self.station.power:
            self.station.power.on_status = None
        self.station.reporter.on_event = None
        with self._reading:
            self._readable = False
        if self.acquisition:
            self.acquisition.stop()

    def _note_status(self, status: SupplyStatus) -> None:
        if self.acquisition and status.voltage_v is not None and status.current_a is not None:
            reading = SupplyReading(self.acquisition.elapsed_s, status.voltage_v, status.current_a)
            with suppress(BenchError):  # A full disk is raised where samples and rows are added.
                self.writer.add_supply_reading(reading)
            self.station.reporter.add_supply_reading(reading)

    def _note_event(self, line: LogLine) -> None:
        with suppress(BenchError):
            kind = "info" if line.kind is LogKind.EVENT else line.kind.value
            self.writer.log(line.text, kind)


@contextmanager
def record(
    station: Station, rail: Rail | None, destination: Destination | None = None
) -> Iterator[Recording]:
    """Record for the length of the block; with no destination, only for the live view."""
    reporter = station.reporter
    number = time.perf_counter_ns()  # Differs even from those of an earlier recorder process.
    kept = destination or Destination(station.scratch / f"live-{number}.h5")
    setup = Setup(
        Origin.SIMULATED if reporter.state.simulated else Origin.MEASURED,
        started=datetime.now().astimezone(),
        software=f"Microjoule {version('microjoule')}",
        rail=station.describe_rail(rail),
        conditions=_conditions(station),
    )
    with ExitStack() as stack:
        if destination is None:
            stack.callback(kept.path.unlink, missing_ok=True)
        stack.callback(reporter.update_recording, running=False)
        writer = SessionWriter(kept.path, setup, kept.overwrite, kept.expected_bytes)
        stack.enter_context(writer)
        for key, value in kept.tags.items():
            writer.set_tag(key, value)
        recording = Recording(station, writer, number)
        stack.enter_context(recording.running(rail, destination.path if destination else None))
        yield recording


@contextmanager
def record_run(
    station: Station, rail: Rail | None, destination: Destination | None = None
) -> Iterator[Recording]:
    """A recording that starts with the supply off, and switches it off on every way out."""
    if station.power:
        # Before the meter starts: some then close a switch to whatever the supply was left at.
        station.power.order_off().result()
    with record(station, rail, destination) as recording:
        try:
            yield recording
        except Exception as error:
            cause = recording.cause_of(error) if isinstance(error, BenchError) else error
            raise station.switch_off_after(cause) from error
        station.switch_off()


def _conditions(station: Station) -> dict[str, str]:
    bench = station.settings
    temperature = bench.conditions.temperature
    conditions = {
        "Operator": bench.conditions.operator,
        "Ambient temperature": None if temperature is None else format_quantity(temperature, "°C"),
        "Supply calibrated": bench.supply and bench.supply.calibrated,
        "Meter calibrated": bench.meter and bench.meter.calibrated,
    }
    return {name: str(value) for name, value in conditions.items() if value}
