"""`microjoule check`."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from cli.terminal import BenchOption, TrafficOption, attend, bench_client
from core.errors import BenchError, InputError
from core.units import parse_quantity


def check(
    bench: BenchOption,
    model: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="The model that the board holds.")
    ] = None,
    flash: Annotated[
        bool, typer.Option("--flash", help="First flash --model with the built-in runtime.")
    ] = False,
    resistor: Annotated[
        str | None,
        typer.Option(metavar="330ohm", help="A known resistor stands in place of the board."),
    ] = None,
    resistor_tolerance: Annotated[str, typer.Option(metavar="1%", help="The resistor's.")] = "1%",
    calibrate: Annotated[
        bool, typer.Option("--calibrate", help="Keep the meter's gain, as --resistor shows it.")
    ] = False,
    save_traffic: TrafficOption = None,
) -> None:
    """Find out whether a bench is wired, safe and good enough.

    It powers the board for a few seconds. The exit status is 3 if a step fails.
    """
    from bench.requests import CheckRequest
    from bench.settings import BenchSettings, read_bench
    from bench.state import Outcome
    from bench.station.safety import allowed_rail

    if resistor and (model or flash):
        raise InputError("A resistor stands in place of the board, so it takes no model.")
    resistor_ohm = None if resistor is None else parse_quantity(resistor, "Ω")
    tolerance = parse_quantity(resistor_tolerance, "")
    request = CheckRequest(model, resistor_ohm, tolerance, flash, calibrate)
    settings = read_bench(bench)
    if isinstance(settings, BenchSettings):
        allowed_rail(settings)
        if resistor:
            settings = settings.model_copy(update={"board": None})
    with bench_client(save_traffic, keep=(Path(bench), model)) as client:
        client.wait(client.connect(settings))
        findings = attend(client, client.check(request), warnings=False)
        state = client.state
    if state.simulated:
        typer.echo("This bench is simulated.\n")
    for finding in findings:
        _print_line(f"{finding.outcome:<9}{finding.step:<23}", finding.message)
    for limitation in (*state.supply.limitations, *state.meter.limitations):
        _print_line("note     ", limitation)
    if failed := [finding for finding in findings if finding.outcome is Outcome.FAILED]:
        raise BenchError(f"The bench is not fit to measure with. {failed[0]}")


def _print_line(heading: str, text: str) -> None:
    indent = " " * len(heading)
    typer.echo(textwrap.fill(text, 100, initial_indent=heading, subsequent_indent=indent))
