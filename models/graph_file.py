"""Parses a .tflite file, and trusts none of its offsets, indices or sizes."""

import math
import struct
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from core.errors import InputError
from models.graph_constants import constant_output
from models.graph_nodes import Operator, Subgraph, Tensor
from models.graph_shapes import output_shapes

SCHEMA_VERSION = 3

_OPERATOR_NAMES = {
    code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()
}
_TYPE_NAMES = {
    code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()
}
_PLAIN_TYPES = {"bool", "float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8"}
_OTHER_FORMATS = {
    b"\x89HDF": "an HDF5 file, such as a Keras model or a session",
    b"PK\x03\x04": "a ZIP archive, such as a Keras or PyTorch model",
    b"\x7fELF": "an ELF program",
    b"version https://git-lfs": "a Git LFS pointer; run git lfs pull to fetch the model",
}
# What the flatbuffers library raises for an offset or a length that points astray.
_DAMAGE = (struct.error, IndexError, KeyError, OverflowError, TypeError, ValueError)


def parse_model(path: Path, content: bytes) -> tuple[Subgraph, tuple[Operator, ...]]:
    """The main graph, and the operators that its CALL_ONCE runs. `path` is for messages."""
    if content[4:8] != b"TFL3":
        raise InputError(
            f"{path} is not a TensorFlow Lite model{_what_it_is(content)}. "
            "Give the .tflite file that tf.lite.TFLiteConverter writes."
        )
    try:
        return _main_and_set_up(content)
    except _DAMAGE as error:
        raise InputError(
            f"{path} is a damaged or incomplete TensorFlow Lite model. Copy or convert it again."
        ) from error


def _what_it_is(content: bytes) -> str:
    if not content:
        return ": it is empty"
    known = (
        f": it is {name}" for start, name in _OTHER_FORMATS.items() if content.startswith(start)
    )
    return next(known, "")


def _main_and_set_up(content: bytes) -> tuple[Subgraph, tuple[Operator, ...]]:
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    if model.version != SCHEMA_VERSION:
        raise ValueError("unknown schema version")
    # Dictionaries, here and below, since a list would take a negative index.
    subgraphs = dict(enumerate(model.subgraphs))
    main = _subgraph(model, subgraphs[0], content)
    called = {op.options["initSubgraphIndex"] for op in main.operators if op.kind == "CALL_ONCE"}
    set_ups = (_subgraph(model, subgraphs[index], content) for index in sorted(called))
    return main, tuple(operator for set_up in set_ups for operator in set_up.operators)


def _subgraph(model: Any, subgraph: Any, content: bytes) -> Subgraph:
    buffers = dict(enumerate(model.buffers))
    kinds = dict(enumerate(map(_kind, model.operatorCodes or ())))
    tensors = {
        index: _tensor(tensor, _stored_bytes(buffers[tensor.buffer], content))
        for index, tensor in enumerate(subgraph.tensors or ())
    }
    operators = []
    for stored in subgraph.operators or ():
        outputs = _list(stored.outputs)
        operator = Operator(
            kinds[stored.opcodeIndex],
            tuple(None if index == -1 else tensors[index] for index in _list(stored.inputs)),
            tuple(tensors[index] for index in outputs),
            vars(stored.builtinOptions) if stored.builtinOptions else {},
        )
        is_open = any(-1 in _list(subgraph.tensors[index].shapeSignature) for index in outputs)
        operator = _settled(operator, is_open=is_open)
        tensors.update(zip(outputs, operator.outputs, strict=True))
        operators.append(operator)
    return Subgraph(
        tuple(operators),
        tuple(tensors[index] for index in _list(subgraph.inputs)),
        tuple(tensors[index] for index in _list(subgraph.outputs)),
    )


def _settled(operator: Operator, *, is_open: bool) -> Operator:
    """With its outputs' true shapes, and with their values where those are constant."""
    # An unusual use of an operator is left as it is. Another runtime may run it all the same.
    unusual = suppress(ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
    with unusual, np.errstate(all="raise", under="ignore"):
        if is_open:
            shaped = zip(operator.outputs, output_shapes(operator), strict=True)
            operator = replace(operator, outputs=tuple(replace(t, shape=s) for t, s in shaped))
        if constant := constant_output(operator):
            operator = replace(operator, outputs=(constant,))
    return operator


def _list(vector: NDArray[Any] | None) -> list[Any]:
    return [] if vector is None else list(vector.tolist())


def _kind(code: Any) -> str:
    # Older files fill in only the one-byte field, and newer operators fit only the other.
    number = max(code.builtinCode, code.deprecatedBuiltinCode)
    name = _OPERATOR_NAMES.get(number, f"CUSTOM {number}")
    return f"{name} {code.customCode.decode()}" if name == "CUSTOM" else name


def _stored_bytes(buffer: Any, content: bytes) -> bytes:
    if buffer.offset > 1:  # Some converters append the weights to the flatbuffer.
        if buffer.offset + buffer.size > len(content):
            raise ValueError("weights past the end of the file")
        return content[buffer.offset : buffer.offset + buffer.size]
    return b"" if buffer.data is None else bytes(buffer.data)


def _tensor(tensor: Any, stored: bytes) -> Tensor:
    shape = tuple(_list(tensor.shape))
    dtype = _TYPE_NAMES[tensor.type]
    quantization = tensor.quantization or schema.QuantizationParametersT()
    scales = tuple(_list(quantization.scale))
    if any(length < 0 for length in shape) or not all(0 <= scale < math.inf for scale in scales):
        raise ValueError("impossible shape or scale")
    plain = stored and dtype in _PLAIN_TYPES and tensor.sparsity is None
    return Tensor(
        name=(tensor.name or b"").decode(),
        shape=shape,
        dtype=dtype,
        scales=scales,
        zero_points=tuple(_list(quantization.zeroPoint)),
        quantized_axis=quantization.quantizedDimension,
        constant=bool(stored) and not tensor.isVariable,
        variable=tensor.isVariable,
        data=np.frombuffer(stored, dtype).reshape(shape) if plain else None,
    )
