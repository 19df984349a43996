"""`microjoule measure`."""

from pathlib import Path
from typing import Annotated

import typer

from cli.terminal import BenchOption, TrafficOption, attend, bench_client


def measure(
    bench: BenchOption,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="OUT.h5", help="The new session.")],
    model: Annotated[
        Path | None,
        typer.Argument(metavar="[MODEL.tflite]", help="Optional where the board can describe it."),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A labelled dataset, for accuracy.")
    ] = None,
    float_model: Annotated[
        Path | None,
        typer.Option(
            "--float", metavar="MODEL.tflite", help="Its float twin, run on this computer."
        ),
    ] = None,
    plan: Annotated[
        Path | None, typer.Option(metavar="PLAN.toml", help="Repeats, clock and sweeps.")
    ] = None,
    tag: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Label the session; repeatable.")
    ] = None,
    flash: Annotated[
        bool, typer.Option("--flash", help="First flash the model with the built-in runtime.")
    ] = False,
    memory: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your firmware's ELF, linker map or ST Edge AI report."),
    ] = None,
    scaling: Annotated[
        str | None,
        typer.Option(help="What the dataset's values are: real, quantized, 0..1, -1..1 or 0..255."),
    ] = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="Class names, in the outputs' order.")
    ] = None,
    task: Annotated[
        str | None, typer.Option(help="classification, anomaly, segmentation or detection.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an existing session.")
    ] = False,
    save_traffic: TrafficOption = None,
) -> None:
    """Measure a model's accuracy, latency, memory and energy into a session.

    The supply is off when it ends, however it ends.
    """
    from bench.plan import Plan
    from bench.requests import MeasureRequest
    from bench.settings import BenchSettings, read_bench
    from bench.station.safety import allowed_rail
    from cli.report import print_summary
    from models.datasets.options import DatasetOptions
    from recordings.annotations import parse_tag

    class_names = [name.strip() for name in classes.split(",")] if classes else None
    request = MeasureRequest(
        out,
        model,
        data,
        DatasetOptions.from_table(
            {"scaling": scaling, "classes": class_names, "task": task}, "The command line"
        ),
        float_model,
        memory,
        Plan.load(plan) if plan else Plan(),
        dict(map(parse_tag, tag or ())),
        flash,
        overwrite,
        bench_name=bench,
    )
    settings = read_bench(bench)
    if isinstance(settings, BenchSettings):
        for point, _ in request.plan.points():
            allowed_rail(settings, point.voltage)  # Refused before any instrument is opened.
    with bench_client(save_traffic) as client:
        client.wait(client.connect(settings))
        paths = attend(client, client.measure(request))
    typer.echo(f"Saved {', '.join(map(str, paths))}", err=True)
    print_summary(paths)
