"""The chip as the virtual bench sees it: power and bytes in, a timeline of activity out."""

from dataclasses import replace
from typing import Protocol

from firmware.image_files import check_image
from instruments.virtual.chip.activity import ChipActivity, ChipState, Work
from instruments.virtual.chip.bus import ChipError
from instruments.virtual.chip.machine import ChipOptions, Machine
from instruments.virtual.options import Fault


class VirtualChip(Protocol):
    """The emulator, or a stand-in for firmware that we may not ship."""

    state: ChipState  # What holds between two timelines.
    has_timed_work: bool = False  # Then `receive` goes on with it, even when given no bytes.

    def program(self, image: bytes) -> None:
        """Takes effect at the next `power_on`. Raises ValueError for what an ST-LINK refuses."""
        raise ValueError("A stand-in for firmware cannot be flashed.")

    def power_on(self) -> list[ChipActivity]:
        """Start from reset, whether or not the power was already on."""

    def power_off(self) -> None:
        """Only this may be called from a second thread."""
        self.state = ChipState(Work.OFF)

    def receive(self, data: bytes) -> list[ChipActivity]:
        """Run until the firmware waits for more. After a ChipError it is silent until reset."""


class EmulatedChip(VirtualChip):
    """It has no clock or socket of its own."""

    def __init__(
        self, options: ChipOptions | None = None, faults: set[Fault] | None = None
    ) -> None:
        self.state = ChipState(Work.OFF)
        self.faults = set() if faults is None else faults
        self._options = options or ChipOptions()
        self._image: bytes | None = None
        self._machine: Machine | None = None

    def program(self, image: bytes) -> None:
        check_image(image, self._options.target)
        self._image = image

    def power_on(self) -> list[ChipActivity]:
        self.power_off()
        self.state = ChipState(Work.SLEEP)
        if self._image is not None:
            self._machine = Machine(self._image, self._options, self.faults)
        return self.receive(b"")

    def power_off(self) -> None:
        machine, self._machine = self._machine, None
        if machine:
            machine.powered = False
        self.state, self.has_timed_work = ChipState(Work.OFF), False

    def receive(self, data: bytes) -> list[ChipActivity]:
        machine = self._machine
        if machine is None:
            return []
        try:
            activities = machine.run(data)
        except ChipError as error:
            self._machine, self.has_timed_work = None, False
            names = ", ".join(machine.bus.unmodelled)
            cause = f" It had used what is not modelled: {names}." if names else ""
            raise ChipError(f"The emulated chip stopped: {error}.{cause}") from error
        if machine.powered:
            self.state = replace(machine.timeline.state, work=machine.resting_work)
            self.has_timed_work = machine.has_timed_work
        return activities
