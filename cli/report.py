"""The `report` command."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.progress import progress_on_stderr
from core.errors import InputError

if TYPE_CHECKING:
    from analysis.requirements import Requirements
    from analysis.results import Evaluation
    from analysis.session import SessionAnalysis


def report(
    sessions: Annotated[
        list[Path] | None, typer.Argument(metavar="SESSION...", help="Files or folders.")
    ] = None,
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
        str | None,
        typer.Option(
            metavar="SESSION|FOLDER",
            help="Give changes from it, not the first. A folder's sessions are paired by name.",
        ),
    ] = None,
    junit: Annotated[
        Path | None, typer.Option(metavar="OUT.xml", help="Write each limit's verdict, for CI.")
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
    from analysis.evaluate import evaluate
    from analysis.requirements import Requirements
    from core.files import PDF, TEXT
    from core.output_files import OutputFile

    wanted = Requirements.load(requirements) if requirements else Requirements()
    if requirements and wanted == Requirements():  # A truncated file must not pass a gate.
        raise InputError(f"{requirements} sets nothing. Give it limits or prices, or leave it out.")
    if positive is not None:
        wanted = wanted.model_copy(update={"positive": positive})
    if bool(annotations) != bool(detections or decoder) or (detections and decoder):
        raise InputError("Detection needs --annotations, and either --detections or --decoder.")
    paths = [file for path in sessions or [] for file in _session_files(path)]
    earlier = _baseline_files(baseline, paths)
    inputs = (requirements, wanted.application, annotations, *(detections or []), *paths, *earlier)
    pdf_file = OutputFile(pdf, PDF, overwrite, (*inputs, junit)) if pdf else None
    junit_file = OutputFile(junit, TEXT, overwrite, (*inputs, pdf)) if junit else None
    for out in filter(None, (pdf_file, junit_file)):
        out.check()
    analyses = list(_analyse(paths, annotations, detections or [], decoder))
    before = list(_analyse(earlier, annotations if decoder and earlier else None, [], decoder))
    is_one_for_all = bool(before) and not Path(baseline or "").is_dir()
    evaluation = evaluate(
        analyses,
        wanted,
        None if before else baseline,
        earlier=before[0] if is_one_for_all else before,
    )
    evaluation = replace(evaluation, requirements_path=requirements)
    if junit_file:
        from reports.junit import to_junit

        junit_file.write(to_junit(evaluation))
    if pdf:
        _write_pdf(evaluation, pdf, overwrite)
    if as_json:
        from reports.json_report import to_json

        typer.echo(to_json(evaluation))
    else:
        from reports.text import print_sections, terminal_sections

        print_sections(terminal_sections(evaluation, brief=brief or pdf is not None))
    if not evaluation.passed:
        raise typer.Exit(1)


def print_summary(
    paths: Sequence[Path],
    requirements: "Requirements | None" = None,
    *,
    requirements_path: Path | None = None,
    pdf: Path | None = None,
    overwrite: bool = False,
) -> None:
    """Page one of the report on these sessions, for the commands that make them."""
    from analysis.evaluate import evaluate
    from reports.text import print_sections, terminal_sections

    evaluation = evaluate(list(_analyse(paths, None, [], None)), requirements)
    if pdf:
        _write_pdf(replace(evaluation, requirements_path=requirements_path), pdf, overwrite)
    print_sections(terminal_sections(evaluation, brief=True))


def _write_pdf(evaluation: "Evaluation", path: Path, overwrite: bool) -> None:
    from reports.pdf import write_pdf

    with progress_on_stderr() as on_progress:
        write_pdf(evaluation, path, on_progress, overwrite=overwrite)


def _session_files(path: Path) -> list[Path]:
    from recordings.session import session_files

    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if found := session_files(path) if path.is_dir() else [path]:
        return found
    raise InputError(f"{path} holds no session. A session's name ends in .h5.")


def _baseline_files(baseline: str | None, paths: Sequence[Path]) -> list[Path]:
    """Those that are not in the report. Of a whole folder, also those that have no new run."""
    from recordings.session import are_whole_folders

    if baseline is None or any(baseline == path.stem for path in paths):
        return []
    place, own = Path(baseline), {path.resolve() for path in paths}
    if not place.exists() or place.resolve() in own:
        return []
    files, stems = _session_files(place), {path.stem for path in paths}
    if place.is_dir() and not any(file.stem in stems for file in files):
        raise InputError(f"No session in {place} has the name of a session in the report.")
    is_whole = are_whole_folders(paths)
    return [file for file in files if file.stem in stems or is_whole or file == place]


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
