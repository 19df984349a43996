"""The `report` command."""

import gc
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.progress import progress_on_stderr
from core.errors import InputError

if TYPE_CHECKING:
    from analysis.requirements import Requirements
    from analysis.session import SessionAnalysis


def report(
    sessions: Annotated[list[Path] | None, typer.Argument(metavar="SESSION...")] = None,
    requirements: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Limits, prices and field conditions.")
    ] = None,
    pdf: Annotated[
        Path | None, typer.Option(metavar="OUT.pdf", help="Write the PDF, and print its summary.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of text.")] = False,
    brief: Annotated[bool, typer.Option("--brief", help="Print the summary alone.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an output that is not as it was written.")
    ] = False,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class of recall, precision and scores.")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="SESSION", help="Give changes from it, not the first.")
    ] = None,
    annotations: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Detection: the true boxes, as COCO JSON.")
    ] = None,
    detections: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Detection: COCO results, once for each session."),
    ] = None,
    decoder: Annotated[
        str | None,
        typer.Option(metavar="FILE.py:NAME", help="Detection: turns a raw output into boxes."),
    ] = None,
) -> None:
    """Evaluate and compare sessions.

    The exit status is 1 if any session fails a limit, or cannot be judged against one.
    """
    # At the default of 700, loading the libraries spends 0.2 s finding no garbage.
    gc.set_threshold(50_000)
    from analysis.evaluate import evaluate
    from analysis.requirements import Requirements

    wanted = Requirements.load(requirements) if requirements else Requirements()
    if requirements and wanted == Requirements():  # A truncated file must not pass a gate.
        raise InputError(f"{requirements} sets nothing. Give it limits or prices, or leave it out.")
    if positive is not None:
        wanted = wanted.model_copy(update={"positive": positive})
    if bool(annotations) != bool(detections or decoder) or (detections and decoder):
        raise InputError("Detection needs --annotations, and either --detections or --decoder.")
    analyses = list(_analyse(sessions or [], annotations, detections or [], decoder))
    evaluation = evaluate(analyses, wanted, baseline)
    if pdf:
        from reports.pdf import write_pdf

        with progress_on_stderr() as on_progress:
            write_pdf(evaluation, pdf, on_progress, overwrite=overwrite, keep=[requirements])
    if as_json:
        from reports.json_report import to_json

        typer.echo(to_json(evaluation))
    else:
        from reports.text import print_sections, terminal_sections

        print_sections(terminal_sections(evaluation, brief=brief or pdf is not None))
    if not evaluation.passed:
        raise typer.Exit(1)


def print_summary(paths: Sequence[Path], requirements: "Requirements | None" = None) -> None:
    """Page one of the report on these sessions, for the commands that make them."""
    from analysis.evaluate import evaluate
    from reports.text import print_sections, terminal_sections

    evaluation = evaluate(list(_analyse(paths, None, [], None)), requirements)
    print_sections(terminal_sections(evaluation, brief=True))


def _analyse(
    paths: Sequence[Path], annotations: Path | None, results: Sequence[Path], decoder: str | None
) -> Iterator["SessionAnalysis"]:
    from analysis.quality.detection import BoxTruth, load_decoder
    from analysis.session import analyse_results_file, analyse_session
    from recordings.session import open_session

    if paths and results and len(paths) != len(results):
        raise InputError("Give --detections once for each session, in the same order.")
    truth = BoxTruth.load(annotations) if annotations else None
    decode = load_decoder(decoder) if decoder else None
    if truth and not paths:
        yield from (analyse_results_file(path, truth.score_results(path)) for path in results)
    for index, path in enumerate(paths):
        with open_session(path) as session:
            boxes = None
            if truth:
                boxes = (
                    truth.score_outputs(session, decode)
                    if decode
                    else truth.score_results(results[index])
                )
            yield analyse_session(session, boxes)
