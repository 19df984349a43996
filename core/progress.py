"""How slow work tells its caller where it is."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    step: str
    done: int
    total: int

    def begins_after(self, earlier: "Progress | None") -> bool:
        """Whether this is a new step, or the same step started again."""
        return earlier is None or earlier.step != self.step or self.done < earlier.done


# To cancel the work, a callback raises CancelledError.
OnProgress = Callable[[Progress], None]


def ignore_progress(progress: Progress) -> None:
    """The callback of a caller that shows no progress."""
