"""`microjoule supply`."""

import time
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from cli.terminal import BenchOption, attend, bench_client
from core.errors import BenchError, InputError
from core.units import format_quantity

if TYPE_CHECKING:
    from bench.client import BenchClient
    from bench.settings import Bench, BenchSettings
    from bench.state import BenchState


class Action(StrEnum):
    ON = "on"
    OFF = "off"
    STATUS = "status"


def supply(action: Annotated[Action, typer.Argument()], bench: BenchOption) -> None:
    """Switch the supply on or off, or read it.

    `on` is the one command that leaves the output on. `status` changes nothing. `off` works
    even while another program uses the bench.
    """
    from bench.process.commands import Connect
    from bench.settings import BenchSettings
    from bench.station.safety import unknown_output

    settings = _supply_alone(bench, action)
    if action is Action.OFF and isinstance(settings, BenchSettings) and _holder_obeys(settings):
        typer.echo("Output    off, by the program that was using the supply")
        return
    # A meter has no current limit, and so it runs for its samples to stand in for one.
    holds = action is Action.ON and isinstance(settings, BenchSettings) and settings.meter_is_supply
    with bench_client(live=holds) as client:
        try:
            client.wait(client.submit(Connect(settings, lock=action is not Action.OFF)))
        except BenchError as error:
            raise (unknown_output(error) if action is Action.OFF else error) from error
        if action is not Action.STATUS:
            switch = client.supply_on if action is Action.ON else client.supply_off
            attend(client, switch(), warnings=False)
        for limitation in client.state.supply.limitations if action is Action.ON else ():
            typer.echo(f"Note: {limitation}", err=True)
        typer.echo(_status(client.state))
        if holds:
            _hold(client)
        client.close(leave_on=True)


def _supply_alone(name: str, action: Action) -> "Bench":
    """No other instrument is opened, so that none can stand in the way of switching off."""
    from bench.settings import BenchSettings, read_bench
    from bench.station.safety import allowed_rail

    bench = read_bench(name)
    if not isinstance(bench, BenchSettings):
        return bench
    if bench.supply is None:
        raise InputError(f"{name} has no [supply].")
    if action is Action.ON:
        allowed_rail(bench)
    meter = bench.meter if bench.meter_is_supply else None
    return BenchSettings(supply=bench.supply, meter=meter)


def _holder_obeys(bench: "BenchSettings") -> bool:
    """If another program holds the supply, ask it to switch off: its port may take no other."""
    from bench.process.off_requests import OffRequest
    from instruments.locks import lock_instruments

    try:
        with lock_instruments({str(role): each for role, each in bench.addresses.items()}):
            return False
    except BenchError:
        return OffRequest(bench).ask()


def _status(state: "BenchState") -> str:
    rail = state.rail

    def pair(voltage_v: float | None, current_a: float | None) -> str:
        return ", ".join(
            f"unknown {name}" if value is None else format_quantity(value, unit)
            for name, value, unit in (("voltage", voltage_v, "V"), ("current", current_a, "A"))
        )

    conditions = (("constant current", rail.constant_current), ("tripped", rail.tripped))
    return "\n".join(
        (
            f"Supply    {state.supply.name}{' (simulated)' if state.simulated else ''}",
            f"Output    {', '.join([rail.output, *(name for name, holds in conditions if holds)])}",
            f"Set to    {pair(rail.set_voltage_v, rail.set_current_limit_a)}",
            f"Measured  {pair(rail.voltage_v, rail.current_a)}",
        )
    )


def _hold(client: "BenchClient") -> None:
    """A meter drops its output when its port closes, so the port stays open."""
    from bench.state import Output

    typer.echo("The output stays on until you press Ctrl+C.", err=True)
    while client.poll().state.rail.output is Output.ON:
        time.sleep(0.1)
    raise BenchError("The meter's output has gone off. Look for a short, and check its cable.")
