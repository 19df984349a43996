"""The integer arithmetic of TensorFlow Lite Micro (TFLM), to the bit.

"Qn" is an int32 with n fractional bits.
"""

import math
from typing import NamedTuple, Self

from firmware.compiler.operands import require

ONE_Q31 = 2**31 - 1
_TOO_FAR_APART = "has scales too far apart for integer arithmetic"


def round_half_away(value: float) -> int:
    return int(math.copysign(math.floor(abs(value) + 0.5), value))


def times_q31(a: int, b: int) -> int:
    return min((a * b + 2**30) >> 31, ONE_Q31)


def shift_right(value: int, bits: int) -> int:
    """Halves round away from zero."""
    return (value + (1 << (bits - 1)) - (value < 0)) >> bits if bits else value


class Multiplier(NamedTuple):
    """mantissa / 2**31 * 2**exponent"""

    mantissa: int
    exponent: int

    @classmethod
    def of(cls, real: float) -> Self:
        fraction, exponent = math.frexp(real)
        mantissa = round_half_away(fraction * 2**31)
        if mantissa == 2**31:
            mantissa, exponent = 2**30, exponent + 1
        return cls(mantissa, exponent) if exponent >= -31 else cls(0, 0)

    def times(self, value: int) -> int:
        product = times_q31(value << max(self.exponent, 0), self.mantissa)
        return shift_right(product, max(-self.exponent, 0))

    @property
    def words(self) -> tuple[int, int]:
        """As the runtime's mj_scale, which holds any multiplier that `of` gives."""
        require(self.exponent <= 30, _TOO_FAR_APART)
        if self.mantissa == 0:
            return -(2**31), -1  # Half of any int32, over 2**32, rounds to 0.
        power = 1 << self.exponent if self.exponent >= 0 else -(1 << (32 + self.exponent))
        return 2 * self.mantissa - 2**32, power

    @property
    def mantissa_q15(self) -> int:
        return min((self.mantissa + 2**15) >> 16, 2**15 - 1)

    def wide_words(self, bias: int) -> tuple[int, int, int, int]:
        """As the runtime's mj_wide_channel."""
        require(self.exponent < 8, _TOO_FAR_APART)
        shift = 15 - self.exponent
        # Where it fits, the multiplier is raised so that the result is the product's high word.
        raised = 32 - shift if 16 <= shift < 32 else 0
        offset = (bias * self.mantissa_q15 + (1 << (shift - 1))) << raised
        words = (offset, offset >> 32, self.mantissa_q15 << raised, shift + raised - 32)
        low, high, multiplier, rest = (word % 2**32 for word in words)
        return low, high, multiplier, rest
