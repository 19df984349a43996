"""Carries out the recorder's commands one at a time, and keeps the meter running between them."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bench.procedures.check import check_bench
from bench.procedures.measurement import flash_model, measure
from bench.process.monitor import Monitor, present_rail
from bench.reporter import Reporter
from bench.requests import CheckRequest, MeasureRequest, RecordRequest, check_transcript_path
from bench.settings import BenchSettings
from bench.state import Activity, Finding, LogKind, Output
from bench.station.safety import allowed_rail, unknown_output
from bench.station.station import Station
from core.errors import BenchError, CancelledError, InputError, MicrojouleError
from instruments.manual_steps import Prompter
from instruments.supplies.supply import Rail


class Desk:
    """Only the recorder's working thread calls it."""

    def __init__(self, reporter: Reporter, scratch: Path) -> None:
        self.station: Station | None = None
        self._reporter = reporter
        self._scratch = scratch
        self._monitor: Monitor | None = None

    def connect(self, settings: BenchSettings, operator: Prompter | None) -> None:
        if not (settings.supply or settings.meter or settings.board):
            raise InputError("This bench has no [supply], no [meter] and no [board].")
        with self._busy(Activity.CONNECTING):
            self.disconnect()
            station = Station(settings, operator or self._reporter, self._reporter, self._scratch)
            self.station = station
            station.open()
            self._show_live()

    def reconnect(self) -> None:
        with self._busy(Activity.CONNECTING):
            self._reopen()
            self._show_live()

    def disconnect(self, leave_on: bool = False) -> None:
        station = self.station
        if station is None:
            return
        try:
            with ExitStack() as stack:
                stack.callback(self._end_monitor)
                if not leave_on:
                    station.switch_off()
        finally:
            self.station = None
            station.close()
            self._reporter.update(settings=None, simulated=False, findings=())

    def set_supply(self, voltage_v: float, current_limit_a: float) -> None:
        station = self._connected()
        if station.settings.supply is None:
            raise InputError("This bench has no [supply].")
        wanted = {"voltage": voltage_v, "current_limit": current_limit_a}
        settings = station.settings.model_copy(
            update={"supply": station.settings.supply.model_copy(update=wanted)}
        )
        rail = allowed_rail(settings)
        with self._alone(Activity.SWITCHING):
            assert station.power
            assert rail
            was_on = station.power.rail is not None
            station.power.set_rail(rail)
            station.settings = settings
            self._reporter.update(settings=settings)
            self._show_live()
            if was_on:
                station.power.switch_on(rail)

    def supply_on(self) -> None:
        rail = allowed_rail(self._connected().settings)
        if rail is None:
            raise InputError("This bench has no [supply].")
        with self._busy(Activity.SWITCHING):
            station = self._working()
            assert station.power
            if self._monitor and self._monitor.rail != rail:
                self._refuse_while_recording()
                self._end_monitor()
            self._show_live(rail)
            station.power.switch_on(rail)

    def supply_off(self) -> None:
        """For when the supply was not yet open as the order came, or could not be opened."""
        station = self._connected()
        if station.settings.supply is None:
            raise InputError("This bench has no [supply].")
        try:
            if station.power is None:
                self._reopen()
        except MicrojouleError as error:
            if station.power is None:
                raise unknown_output(error) from error
        assert station.power
        station.power.order_off().result()

    def check(self, request: CheckRequest) -> tuple[Finding, ...]:
        with self._running(Activity.CHECKING) as station:
            return check_bench(station, request)

    def flash(self, model: Path) -> None:
        with self._running(Activity.FLASHING) as station:
            flash_model(station, model)

    def measure(self, request: MeasureRequest) -> list[Path]:
        with self._running(Activity.MEASURING) as station:
            return measure(station, request)

    def infer(self, count: int) -> None:
        with self._busy(Activity.INFERRING):
            station = self._working()
            if station.power and self._reporter.state.rail.output is not Output.ON:
                raise InputError("Switch the supply on first.")
            self._monitor = self._monitor or Monitor(station, present_rail(station))
            self._monitor.infer(count)

    def record(self, request: RecordRequest) -> Future[Path]:
        with self._alone(Activity.IDLE) as station:
            self._monitor = Monitor(station, present_rail(station), request)
            return self._monitor.done

    def save_traffic(self, path: Path) -> None:
        check_transcript_path(path)
        self._connected().transcript.save(path)

    def stop_recording(self) -> None:
        if self._monitor and self._monitor.is_kept:
            self._end_monitor()

    def tend(self) -> None:
        """Look after the running meter. To be called often."""
        monitor = self._monitor
        if monitor is None:
            return
        try:
            monitor.tend()
            if monitor.is_over:
                self._end_monitor()
                if not monitor.is_kept:
                    self._show_live()
        except Exception as error:
            self._reporter.log(str(self._abort(error)), LogKind.ERROR)

    def _connected(self) -> Station:
        if self.station is None:
            raise InputError("No bench is connected.")
        return self.station

    def _working(self) -> Station:
        """The station, opened afresh if an instrument has failed."""
        station = self._connected()
        if station.needs_reopening:
            self._reopen()
        if station.power:
            station.power.forget_fault()
        return station

    def _reopen(self) -> None:
        station = self._connected()
        self._refuse_while_recording()
        with suppress(BenchError):  # What failed is about to be opened afresh, and switched then.
            station.switch_off()
        with suppress(BenchError):
            self._end_monitor()
        station.close()
        station.open()
        station.switch_off()

    def _refuse_while_recording(self) -> None:
        if self._monitor and self._monitor.is_kept:
            raise InputError("A recording is running. Stop it first.")

    def _show_live(self, rail: Rail | None = None) -> None:
        station = self._connected()
        if self._reporter.live and station.meter and self._monitor is None:
            self._monitor = Monitor(station, rail or present_rail(station))

    def _end_monitor(self, error: Exception | None = None) -> None:
        monitor, self._monitor = self._monitor, None
        if monitor:
            monitor.end(error)

    def _abort(self, error: Exception) -> Exception:
        """Switch off, and end the recording as failed. Returns the error to show."""
        if self.station:
            error = self.station.switch_off_after(error)
        self._end_monitor(error)
        return error

    @contextmanager
    def _busy(self, activity: Activity) -> Iterator[None]:
        self._reporter.update(activity=activity)
        try:
            yield
        except (InputError, CancelledError):
            raise  # Nothing is wrong with the bench, and a run has switched off by itself.
        except Exception as error:
            raise self._abort(error) from error
        finally:
            self._reporter.update(activity=Activity.IDLE, progress=None, seconds_left=None)

    @contextmanager
    def _alone(self, activity: Activity) -> Iterator[Station]:
        """For work that needs the meter to itself."""
        self._refuse_while_recording()
        with self._busy(activity):
            station = self._working()
            self._end_monitor()
            yield station

    @contextmanager
    def _running(self, activity: Activity) -> Iterator[Station]:
        """For work that leaves the supply off, even if it is refused before it starts."""
        with self._alone(activity) as station:
            try:
                yield station
            finally:
                if station.power and station.power.rail:
                    station.switch_off()
