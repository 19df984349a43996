"""Runs inferences on the board, and writes each as a row with its window."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from bench.acquisition.base import Marking
from bench.acquisition.matching import Window
from bench.procedures.board_model import inputs_for_board, outputs_as_in_file
from bench.procedures.workload import Stimulus, Workload
from bench.station.recording import Recording
from core.errors import BenchError
from core.progress import Progress
from core.workload import ModelFacts
from firmware.messages import ReferenceLoad
from instruments.boards.board import Handshake, MarkerStyle, Run
from recordings.contents import Inference, Phase, Span, WindowMethod

# Rows are written in groups, once the supply has been read and found sound after them.
_GROUP_S = 0.3

_LOAD_PHASES = {
    ReferenceLoad.SLEEP: Phase.LOAD_SLEEP,
    ReferenceLoad.LOOP: Phase.LOAD_LOOP,
    ReferenceLoad.ARITHMETIC: Phase.LOAD_ARITHMETIC,
    ReferenceLoad.MEMORY: Phase.LOAD_MEMORY,
}


@dataclass(frozen=True)
class Series:
    """Rows of one phase, with the inputs shared out over them in turn."""

    title: str
    phase: Phase
    stimuli: list[Stimulus]
    rows: int
    count: int = 1
    windowed: bool = True
    workload: Workload | None = None  # Says what is stored of each output.

    def __iter__(self) -> Iterator[Stimulus]:
        return (self.stimuli[row * len(self.stimuli) // self.rows] for row in range(self.rows))


class Runner:
    def __init__(
        self, recording: Recording, handshake: Handshake, model: ModelFacts, quiet_s: float
    ) -> None:
        """Inputs and outputs are in the terms of `model`, however the board codes them."""
        self.model = model
        self.handshake = handshake
        self.quiet_s = quiet_s if handshake.abilities.idles else 0.0
        self.rows_without_window = 0
        self._recording = recording
        self._station = recording.station
        self._loaded: Stimulus | None = None
        self._pause_s = quiet_s  # For a board that waits for the host, though it does not sleep.
        self._saw_every_stamp = True

    @cached_property
    def marking(self) -> Marking:
        """Ask for it only once the meter is prepared, since it may look at the marker's level."""
        style, facts = self.handshake.marker, self.handshake.facts
        meter = self._recording.writer.setup.meter
        if (
            meter is None
            or not meter.has_marker
            or (meter.marker_edges_only and style is not MarkerStyle.LOW_PULSES)
        ):
            style = MarkerStyle.NONE
        elif style is MarkerStyle.PIN_OR_TRANSMIT:
            assert self._recording.acquisition
            idles_high = self._recording.acquisition.marker_is_high()
            style = MarkerStyle.TRANSMIT if idles_high else MarkerStyle.HIGH
        return Marking(style, bool(facts.clock_locked), facts.clock_hz)

    @property
    def marked(self) -> bool:
        """Whether a wire is sure to show each run."""
        return self.marking.style in (MarkerStyle.HIGH, MarkerStyle.TRANSMIT)

    @property
    def window_method(self) -> WindowMethod:
        style = self.marking.style
        if style is MarkerStyle.TRANSMIT:
            return WindowMethod.TRANSMIT_LINE
        stamped = style is MarkerStyle.LOW_PULSES and self._saw_every_stamp
        return WindowMethod.MARKER if self.marked or stamped else WindowMethod.TIMING

    def width_s(self, run: Run) -> float | None:
        """How long the run's window lasted, by the board's clock."""
        clock_hz = self.handshake.facts.clock_hz
        return run.window_cycles / clock_hz if run.window_cycles and clock_hz else run.duration_s

    def load(self, stimulus: Stimulus) -> None:
        if stimulus is not self._loaded:
            values = inputs_for_board(stimulus.values, self.handshake, self.model)
            with self._station.talking_to("board"):
                self._station.board.load_input(*values)
            self._loaded = stimulus

    def infer(self, count: int, *, keep_state: bool = False) -> Run:
        """Run on the input last loaded, and record no row."""
        with self._station.talking_to("board"):
            run = self._station.board.run(count, self._pause_s, keep_state=keep_state)
        return replace(run, outputs=outputs_as_in_file(run.outputs, self.handshake, self.model))

    def profile_layers(self) -> Run | None:
        """On the input last loaded, for a board that times its layers in a run of their own."""
        if not self.handshake.abilities.profiles_layers:
            return None
        with self._station.talking_to("board"):
            return self._station.board.profile_layers()

    def record(self, series: Series) -> None:
        station = self._station
        acquisition = self._recording.acquisition if series.windowed else None
        # Only a pulse of known width can be told from its neighbours.
        group_s = 0 if acquisition and self.marking.style is not MarkerStyle.HIGH else _GROUP_S
        station.show_progress(Progress(series.title, 0, series.rows))
        if acquisition and series.rows:
            acquisition.catch_up()
        group: list[tuple[Inference, Run]] = []
        due_s, first_sample = time.monotonic() + group_s, self._recording.writer.sample_count
        for done, stimulus in enumerate(series, 1):
            self._recording.raise_if_faulted()
            self.load(stimulus)
            if acquisition:
                if not group_s:
                    acquisition.catch_up()
                acquisition.expect(self.marking)
            unix_time_s = time.time()
            continues = stimulus.continues and series.phase is Phase.ACCURACY
            run = self.infer(series.count, keep_state=continues)
            if acquisition:
                acquisition.finish(self.width_s(run), run.ended_s)
            if series.workload:
                output = series.workload.stored_output(stimulus, run.output)
                run = replace(run, outputs=(output, *run.outputs[1:]))
            group.append((_row(series, stimulus, run, unix_time_s), run))
            if done == series.rows or station.stop.requested or time.monotonic() >= due_s:
                missing_before = self.rows_without_window
                self._write(group, windowed=acquisition is not None)
                if self.rows_without_window - missing_before == len(group):
                    self._require_pulses(first_sample, run)
                first_sample = self._recording.writer.sample_count
                station.show_progress(Progress(series.title, done, series.rows))
                group, due_s = [], time.monotonic() + group_s
        if acquisition:
            self._recording.update_setup(
                window_method=self.window_method, window_uncertainty_s=acquisition.placing_error_s
            )
        if series.phase is Phase.TIMING and (profile := self.profile_layers()):
            # With no duration and no window, it counts only for the time of each layer.
            row = Inference(Phase.TIMING, cycles=profile.cycles or -1, unix_time_s=time.time())
            self._recording.writer.add_inference(row, layer_cycles=profile.layer_cycles)

    def record_reference_loads(self, duration_s: float) -> None:
        acquisition = self._recording.acquisition
        assert acquisition
        acquisition.catch_up()
        for load in _LOAD_PHASES:
            acquisition.expect(self.marking)
            with self._station.talking_to("board"):
                acquisition.finish(self._station.board.run_load(load, duration_s, self.quiet_s))
        windows = acquisition.collect(self.marking)
        self._recording.verify()
        for phase, window in zip(_LOAD_PHASES.values(), windows, strict=True):
            if window:
                self._recording.writer.add_span(Span(phase, *window))

    def _write(self, group: list[tuple[Inference, Run]], *, windowed: bool) -> None:
        acquisition = self._recording.acquisition
        self._recording.verify()
        windows: Iterable[Window | None] = [None] * len(group)
        if windowed and acquisition:
            windows = acquisition.collect(self.marking)
        elif acquisition:
            acquisition.advance()
        for (row, run), window in zip(group, windows, strict=True):
            if window:
                row = self._with_window(row, window)
            elif windowed:
                self.rows_without_window += 1
            self._recording.add_row(row, run)

    def _require_pulses(self, first_sample: int, run: Run) -> None:
        """Raise if the marker has been silent since that sample, though none was lost."""
        waveform = self._recording.waveform
        since = first_sample, waveform.sample_count
        if self.marking.style is not MarkerStyle.HIGH or waveform.gaps(*since):
            return
        is_visible = (self.width_s(run) or 0) * waveform.rate_hz >= 2
        if is_visible and not len(waveform.pulses(*since)):
            raise BenchError(
                "The board runs, but its marker's pulses no longer reach the meter. Check the "
                "marker wire."
            )

    def _with_window(self, row: Inference, window: Window) -> Inference:
        start, stop = window
        waveform = self._recording.waveform
        if self.marking.style is MarkerStyle.LOW_PULSES:
            if [start, stop] in waveform.pulses(start, stop).tolist():
                # The meter's clock is better than the PC's, which timed this batch.
                row = replace(row, duration_s=(stop - start) / waveform.rate_hz)
            else:
                self._saw_every_stamp = False
        return replace(row, start=start, stop=stop)


def _row(series: Series, stimulus: Stimulus, run: Run, unix_time_s: float) -> Inference:
    # Firmware that counts no cycles has coarse timestamps, which only a timed batch outweighs.
    timed = run.cycles is not None or series.phase is Phase.TIMING
    return Inference(
        series.phase,
        run.count,
        stimulus.index,
        stimulus.label,
        cycles=-1 if run.cycles is None else run.cycles,
        window_cycles=-1 if run.window_cycles is None else run.window_cycles,
        duration_s=run.duration_s if timed and run.duration_s is not None else math.nan,
        unix_time_s=unix_time_s,
    )
