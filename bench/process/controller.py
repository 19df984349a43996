"""What the recorder keeps between commands: the station, and the meter's continuous recording."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bench.events import StopToken
from bench.procedures.record import ContinuousRecording, FirmwareRecording, present_rail
from bench.process.off_requests import OffRequest
from bench.process.publisher import ClientPrompter, Publisher
from bench.requests import RecordRequest
from bench.settings import BenchSettings
from bench.state import Activity, LogKind
from bench.station.station import Station
from core.errors import BenchError, CancelledError, InputError
from instruments.manual_steps import Prompter
from instruments.supplies.supply import Rail

_GRACE_S = 0.5  # For a stopped run to end by itself, before its supply is cut.


class Controller:
    """Only the recorder's working thread calls it, except where a method says otherwise."""

    def __init__(self, publisher: Publisher, scratch: Path) -> None:
        self.publisher = publisher
        self.stop = StopToken()
        self.prompter = ClientPrompter(publisher, self.stop)
        self.station: Station | None = None
        self.continuous: ContinuousRecording | None = None
        self.off_request: OffRequest | None = None  # While this program holds the bench.
        self._scratch = scratch
        self._activity = Activity.IDLE

    def connect(self, settings: BenchSettings, prompter: Prompter | None, *, lock: bool) -> None:
        station = Station(
            settings, prompter or self.prompter, self.publisher, self.stop, self._scratch
        )
        if lock:
            station.lock()  # First: from here on, any failure switches the supply off.
            off_request = OffRequest(settings)
            off_request.clear()  # It was meant for an earlier program.
            self.off_request = off_request
        self.station = station
        self.publisher.publish(settings=settings)
        station.open()

    def disconnect(self, *, leave_on: bool = False) -> None:
        station = self.station
        if station is None:
            return
        try:
            with ExitStack() as stack:
                stack.callback(self.end_continuous)
                if not leave_on:
                    station.switch_off()
        finally:
            self.station = self.off_request = None
            station.close()
            station.unlock()
            self.publisher.publish(settings=None, simulated=False, findings=())

    def reopen(self) -> None:
        station = self.connected_station()
        self.refuse_while_recording()
        with suppress(BenchError):  # What failed is about to be opened afresh, and switched then.
            station.switch_off()
        with suppress(BenchError):
            self.end_continuous()
        station.close()
        station.open()
        station.switch_off()

    def connected_station(self) -> Station:
        if self.station is None:
            raise InputError("No bench is connected.")
        return self.station

    def working_station(self) -> Station:
        """Return the station, opened afresh if an instrument has failed."""
        station = self.connected_station()
        if station.needs_reopening:
            self.reopen()
        if station.power:
            station.power.forget_fault()
        return station

    def start_live_view(self, rail: Rail | None = None) -> None:
        station = self.connected_station()
        if self.publisher.live and station.meter and self.continuous is None:
            self.continuous = ContinuousRecording(station, rail or present_rail(station))

    def start_recording(self, request: RecordRequest) -> Future[Path]:
        self.continuous = FirmwareRecording(self.connected_station(), request)
        return self.continuous.done

    def infer(self, count: int) -> None:
        """Into the continuous recording, which is started for this if there is none."""
        station = self.connected_station()
        self.continuous = self.continuous or ContinuousRecording(station, present_rail(station))
        self.continuous.infer(count)

    def end_continuous(self, error: Exception | None = None) -> None:
        continuous, self.continuous = self.continuous, None
        if continuous:
            continuous.end(error)

    @property
    def is_saving(self) -> bool:
        """Whether the continuous recording goes into a user's session."""
        return self.continuous is not None and self.continuous.is_kept

    def refuse_while_recording(self) -> None:
        if self.is_saving:
            raise InputError("A recording is running. Stop it first.")

    def poll(self) -> None:
        """Look after the continuous recording. Call it often."""
        continuous = self.continuous
        if continuous is None:
            return
        try:
            continuous.poll()
            if continuous.is_over:
                self.end_continuous()
                if not continuous.is_kept:
                    self.start_live_view()
        except Exception as error:
            self.connected_station().log(str(self._abort(error)), LogKind.ERROR)

    def switch_off_now(self) -> Future[None] | None:
        """For any thread. Returns None if the supply is not open, or is being opened afresh."""
        station = self.station
        power = station.power if station else None
        if power is None:
            return None
        switched = power.order_off()
        return None if power.closed else switched

    def switch_off_unless_run_ends(self) -> None:
        """For any thread. A stopped run may still be waiting for a slow instrument."""

        def switch_off() -> None:
            if self.stop.requested and self._activity in (Activity.MEASURING, Activity.CHECKING):
                self.switch_off_now()

        timer = threading.Timer(_GRACE_S, switch_off)
        timer.daemon = True
        timer.start()

    @contextmanager
    def busy(self, activity: Activity) -> Iterator[None]:
        """Show the activity, and switch off if the bench fails during it."""
        self._set_activity(activity)
        try:
            yield
        except (InputError, CancelledError):
            raise  # Nothing is wrong with the bench, and a run has switched off by itself.
        except Exception as error:
            raise self._abort(error) from error
        finally:
            self._set_activity(Activity.IDLE)

    @contextmanager
    def exclusive(self, activity: Activity) -> Iterator[Station]:
        """For work that needs the meter to itself."""
        self.refuse_while_recording()
        with self.busy(activity):
            station = self.working_station()
            self.end_continuous()
            yield station

    @contextmanager
    def running(self, activity: Activity) -> Iterator[Station]:
        """For work that leaves the supply off, even if it is refused before it starts."""
        with self.exclusive(activity) as station:
            try:
                yield station
            finally:
                if station.power and station.power.rail:
                    station.switch_off()

    def _set_activity(self, activity: Activity) -> None:
        self._activity = activity
        self.publisher.publish_activity(activity)

    def _abort(self, error: Exception) -> Exception:
        """Switch off, and end the recording as failed. Returns the error to show."""
        if self.station:
            error = self.station.switch_off_after(error)
        self.end_continuous(error)
        return error
