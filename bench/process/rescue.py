"""Switches the supply off from the client, when the recorder has died and cannot."""

from contextlib import ExitStack, closing

from bench.settings import BenchSettings
from bench.station.safety import unknown_output
from core.errors import CancelledError, MicrojouleError
from instruments.connect import open_meter, open_supply
from instruments.links.ports import Ports
from instruments.manual_steps import ManualStep, Prompter


class _NobodyToAsk:
    def ask(self, step: ManualStep, instruction: str) -> None:
        raise CancelledError("The supply is set by hand.")


def rescue_supply(settings: BenchSettings, prompter: Prompter | None) -> None:
    """Raises BenchError unless the output is confirmed off."""
    if settings.supply is None:
        return
    try:
        with ExitStack() as stack:
            meter = None
            if settings.meter_is_supply and settings.meter:
                meter = stack.enter_context(closing(open_meter(settings.meter, Ports())))
            supply = open_supply(settings.supply, Ports(), prompter or _NobodyToAsk(), meter)
            stack.enter_context(closing(supply)).switch_off()
    except MicrojouleError as error:
        raise unknown_output(error) from error
