"""Gathers the commands, and turns their errors into a message and an exit status."""

import io
import signal
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from cli.check import check
from cli.convert import convert
from cli.demo import demo
from cli.edit import edit
from cli.export import export
from cli.firmware import firmware
from cli.harness import harness
from cli.import_ import import_
from cli.install import install
from cli.measure import measure
from cli.memory import memory
from cli.record import record
from cli.report import report
from cli.supply import supply
from cli.virtual import virtual
from cli.window import window
from core.errors import MicrojouleError

COMMANDS: dict[str, Callable[..., None]] = {
    "window": window,
    "demo": demo,
    "measure": measure,
    "record": record,
    "import": import_,
    "report": report,
    "export": export,
    "edit": edit,
    "supply": supply,
    "check": check,
    "convert": convert,
    "firmware": firmware,
    "harness": harness,
    "memory": memory,
    "virtual": virtual,
    "install": install,
}

app = typer.Typer(pretty_exceptions_enable=False, add_completion=False, rich_markup_mode=None)
for name, command in COMMANDS.items():
    app.command(name)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"microjoule {version('microjoule')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Measure a model's accuracy, cost, latency, memory and energy on an STM32U5.

    With no command, or with session files alone, the window opens.
    """


def _opens_window(arguments: list[str]) -> bool:
    if not arguments:
        return True
    first = Path(arguments[0])
    return arguments[0] not in COMMANDS and (first.suffix != "" or first.is_file())


def _exit_cleanly_on_signals() -> None:
    """By default these end the program at once, which would leave a half-written file."""
    for name in ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda number, _: sys.exit(128 + number))


def run() -> None:
    _exit_cleanly_on_signals()
    for stream in (sys.stdout, sys.stderr):
        # Redirected on Windows, they default to a code page without ≤, Ω or Chinese.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    if _opens_window(sys.argv[1:]):
        sys.argv.insert(1, "window")
    try:
        app(prog_name="microjoule")  # Given a list, Click would not expand wildcards on Windows.
    except MicrojouleError as error:
        typer.echo(str(error), err=True)
        sys.exit(error.exit_status)
