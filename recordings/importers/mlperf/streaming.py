"""MLPerf Tiny's streaming wake word: a long recording, which the board hears frame by frame."""

from dataclasses import dataclass
from statistics import fmean

from pydantic import BaseModel, Field, FiniteFloat

from core.units import format_quantity

_LATE_S = 2.0  # A detection this long after the end of a wake word still counts for it.
_MERGE_S = 1.0  # False alarms this close together count as one.


class DutyCycle(BaseModel):
    """The runner times only the first frames."""

    period: FiniteFloat = Field(gt=1e-6)  # In seconds.
    start_times_s: list[FiniteFloat]
    stop_times_s: list[FiniteFloat]

    def durations_s(self) -> list[float]:
        frames = zip(self.start_times_s, self.stop_times_s, strict=False)
        return [stop_s - start_s for start_s, stop_s in frames if stop_s > start_s]


@dataclass(frozen=True)
class Stream:
    frames: DutyCycle
    words_s: list[tuple[float, float]]  # When each wake word begins and ends.
    detections_ms: list[float]  # The first marks the start of the recording.
    length_s: float

    @property
    def duty_cycle(self) -> float:
        return fmean(self.frames.durations_s()) / self.frames.period

    def outcomes(self) -> tuple[int, int, int]:
        """Hits, misses and false alarms, by the benchmark's rules."""
        times_s = [(each - self.detections_ms[0]) / 1e3 for each in self.detections_ms[1:]]
        hits = 0
        for start_s, stop_s in self.words_s:
            others_s = [time_s for time_s in times_s if not start_s <= time_s <= stop_s + _LATE_S]
            hits += len(others_s) < len(times_s)
            times_s = others_s
        alarms_s: list[float] = []
        for time_s in times_s:
            if not alarms_s or time_s > alarms_s[-1] + _MERGE_S:
                alarms_s.append(time_s)
        return hits, len(self.words_s) - hits, len(alarms_s)

    def conditions(self) -> dict[str, str]:
        return {
            "frame period": format_quantity(self.frames.period, "s"),
            "duty cycle": f"{self.duty_cycle:.4g}",
        }

    def summary(self) -> str:
        hits, misses, false_alarms = self.outcomes()
        return (
            "This is the streaming benchmark: an inference is one frame of "
            f"{format_quantity(self.frames.period, 's')}, the duty cycle is {self.duty_cycle:.4g}, "
            f"and energy includes the wait for the next frame. In {self.length_s:g} s, {hits} wake "
            f"words were heard and {misses} missed, with {false_alarms} false alarms. Accuracy is "
            "unknown, since a stream has no count of true negatives."
        )
