"""Sessions with known answers, written by the real writer."""

from dataclasses import replace

import numpy as np

from analysis.evaluate import evaluate
from analysis.requirements import Requirements
from analysis.session import analyse_session
from core.equipment import BoardFacts, Identity, MeterFacts, RailFacts
from core.samples import SampleBlock
from core.workload import DatasetFacts, LayerFacts, MemoryFacts, MemoryItem, ModelFacts, TensorFacts
from recordings.contents import Origin, Phase, Setup, Span, Status, WindowMethod
from recordings.rows import new_rows
from recordings.session import open_session
from recordings.writer import SessionWriter

CLOCK_HZ = 160e6
SOFTMAX = TensorFacts((2,), "int8", 1 / 256, -128)
BOARD = BoardFacts(
    "NUCLEO-U575ZI-Q",
    clock_hz=CLOCK_HZ,
    clock_locked=True,
    runtime="built-in",
    flash_capacity_bytes=2 * 2**20,
    ram_capacity_bytes=768 * 2**10,
)
METER = MeterFacts(
    Identity("Acme", "M1", "007"),
    50e3,
    has_marker=True,
    gain_tolerance=0.01,
    offset_tolerance_a=1e-6,
    step_a=1e-7,
    noise_a=1e-6,
)
LAYER_SHARES = (0.2, 0.5, 0.3)


def from_matrix(matrix):
    """Labels and answers that give this confusion matrix, in the order of the labels."""
    cells = np.repeat(np.arange(np.size(matrix)), np.ravel(matrix))
    return np.divmod(cells, len(matrix))


def softmax_outputs(labels, class_count, skill, seed=0):
    """int8 outputs of a model whose logit for the true class leads by `skill` deviations."""
    logits = np.random.default_rng(seed).normal(size=(len(labels), class_count))
    logits[np.arange(len(labels)), labels] += skill
    shares = np.exp(2 * logits)
    shares /= shares.sum(axis=1, keepdims=True)
    return np.clip(np.round(shares * 256) - 128, -128, 127).astype(np.int8)


def write_session(
    path,
    *,
    classes=("normal", "fault"),
    labels=None,
    answers=-1,
    inputs=None,
    outputs=None,
    times_s=np.nan,
    latencies_s=None,
    power_w=None,
    idle_w=0.005,
    macs=None,
    flash_bytes=None,
    arrays=None,
    tags=None,
    notes=(),
    status=Status.COMPLETE,
    **facts,
):
    """`facts` replace fields of the set-up. With `power_w`, every timed run has a window."""
    is_int8 = outputs is not None and outputs.dtype == np.int8
    layers = tuple(
        LayerFacts(f"conv {index}", "CONV_2D", macs and int(macs * share))
        for index, share in enumerate(LAYER_SHARES)
    )
    setup = Setup(
        Origin.MEASURED,
        board=BOARD,
        model=ModelFacts(path.stem, output=SOFTMAX if is_int8 else None, macs=macs, layers=layers),
        dataset=DatasetFacts("set", tuple(classes)),
        memory=flash_bytes and _memory(flash_bytes),
    )
    if power_w:
        rail = RailFacts(2.0, 0.002, "mcu")
        setup = replace(
            setup, meter=METER, rail=rail, window_method=WindowMethod.MARKER, quiet_s=1e-3
        )
    writer = SessionWriter(path, replace(setup, **facts))
    if latencies_s is not None:
        _add_timed_runs(writer, np.asarray(latencies_s, float), power_w, idle_w)
    if labels is not None:
        rows = new_rows(
            len(labels),
            Phase.ACCURACY,
            input_index=np.arange(len(labels)) if inputs is None else inputs,
            label=labels,
            prediction=answers,
            unix_time_s=times_s,
        )
        writer.add_inferences(rows, outputs)
    for name, array in (arrays or {}).items():
        writer.set_array(name, array)
    for key, value in (tags or {}).items():
        writer.set_tag(key, value)
    for note in notes:
        writer.add_note(note)
    writer.close(status, "" if status is Status.COMPLETE else "The meter was unplugged.")
    return path


def _memory(flash_bytes):
    return MemoryFacts(
        "app.map",
        flash_bytes,
        flash_bytes // 4,
        weights_bytes=flash_bytes * 3 // 4,
        activations_bytes=flash_bytes // 5,
        stack_bytes=512,
        regions=(MemoryItem("FLASH", flash_bytes, 2 * 2**20),),
        largest_symbols=(MemoryItem("g_weights", flash_bytes * 3 // 4),),
    )


def _add_timed_runs(writer, latencies_s, power_w, idle_w):
    cycles = np.round(latencies_s * CLOCK_HZ)
    rows = new_rows(
        len(cycles), Phase.TIMING, duration_s=latencies_s, cycles=cycles, window_cycles=cycles
    )
    if power_w:
        rate_hz, voltage_v = writer.setup.meter.rate_hz, writer.setup.rail.voltage_v
        widths, rest, lead = np.round(latencies_s * rate_hz).astype(int), int(3e-3 * rate_hz), 5000
        rows["stop"] = lead + np.cumsum(widths + rest)
        rows["start"] = rows["stop"] - widths
        edges = np.zeros(rows["stop"][-1] + rest, np.int8)
        edges[rows["start"]], edges[rows["stop"]] = 1, -1
        marker = edges.cumsum(dtype=np.int8) > 0
        current_a = np.where(
            marker, np.float32(power_w / voltage_v), np.float32(idle_w / voltage_v)
        )
        writer.add_samples(SampleBlock(0, current_a, marker=marker))
        writer.add_span(Span(Phase.IDLE, 0, lead))
    writer.add_inferences(rows, layer_cycles=np.outer(cycles, LAYER_SHARES).astype(np.int64))


def analyse(path, **contents):
    with open_session(write_session(path, **contents)) as session:
        return analyse_session(session)


def judge(*analyses, baseline=None, **requirements):
    return evaluate(analyses, Requirements.from_table(requirements, "test"), baseline)


def values(session):
    return {name: figure.value for name, figure in session.figures.items()}
