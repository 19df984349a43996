"""`microjoule record`."""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.terminal import (
    BenchOption,
    OverwriteOption,
    TagOption,
    TrafficOption,
    attend,
    bench_client,
)
from core.errors import CancelledError, InputError
from core.output_files import OutputFile
from core.units import format_quantity, parse_quantity

if TYPE_CHECKING:
    from bench.state import BenchState


def record(
    bench: BenchOption,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="OUT.h5", help="The new session.")],
    duration: Annotated[
        str | None, typer.Option(metavar="60s", help="Until Ctrl+C if left out.")
    ] = None,
    line: Annotated[
        list[str] | None,
        typer.Option(metavar="D1=sensor", help="Name a logic input as a state; repeatable."),
    ] = None,
    marker: Annotated[
        str | None,
        typer.Option(metavar="D0", help='The input that is high during an inference, or "none".'),
    ] = None,
    log: Annotated[
        str | None,
        typer.Option(metavar="PORT", help='Keep the text from this serial port, or from "board".'),
    ] = None,
    log_baud: Annotated[int, typer.Option(help="The baud rate of that port.")] = 115_200,
    state: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FROM..TO", help="A state between two texts; repeatable."),
    ] = None,
    rate: Annotated[
        str | None, typer.Option(metavar="1kHz", help="Average to this rate; charge stays exact.")
    ] = None,
    tag: TagOption = None,
    overwrite: OverwriteOption = False,
    save_traffic: TrafficOption = None,
) -> None:
    """Record any firmware's current, logic lines and serial text into a session.

    A supply that is off is switched on first. It is off when the command ends.
    """
    from bench.requests import RecordRequest
    from bench.settings import read_bench
    from cli.report import print_summary
    from recordings.annotations import parse_tag, parse_text_state
    from recordings.writer import SESSION

    request = RecordRequest(
        out,
        None if duration is None else parse_quantity(duration, "s"),
        dict(map(parse_tag, tag or ())),
        overwrite,
        switch_on=True,
        lines=_line_names(line or []),
        marker=marker,
        log_port=log,
        log_baud=log_baud,
        states=tuple(map(parse_text_state, state or ())),
        rate_hz=None if rate is None else parse_quantity(rate, "Hz"),
        bench_name=bench,
    )
    settings = read_bench(bench)
    OutputFile(out, SESSION, overwrite, keep=(Path(bench),)).check()
    with bench_client(save_traffic, keep=(out, Path(bench))) as client:
        client.wait(client.connect(settings))
        recording = client.record(request)
        if duration is None:
            typer.echo("Press Ctrl+C to end the recording.", err=True)
        with suppress(CancelledError):  # Ctrl+C is how a recording ends.
            attend(client, recording, status=_growth)
        path = recording.result()
    typer.echo(f"Saved {path}", err=True)
    print_summary([path])


def _line_names(options: list[str]) -> dict[str, str]:
    names = {}
    for option in options:
        line, _, name = (part.strip() for part in option.partition("="))
        if not (line and name) or line in names:
            raise InputError(f'Give each line once, like --line D1=sensor, and not "{option}".')
        names[line] = name
    return names


def _growth(state: "BenchState") -> str | None:
    recording = state.recording
    if not (recording and recording.rate_hz and recording.size_bytes):
        return None
    elapsed = timedelta(seconds=int(recording.sample_count / recording.rate_hz))
    return f"Recorded {elapsed}, {format_quantity(recording.size_bytes, 'B', 3)}"
