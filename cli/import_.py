"""The import command."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cli.progress import progress_on_stderr
from core.errors import Setting
from core.samples import Channel
from core.units import format_quantity
from recordings.importers.options import ImportOptions

if TYPE_CHECKING:
    from recordings.session import Session


def option(name: str, metavar: str | None = None) -> Any:
    """The command line's form of a field of ImportOptions."""
    description = ImportOptions.model_fields[name].description
    return typer.Option(Setting(name).as_option(), metavar=metavar, help=description)


def import_(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Several are joined.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The session to write.")],
    shunt: Annotated[str | None, option("shunt", "2ohm")] = None,
    gain: Annotated[str | None, option("gain", "50")] = None,
    voltage: Annotated[str | None, option("voltage", "3.3V")] = None,
    channel: Annotated[str | None, option("channel", "COLUMN")] = None,
    marker: Annotated[str | None, option("marker", "COLUMN")] = None,
    line: Annotated[list[str] | None, option("line", "D1=sensor")] = None,
    cold_start: Annotated[bool, option("cold_start")] = False,
    voltage_channel: Annotated[str | None, option("voltage_channel", "COLUMN")] = None,
    unit: Annotated[str | None, option("unit", "mA")] = None,
    voltage_unit: Annotated[str | None, option("voltage_unit", "mV")] = None,
    time_column: Annotated[str | None, option("time_column", "COLUMN")] = None,
    time_unit: Annotated[str | None, option("time_unit", "ms")] = None,
    rate: Annotated[str | None, option("rate", "100kHz")] = None,
    gain_tolerance: Annotated[str | None, option("gain_tolerance", "3%")] = None,
    offset_tolerance: Annotated[str | None, option("offset_tolerance", "1uA")] = None,
    shunt_tolerance: Annotated[str | None, option("shunt_tolerance", "1%")] = None,
    voltage_tolerance: Annotated[str | None, option("voltage_tolerance", "20mV")] = None,
    encoding: Annotated[str | None, option("encoding", "cp1251")] = None,
    label_column: Annotated[str | None, option("label_column", "COLUMN")] = None,
    prediction_column: Annotated[str | None, option("prediction_column", "COLUMN")] = None,
    score_column: Annotated[str | None, option("score_column", "COLUMN")] = None,
    task: Annotated[str | None, option("task", "classification|regression")] = None,
    positive: Annotated[str | None, option("positive", "CLASS")] = None,
    threshold: Annotated[str | None, option("threshold", "0.5")] = None,
    labels: Annotated[Path | None, option("labels", "FILE")] = None,
    float_predictions: Annotated[Path | None, option("float_predictions", "FILE")] = None,
    quantized_predictions: Annotated[Path | None, option("quantized_predictions", "FILE")] = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Add a tag.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the session.")] = False,
) -> None:
    """Make a session from other programs' files.

    Reads a waveform table from a scope, a multimeter or a logger, .jls, .ppk2, .stpm, predictions
    as CSV or xlsx, an MLPerf Tiny benchmark folder, and the results of ST's validation and
    SystemPerformance. A model or a memory file can join them.
    """
    from recordings.annotations import parse_tag
    from recordings.importers.files import import_files
    from recordings.session import open_session
    from reports.document import printable

    given = {name: context.params[name] or None for name in ImportOptions.model_fields}
    options = ImportOptions.from_table(given, "The options")
    with progress_on_stderr() as on_progress:
        import_files(paths, out, options, overwrite, on_progress, dict(map(parse_tag, tag or ())))
    with open_session(out) as session:
        for warning in (*session.setup.warnings, *_unknowns(session)):
            typer.echo(printable(warning), err=True)
        typer.echo(f"{out} ({session.setup.origin}): {'; '.join(_contents(session)) or 'empty'}.")


def _contents(session: "Session") -> Iterator[str]:
    if len(session.inferences):
        yield f"{session.inferences['count'].sum():,} inferences"
    if (waveform := session.waveform) and (meter := session.setup.meter):
        channel = Channel.POWER if meter.power_only else Channel.CURRENT
        whole = waveform.statistics(channel, 0, waveform.sample_count)
        yield (
            f"{whole.count:,} samples at {format_quantity(waveform.rate_hz, 'S/s', 6)}, "
            f"mean {channel} {format_quantity(whole.mean, session.setup.sample_unit, 6)}"
        )
    if session.setup.memory:
        yield "memory figures"


def _unknowns(session: "Session") -> Iterator[str]:
    """These can be made up for later, so the session does not keep them as warnings."""
    if (waveform := session.waveform) and (meter := session.setup.meter):
        whole = waveform.statistics(Channel.CURRENT, 0, waveform.sample_count)
        if whole.missing:
            yield f"Missing samples stay as gaps: {whole.missing:,}."
        if whole.mean < 0:
            yield "The current is negative. If a scope's probe was reversed, import with --gain -1."
        if Channel.POWER not in waveform.channels:
            yield "Power and energy are unknown until --voltage gives the supply's voltage."
        if meter.power_only:
            yield "Current and charge are unknown until --voltage gives the supply's voltage."
    has_classes = session.setup.dataset and session.setup.dataset.classes
    has_lone_score = has_classes and session.outputs is not None and session.outputs.shape[1] == 1
    if has_lone_score and session.setup.score_class is None:
        yield (
            "The file does not say which class a high score means. Name it with --positive, "
            'or as "positive" in the requirements.'
        )
