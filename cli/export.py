"""The export command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.progress import progress_on_stderr
from core.units import format_quantity, parse_quantity

if TYPE_CHECKING:
    from recordings.session import Session


def export(
    path: Annotated[Path, typer.Argument(metavar="SESSION")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The CSV file to write.")],
    samples: Annotated[
        bool, typer.Option("--samples", help="Raw samples, not inferences.")
    ] = False,
    start: Annotated[
        str | None, typer.Option("--from", metavar="1.5s", help="Samples from here.")
    ] = None,
    stop: Annotated[
        str | None, typer.Option("--to", metavar="2s", help="Samples up to here.")
    ] = None,
    requirements: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Predict with its positive class and threshold."),
    ] = None,
    overwrite: Annotated[
        bool,
        typer.Option("--overwrite", help="Replace a text file that is not an unchanged export."),
    ] = False,
) -> None:
    """Write a session as CSV: a row for each inference, or the raw samples of a range."""
    from recordings.session import open_session

    with open_session(path) as session:
        if samples or start or stop:
            count = _export_samples(session, out, start, stop, overwrite, requirements)
        else:
            count = _export_rows(session, out, requirements, overwrite)
        typer.echo(f"{out} ({session.setup.origin_in_words}): {count:,} rows.")


def _export_rows(session: "Session", out: Path, requirements: Path | None, overwrite: bool) -> int:
    from analysis.evaluate import evaluate
    from analysis.requirements import Requirements
    from recordings.export import export_inferences

    wanted = Requirements.load(requirements) if requirements else Requirements()
    (evaluated,) = evaluate([session], wanted.model_copy(update={"limits": {}})).sessions
    export_inferences(session, out, evaluated.inferences, overwrite, [requirements])
    return len(session.inferences)


def _export_samples(
    session: "Session",
    out: Path,
    start: str | None,
    stop: str | None,
    overwrite: bool,
    keep: Path | None,
) -> int:
    from recordings.export import SPREADSHEET_ROWS, estimate_samples_csv, export_samples

    waveform = session.waveform
    length, rate_hz = (waveform.sample_count, waveform.rate_hz) if waveform else (0, 0)
    first, last = (
        round(min(max(parse_quantity(text, "s") * rate_hz, 0), length)) if text else default
        for text, default in ((start, 0), (stop, length))
    )
    count, size_bytes = estimate_samples_csv(session, first, last)
    if count:
        size = f"{count:,} rows take about {format_quantity(size_bytes, 'B', 2)}."
        too_many = " That is more than a spreadsheet holds: --from and --to choose a range."
        typer.echo(size + too_many * (count > SPREADSHEET_ROWS), err=True)
    with progress_on_stderr() as on_progress:
        export_samples(session, out, first, last, on_progress, overwrite, [keep])
    return count
