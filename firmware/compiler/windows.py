"""The geometry of a window that slides over images."""

from dataclasses import replace
from typing import NamedTuple

from firmware.compiler.operands import option, require, require_batch, require_shape
from firmware.compiler.steps import Step, TensorView
from models.graph_nodes import SAME, VALID, Operator, Tensor

MAX_REACH = 2**24


class WindowAxis(NamedTuple):
    """The runtime's mj_axis."""

    input: int = 1
    output: int = 1
    taps: int = 1
    stride: int = 1
    dilation: int = 1
    padding: int = 0

    @property
    def reach(self) -> int:
        """From the first tap of the first output to the last of the last."""
        return (self.output - 1) * self.stride + (self.taps - 1) * self.dilation + 1

    @property
    def padded_length(self) -> int:
        return max(self.reach, self.padding + self.input)

    @property
    def overhangs(self) -> bool:
        return self.padded_length > self.input

    @property
    def inner_outputs(self) -> int:
        """How many windows lie wholly on the input."""
        last_origin = self.input - 1 - (self.taps - 1) * self.dilation
        last = min((last_origin + self.padding) // self.stride, self.output - 1)
        return max(last + 1 - -(-self.padding // self.stride), 0)

    @property
    def is_pointwise(self) -> bool:
        return self == WindowAxis(self.input, self.input)

    @property
    def takes_all_at_once(self) -> bool:
        return self == WindowAxis(self.input, 1, self.input)

    def trimmed(self) -> tuple["WindowAxis", slice]:
        """The same without the taps that only ever meet padding, and which taps are left."""
        first = max(self.padding - (self.output - 1) * self.stride, 0) // self.dilation
        stop = min((self.padding + self.input - 1) // self.dilation + 1, self.taps)
        axis = self._replace(
            taps=stop - first,
            stride=self.stride if self.output > 1 else 1,
            dilation=self.dilation if stop - first > 1 else 1,
            padding=self.padding - first * self.dilation,
        )
        return axis, slice(first, stop)


def _axis(operator: Operator, letter: str, length: int, taps: int) -> WindowAxis:
    stride, padding = option(operator, f"stride{letter}"), option(operator, "padding")
    dilation = operator.options.get(f"dilation{letter}Factor", 1)
    require(min(taps, stride, dilation) > 0 and padding in (SAME, VALID), "has no valid window")
    starts = length if padding == SAME else length - (taps - 1) * dilation
    axis = WindowAxis(length, -(-starts // stride), taps, stride, dilation)
    require(max(length, axis.output * stride, taps * dilation) < MAX_REACH, "has too wide a window")
    return axis._replace(padding=max(axis.reach - length, 0) // 2)


def window_axes(
    operator: Operator, source: Tensor, output: Tensor, taps: tuple[int, ...], channels: int
) -> tuple[WindowAxis, WindowAxis]:
    require(len(source.shape) == 4, "has an input that is not a batch of images")
    images, height, width, _ = source.shape
    require(height * width < MAX_REACH, "has too large an image")
    y, x = _axis(operator, "H", height, taps[0]), _axis(operator, "W", width, taps[1])
    require_shape(output, (images, y.output, x.output, channels))
    return y, x


def for_each_image(step: Step, source: Tensor, output: Tensor, images: int) -> list[Step]:
    require_batch(images)
    return [
        replace(
            step,
            input=TensorView(source, image * source.size_bytes // images),
            output=TensorView(output, image * output.size_bytes // images),
        )
        for image in range(images)
    ]
