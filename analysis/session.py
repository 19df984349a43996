"""All that can be said of a session without knowing the product's requirements."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from analysis.application.figures import analyse_application
from analysis.application.results import ApplicationAnalysis
from analysis.energy.figures import analyse_energy
from analysis.energy.ranges import RangeSummary, range_summary
from analysis.energy.results import EnergyAnalysis
from analysis.formatting import format_brief, format_percent, join_words
from analysis.inferences import InferenceTable, table_of_rows
from analysis.quality.class_order import why_order_is_wrong
from analysis.quality.host_vs_board import HostComparison, compare_with_host
from analysis.quality.predictions import Predictions, ran_on_host, read_predictions, task_of
from analysis.quality.regression import Regression, analyse_regression
from analysis.quality.segmentation import analyse_masks
from analysis.resources.efficiency import MOST_MACS_PER_CYCLE, efficiency_figures
from analysis.resources.latency import hidden_ends
from analysis.resources.memory import memory_figures
from core.errors import InputError, Message, Setting
from core.figure import Figure
from core.samples import Channel, Envelope
from core.workload import Task
from metrics.segmentation import Overlap
from recordings.annotations import Marker
from recordings.contents import Origin, Phase, Setup, Status
from recordings.rows import new_rows
from recordings.session import Session

MAX_CLASSES = 5000  # A confusion matrix grows with the square.
_MOST_CLIPPED = 0.01
_OVERVIEW_COLUMNS = 500
_MOST_MARKED_RANGES = 30


@dataclass(frozen=True)
class MarkedRange:
    """A stretch between a pair of the user's markers."""

    marker: Marker
    summary: RangeSummary
    envelope: Envelope
    rate_hz: float


@dataclass(frozen=True)
class SessionAnalysis:
    """The slow half of an evaluation. It keeps no file open, and serves any requirements."""

    name: str
    path: Path
    setup: Setup
    figures: Mapping[str, Figure]
    inferences: InferenceTable  # Without the answers, which depend on the requirements.
    status: Status = Status.COMPLETE
    tags: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    energy: EnergyAnalysis = field(default_factory=lambda: EnergyAnalysis({}))
    overview: Envelope | None = None  # Of the whole recording's current.
    predictions: Predictions | None = None  # Of the accuracy phase.
    row_predictions: Predictions | None = None  # Of every phase.
    levels: HostComparison | None = None
    overlap: Overlap | None = None
    regression: Regression | None = None
    why_order_is_wrong: Message | None = None  # Of the classes. The accuracy is then unknown.
    marked_ranges: tuple[MarkedRange, ...] = ()
    application: ApplicationAnalysis = field(default_factory=ApplicationAnalysis)

    @property
    def classes(self) -> tuple[str, ...]:
        found = self.predictions or self.row_predictions
        return found.classes if found else ()

    @property
    def is_of_a_product(self) -> bool:
        """A recording of a whole application that wakes and sleeps, and not a model's run."""
        return self.setup.model is None and self.application.shows_a_product

    @property
    def model_id(self) -> str | None:
        """The same for all sessions of one model, where that is known."""
        return self.tags.get("model") or (self.setup.model.sha256 if self.setup.model else None)


def analyse_session(session: Session, boxes: Mapping[str, Figure] | None = None) -> SessionAnalysis:
    """`boxes` are a detector's figures, from `BoxTruth`."""
    setup, waveform = session.setup, session.waveform
    rows = np.flatnonzero(session.inferences["phase"] == Phase.ACCURACY)
    # In the dataset's order, so that sessions pair up in whatever order they ran.
    rows = rows[np.argsort(session.inferences["input_index"][rows], kind="stable")]
    if setup.dataset and len(setup.dataset.classes) > MAX_CLASSES:
        raise InputError(
            f"{session.path} has {len(setup.dataset.classes):,} classes, and the limit is "
            f"{MAX_CLASSES:,}. Check that its labels are classes, and not the inputs' names."
        )
    energy = analyse_energy(session)
    application = analyse_application(session)
    inferences = replace(
        table_of_rows(session.inferences, setup, hidden_ends(session)),
        energy_j=energy.row_energies_j,
        energy_uncertainty_j=energy.row_uncertainties_j,
    )
    predictions = read_predictions(session, rows)
    levels = compare_with_host(session, rows)
    regression = analyse_regression(session, rows) if task_of(setup) is Task.REGRESSION else None
    tested = predictions and predictions.labelled
    wrong_order = why_order_is_wrong(tested, setup) if tested else None
    overlap = analyse_masks(session, rows) if task_of(setup) is Task.SEGMENTATION else None
    if levels and wrong_order:
        unknown = Figure.unknown("", wrong_order)
        levels = replace(
            levels, scores=(unknown,) * 3, quantization_loss=unknown, deployment_loss=unknown
        )
    figures = {
        **energy.figures,
        **application.figures,
        **inferences.latency_figures,
        **memory_figures(setup.memory, setup.board, session.status is Status.COMPLETE),
        **(levels.figures if levels else {}),
        **(regression.figures if regression else {}),
        **(boxes or {}),
    }
    figures |= efficiency_figures(setup, figures)
    if overlap:
        of_pixels = replace(overlap.pixel_accuracy, note="of pixels")
        figures |= {"accuracy.miou": overlap.mean, "accuracy.top1": of_pixels}
    return SessionAnalysis(
        session.name,
        session.path,
        setup,
        figures,
        inferences,
        session.status,
        dict(session.tags),
        (*session.notes, *(marker_note(marker) for marker in session.markers if marker.text)),
        (
            *_warnings_of_the_order(setup, wrong_order),
            *_warnings_of_the_record(session),
            *_warnings_of_the_figures(setup, figures),
            *energy.warnings,
            *application.warnings,
            *(levels.faults if levels else ()),
        ),
        energy,
        waveform.envelope(Channel.CURRENT, 0, waveform.sample_count, _OVERVIEW_COLUMNS)
        if waveform is not None and waveform.sample_count
        else None,
        predictions,
        predictions
        if len(rows) == len(inferences)
        else read_predictions(session, np.arange(len(inferences))),
        levels,
        overlap,
        regression,
        wrong_order,
        tuple(_marked_ranges(session)),
        application,
    )


