"""The recorder's commands, a class each. The client sends one, and the recorder runs it.

The client imports this module too, so each procedure is imported only where it runs.
"""

from abc import ABC, abstractmethod
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from bench.requests import CheckRequest, MeasureRequest, RecordRequest
from bench.settings import Bench, BenchSettings
from bench.state import Activity, Finding, Output
from bench.station.safety import allowed_rail, unknown_output
from core.errors import InputError, MicrojouleError
from instruments.manual_steps import Prompter

if TYPE_CHECKING:
    from bench.process.controller import Controller

Result = TypeVar("Result")
_NO_SUPPLY = "This bench has no [supply]."


class Command(ABC, Generic[Result]):
    cancellable: ClassVar[bool] = False  # Whether a later stop keeps it from starting.
    interrupts: ClassVar[bool] = False  # Whether it stops the commands that were given before it.

    def on_arrival(self, controller: "Controller") -> Future[Any] | None:
        """Act at once, in the listening thread. Return a future to finish without `run`."""
        return None

    @abstractmethod
    def run(self, controller: "Controller") -> Result | Future[Result]:
        """Act in turn, in the working thread. Return a future to go on beside later commands."""


@dataclass(frozen=True)
class Connect(Command[None]):
    bench: Bench  # The client starts a virtual one, and sends its settings.
    prompter: Prompter | None = None
    lock: bool = True

    def run(self, controller: "Controller") -> None:
        bench = self.bench
        assert isinstance(bench, BenchSettings)
        with controller.busy(Activity.CONNECTING):
            controller.disconnect()
            controller.connect(bench, self.prompter, lock=self.lock)
            controller.start_live_view()


class Reconnect(Command[None]):
    def run(self, controller: "Controller") -> None:
        with controller.busy(Activity.CONNECTING):
            controller.reopen()
            controller.start_live_view()


class Disconnect(Command[None]):
    def run(self, controller: "Controller") -> None:
        controller.disconnect()


@dataclass(frozen=True)
class SetSupply(Command[None]):
    voltage_v: float
    current_limit_a: float

    def run(self, controller: "Controller") -> None:
        settings = controller.connected_station().settings
        if settings.supply is None:
            raise InputError(_NO_SUPPLY)
        wanted = {"voltage": self.voltage_v, "current_limit": self.current_limit_a}
        settings = settings.model_copy(update={"supply": settings.supply.model_copy(update=wanted)})
        rail = allowed_rail(settings)
        with controller.exclusive(Activity.SWITCHING) as station:
            assert station.power
            assert rail
            was_on = station.power.rail is not None
            station.power.set_rail(rail)
            station.settings = settings
            controller.publisher.publish(settings=settings)
            controller.start_live_view()
            if was_on:
                station.power.switch_on(rail)


class SupplyOn(Command[None]):
    cancellable = True

    def run(self, controller: "Controller") -> None:
        rail = allowed_rail(controller.connected_station().settings)
        if rail is None:
            raise InputError(_NO_SUPPLY)
        with controller.busy(Activity.SWITCHING):
            station = controller.working_station()
            assert station.power
            if controller.continuous and controller.continuous.rail != rail:
                controller.refuse_while_recording()
                controller.end_continuous()
            controller.start_live_view(rail)
            station.power.switch_on(rail)


class SupplyOff(Command[None]):
    interrupts = True

    def on_arrival(self, controller: "Controller") -> Future[None] | None:
        return controller.switch_off_now()

    def run(self, controller: "Controller") -> None:
        """For when the supply was not yet open as the command arrived, or could not be opened."""
        station = controller.connected_station()
        if station.settings.supply is None:
            raise InputError(_NO_SUPPLY)
        try:
            if station.power is None:
                controller.reopen()
        except MicrojouleError as error:
            if station.power is None:
                raise unknown_output(error) from error
        assert station.power
        station.power.order_off().result()


@dataclass(frozen=True)
class Check(Command[tuple[Finding, ...]]):
    cancellable = True
    request: CheckRequest

    def run(self, controller: "Controller") -> tuple[Finding, ...]:
        from bench.procedures.check import check_bench

        with controller.running(Activity.CHECKING) as station:
            return check_bench(station, self.request)


@dataclass(frozen=True)
class Flash(Command[None]):
    cancellable = True
    model: Path

    def run(self, controller: "Controller") -> None:
        from bench.procedures.measurement import flash_model

        with controller.running(Activity.FLASHING) as station:
            flash_model(station, self.model)


@dataclass(frozen=True)
class Measure(Command[list[Path]]):
    cancellable = True
    request: MeasureRequest

    def run(self, controller: "Controller") -> list[Path]:
        from bench.procedures.measurement import measure

        with controller.running(Activity.MEASURING) as station:
            return measure(station, self.request)


@dataclass(frozen=True)
class Infer(Command[None]):
    cancellable = True
    count: int

    def run(self, controller: "Controller") -> None:
        with controller.busy(Activity.INFERRING):
            power = controller.working_station().power
            if power and power.state.output is not Output.ON:
                raise InputError("Switch the supply on first.")
            controller.infer(self.count)


@dataclass(frozen=True)
class Record(Command[Path]):
    cancellable = True
    request: RecordRequest

    def run(self, controller: "Controller") -> Future[Path]:
        with controller.exclusive(Activity.IDLE):
            return controller.start_recording(self.request)


class Ping(Command[None]):
    def run(self, controller: "Controller") -> None:
        """Its reply shows that every earlier command has ended, or started a recording."""


@dataclass(frozen=True)
class SaveTraffic(Command[None]):
    path: Path
    overwrite: bool = False

    def run(self, controller: "Controller") -> None:
        controller.connected_station().transcript.save(self.path, self.overwrite)


@dataclass(frozen=True)
class Answer(Command[None]):
    prompt_number: int
    done: bool

    def on_arrival(self, controller: "Controller") -> None:
        controller.prompter.answer(self.prompt_number, self.done)

    def run(self, controller: "Controller") -> None:
        """The command that asked went on as soon as this one arrived."""


class Stop(Command[None]):
    interrupts = True

    def on_arrival(self, controller: "Controller") -> None:
        controller.switch_off_unless_run_ends()

    def run(self, controller: "Controller") -> None:
        if controller.is_saving:
            controller.end_continuous()


@dataclass(frozen=True)
class Close(Command[None]):
    """The recorder ends after this command."""

    interrupts = True
    leave_on: bool = False

    def on_arrival(self, controller: "Controller") -> None:
        controller.prompter.stop_asking()
        controller.switch_off_unless_run_ends()

    def run(self, controller: "Controller") -> None:
        controller.disconnect(leave_on=self.leave_on)
