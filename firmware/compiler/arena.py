"""Gives every tensor a place in RAM, sharing bytes between those that never live at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from firmware.compiler.steps import Layer
from models.graph_nodes import Tensor


@dataclass(frozen=True)
class ArenaPlan:
    size_bytes: int
    offsets: dict[Tensor, int]
    scratch_offsets: list[int]  # For each layer.


@dataclass(eq=False)
class _Block:
    size_bytes: int
    first: int  # The layers in which it is in use, both included.
    last: int


# Packing is NP-hard, and each of these orders is the best for some networks.
_ORDERS: tuple[Callable[[_Block], int], ...] = (
    lambda block: -block.size_bytes,
    lambda block: -block.size_bytes * (block.last - block.first + 1),
    lambda block: block.first,
    lambda block: -block.last,
)


def word_aligned(size_bytes: int) -> int:
    return -(-size_bytes // 4) * 4


def plan_arena(layers: Sequence[Layer], model_input: Tensor, model_output: Tensor) -> ArenaPlan:
    homes = _homes(layers, model_input, model_output)
    scratch = [
        _Block(word_aligned(max(step.scratch_bytes for step in layer.steps)), index, index)
        for index, layer in enumerate(layers)
    ]
    blocks = [*dict.fromkeys(homes.values()), *scratch]
    offsets = min((_pack(sorted(blocks, key=order)) for order in _ORDERS), key=_extent)
    return ArenaPlan(
        _extent(offsets),
        {tensor: offsets[block] for tensor, block in homes.items()},
        [offsets[block] for block in scratch],
    )


def _homes(
    layers: Sequence[Layer], model_input: Tensor, model_output: Tensor
) -> dict[Tensor, _Block]:
    last_reads = {tensor: index for index, layer in enumerate(layers) for tensor in layer.inputs}
    last_reads[model_output] = len(layers)
    for layer in reversed(layers):  # Bytes are in use for as long as any of their names is.
        if layer.renames and layer.output in last_reads:
            last_reads[layer.renames] = max(last_reads[layer.renames], last_reads[layer.output])
    size_bytes = word_aligned(model_input.size_bytes)
    homes = {model_input: _Block(size_bytes, 0, last_reads.get(model_input, 0))}
    for index, layer in enumerate(layers):
        output = layer.output
        if output is None:
            continue
        spent = (
            tensor
            for tensor in layer.may_overwrite
            if tensor in homes
            and homes[tensor].last == index
            and tensor.size_bytes == output.size_bytes
        )
        shared = layer.renames or next(spent, None)
        block = homes[shared] if shared else _Block(word_aligned(output.size_bytes), index, index)
        block.last = max(block.last, last_reads.get(output, index))
        homes[output] = block
    return homes


def _pack(blocks: list[_Block]) -> dict[_Block, int]:
    """Each block in turn takes the lowest offset at which it disturbs no other."""
    offsets: dict[_Block, int] = {}
    for block in blocks:
        taken = sorted(
            (start, start + other.size_bytes)
            for other, start in offsets.items()
            if other.first <= block.last and block.first <= other.last
        )
        offset = 0
        for start, stop in taken:
            if offset + block.size_bytes <= start:
                break
            offset = max(offset, stop)
        offsets[block] = offset
    return offsets


def _extent(offsets: dict[_Block, int]) -> int:
    return max(offset + block.size_bytes for block, offset in offsets.items())
