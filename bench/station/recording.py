"""A session being recorded: its writer, the meter that feeds it, and what observers see of it."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bench.acquisition.base import Acquisition
from bench.acquisition.captures import CaptureAcquisition
from bench.acquisition.matching import Window
from bench.acquisition.stream import StreamAcquisition
from bench.state import LogKind, LogLine, Output, RecordingState
from bench.station.calibrations import with_calibrations
from bench.station.sampling import Sampling
from bench.station.station import Station
from core.equipment import MeterFacts
from core.errors import BenchError, CancelledError, InputError, MicrojouleError
from core.output_files import OutputFile
from core.samples import Channel, RangeStatistics, TextLine, Waveform
from core.units import format_quantity
from instruments.boards.board import Run
from instruments.supplies.supply import Rail, SupplyStatus
from recordings.annotations import Annotations
from recordings.contents import Inference, Origin, Phase, Setup, Span, SupplyReading
from recordings.rows import rows_from
from recordings.writer import SESSION, SessionWriter


@dataclass(frozen=True)
class Destination:
    path: Path
    overwrite: bool = False
    expected_bytes: int = 0
    tags: dict[str, str] = field(default_factory=dict)
    command: tuple[str, ...] = ()
    inputs: tuple[Path | None, ...] = ()  # The request's own files, which are never replaced.
    sampling: Sampling | None = None  # For a recording of any firmware.

    def check(self) -> None:
        """Refuse now what the writer would refuse only after the board had been powered."""
        path = self.path
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"Cannot write {path}: {folder} is not a folder that can be written.")
        OutputFile(path, SESSION, self.overwrite, self.inputs).check()
        annotations = Annotations()
        for key, value in self.tags.items():
            annotations = annotations.with_tag(key, value)


class Recording:
    def __init__(
        self, station: Station, writer: SessionWriter, rail: Rail | None, kept: Destination | None
    ) -> None:
        self.station = station
        self.writer = writer
        self.rail = rail  # What feeds the board, or will once it is switched on.
        self.acquisition: Acquisition | None = None
        self.zero_a = 0.0  # The zero reading, which every read of the waveform subtracts.
        number = time.perf_counter_ns()  # Differs even from an earlier recorder process's.
        self._state = RecordingState(number, writer.path if kept else None, writer.setup)
        self._sampling = kept.sampling if kept else None
        self._off_since: int | None = None  # A sample, while the supply is not known to be on.
        self._last_on = 0
        self._setup_lock = threading.RLock()
        self._reading = threading.Lock()
        self._running = True

    @property
    def waveform(self) -> Waveform:
        """For a recording whose meter has been described."""
        waveform = self.writer.waveform
        assert waveform
        return waveform

    @contextmanager
    def running(self) -> Iterator[None]:
        """Take in samples, supply readings and events for the length of the block."""
        station = self.station
        station.read_waveform, station.save_log_line = self._read_waveform, self._save_log_line
        self._publish()
        if station.power:
            station.power.on_status = self._note_status
            if station.power.state.output is not Output.OFF:
                self._store_rail()
            else:
                self._off_since = 0
        try:
            self._start_meter()
            yield
        except Exception:
            with suppress(BenchError):  # The first error is the one to tell.
                self._stop()
            raise
        self._stop()

    def publish_end(self) -> None:
        """Call it once the writer has closed, since only then is the session's name final."""
        path, count = self._state.path and self.writer.path, self.writer.sample_count
        ended = replace(self._state, running=False, path=path, sample_count=count)
        self.station.observer.on_recording(ended)

    def update_setup(self, **fields: Any) -> None:
        with self._setup_lock:
            setup = replace(self.writer.setup, origin=_origin(self.station), **fields)
            self.writer.update_setup(setup)
            self._publish()

    def warn(self, *messages: str) -> None:
        """Keep warnings in the session, for its report. Each is kept once."""
        with self._setup_lock:
            warnings = dict.fromkeys((*self.writer.setup.warnings, *messages))
            self.update_setup(warnings=tuple(warnings))

    def describe_meter(self, *, zeroed: bool) -> MeterFacts:
        """Note the meter as it is now set up."""
        assert self.station.meter
        assert self.station.settings.meter
        facts = self.station.meter.describe(zeroed=zeroed)
        facts = with_calibrations(facts, self.station.settings.meter)
        if self._sampling:
            facts = self._sampling.describe(facts)
        self.update_setup(meter=facts)
        return facts

    def prepare_meter(
        self, window_s: float, quiet_s: float, rail: Rail | None = None
    ) -> MeterFacts:
        """Set the meter up for windows of this length, and for the currents that `rail` allows."""
        assert self.acquisition
        self.acquisition.prepare(rail or self.rail, window_s, quiet_s)
        return self.describe_meter(zeroed=False)

    def add_row(self, row: Inference, run: Run) -> None:
        output, *other_outputs = run.outputs
        self.writer.add_inference(row, output, run.layer_cycles, other_outputs)
        self.station.observer.on_row(row, output)

    def add_rows(self, rows: list[Inference]) -> None:
        """For rows that have no output."""
        if rows:
            self.writer.add_inferences(rows_from(rows))
        for row in rows:
            self.station.observer.on_row(row, None)

    def add_text(self, line: TextLine) -> None:
        with suppress(BenchError):  # A full disk is raised where samples and rows are added.
            self.writer.add_text(line)
        self.station.observer.on_text(line)

    def statistics(self, window: Window, channel: Channel = Channel.CURRENT) -> RangeStatistics:
        return self.waveform.statistics(channel, *window)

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
            self.station.stop.raise_if_requested()  # The user cut the rail at an unknown moment.

    def cause_of(self, error: BenchError) -> Exception:
        """A board falls silent when its supply trips, or is switched off by the user."""
        if self.station.stop.requested:
            return CancelledError("Stopped.")
        try:
            self.verify()
        except (BenchError, CancelledError) as cause:
            return cause
        return error

    def _publish(self) -> None:
        writer, waveform = self.writer, self.writer.waveform
        state = replace(self._state, setup=writer.setup, sample_count=writer.sample_count)
        if waveform:
            state = replace(state, rate_hz=waveform.rate_hz, channels=waveform.channels)
        self._state = state
        self.station.observer.on_recording(state)

    def _start_meter(self) -> None:
        station, meter = self.station, self.station.meter
        connections, on_samples = station.connections, station.observer.on_samples
        if meter is None:
            return
        if meter.streams:
            self.describe_meter(zeroed=False)
            rail_v = self.rail.voltage_v if self.rail else None
            convert = self._sampling.convert if self._sampling else None
            self.acquisition = StreamAcquisition(
                meter, rail_v, self.writer, connections, station.stop, on_samples, convert
            )
            self.describe_meter(zeroed=False)  # Its accuracy may depend on the rail it was told.
        else:
            self.acquisition = CaptureAcquisition(meter, self.writer, connections, on_samples)

    def _stop(self) -> None:
        if self.station.power:
            self.station.power.on_status = None
        self.station.save_log_line = None
        with self._reading:
            self._running = False
        if self.acquisition:
            self.acquisition.stop()
            self._end_off_span(self.writer.sample_count)

    def _read_waveform(self, number: int, read: Callable[[Waveform], Any]) -> Any:
        with self._reading:
            waveform = self.writer.waveform
            if not (self._running and number == self._state.number and waveform):
                raise BenchError("That recording has ended.")
            return read(waveform)

    def _store_rail(self) -> None:
        """Only once the output is on: a session that stores a voltage computes power from it."""
        if self.rail and self.writer.setup.rail is None:
            self.update_setup(rail=self.station.describe_rail(self.rail))

    def _note_output(self, is_on: bool | None) -> None:
        now = 0
        if self.acquisition and (meter := self.writer.setup.meter):
            now = round(self.acquisition.axis_time_s(time.perf_counter()) * meter.rate_hz)
        if is_on:
            self._store_rail()
            self._end_off_span(now)
            self._last_on = now
        elif is_on is False and self._off_since is None:
            self._off_since = self._last_on

    def _end_off_span(self, stop: int) -> None:
        """A measurement needs none, since its figures come from its own spans and windows."""
        start, self._off_since = self._off_since, None
        if self._sampling and start is not None and start < stop:
            self.writer.add_span(Span(Phase.OFF, start, stop))

    def _note_status(self, status: SupplyStatus) -> None:
        with suppress(BenchError):  # A full disk is raised where samples and rows are added.
            self._note_output(status.output_on)
            voltage_v, current_a = status.voltage_v, status.current_a
            if self.acquisition and voltage_v is not None and current_a is not None:
                reading = SupplyReading(self.acquisition.elapsed_s, voltage_v, current_a)
                self.writer.add_supply_reading(reading)
                self.station.observer.on_supply_reading(reading)

    def _save_log_line(self, line: LogLine) -> None:
        with suppress(BenchError):
            kind = "info" if line.kind is LogKind.EVENT else line.kind.value
            self.writer.log(str(line.text), kind)


@contextmanager
def record(
    station: Station, rail: Rail | None, destination: Destination | None = None
) -> Iterator[Recording]:
    """Record for the length of the block; with no destination, only for the live view."""
    kept = destination or Destination(station.scratch / f"live-{time.perf_counter_ns()}.h5")
    setup = Setup(
        _origin(station),
        started=datetime.now().astimezone(),
        software=f"Microjoule {version('microjoule')}",
        conditions=_conditions(station),
        command=kept.command,
    )
    is_kept = destination is not None
    writer = SessionWriter(kept.path, setup, kept.overwrite, kept.expected_bytes, packs=is_kept)
    recording = Recording(station, writer, rail, destination)
    try:
        with writer, recording.running():
            for key, value in kept.tags.items():
                writer.set_tag(key, value)
            yield recording
    except MicrojouleError as error:
        if is_kept:
            raise error.with_sentence(f"What was recorded is in {writer.path}.") from error
        raise
    finally:
        recording.publish_end()
        if not is_kept:
            kept.path.unlink(missing_ok=True)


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


def _origin(station: Station) -> Origin:
    return Origin.SIMULATED if station.simulated else Origin.MEASURED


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
