"""Writes small .tflite files for tests."""

from contextlib import contextmanager

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

SAME, VALID = 0, 1
NO_ACTIVATION, RELU, RELU_N1_TO_1, RELU6, TANH = range(5)


class ModelBuilder:
    """Tensors are known by the index that `tensor` and `constant` return."""

    def __init__(self):
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators = [], []
        self.model = schema.ModelT()
        self.model.version = 3
        self.model.subgraphs = [self.graph]
        self.model.buffers = [schema.BufferT()]
        self.model.operatorCodes = []

    def tensor(self, shape, dtype="int8", scale=None, zero_point=0, axis=0):
        tensor = schema.TensorT()
        tensor.name = f"tensor{len(self.graph.tensors)}"
        tensor.shape = [int(length) for length in shape]
        tensor.type = getattr(schema.TensorType, dtype.upper())
        if scale is not None and dtype != "float32":
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = np.ravel(scale).tolist()
            tensor.quantization.zeroPoint = [int(zero_point)] * np.size(scale)
            tensor.quantization.quantizedDimension = axis
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def constant(self, values, scale=None, zero_point=0, axis=0):
        index = self.tensor(values.shape, values.dtype.name, scale, zero_point, axis)
        self.graph.tensors[index].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT())
        self.model.buffers[-1].data = np.frombuffer(values.tobytes(), np.uint8)
        return index

    def variable(self, shape, dtype, scale=None, zero_point=0):
        """The state of an LSTM or an SVDF."""
        index = self.tensor(shape, dtype, scale, zero_point)
        self.graph.tensors[index].isVariable = True
        return index

    @contextmanager
    def set_up(self):
        """What is added inside the block goes into a graph that CALL_ONCE runs."""
        main, self.graph = self.graph, schema.SubGraphT()
        self.graph.tensors, self.graph.operators = [], []
        self.graph.inputs, self.graph.outputs = [], []
        self.model.subgraphs.append(self.graph)
        yield
        self.graph = main
        self.operator("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=1)

    def operator(self, kind, inputs, output, options=None, **fields):
        """`options` names the schema's table less its suffix: "Conv2D", strideW=2.

        `output` may be a list, of several tensors or of none.
        """
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, kind)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        operator = schema.OperatorT()
        operator.opcodeIndex = len(self.model.operatorCodes)
        operator.inputs = list(inputs)
        operator.outputs = output if isinstance(output, list) else [output]
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return output

    def leave_batch_open(self):
        """As Keras does. The file then says 1 for the first axis of whatever flows."""
        for tensor in self.graph.tensors:
            if not tensor.buffer and tensor.type != schema.TensorType.INT32:
                tensor.shapeSignature = [-1, *tensor.shape[1:]]
                tensor.shape[0] = 1

    def write(self, path, inputs=(0,), outputs=None):
        """By default the first tensor is the input, and the last operator gives the output."""
        self.graph.inputs = list(inputs)
        self.graph.outputs = list(outputs or self.graph.operators[-1].outputs)
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        path.write_bytes(builder.Output())
        return path


def write_classifier(path, inputs=16, classes=3, hidden=(), dtype="int8", seed=0):
    """Fully connected layers and a softmax. An int8 input has scale 1/64 and zero point 0.

    With no hidden layer, the class is the index of the largest of the first `classes` inputs.
    Hidden layers, given by their widths, have random weights.
    """
    random = np.random.default_rng(seed)
    model = ModelBuilder()
    source, width, scale = model.tensor((1, inputs), dtype, 1 / 64), inputs, 1 / 64
    for number, units in enumerate((*hidden, classes)):
        if hidden:
            weights, weight_scale = random.integers(-127, 128, (units, width)), width**-0.5 / 64
        else:
            weights, weight_scale = 64 * np.eye(units, width), 1 / 64
        if dtype == "int8":
            kernel = model.constant(weights.astype(np.int8), weight_scale)
            bias = model.constant(np.zeros(units, np.int32), scale * weight_scale)
        else:
            kernel = model.constant((weights * weight_scale).astype(np.float32))
            bias = model.constant(np.zeros(units, np.float32))
        source = model.operator(
            "FULLY_CONNECTED",
            (source, kernel, bias),
            model.tensor((1, units), dtype, scale),
            "FullyConnected",
            fusedActivationFunction=RELU if number < len(hidden) else NO_ACTIVATION,
        )
        width = units
    scores = model.tensor((1, classes), dtype, 1 / 256, -128)
    model.operator("SOFTMAX", [source], scores, "Softmax", beta=1.0)
    return model.write(path)


def write_unsupported(path):
    """An int8 model of 16 inputs whose one operator, CUMSUM, the built-in runtime lacks."""
    model = ModelBuilder()
    source, axis = model.tensor((1, 16), "int8", 1 / 64), model.constant(np.array(1, np.int32))
    model.operator("CUMSUM", [source, axis], model.tensor((1, 16), "int8", 1 / 8), "Cumsum")
    return model.write(path)
