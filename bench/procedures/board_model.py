"""The model on a board against the model's file: whether it is the same, and how it is coded."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import BenchError, Message, Setting
from core.workload import LayerFacts, ModelFacts, TensorFacts
from firmware.st_nodes import GeneratedNetwork
from instruments.boards.board import Handshake, Run, moves_channels
from models.host import Tensors
from models.quantization import dequantize, quantize


def model_on_board(handshake: Handshake) -> ModelFacts:
    """For a board whose model file the user does not have."""
    return ModelFacts(
        handshake.model_name or "the board's model",
        handshake.facts.model_sha256,
        handshake.inputs[0],
        handshake.outputs[0],
        handshake.macs,
        other_inputs=handshake.inputs[1:],
        other_outputs=handshake.outputs[1:],
        stateful=handshake.stateful,
    )


def check_model(handshake: Handshake, model: ModelFacts) -> None:
    """Raise if anything that the board says of its model differs from the file."""
    if difference := _model_difference(handshake, model):
        if handshake.model_md5 and handshake.model_md5 == model.md5:
            raise BenchError(
                f"The board holds {model.name}, but ST's generator has changed its inputs or "
                f"outputs: {difference}. Leave the model's file out, so that the board's own "
                "description is used."
            )
        advice = f"Rebuild your firmware with {model.name}."
        if handshake.abilities.can_be_flashed:
            rebuild = f", or rebuild your firmware with {model.name}."
            advice = Message("Flash it with ", Setting("flash"), rebuild)
        raise BenchError(f"The board holds another model: {difference}. ", advice)


def check_state_is_reset(first: Run, later: Run) -> None:
    """Not every runtime can reset a model's state, and none says that it cannot."""
    if any(a.tobytes() != b.tobytes() for a, b in zip(first.outputs, later.outputs, strict=True)):
        raise BenchError(
            "The board gives different outputs for one input, so its model keeps a state that its "
            "runtime does not reset, and the accuracy would be wrong. Use a runtime that can, such "
            "as ST's st-ai API, or measure without ",
            Setting("data"),
            ".",
        )


def _model_difference(handshake: Handshake, model: ModelFacts) -> str | None:
    found_sha256, theirs = handshake.facts.model_sha256, f"that of {model.name}"
    if found_sha256 and model.sha256 and found_sha256 != model.sha256:
        return f"its hash begins {found_sha256[:12]}, and {theirs} begins {model.sha256[:12]}"
    if handshake.model_md5 and model.md5 and handshake.model_md5 != model.md5:
        signature, md5 = handshake.model_md5[:12], model.md5[:12]
        return f"its signature begins {signature}, and the MD5 of {model.name} begins {md5}"
    if not handshake.abilities.describes_model:
        return None
    is_recoded = _is_recoded(handshake, model)
    for role, on_board, in_file in (
        ("input", handshake.inputs, model.inputs),
        ("output", handshake.outputs, model.outputs),
    ):
        if len(on_board) != len(in_file):
            return f"its number of {role}s is {len(on_board)}, and {theirs} is {len(in_file)}"
        for found, wanted in zip(on_board, in_file, strict=True):
            found_size, wanted_size = math.prod(found.shape), math.prod(wanted.shape)
            if found_size != wanted_size or (found.dtype != wanted.dtype and not is_recoded):
                return (
                    f"its {role} is {found_size:,} {found.dtype} values, and {theirs} is "
                    f"{wanted_size:,} {wanted.dtype}"
                )
            same_scale = math.isclose(found.scale, wanted.scale, rel_tol=1e-4)
            is_alike = same_scale and found.zero_point == wanted.zero_point
            if handshake.quantization_known and found.dtype == wanted.dtype and not is_alike:
                return (
                    f"its {role} has the scale {found.scale:.6g} and zero point "
                    f"{found.zero_point}, and {theirs} has {wanted.scale:.6g} and "
                    f"{wanted.zero_point}"
                )
    return None


def _is_recoded(handshake: Handshake, model: ModelFacts) -> bool:
    """Whether ST's generator was given this very file, and may have chosen other tensor types."""
    is_signed = model.md5 is not None and model.md5 == handshake.model_md5
    return is_signed and handshake.quantization_known


def _recode(values: NDArray[Any], source: TensorFacts, target: TensorFacts) -> NDArray[Any]:
    if source.dtype == target.dtype:
        return values
    return quantize(dequantize(values, source), target)[0]


def inputs_for_board(values: Tensors, handshake: Handshake, model: ModelFacts) -> Tensors:
    """From the types of the model's file to those of the board."""
    if not _is_recoded(handshake, model):
        return values
    return tuple(map(_recode, values, model.inputs, handshake.inputs))


def outputs_as_in_file(outputs: Tensors, handshake: Handshake, model: ModelFacts) -> Tensors:
    """From the types and the order of the board to those of the model's file."""
    if handshake.output_channels:
        outputs = tuple(map(_in_file_order, outputs, model.outputs, handshake.output_channels))
    if not _is_recoded(handshake, model):
        return outputs
    return tuple(map(_recode, outputs, handshake.outputs, model.outputs))


def _in_file_order(values: NDArray[Any], tensor: TensorFacts, channels: int) -> NDArray[Any]:
    is_moved = moves_channels(tensor.shape, channels)
    return np.ravel(values.reshape(-1, channels).T) if is_moved else values


def with_board_layers(
    model: ModelFacts, handshake: Handshake, run: Run, networks: Iterable[GeneratedNetwork]
) -> ModelFacts:
    """Return the model with a layer for each of `run.layer_cycles`."""
    ids = run.layer_ids
    if not ids:
        return model
    # ST's generator numbers the layers of the file that it was given, not of our conversion.
    if not model.source_name and max(ids) < len(model.layers):
        nodes = (
            _node(model.layers[index], node, ids.count(index)) for node, index in enumerate(ids)
        )
        return replace(model, layers=tuple(nodes))
    for network in networks:
        if (network.md5, network.layer_ids) == (handshake.model_md5, ids):
            return replace(
                model, name=model.name if model.md5 else network.name, layers=network.nodes
            )
    nodes = (LayerFacts(f"node {node} of layer {index}", "NODE") for node, index in enumerate(ids))
    return replace(model, layers=tuple(nodes))


def _node(operator: LayerFacts, node: int, node_count: int) -> LayerFacts:
    """Where an operator became several nodes, nothing tells which of them does its MACs."""
    if node_count == 1:
        return operator
    return replace(operator, name=f"{operator.name}, node {node}", macs=None)
