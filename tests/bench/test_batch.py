from pathlib import Path

import pytest

from bench.batch import batch_requests, measure_each
from bench.plan import Plan
from bench.procedures.command_line import measure_command
from bench.requests import MeasureRequest
from bench.settings import BenchSettings, Virtual
from core.errors import BenchError, CancelledError, InputError

NIGHT = MeasureRequest(Path("night"), data=Path("test.npz"))


def outs(*models, request=NIGHT, variants=(), bench=Virtual.METER):
    requests = batch_requests(request, list(map(Path, models)), variants, bench)
    return [each.out.as_posix() for each in requests]


def test_each_session_is_named_after_its_file():
    assert outs("a.tflite") == ["night/a.h5"]
    assert outs("a.tflite", request=MeasureRequest(Path("run.h5"))) == ["run.h5"]
    assert outs("v1/model.tflite", "v2/Model.tflite", "v2/kws.v2.keras") == [
        "night/v1-model.h5",
        "night/v2-Model.h5",
        "night/kws.v2.h5",
    ]
    assert outs("m/a.onnx", "m/a.keras") == ["night/m-a-onnx.h5", "night/m-a-keras.h5"]


def test_variants_come_after_their_float_baseline():
    assert outs("a.keras", variants=["int16", " INT8"]) == [
        "night/a-float32.h5",
        "night/a-int8.h5",
        "night/a-int16.h5",
    ]


def test_every_variant_stores_the_one_command_that_makes_them_all():
    requests = batch_requests(NIGHT, [Path("a.keras")], ["int8"], Virtual.METER)
    assert {
        " ".join(measure_command(each, BenchSettings(), Plan(), each.out)) for each in requests
    } == {"measure a.keras --out night --data test.npz --variants float32,int8"}
    assert requests[1].tags == {"variant_of": "a", "precision": "int8"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"request": MeasureRequest(Path("run.h5"))}, "go into a folder"),
        ({"request": MeasureRequest(Path("night"), memory=Path("a.map"))}, "--memory belongs"),
        ({"variants": ["int9"]}, 'Did you mean "int8"'),
        ({"variants": ["int8"], "request": MeasureRequest(Path("night"))}, "--data"),
        ({"bench": BenchSettings.from_table({"board": {"port": "COM5"}}, "test")}, "--flash"),
    ],
)
def test_a_batch_that_cannot_work_is_refused_at_once(options, words):
    with pytest.raises(InputError, match=words):
        outs("a.tflite", "b.tflite", **options)


def test_failures_are_gathered_but_a_stop_ends_the_batch():
    errors = {"a": InputError("Corrupt."), "c": BenchError("Silent.", instrument="board")}

    def measure(request):
        if error := errors.get(request.out.stem):
            raise error
        return [request.out]

    requests = [MeasureRequest(Path(f"{name}.h5")) for name in "abcd"]
    result = measure_each(requests, measure)
    assert result.paths == [Path("b.h5"), Path("d.h5")]
    with pytest.raises(BenchError, match=r"2 of the runs failed.\na: Corrupt.\nc: Board: Silent."):
        result.raise_if_failed()
    errors["b"] = CancelledError("Stopped.")
    with pytest.raises(CancelledError):
        measure_each(requests, measure)
