"""Steps that a person must do by hand. The terminal and the window each ask in their own way."""

from enum import StrEnum
from typing import Protocol


class ManualStep(StrEnum):
    SHORT_PROBE_TIPS = "short probe tips"
    RESTORE_PROBE_TIPS = "restore probe tips"
    SWITCH_SUPPLY_ON = "switch supply on"
    SWITCH_SUPPLY_OFF = "switch supply off"


class Prompter(Protocol):
    def ask(self, step: ManualStep, instruction: str) -> None:
        """Show the instruction, and return once it is done. Raises CancelledError if it is not."""
