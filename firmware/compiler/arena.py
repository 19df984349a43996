"""Gives every tensor a place in RAM, sharing bytes between those that never live at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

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


def plan_arena(
    layers: Sequence[Layer], inputs: Sequence[Tensor], outputs: Sequence[Tensor]
) -> ArenaPlan:
    homes = _homes(layers, inputs, outputs)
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
    layers: Sequence[Layer], inputs: Sequence[Tensor], outputs: Sequence[Tensor]
) -> dict[Tensor, _Block]:
    variables = [tensor for layer in layers for tensor in layer.variables]
    last_reads = {tensor: index for index, layer in enumerate(layers) for tensor in layer.inputs}
    last_reads |= dict.fromkeys((*outputs, *variables), len(layers))
    homes = {
        tensor: _Block(word_aligned(tensor.size_bytes), 0, last_reads.get(tensor, 0))
        for tensor in (*inputs, *variables)
    }
    for index, layer in enumerate(layers):
        for output in layer.renames[1:] if layer.renames else layer.written:
            spent = (
                tensor
                for tensor in layer.may_overwrite
                if tensor in homes
                and homes[tensor].last == index
                and tensor.size_bytes == output.size_bytes
            )
            shared = layer.renames[0] if layer.renames else next(spent, None)
            size_bytes = word_aligned(output.size_bytes)
            homes[output] = block = homes[shared] if shared else _Block(size_bytes, index, index)
            block.last = max(block.last, last_reads.get(output, index))
    return homes


def _pack(blocks: list[_Block]) -> dict[_Block, int]:
    """Each block in turn takes the lowest offset at which it disturbs no other."""
    sizes, firsts, lasts = np.array([(b.size_bytes, b.first, b.last) for b in blocks]).T
    offsets = np.zeros(len(blocks), np.int64)
    for index, block in enumerate(blocks):
        if block.size_bytes == 0:
            continue
        alive = np.flatnonzero((firsts[:index] <= block.last) & (lasts[:index] >= block.first))
        alive = alive[np.argsort(offsets[alive])]
        # Before each of those blocks, and after the last, a gap starts where the earlier ones end.
        gaps = np.maximum.accumulate(np.append(0, offsets[alive] + sizes[alive]))
        has_room = np.append(gaps[:-1] + block.size_bytes <= offsets[alive], True)
        offsets[index] = gaps[has_room.argmax()]
    return dict(zip(blocks, offsets.tolist(), strict=True))


def _extent(offsets: dict[_Block, int]) -> int:
    return max(offset + block.size_bytes for block, offset in offsets.items())
