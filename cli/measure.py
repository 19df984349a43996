"""`microjoule measure`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.dataset_options import (
    HopOption,
    PreprocessOption,
    ResizeOption,
    ScalingOption,
    WindowOption,
)
from cli.terminal import BENCH_HELP, OverwriteOption, TagOption, TrafficOption, attend, bench_client
from core.errors import BenchError, InputError
from core.files import PDF
from core.output_files import OutputFile

if TYPE_CHECKING:
    from bench.batch import BatchResult
    from bench.client import BenchClient
    from bench.requests import MeasureRequest


def measure(
    out: Annotated[
        Path,
        typer.Option(
            "--out", "-o", metavar="OUT.h5|FOLDER", help="The new session, or a folder for several."
        ),
    ],
    models: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[MODEL]...",
            help="TFLite, Keras or ONNX files, or C arrays. A board may describe its own.",
        ),
    ] = None,
    bench: Annotated[
        str | None,
        typer.Option(
            "--bench", metavar="BENCH", help=f"{BENCH_HELP} With none, accuracy on this computer."
        ),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A labelled dataset, for accuracy.")
    ] = None,
    float_model: Annotated[
        Path | None,
        typer.Option("--float", metavar="MODEL", help="Its float twin, run on this computer."),
    ] = None,
    plan: Annotated[
        Path | None, typer.Option(metavar="PLAN.toml", help="Repeats, clock and sweeps.")
    ] = None,
    tag: TagOption = None,
    flash: Annotated[
        bool, typer.Option("--flash", help="First flash the model with the built-in runtime.")
    ] = False,
    memory: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your firmware's ELF, linker map or ST Edge AI report."),
    ] = None,
    scaling: ScalingOption = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="Class names, in the outputs' order.")
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(help="classification, regression, anomaly, segmentation or detection."),
    ] = None,
    resize: ResizeOption = None,
    window: WindowOption = None,
    hop: HopOption = None,
    preprocess: PreprocessOption = None,
    variants: Annotated[
        str | None,
        typer.Option(metavar="int8,int16", help="Quantise a float model, and measure each form."),
    ] = None,
    calibration: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The inputs that variants are quantised on.")
    ] = None,
    keep_inputs: Annotated[
        bool, typer.Option("--keep-inputs", help="Embed the dataset's inputs in the session.")
    ] = False,
    requirements: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Prices and limits, for the summary.")
    ] = None,
    pdf: Annotated[
        Path | None,
        typer.Option(metavar="OUT.pdf", help="Write the report; FOLDER/report.pdf for variants."),
    ] = None,
    overwrite: OverwriteOption = False,
    save_traffic: TrafficOption = None,
) -> None:
    """Measure the accuracy, latency, memory and energy of each model into a session.

    One model's failure does not stop the rest. The supply is off when it ends, however it ends.
    """
    from analysis.requirements import Requirements
    from bench.batch import batch_requests
    from bench.plan import Plan
    from bench.requests import MeasureRequest
    from bench.settings import BenchSettings, read_bench
    from bench.station.safety import allowed_rail
    from cli.report import print_summary
    from models.datasets.options import DatasetOptions
    from recordings.annotations import parse_tag
    from recordings.writer import SESSION

    dataset_options = {
        "scaling": scaling,
        "classes": [name.strip() for name in classes.split(",")] if classes else None,
        "task": task,
        "resize": resize,
        "window": window,
        "hop": hop,
        "preprocess": preprocess,
    }
    stated = {name: value for name, value in dataset_options.items() if value is not None}
    request = MeasureRequest(
        out,
        data=data,
        dataset_options=DatasetOptions.from_table(stated, "The command line"),
        float_model=float_model,
        memory=memory,
        plan=Plan.load(plan) if plan else Plan(),
        tags=dict(map(parse_tag, tag or ())),
        flash=flash,
        overwrite=overwrite,
        keep_inputs=keep_inputs,
        calibration=calibration,
        bench_name=bench,
    )
    settings = read_bench(bench)
    if isinstance(settings, BenchSettings):
        for point, _ in request.plan.points():
            allowed_rail(settings, point.voltage)  # Refused before any instrument is opened.
    requests = batch_requests(
        request, models or [], variants.split(",") if variants else [], settings
    )
    product = Requirements.load(requirements) if requirements else None
    files = [plan, requirements, Path(bench) if bench else None]
    files += {path for each in requests for path in each.inputs}
    sessions = [each.session_path(tags) for each in requests for _, tags in each.plan.points()]
    for path in sessions:  # Before any instrument is opened, and before a long batch begins.
        OutputFile(path, SESSION, overwrite, keep=tuple(files)).check()
    files += sessions
    pdf = pdf or (out / "report.pdf" if variants else None)
    if pdf:
        OutputFile(pdf, PDF, overwrite, keep=(*files, save_traffic)).check()
    with bench_client(save_traffic, keep=files) as client:
        client.wait(client.connect(settings))
        result = _measure_all(client, requests)
    if result.paths:
        print_summary(
            result.paths, product, pdf=pdf, overwrite=overwrite, requirements_path=requirements
        )
    result.raise_if_failed()


def _measure_all(client: "BenchClient", requests: list["MeasureRequest"]) -> "BatchResult":
    from bench.batch import measure_each

    def measure_one(request: "MeasureRequest") -> list[Path]:
        if len(requests) > 1:
            number = requests.index(request) + 1
            typer.echo(f"Measuring {request.out.stem}, {number} of {len(requests)}", err=True)
        try:
            paths = attend(client, client.measure(request))
        except (InputError, BenchError):
            if len(requests) > 1:
                typer.echo(f"{request.out.stem} failed. The cause is given at the end.", err=True)
            raise
        typer.echo(f"Saved {', '.join(map(str, paths))}", err=True)
        return paths

    return measure_each(requests, measure_one)
