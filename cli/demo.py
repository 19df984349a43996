"""`microjoule demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.report import print_summary
from cli.terminal import attend, bench_client

if TYPE_CHECKING:
    from bench.demo import Demo


def demo(
    out: Annotated[
        Path | None, typer.Option(help="The folder for the results; by default a new one here.")
    ] = None,
    no_gui: Annotated[bool, typer.Option("--no-gui", help="Run in the terminal.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier demo's results.")
    ] = False,
) -> None:
    """Measure three fault detectors on the virtual bench, and write their report."""
    from bench.demo import prepare_demo, unused_demo_folder

    prepared = prepare_demo(out or unused_demo_folder(Path()), overwrite)
    if not no_gui:
        from gui.availability import window_obstacle

        if (obstacle := window_obstacle()) is None:
            from gui.app import run_demo

            run_demo(prepared)
            return
        typer.echo(f"{obstacle} The demo runs in the terminal instead.", err=True)
    _run_in_terminal(prepared)


def _run_in_terminal(prepared: "Demo") -> None:
    from analysis.requirements import Requirements
    from bench.settings import Virtual

    with bench_client() as client:
        attend(client, client.connect(Virtual.METER), warnings=False)
        for request in prepared.requests:
            typer.echo(f"Measuring {request.out.stem} on the virtual bench", err=True)
            attend(client, client.measure(request), warnings=False)
    print_summary(
        [request.out for request in prepared.requests],
        Requirements.load(prepared.requirements),
        requirements_path=prepared.requirements,
        pdf=prepared.report,
        overwrite=True,  # prepare_demo has checked it.
    )
    typer.echo(f"The simulated sessions and their report: {prepared.report}")
