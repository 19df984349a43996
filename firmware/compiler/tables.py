"""Functions that the PC works out with TFLM's rounding, and that reach the board as tables.

The exponential and the reciprocal follow gemmlowp's algorithms.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware.compiler.fixed_point import (
    ONE_Q31,
    Multiplier,
    round_half_away,
    shift_right,
    times_q31,
)


def _q31(real: float) -> int:
    return round_half_away(real * 2**31)


def _exp_q31(value: int, integer_bits: int) -> int:
    """e ** value, for a value <= 0 with this many integer bits."""
    if value == 0:
        return ONE_Q31
    quarter = 1 << (31 - integer_bits - 2)
    near_zero = (value & (quarter - 1)) - quarter
    # A Taylor series about -1/8 covers [-1/4, 0).
    x = (near_zero << integer_bits) + 2**28
    x2 = times_q31(x, x)
    cubic = times_q31(shift_right(times_q31(x2, x2), 2) + times_q31(x2, x), _q31(1 / 3))
    centre = _q31(math.exp(-1 / 8))
    power = centre + times_q31(centre, x + shift_right(cubic + x2, 1))
    # Each bit of what is left, from a quarter up, is one more factor.
    for bit in range(integer_bits + 2):
        if (near_zero - value) & (quarter << bit):
            power = times_q31(power, _q31(math.exp(-(2.0 ** (bit - 2)))))
    return power


def _two_over_one_plus_q29(value: int) -> int:
    """Three Newton-Raphson steps, for a Q31 value from 0 to 1."""
    half_denominator = (value + ONE_Q31 + 1) // 2
    estimate = _q31(48 / 17 / 4) + times_q31(half_denominator, _q31(-32 / 17 / 4))
    for _ in range(3):
        estimate += 4 * times_q31(estimate, 2**29 - times_q31(half_denominator, estimate))
    return estimate


def input_radius(integer_bits: int, exponent: int) -> int:
    """The largest input that, once scaled, still has only this many integer bits."""
    return math.floor(math.ldexp((1 << integer_bits) - 1, 31 - integer_bits - exponent))


def softmax_exponentials(multiplier: Multiplier) -> NDArray[np.int32]:
    """In Q31, for each distance that a byte can lie below the largest. The multiplier gives Q26."""
    radius = input_radius(5, multiplier.exponent)
    table = [_exp_q31(multiplier.times(-n), 5) if n <= radius else 0 for n in range(256)]
    return np.array(table, np.int32)


def logistic_256ths(steps: int, scale: float) -> int:
    """256 / (1 + e ** -(steps * scale))"""
    multiplier = Multiplier.of(scale * 2**27)
    if abs(steps) >= input_radius(4, multiplier.exponent):
        return 256 if steps > 0 else 0
    value = multiplier.times(steps)
    if value == 0:
        return 128
    upper = min(2 * _two_over_one_plus_q29(_exp_q31(-abs(value), 4)), ONE_Q31)
    return shift_right(upper if value > 0 else ONE_Q31 - upper, 23)


def tanh_128ths(steps: int, scale: float) -> int:
    multiplier = Multiplier.of(scale * 2**27)
    if abs(steps) >= input_radius(4, multiplier.exponent):
        return 128 if steps > 0 else -128
    value = multiplier.times(steps)
    # Read with one more integer bit, the value is doubled.
    upper = min(4 * (_two_over_one_plus_q29(_exp_q31(-abs(value), 5)) - 2**29), ONE_Q31)
    return shift_right(upper if value > 0 else -upper, 24) if value else 0


def hard_swish_steps(steps: int, scale: float, output_scale: float) -> int:
    """x * relu6(x + 3) / 6, which TFLM works out in int16."""

    def saturated(value: int) -> int:
        return min(max(value, -(2**15)), 2**15 - 1)

    def times_q15(value: int, multiplier: Multiplier) -> int:
        return (value * multiplier.mantissa_q15 + 2**14) >> 15

    fine = steps * 128
    to_output = Multiplier.of(scale / 128 / output_scale)
    to_ramp = Multiplier.of(scale / 128 / (3 / 32768))
    if to_ramp.exponent > 0:
        ramp = saturated(2 * times_q15(saturated(fine << (to_ramp.exponent - 1)), to_ramp))
    else:
        ramp = shift_right(times_q15(fine, to_ramp), -to_ramp.exponent)
    product = math.trunc(((ramp + 2**15) >> 1) * times_q15(fine, to_output) / 2**15)
    return shift_right(product << max(to_output.exponent, 0), max(-to_output.exponent, 0))


def inverse_square_root_q20(value: int) -> int:
    """Five Newton-Raphson steps in Q28, for a value from 1 to 255."""
    if value == 1:
        return 2**20
    bit_pairs = (31 - value.bit_length()) // 2 - 1
    half_value = value << (2 * bit_pairs - 2)
    estimate = 2**28
    for _ in range(5):
        cube = min(times_q31(times_q31(estimate, estimate), estimate) << 6, ONE_Q31)
        estimate = (times_q31(3 * 2**27, estimate) - times_q31(half_value, cube)) << 3
    return Multiplier(times_q31(estimate, _q31(math.sqrt(0.5))), bit_pairs + 9).times(1)


def sigmoid_table() -> NDArray[np.uint16]:
    """The logistic function in Q16, in steps of 1/24, for firmware/runtime/sigmoid.h."""
    values = 65536 / (1 + np.exp(-np.arange(513) / 48))
    # Each entry takes half of the error that interpolation makes midway to the next.
    errors = (values[:-2:2] + values[2::2]) / 2 - values[1::2]
    table: NDArray[np.uint16] = np.round(values[:-2:2] - errors / 2).astype(np.uint16)
    table[-1] = 65535
    return table


def softmax_tables_q15() -> NDArray[np.int16]:
    """e ** x from -10 to 0, and then 1 / (1 + x) from 0 to 1."""
    exponentials = interpolation_table(np.exp, 10 / 65535, 2**15 - 1, 2 / 65535)
    reciprocals = interpolation_table(lambda x: 1 / (1 + x), 1 / 65535, -(2**15), 2 / 65535)
    return np.concatenate([exponentials, reciprocals])


def interpolation_table(
    function: Callable[[Any], Any], scale: float, zero_point: int, output_scale: float
) -> NDArray[np.int16]:
    """513 entries that share the error of interpolation, worked out in float32 as in TFLM."""

    def rounded(values: NDArray[Any]) -> Any:
        return np.trunc(values.astype(float) + np.copysign(0.5, values)).astype(np.float32)

    limits = np.array([-(2**15), 2**15 - 1], np.float32)
    lowest, highest = np.float32(scale) * (limits - zero_point)
    gain = np.float32(65536) / np.ptp(np.float32(output_scale) * limits)
    step = (highest - lowest) / np.float32(512)
    positions = lowest + np.arange(513, dtype=np.float32) * step

    def in_steps(real: NDArray[Any]) -> Any:
        # numpy's own float32 exponential is less exact than the C library's.
        steps = function(real.astype(float)).astype(np.float32) * gain
        return np.nan_to_num(steps, neginf=limits[0], posinf=limits[1])

    ends, middles = in_steps(positions), in_steps(positions[:-1] + step / 2)
    table = rounded(ends)
    table[:-1] -= rounded((rounded((ends[1:] + table[:-1]) / 2) - rounded(middles)) / 2)
    return np.array(np.clip(np.nan_to_num(table), *limits), np.int16)
