"""Instructions that the built-in runtime executes, against ST's and for each MAC.

python -m benchmarks.kernels [--layers] [--no-cycles] [MODEL...]

With no model it runs the MLPerf Tiny models and the users' models of the public data, which
MICROJOULE_DATA names, and checks the targets. The counts do not depend on the computer.
"""

import argparse
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
from ai_edge_litert.schema_py_generated import BufferT, TensorType

from benchmarks.cycle_model import CycleModel
from firmware.image import build_image
from models.flatbuffer import pack_model, unpack_model
from models.graph import WEIGHT_OPERANDS, read_graph, read_model_facts
from tests.firmware.emulated import board_on, powered_link
from tests.firmware.runtime.oracle import (
    ROOMIEST,
    as_arrays,
    assert_outputs_agree,
    noise,
    tflm_runs,
)

# ST's MLPerf Tiny v1.3 images, counted in the same emulator.
ST_INSTRUCTIONS = {
    "ad01_int8": 380_445,
    "kws_ref_model": 3_776_052,
    "pretrainedResnet_quant": 14_366_107,
    "vww_96_int8": 7_854_532,
}
LEAST_MACS = 200_000


@dataclass(frozen=True)
class KernelCount:
    dtype: str
    instructions: int
    per_mac: float


def arithmetic_type(path: Path) -> str:
    """That of the layer with the most MACs."""
    layers = zip(read_model_facts(path).layers, read_graph(path).operators, strict=True)
    return max(layers, key=lambda pair: pair[0].macs or 0)[1].outputs[0].dtype


def count(path: Path, options: argparse.Namespace) -> KernelCount:
    """Prints the model's line. Fails if its outputs differ from TensorFlow Lite Micro's."""
    facts, inputs = read_model_facts(path), noise(path, np.random.default_rng(0), 1)
    link = powered_link(build_image(path, ROOMIEST).data, target=ROOMIEST, cycles_per_instruction=1)
    board = board_on(link)
    board.handshake()
    board.load_input(*as_arrays(inputs[0]))
    run = board.run(1, 0)
    assert_outputs_agree([run], tflm_runs(path, inputs), path.name)
    result = KernelCount(arithmetic_type(path), run.cycles, run.cycles / (facts.macs or 1))
    line = f"{path.stem:30}{result.dtype:8}{facts.macs:12,}{run.cycles:14,}{result.per_mac:9.2f}"
    if not options.no_cycles:
        model = CycleModel(link.chip._machine._core._engine)
        board.run(1, 0)
        cycles = run.cycles + model.take_extra_cycles()
        line += f"{cycles:14,}{cycles / (facts.macs or 1):9.2f}"
    print(line, flush=True)
    if options.layers:
        for layer, instructions in zip(facts.layers, run.layer_cycles, strict=False):
            per_mac = f"{instructions / layer.macs:9.2f}" if layer.macs else ""
            print(f"  {layer.name:36}{layer.macs:12,}{instructions:14,}{per_mac}")
    return result


def write_int16_twin(path: Path, folder: Path) -> Path:
    """The int8 model with the same weights, and with activations 128 times as fine."""
    model = unpack_model(path.read_bytes())
    graph, weights, fractions = model.subgraphs[0], set(), set()
    for stored, operator in zip(graph.operators, read_graph(path).operators, strict=True):
        weights.update(stored.inputs[WEIGHT_OPERANDS.get(operator.kind, slice(0))])
        if operator.kind in ("LOGISTIC", "SOFTMAX", "TANH"):
            fractions.add(stored.outputs[0])
    wider = {TensorType.INT8: TensorType.INT16, TensorType.INT32: TensorType.INT64}
    for index, tensor in enumerate(graph.tensors):
        scaling, data = tensor.quantization, model.buffers[tensor.buffer].data
        if tensor.type not in wider or not scaling or scaling.scale is None or index in weights:
            continue
        if data is not None and not tensor.isVariable:
            old, new = ("int8", "int16") if tensor.type == TensorType.INT8 else ("int32", "int64")
            steps = np.array(data).view(old).astype(new) - int(scaling.zeroPoint[0])
            tensor.buffer = len(model.buffers)
            model.buffers.append(BufferT(data=(128 * steps).view(np.uint8)))
        tensor.type, scaling.zeroPoint = wider[tensor.type], [0] * len(scaling.scale)
        scaling.scale = [1 / 32768] if index in fractions else scaling.scale / 128
    twin = folder / f"{path.stem}-int16.tflite"
    twin.write_bytes(pack_model(model))
    return twin


def meets(name: str, value: float, most: float) -> bool:
    print(f"{name:58}{value:6.2f} (at most {most})")
    return value <= most


def check_targets(data: Path, options: argparse.Namespace) -> bool:
    against_st = [
        count(data / "models" / f"{name}.tflite", options).instructions / theirs
        for name, theirs in ST_INSTRUCTIONS.items()
    ]
    paths = sorted((data / "users-models").glob("*.tflite"))
    counts = {p: count(p, options) for p in paths if read_model_facts(p).macs > LEAST_MACS}
    int8 = {path: each for path, each in counts.items() if each.dtype == "int8"}
    with TemporaryDirectory() as folder:
        int16_ratios = [
            count(write_int16_twin(path, Path(folder)), options).instructions / each.instructions
            for path, each in int8.items()
        ]
    int8_per_mac = [each.per_mac for each in int8.values()]
    float_per_mac = [each.per_mac for each in counts.values() if each.dtype == "float32"]
    print("\nAgainst ST's:", ", ".join(f"{ratio:.2f}" for ratio in against_st))
    results = [
        meets("Against ST's, the worst", max(against_st), 1.15),
        meets("Against ST's, the geometric mean", geometric_mean(against_st), 1.0),
        meets("int8 for each MAC, the worst", max(int8_per_mac), 3),
        meets("int8 for each MAC, the geometric mean", geometric_mean(int8_per_mac), 1.7),
        meets("float32 for each MAC, the geometric mean", geometric_mean(float_per_mac), 3.5),
        meets("int16 against its int8 twin, the worst", max(int16_ratios), 2),
    ]
    print(
        f"{'int16 against its int8 twin, the geometric mean':58}{geometric_mean(int16_ratios):6.2f}"
    )
    return all(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--layers", action="store_true", help="count each layer too")
    parser.add_argument("--no-cycles", action="store_true", help="skip the slow estimate of cycles")
    options = parser.parse_args()
    print(f"{'':38}{'MACs':>12}{'instructions':>14}{'a MAC':>9}{'cycles':>14}{'a MAC':>9}")
    for path in options.models:
        count(path, options)
    if not options.models and not check_targets(Path(os.environ["MICROJOULE_DATA"]), options):
        sys.exit(1)


if __name__ == "__main__":
    main()
