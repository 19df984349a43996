"""Writes small ONNX files for tests."""

import numpy as np
import onnx
from onnx import numpy_helper, parser


def write_onnx(path, shape, body, **weight_shapes):
    """The input is x and the output y. A weight is given as its shape, or as an array."""
    header = f"g (float[{', '.join(map(str, shape))}] x) => (float y)"
    model = parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {header} {{ {body} }}')
    model.graph.output[0].type.tensor_type.ClearField("shape")
    random = np.random.default_rng(3)
    for name, weight in weight_shapes.items():
        if isinstance(weight, tuple):
            weight = random.normal(0, np.prod(weight[1:]) ** -0.5, weight).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(weight), name))
    onnx.save(model, path)
    return path
