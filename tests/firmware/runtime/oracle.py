"""Runs a model in the shipped image, and in TensorFlow Lite Micro's own interpreter.

A sequence is a list with an item for each inference: an array, or a tuple of one for each input.
State is kept along it.
"""

import numpy as np
import pytest
from unicorn.arm_const import UC_ARM_REG_CPSR

from firmware.image import build_image
from firmware.targets import TARGETS
from instruments.virtual.chip.core import _IT_BITS
from models.graph import read_model_facts
from tests.firmware.emulated import emulated_board

ROOMIEST = max(TARGETS.values(), key=lambda target: target.chip.ram_bytes)


def started_board(path, **options):
    """Its cycle counts are exact instruction counts."""
    board = emulated_board(build_image(path, **options).data, cycles_per_instruction=1, **options)
    board.handshake()
    return board


def clear_it_state(engine):
    """For a hook on memory. Unicorn writes an IT block's state back for it, and then leaves it."""
    status = engine.reg_read(UC_ARM_REG_CPSR)
    if status & _IT_BITS:
        engine.reg_write(UC_ARM_REG_CPSR, status & ~_IT_BITS)


def as_arrays(item):
    return item if isinstance(item, tuple) else (item,)


def emulated_runs(path, sequence, **options):
    board = started_board(path, **options)
    for item in sequence:
        board.load_input(*as_arrays(item))
        yield board.run(1, 0, keep_state=True)


def emulated_outputs(path, sequence):
    """The first output of each inference."""
    return np.array([run.output for run in emulated_runs(path, sequence)])


def tflm_runs(path, sequence):
    """Every output of each inference."""
    runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    interpreter = runtime.Interpreter.from_bytes(path.read_bytes(), arena_size=2**22)
    outputs = range(len(read_model_facts(path).outputs))
    for item in sequence:
        for index, values in enumerate(as_arrays(item)):
            shape = interpreter.get_input_details(index)["shape"]
            interpreter.set_input(values.reshape(shape), index)
        interpreter.invoke()
        yield [interpreter.get_output(index).flatten() for index in outputs]


def litert_runs(path, sequence):
    """The same from LiteRT's reference kernels, for what TFLM lacks."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(
        model_content=path.read_bytes(), experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )
    interpreter.allocate_tensors()
    for item in sequence:
        for details, values in zip(interpreter.get_input_details(), as_arrays(item), strict=True):
            interpreter.set_tensor(details["index"], values.reshape(details["shape"]))
        interpreter.invoke()
        outputs = interpreter.get_output_details()
        yield [interpreter.get_tensor(details["index"]).flatten() for details in outputs]


def tflm_outputs(path, sequence):
    return np.array([outputs[0] for outputs in tflm_runs(path, sequence)])


def noise(path, random, count):
    """A sequence of random inputs."""

    def values(tensor):
        shape = (count, *tensor.shape)
        if tensor.dtype == "float32":
            return random.normal(0, 3, shape).astype(np.float32)
        limits = np.iinfo(tensor.dtype)
        return random.integers(limits.min, limits.max, shape, tensor.dtype, endpoint=True)

    arrays = [values(tensor) for tensor in read_model_facts(path).inputs]
    return arrays[0] if len(arrays) == 1 else list(zip(*arrays, strict=True))


def assert_outputs_agree(runs, expected_runs, case="", steps=0):
    """Integers to within `steps`. Floats may differ by what a sum's order and exp() change.

    Returns the first output of each inference.
    """
    actual_outputs = [np.array(each) for each in zip(*(run.outputs for run in runs), strict=True)]
    expected_outputs = [np.array(each) for each in zip(*expected_runs, strict=True)]
    for actual, expected in zip(actual_outputs, expected_outputs, strict=True):
        if expected.dtype == np.float32:
            floor = 1e-6 * np.abs(expected[np.isfinite(expected)]).max(initial=0)
            np.testing.assert_allclose(actual, expected, 1e-5, floor, err_msg=case, strict=True)
        else:
            np.testing.assert_allclose(actual, expected, 0, steps, err_msg=case, strict=True)
    return expected_outputs[0]


def assert_same_as_tflm(path, sequence, case="", **options):
    runs = emulated_runs(path, sequence, **options)
    return assert_outputs_agree(runs, tflm_runs(path, sequence), case)
