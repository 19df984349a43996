"""Edits that an unpacked model needs before and after litert-quantizer has it."""

import copy
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from models.flatbuffer import pack_model
from models.host import Tensors

_CODES, _TYPES = schema.BuiltinOperator, schema.TensorType
_STORED_WEIGHTS = {_TYPES.INT8: np.int8, _TYPES.UINT8: np.uint8, _TYPES.FLOAT16: np.float16}
_RESHAPES = (_CODES.EXPAND_DIMS, _CODES.RESHAPE, _CODES.SQUEEZE)
SIGNATURE = "serving_default"
_WEIGHTED = (_CODES.CONV_2D, _CODES.DEPTHWISE_CONV_2D, _CODES.FULLY_CONNECTED)
_LEFT_IN_FLOAT = (_CODES.LEAKY_RELU, _CODES.REDUCE_MAX, _CODES.RELU6)
# The largest bias of each type that leaves room for the sum of products that is added to it.
_BIASES: dict[int, tuple[Any, int]] = {
    _TYPES.INT32: (np.int32, 2**30),
    _TYPES.INT64: (np.int64, 2**40),
}


def _code(model: Any, operator: Any) -> int:
    code = model.operatorCodes[operator.opcodeIndex]
    return int(max(code.builtinCode, code.deprecatedBuiltinCode))


def _store(model: Any, tensor: Any, values: Any) -> None:
    tensor.buffer = len(model.buffers)
    model.buffers.append(schema.BufferT(np.frombuffer(values.tobytes(), np.uint8)))


def widen_weights(model: Any) -> bool:
    """Turn dynamic-range and float16 weights into float32. Return whether there were any."""
    graph, widened = model.subgraphs[0], set()
    for index, tensor in enumerate(graph.tensors):
        if tensor.type not in _STORED_WEIGHTS or model.buffers[tensor.buffer].data is None:
            continue
        values = _values(model, tensor, _STORED_WEIGHTS[tensor.type]).astype(np.float32)
        if (coding := tensor.quantization) and coding.scale is not None:
            values = (values - _along(coding.zeroPoint, tensor)) * _along(coding.scale, tensor)
        tensor.type, tensor.quantization = _TYPES.FLOAT32, None
        _store(model, tensor, values.astype(np.float32))
        widened.add(index)
    for operator in list(graph.operators):
        if _code(model, operator) == _CODES.DEQUANTIZE and operator.inputs[0] in widened:
            source, result = graph.tensors[operator.inputs[0]], graph.tensors[operator.outputs[0]]
            result.buffer = source.buffer
            graph.operators.remove(operator)
    remove_unused(model)
    return bool(widened)


def fix_shapes(model: Any, inputs: Tensors) -> None:
    """Fix the batch at one, and make every change of shape a RESHAPE by a constant.

    The library leaves EXPAND_DIMS, SQUEEZE and SHAPE in float, and each Conv1D has those.
    """
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    trial = Interpreter(model_content=pack_model(model), experimental_op_resolver_type=kernels)
    trial.allocate_tensors()
    for details, values in zip(trial.get_input_details(), inputs, strict=True):
        trial.set_tensor(details["index"], values.reshape(details["shape"]))
    trial.invoke()
    graph = model.subgraphs[0]
    for details in trial.get_tensor_details():
        if details["index"] < len(graph.tensors):  # The rest are the kernels' own.
            tensor = graph.tensors[details["index"]]
            tensor.shape, tensor.shapeSignature = details["shape"], None
    model.operatorCodes.append(schema.OperatorCodeT(_CODES.RESHAPE, builtinCode=_CODES.RESHAPE))
    for operator in graph.operators:
        if _code(model, operator) in _RESHAPES:
            shape = np.asarray(graph.tensors[operator.outputs[0]].shape, np.int32)
            graph.tensors.append(schema.TensorT([len(shape)], _TYPES.INT32))
            _store(model, graph.tensors[-1], shape)
            operator.opcodeIndex = len(model.operatorCodes) - 1
            operator.inputs = [operator.inputs[0], len(graph.tensors) - 1]
            operator.builtinOptionsType, operator.builtinOptions = 0, None
    remove_unused(model)


def remove_unused(model: Any) -> None:
    graph = model.subgraphs[0]
    needed = {*graph.inputs, *graph.outputs}
    for operator in reversed(list(graph.operators)):
        outputs = _listed(operator.outputs)
        if outputs and needed.isdisjoint(outputs):
            graph.operators.remove(operator)
        else:
            needed.update(operator.inputs, outputs, _listed(operator.intermediates))
    kept = sorted(needed - {-1})
    numbers = {old: new for new, old in enumerate(kept)} | {-1: -1}
    graph.tensors = [graph.tensors[index] for index in kept]
    for owner in (graph, *graph.operators):
        for name in {"inputs", "outputs", "intermediates"} & vars(owner).keys():
            setattr(owner, name, [numbers[index] for index in _listed(getattr(owner, name))])
    model.signatureDefs = None  # They hold the old numbers, and microcontrollers do not read them.
    used = {tensor.buffer for each in model.subgraphs for tensor in each.tensors}
    used.update(entry.buffer for entry in model.metadata or ())
    for index in set(range(len(model.buffers))) - used:
        model.buffers[index].data = None


