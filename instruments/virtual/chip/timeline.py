"""Emulated time, which comes from the count of instructions, and what the chip did in it."""

from collections.abc import Callable
from dataclasses import replace

from instruments.virtual.chip.activity import ChipActivity, ChipState, Work

# ST's published images take 1.21 to 1.35 on a real STM32U575 at 160 MHz.
CYCLES_PER_INSTRUCTION = 1.25
# An assumption, so that switching the cache off shows: one fetch in five waits for the flash.
_UNCACHED_CYCLES_PER_WAIT_STATE = 0.2


class Timeline:
    def __init__(self, instructions: Callable[[], int], cycles_per_instruction: float) -> None:
        self.state = ChipState(Work.HARNESS)
        self.activities: list[ChipActivity] = []
        self._instructions = instructions
        self._cached_pace = self._pace = cycles_per_instruction
        # Running totals, at the instruction count `_counted`.
        self._counted = 0
        self._now_s = 0.0
        self._awake_cycles = 0.0
        self._asleep_cycles = 0.0
        # The activity that is under way.
        self._started_s = 0.0
        self._asleep_s = 0.0

    def now_s(self) -> float:
        instructions = self._instructions()
        cycles = (instructions - self._counted) * self._pace
        self._counted = instructions
        self._awake_cycles += cycles
        self._now_s += cycles / self.state.clock_hz
        return self._now_s

    def awake_cycles(self) -> float:
        self.now_s()
        return self._awake_cycles

    def clock_cycles(self) -> float:
        return self.awake_cycles() + self._asleep_cycles

    def sleep(self, duration_s: float) -> None:
        """Naps within one activity, as between received bytes, are gathered at its start."""
        self._now_s += duration_s
        self._asleep_s += duration_s
        self._asleep_cycles += duration_s * self.state.clock_hz

    def spin(self, duration_s: float) -> None:
        """Stands for a polling loop, which would be slow to emulate."""
        self._now_s += duration_s
        self._awake_cycles += duration_s * self.state.clock_hz

    def wait(self, duration_s: float, work: Work) -> None:
        """Let time pass in an activity of its own, with no instruction emulated."""
        self.cut()
        self.activities.append(ChipActivity(duration_s, replace(self.state, work=work)))
        self._started_s = self._now_s = self._now_s + duration_s
        if work is Work.SLEEP:
            self._asleep_cycles += duration_s * self.state.clock_hz
        elif work is Work.LOOP:
            self._awake_cycles += duration_s * self.state.clock_hz

    def cut(self) -> None:
        """End the activity that is under way."""
        now_s = self.now_s()
        if self._asleep_s > 0:
            self.activities.append(
                ChipActivity(self._asleep_s, replace(self.state, work=Work.SLEEP))
            )
        awake_s = max(now_s - self._started_s - self._asleep_s, 0.0)
        self.activities.append(ChipActivity(awake_s, self.state))
        self._started_s, self._asleep_s = now_s, 0.0

    def change(self, state: ChipState) -> None:
        if state != self.state:
            self.cut()
            self.state = state

    def set_uncached_wait_states(self, count: int) -> None:
        self.now_s()
        self._pace = self._cached_pace + _UNCACHED_CYCLES_PER_WAIT_STATE * count

    def take(self) -> list[ChipActivity]:
        taken, self.activities = self.activities, []
        return taken
