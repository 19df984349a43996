"""A model under construction, with seeded random choices."""

import math

import numpy as np

from tests.models.builder import (
    NO_ACTIVATION,
    RELU,
    RELU6,
    RELU_N1_TO_1,
    SAME,
    VALID,
    ModelBuilder,
)


class Case(ModelBuilder):
    def __init__(self, seed, dtype):
        super().__init__()
        self.random, self.dtype = np.random.default_rng(seed), dtype
        self.inputs, self.outputs = [0], None

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def between(self, lowest, highest):
        return int(self.random.integers(lowest, highest + 1))

    def shape(self, lowest_rank=1, highest_rank=4):
        return [self.between(1, 7) for _ in range(self.between(lowest_rank, highest_rank))]

    def spread(self, centre, factor, size=None):
        return centre * factor ** self.random.uniform(-1, 1, size)

    def scaling(self, scale=0.05):
        """`scale` is for int8. int16 spans the same range in finer steps."""
        if self.dtype == "int16":
            return self.spread(scale, 3) / 256, 0
        return self.spread(scale, 3), self.pick(
            -128, 0, self.between(-128, 127), self.between(-40, 40)
        )

    def unit_scaling(self, steps, zero_point):
        """Of a function that stays within -1 and 1."""
        return (1 / 32768, 0) if self.dtype == "int16" else (1 / steps, zero_point)

    def flowing(self, shape, scaling):
        return self.tensor(shape, self.dtype, *scaling)

    def values(self, shape, scaling, dtype=None):
        if self.dtype == "float32":
            return self.constant(self.random.normal(0, 1, shape).astype(np.float32))
        limits = np.iinfo(dtype or self.dtype)
        values = self.random.integers(limits.min, limits.max, shape, limits.dtype, endpoint=True)
        return self.constant(values, *scaling)

    def integers(self, values):
        return self.constant(np.array(values, np.int32))

    def activation(self):
        code = self.pick(NO_ACTIVATION, NO_ACTIVATION, RELU, RELU6, RELU_N1_TO_1)
        return {"fusedActivationFunction": code}

    def weighted(self, source_scale, shape, axis):
        """Weights and biases, and an output scaling that leaves most outputs unsaturated."""
        channels, fan_in = shape[axis], math.prod(shape) // shape[axis]
        if self.dtype == "float32":
            return [self.values(shape, ()), self.values([channels], ())], ()
        # Weights of 1 or so make multipliers above a half, which take another path.
        largest = self.pick(127, 127, 127, 1)
        typical = 1 / largest / math.sqrt(fan_in)
        scales = np.float32(self.spread(typical, 4, self.pick(channels, channels, 1)))
        weights = self.random.integers(-largest, largest + 1, shape, np.int8)
        finer, bias_type = (256, np.int64) if self.dtype == "int16" else (1, np.int32)
        biases = finer * self.random.integers(-40 * largest, 40 * largest, channels, bias_type)
        if len(scales) > 1 and self.pick(True, False, False):  # A channel that training killed.
            scales[0] *= 2.0 ** -self.between(12, 30)
            biases[0] = self.between(-(2**30), 2**30)
        operands = [
            self.constant(weights, scales, axis=axis),
            self.constant(biases, scales * np.float32(source_scale)),
        ]
        return operands, self.scaling(2 * source_scale * finer)

    def window(self, taps, dilates):
        """The input's and the output's height and width, and the options."""
        padding, options, inputs, outputs = self.pick(SAME, SAME, VALID), {}, [], []
        for letter, count in zip("HW", taps, strict=True):
            stride, dilation = self.pick(1, 1, 2, 3), self.pick(1, 1, 1, 2, 3) if dilates else 1
            lost = 0 if padding == SAME else (count - 1) * dilation
            inputs.append(lost + self.pick(1, self.between(1, 10), self.between(1, 10), 14))
            outputs.append(math.ceil((inputs[-1] - lost) / stride))
            options[f"stride{letter}"] = stride
            if dilates:
                options[f"dilation{letter}Factor"] = dilation
        return inputs, outputs, {"padding": padding, **options, **self.activation()}

    def taps(self):
        return self.pick((3, 3), (3, 3), (1, 1), (5, 5), (self.between(1, 4), self.between(1, 6)))


def write_case(path, add_layers, dtype, seed):
    case = Case(seed, dtype)
    add_layers(case)
    return case.write(path, case.inputs, case.outputs)