def _listed(indices: Any) -> list[int]:
    return [] if indices is None else list(indices)


def add_names(model: Any) -> None:
    """The library finds tensors by name and inputs by signature, and older files lack both."""
    graph, names = model.subgraphs[0], set()
    for code in model.operatorCodes:
        code.builtinCode = max(code.builtinCode, code.deprecatedBuiltinCode)
    for index, tensor in enumerate(graph.tensors):
        if not tensor.name or tensor.name in names:
            tensor.name = f"unnamed_{index}".encode()
        names.add(tensor.name)
    inputs, outputs = (
        [schema.TensorMapT(f"{end}_{number}", int(index)) for number, index in enumerate(indices)]
        for end, indices in (("input", graph.inputs), ("output", graph.outputs))
    )
    model.signatureDefs = [schema.SignatureDefT(inputs, outputs, SIGNATURE)]


def add_spare_outputs(model: Any) -> None:
    """Make outputs of results that nothing reads, since the library would leave those in float."""
    graph = model.subgraphs[0]
    read = {index for operator in graph.operators for index in _listed(operator.inputs)}
    written = {index for operator in graph.operators for index in _listed(operator.outputs)}
    graph.outputs = [*graph.outputs, *sorted(written - read - set(graph.outputs))]


def takes_indices(model: Any) -> bool:
    graph = model.subgraphs[0]
    casts = (operator for operator in graph.operators if _code(model, operator) == _CODES.CAST)
    return any(operator.inputs[0] in graph.inputs for operator in casts)


def requantize_clipped_biases(model: Any, original: Any) -> None:
    """Quantise again each bias that the library has clipped, which it does without a word.

    It clips even 64-bit biases to 32 bits. Where a bias cannot fit, its channel has tiny weights,
    so those take a coarser scale, as they do in TensorFlow's converter.
    """
    tensors, real_tensors = model.subgraphs[0].tensors, original.subgraphs[0].tensors
    for operator, real in zip(_biased_operators(model), _biased_operators(original), strict=True):
        source, weights, bias = (tensors[index] for index in operator.inputs)
        if bias.type not in _BIASES:
            continue
        dtype, largest = _BIASES[bias.type]
        if np.abs(_values(model, bias, dtype).astype(np.float64)).max() < 2**30:
            continue
        real_weights, real_bias = (
            _values(original, real_tensors[index], np.float32).astype(np.float64)
            for index in real.inputs[1:]
        )
        source_scale = float(source.quantization.scale[0])
        needed = np.abs(real_bias) / source_scale / largest
        needed = needed if len(weights.quantization.scale) > 1 else needed.max(keepdims=True)
        scales = np.maximum(weights.quantization.scale, needed).astype(np.float32)
        weights, bias = copy.deepcopy((weights, bias))  # Other operators may share them.
        weights.quantization.scale, bias.quantization.scale = scales, scales * source_scale
        _store(model, weights, np.rint(real_weights / _along(scales, weights)).astype(np.int8))
        _store(model, bias, np.rint(real_bias / scales / source_scale).astype(dtype))
        operator.inputs = [operator.inputs[0], len(tensors), len(tensors) + 1]
        tensors += [weights, bias]


def quantize_lone_operators(model: Any) -> None:
    """Give an integer form to usual operators that the library leaves between two conversions."""
    graph = model.subgraphs[0]
    for operator in list(graph.operators):
        if (code := _code(model, operator)) not in _LEFT_IN_FLOAT:
            continue
        before = [each for each in graph.operators if operator.inputs[0] in _listed(each.outputs)]
        after = [each for each in graph.operators if operator.outputs[0] in _listed(each.inputs)]
        codes = [_code(model, each) for each in before + after]
        if codes != [_CODES.DEQUANTIZE, _CODES.QUANTIZE] or operator.outputs[0] in graph.outputs:
            continue
        source, result = graph.tensors[before[0].inputs[0]], graph.tensors[operator.outputs[0]]
        if code != _CODES.REDUCE_MAX:
            operator.outputs = after[0].outputs
            graph.operators.remove(after[0])
        elif source.type == _TYPES.INT8:  # It cannot rescale, so the QUANTIZE after it stays.
            result.type, result.quantization = source.type, source.quantization
        else:
            continue  # TFLM has no such kernel.
        operator.inputs = [before[0].inputs[0], *operator.inputs[1:]]


def _biased_operators(model: Any) -> list[Any]:
    return [
        operator
        for operator in model.subgraphs[0].operators
        if _code(model, operator) in _WEIGHTED and _listed(operator.inputs)[2:] not in ([], [-1])
    ]


def _values(model: Any, tensor: Any, dtype: Any) -> Any:
    return model.buffers[tensor.buffer].data.view(dtype).reshape(tensor.shape)


def _along(by_channel: Any, tensor: Any) -> Any:
    """Shape a value for each channel so that it applies along the tensor's quantised axis."""
    axis = tensor.quantization.quantizedDimension
    return by_channel.reshape([-1 if each == axis else 1 for each in range(len(tensor.shape))])
