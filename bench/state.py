"""The state of a bench, as its observers see it. All of it is frozen, so any thread may read it."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from bench.settings import BenchSettings
from core.progress import Progress
from core.samples import Channel
from recordings.contents import Setup


class Connection(StrEnum):
    ABSENT = "absent"  # Not on this bench, or no bench is connected.
    CONNECTING = "connecting"
    CONNECTED = "connected"
    FAILED = "failed"  # `BenchClient.reconnect` tries again.


@dataclass(frozen=True)
class InstrumentState:
    connection: Connection = Connection.ABSENT
    name: str = ""
    problem: str | None = None  # Why it failed, and what to try.
    limitations: tuple[str, ...] = ()  # Sentences on what this instrument cannot do.


class Output(StrEnum):
    ON = "on"
    OFF = "off"
    UNKNOWN = "unknown"  # The supply has not confirmed either.


@dataclass(frozen=True)
class SupplyState:
    """As last read back from the supply. None is unknown."""

    output: Output = Output.UNKNOWN
    set_voltage_v: float | None = None
    set_current_limit_a: float | None = None
    voltage_v: float | None = None
    current_a: float | None = None
    constant_current: bool | None = None
    tripped: bool | None = None


class Activity(StrEnum):
    IDLE = "idle"
    CONNECTING = "connecting"
    SWITCHING = "setting the supply"
    CHECKING = "checking"
    FLASHING = "flashing"
    MEASURING = "measuring"
    INFERRING = "running inferences"


class Outcome(StrEnum):
    PASSED = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Finding:
    """One step of `check`, or of the preflight of a run."""

    step: str
    outcome: Outcome
    message: str  # A core.errors.Message where it names a setting.

    @property
    def is_problem(self) -> bool:
        return self.outcome in (Outcome.WARNING, Outcome.FAILED)

    def __str__(self) -> str:
        return f"{self.step}: {self.message}"


@dataclass(frozen=True)
class RecordingState:
    """The recording that the live waveform, rows and supply readings belong to."""

    number: int  # Changes when a new recording starts, with its time axis at zero again.
    path: Path | None  # None for the live view between runs, which is not kept.
    setup: Setup
    running: bool = True  # The last one stays readable until the next one starts.
    rate_hz: float | None = None  # None with no meter.
    sample_count: int = 0
    channels: tuple[Channel, ...] = ()

    @property
    def size_bytes(self) -> int | None:
        """The size of the session so far. None for the live view."""
        try:
            return self.path.stat().st_size if self.path else None
        except OSError:  # It is being moved into place.
            return None


@dataclass(frozen=True)
class BenchState:
    settings: BenchSettings | None = None  # None until a bench is connected.
    simulated: bool = False
    supply: InstrumentState = InstrumentState()
    meter: InstrumentState = InstrumentState()
    board: InstrumentState = InstrumentState()
    rail: SupplyState = SupplyState()
    activity: Activity = Activity.IDLE
    progress: Progress | None = None
    seconds_left: float | None = None  # Of the current step.
    prompt: str | None = None  # What the user must do before `BenchClient.answer`.
    prompt_number: int = 0  # So that an answer is never taken for that to the next prompt.
    findings: tuple[Finding, ...] = ()  # Of the latest check or preflight, as they come.
    recording: RecordingState | None = None
    estimated_bytes: int | None = None  # Of the session that is being recorded.


class LogKind(StrEnum):
    EVENT = "event"
    WARNING = "warning"
    ERROR = "error"
    TRAFFIC = "traffic"


@dataclass(frozen=True)
class LogLine:
    unix_time_s: float
    kind: LogKind
    source: str  # "bench", "supply", "meter" or "board".
    text: str