def analyse_results_file(path: Path, boxes: Mapping[str, Figure]) -> SessionAnalysis:
    """A COCO results file that comes with no session."""
    setup = Setup(Origin.IMPORTED, sources=(path.name,))
    no_rows = table_of_rows(new_rows(0, Phase.ACCURACY), setup)
    return SessionAnalysis(path.stem, path, setup, boxes, no_rows)


def marker_note(marker: Marker) -> str:
    return f"At {marker.time_s:.6g} s: {marker.text}"


def _marked_ranges(session: Session) -> Iterator[MarkedRange]:
    pairs = [marker for marker in session.markers if marker.stop_s is not None]
    for marker in pairs[:_MOST_MARKED_RANGES] if (waveform := session.waveform) else ():
        assert waveform is not None
        times_s = (marker.time_s, marker.stop_s or 0)
        start, stop = (min(round(s * waveform.rate_hz), waveform.sample_count) for s in times_s)
        if stop > start:
            envelope = waveform.envelope(Channel.CURRENT, start, stop, _OVERVIEW_COLUMNS)
            yield MarkedRange(
                marker, range_summary(waveform, start, stop), envelope, waveform.rate_hz
            )


def _warnings_of_the_order(setup: Setup, wrong_order: Message | None) -> Iterator[str]:
    if wrong_order:
        yield Message("The accuracy is not given, since ", wrong_order, ".")
    elif setup.dataset and setup.dataset.class_order_assumed:
        order = join_words(setup.dataset.classes)
        yield Message(
            f"Nothing states the order of the model's outputs, so they are taken as {order}. ",
            Setting("classes"),
            " gives another order.",
        )


def _warnings_of_the_record(session: Session) -> Iterator[str]:
    if session.status is not Status.COMPLETE:
        ended = "was interrupted" if session.status is Status.INTERRUPTED else "failed"
        yield f"The run {ended}, and is reported as far as it goes. {session.reason or ''}".strip()
    yield from session.correction_notes
    yield from session.setup.warnings
    dataset, outputs = session.setup.dataset, session.outputs
    if ran_on_host(session) and dataset:
        yield "No board ran the model, so its answers are those that it gave on this computer."
    if dataset and dataset.synthetic:
        yield "The dataset is synthetic, so its accuracy says nothing of real inputs."
    if session.setup.model and session.setup.model.other_outputs and outputs is not None:
        yield f"Only the first of {len(session.setup.model.outputs)} outputs is scored."
    if dataset and (dataset.clipped_fraction or 0) > _MOST_CLIPPED:
        yield (
            f"{format_percent(dataset.clipped_fraction or 0)} of the input values lie beyond the "
            "model's quantised range and were clipped. Check the scaling."
        )
    is_real = outputs is not None and outputs.dtype.kind == "f"
    if outputs is not None and is_real and np.isnan(outputs[session.has_output]).any():
        yield "Some outputs are not numbers. They count as the lowest of scores."


def _warnings_of_the_figures(setup: Setup, figures: Mapping[str, Figure]) -> Iterator[str]:
    cycles_per_mac = figures["efficiency.cycles_per_mac"].value
    if cycles_per_mac and cycles_per_mac < 1 / MOST_MACS_PER_CYCLE:
        yield (
            f"Physically impossible: {format_brief(figures['model.macs'])} MACs in "
            f"{format_brief(figures['latency.p50'])} are {1 / cycles_per_mac:.3g} MACs a cycle, "
            f"and a Cortex-M33 does at most {MOST_MACS_PER_CYCLE}. "
            "Check the model, the clock and the timing."
        )
    if setup.origin is Origin.SIMULATED and figures["latency.p50"].value is not None:
        yield (
            "Simulated latency and energy are estimates from a count of instructions, "
            "with a margin that was found on ST's int8 kernels."
        )
    for name, kind in (("memory.flash_share", "flash"), ("memory.ram_share", "RAM")):
        if (share := figures[name].value or 0) > 1:
            yield f"The model does not fit: it needs {format_percent(share)} of the chip's {kind}."
    if voided := figures["energy.voided_windows"].value:
        yield f"Windows left out of the energy for a gap or a clipped sample: {voided:,.0f}."
    if task_of(setup) is Task.DETECTION and "accuracy.map" not in figures:
        yield Message(
            "Scoring its boxes needs ",
            Setting("annotations"),
            ", with ",
            Setting("decoder"),
            " or ",
            Setting("detections"),
            ".",
        )
