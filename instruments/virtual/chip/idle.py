"""Finds firmware that waits in a loop, so that its waiting need not be emulated."""

from instruments.virtual.chip.bus import Bus
from instruments.virtual.chip.core import Core, Halt

LONGEST_LOOP_INSTRUCTIONS = 150


class IdleLoop:
    """A loop is idle if each pass has the same registers, and changes no peripheral."""

    def __init__(self, core: Core, bus: Bus) -> None:
        self.halt = Halt.LIMIT  # Why the core stopped, which looking for a loop may change.
        self._core = core
        self._bus = bus
        self._known: set[tuple[int, ...]] = set()  # The registers at each step of the last loop.
        self._last_kept: tuple[int, ...] = ()

    def is_running(self, *, likely: bool) -> bool:
        """Call it after a run of more instructions than a loop has."""
        self.halt = Halt.LIMIT
        registers = self._core.registers()
        if registers in self._known:
            return True
        # Stepping is slow. Between two runs, real work nearly always changes r4 to r11.
        last_kept, self._last_kept = self._last_kept, registers[4:12]
        if not likely and last_kept != self._last_kept:
            return False
        changes = self._bus.changes
        first = self._step_to(registers)
        if first and first == self._step_to(registers) and changes == self._bus.changes:
            self._known = set(first)
            return True
        return False

    def _step_to(self, start: tuple[int, ...]) -> list[tuple[int, ...]]:
        """The registers along one pass, or nothing if they do not come back to `start`."""
        steps = []
        for _ in range(LONGEST_LOOP_INSTRUCTIONS):
            self.halt = self._core.run(1)
            if self.halt is not Halt.LIMIT:
                break
            steps.append(registers := self._core.registers())
            if registers[-2:] == start[-2:]:  # The same place on the same stack.
                return steps if registers == start else []
        return []
