"""Relates a streaming meter's samples to the computer's clock."""

import math

# The meter's and the computer's crystals together, with room for the computer's being slewed.
_DRIFT = 1e-3
_GAP_ERROR_S = 0.05  # Some meters' drivers can only estimate the length of a gap.


class SampleClock:
    """Bounds on the sample that a streaming meter was taking at a moment of the computer's clock.

    Delays on a busy computer only loosen the bounds; they never make them wrong.
    """

    def __init__(self, rate_hz: float, asked_to_start_s: float) -> None:
        self._rate_hz = rate_hz
        self._origin = (asked_to_start_s, 0.0)  # Each bound is a moment and a sample.
        self.forget()

    def forget(self, *, after_loss: bool = False) -> None:
        """Go back to what is certain even if samples have vanished."""
        if after_loss:
            self._origin = (self._origin[0], max(self._origin[1], _GAP_ERROR_S * self._rate_hz))
        self._lower = (self._origin[0], -math.inf)
        self._upper = self._origin

    def earliest(self, time_s: float) -> float:
        return self._project(self._lower, time_s, -1)

    def latest(self, time_s: float) -> float:
        return self._project(self._upper, time_s, +1)

    def had_reached(self, sample: int, time_s: float) -> None:
        if sample > self.latest(time_s):
            self.forget()
        if sample > self.latest(time_s):  # Gaps were overestimated.
            self._upper = self._origin = (time_s, sample + _GAP_ERROR_S * self._rate_hz)
        if sample > self.earliest(time_s):
            self._lower = (time_s, sample)

    def had_not_passed(self, sample: int, time_s: float) -> None:
        if sample < self.latest(time_s):
            self._upper = (time_s, sample)

    def _project(self, known: tuple[float, float], time_s: float, side: int) -> float:
        elapsed = (time_s - known[0]) * self._rate_hz
        return known[1] + elapsed + side * (abs(elapsed) * _DRIFT + 1)
