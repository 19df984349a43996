"""Every case, with each type that it is run in."""

from inspect import getmembers, isfunction

from tests.firmware.runtime.cases import (
    activations,
    arithmetic,
    conversions,
    filters,
    networks,
    reductions,
    shapes,
    stateful,
)

_NO_INT16 = (
    activations.log_softmax,
    activations.other_relus,
    activations.elu,
    activations.hard_swish,
    activations.inverse_square_root,
    activations.gelu,
    activations.l2_normalization,
    arithmetic.compare_and_select,
    arithmetic.plain_select,
    networks.dilated_convolution,
    reductions.arg_extremes,
    shapes.embedding,
    shapes.plain_slice,
    shapes.reverse,
    shapes.broadcast,
    shapes.tile,
    shapes.depth_and_space,
    shapes.unpack_and_pack,
    shapes.mirror_pad,
    shapes.gather,
    stateful.svdf,
)
_FLOAT_ONLY = (arithmetic.div, activations.float_functions)
INTRICATE = (
    filters.convolution,
    filters.depthwise,
    filters.fully_connected,
    reductions.average_pool,
    reductions.max_pool,
    networks.branching_network,
)


def _types_of(add_layers):
    if add_layers in _FLOAT_ONLY:
        return ("float32",)
    return ("int8", "float32") if add_layers in _NO_INT16 else ("int8", "int16", "float32")


CASES = [
    (add_layers, dtype)
    for module in (
        activations,
        arithmetic,
        conversions,
        filters,
        networks,
        reductions,
        shapes,
        stateful,
    )
    for name, add_layers in getmembers(module, isfunction)
    if not name.startswith("_")
    for dtype in _types_of(add_layers)
]
