"""The error of the virtual bench's time, which is estimated from a count of instructions."""

from collections.abc import Hashable

from recordings.contents import Origin, Setup

# The estimate came this close to ST's int8 kernels on silicon.
_EMULATED_TIME_TOLERANCE = 0.08


def emulated_time_tolerance(setup: Setup) -> float:
    """The relative 95 % half-width. It is zero for a real board."""
    return _EMULATED_TIME_TOLERANCE if setup.origin is Origin.SIMULATED else 0.0


def kind_of_work(setup: Setup) -> Hashable:
    """Sessions of one kind share the emulator's error. None if the kind is not known."""
    model, board = setup.model, setup.board
    if model is None or board is None or not (model.layers or model.sha256):
        return None
    operators = tuple(layer.operator for layer in model.layers) or model.sha256
    types = tuple(tensor.dtype for tensor in model.inputs)
    return operators, types, board.runtime, board.clock_hz, board.instruction_cache
