"""Checks a converted graph against ONNX Runtime.

Two runtimes round integers differently. Over many layers that adds up, and would hide a fault. So a
QDQ model is cut at each QuantizeLinear, and each piece starts from the converted model's values.
"""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import helper

from core.workload import TensorFacts
from models.formats.equivalence import differing_conversion, floats_agree, probe_values
from models.formats.onnx_reader.builder import Value, permuted
from models.formats.onnx_reader.integers import FinishedGraph
from models.formats.onnx_reader.session import open_session
from models.formats.onnx_reader.writing import write_model
from models.graph import read_model_facts
from models.host import HostModel
from models.quantization import dequantize, quantize

_MOST_STEPS = 2  # One layer may round twice, as a softmax with a scale of its own does.
_MOST_RMS_STEPS = 4  # In place of that, where weights were rounded again.
_PROBE_STEPS = 40  # The spread of a quantised input, so that it covers its range.
_UINT8_OFFSET = 128  # The converted model holds ONNX's uint8 values as int8.
_COMPUTED = " as computed"


def check_graph(path: Path, original: Any, graph: FinishedGraph, scratch: Path) -> None:
    """Raise InputError unless they agree. `scratch` is a .tflite file that may be written."""
    marked = [value.tensor for value in graph.marks.values()]
    exposed = list(dict.fromkeys(graph.outputs + marked))
    scratch.write_bytes(write_model(replace(graph, outputs=exposed)))
    host, facts = HostModel(scratch), read_model_facts(scratch)
    described = dict(zip(exposed, facts.outputs, strict=True))
    session = open_session(path, _cut_at(original, graph.marks))
    ends = {end.name: end for end in session.get_inputs()}
    for probe in probe_values():
        inputs, feeds = [], {}
        for number, (source, tensor) in enumerate(zip(graph.inputs, facts.inputs, strict=True)):
            inputs.append(_probe_input(np.roll(probe, number), source.shape, tensor))
            feeds[source.name] = _as_original(inputs[-1], tensor, ends[source.name].type)
        found = dict(zip(exposed, host.run(tuple(inputs)), strict=True))
        results = [(found[tensor], described[tensor]) for tensor in graph.outputs]
        for name, value in graph.marks.items():
            results.append((_in_onnx_order(found[value.tensor], value), described[value.tensor]))
            feeds[name] = _as_original(*results[-1], ends[name].type)
        for wanted, (given, tensor) in zip(session.run(None, feeds), results, strict=True):
            if not _agree(wanted, given, tensor, graph.keeps_weights):
                raise differing_conversion(path)


def _cut_at(original: Any, marks: dict[str, Value]) -> Any:
    """Each mark becomes an input for the nodes after it, and an output of the node before it."""
    model = copy.deepcopy(original)
    described = {each.name: each for each in (*model.graph.value_info, *model.graph.output)}
    for name, value in marks.items():
        dtype = described[name].type.tensor_type.elem_type
        model.graph.input.append(helper.make_tensor_value_info(name, dtype, value.shape))
        model.graph.output.append(helper.make_tensor_value_info(name + _COMPUTED, dtype, None))
    for node in model.graph.node:
        node.output[:] = [name + _COMPUTED * (name in marks) for name in node.output]
    return model


def _probe_input(probe: NDArray[Any], shape: tuple[int, ...], tensor: TensorFacts) -> NDArray[Any]:
    values = np.resize(probe, shape)
    if tensor.dtype == "float32":
        return values
    centre = dequantize(np.zeros(1), tensor)
    return quantize(centre + values / probe.std() * _PROBE_STEPS * tensor.scale, tensor)[0]


def _in_onnx_order(flat: NDArray[Any], value: Value) -> NDArray[Any]:
    lying = value.flattened or value
    axes = np.argsort(lying.order)
    return flat.reshape(permuted(lying.shape, lying.order)).transpose(axes).reshape(value.shape)


def _as_original(values: NDArray[Any], tensor: TensorFacts, onnx_type: str) -> NDArray[Any]:
    if onnx_type == "tensor(uint8)":
        return (values.astype(np.int16) + _UINT8_OFFSET).astype(np.uint8)
    return values if onnx_type == "tensor(int8)" else dequantize(values, tensor)


def _agree(wanted: NDArray[Any], found: NDArray[Any], tensor: TensorFacts, is_exact: bool) -> bool:
    if tensor.dtype == "float32":
        return floats_agree(wanted, found)
    if wanted.dtype.kind == "f":
        steps = wanted / tensor.scale + tensor.zero_point
    else:
        steps = wanted.astype(np.int16) - _UINT8_OFFSET * (wanted.dtype == np.uint8)
    if steps.size != found.size:
        return False
    errors = np.abs(np.rint(steps.ravel(), dtype=np.float64) - found.ravel())
    if is_exact:
        return bool(errors.max() <= _MOST_STEPS)
    return bool(np.sqrt(np.square(errors).mean()) <= _MOST_RMS_STEPS)
