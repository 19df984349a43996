"""Sessions whose answers are known by construction."""

from dataclasses import replace

import numpy as np

from core.equipment import LogicLine, RailFacts
from core.samples import SampleBlock, TextLine
from core.workload import DatasetFacts, LayerFacts, ModelFacts
from recordings.contents import DatasetArray, Origin, Phase, Setup, Span, WindowMethod
from recordings.rows import new_rows
from recordings.writer import SessionWriter
from tests.analysis.sessions import BOARD, CLOCK_HZ, METER, SOFTMAX

RATE_HZ = METER.rate_hz
# Each inference draws 10 mA at 2 V for 20 ms, and one begins every 50 ms from 0.1 s on.
TIMED, SLOWEST, SLOWEST_S = 20, 7, 0.03
LABELS = np.array([0, 0, 0, 0, 0, 0, 1, 1, 1, 1])
FAULT_SCORES = np.array([0.1, 0.1, 0.2, 0.2, 0.3, 0.6, 0.4, 0.7, 0.8, 0.9])
MISSED_FAULT = TIMED + 6
GAP_S = (1.65, 1.7)
DURATION_S = 2.0


def start_s(row):
    return 0.1 + 0.05 * row


def write_detector(path, classes=("normal", "fault"), origin=Origin.MEASURED, meter=METER):
    """Timed inferences, then a small dataset, then a gap."""
    count = TIMED + len(LABELS)
    latencies_s = np.where(np.arange(count) == SLOWEST, SLOWEST_S, 0.02)
    starts = np.round(start_s(np.arange(count)) * RATE_HZ).astype(int)
    stops = starts + np.round(latencies_s * RATE_HZ).astype(int)
    cycles = np.round(latencies_s * CLOCK_HZ)
    rows = new_rows(
        count, Phase.TIMING, start=starts, stop=stops, duration_s=latencies_s, cycles=cycles
    )
    rows["window_cycles"] = cycles
    tested = rows[TIMED:]
    tested["phase"], tested["label"] = Phase.ACCURACY, LABELS
    tested["input_index"] = np.arange(len(LABELS))
    marker = np.zeros(round(DURATION_S * RATE_HZ), bool)
    for start, stop in zip(starts, stops, strict=True):
        marker[start:stop] = True
    current_a = np.where(marker, np.float32(0.01), np.float32(0.001))
    current_a[round(GAP_S[0] * RATE_HZ) : round(GAP_S[1] * RATE_HZ)] = np.nan
    layers = (LayerFacts("wide", "CONV_2D", 3000), LayerFacts("narrow", "CONV_2D", 1000))
    setup = Setup(
        origin,
        meter=meter,
        rail=RailFacts(2.0, 0.002),
        board=BOARD,
        model=ModelFacts(path.stem, output=SOFTMAX, macs=4000, layers=layers),
        dataset=DatasetFacts("set", classes),
        window_method=WindowMethod.MARKER,
        quiet_s=1e-3,
    )
    outputs = np.round(256 * np.column_stack((1 - FAULT_SCORES, FAULT_SCORES))) - 128
    layer_cycles = np.outer(cycles, (0.75, 0.25)).astype(np.int64)
    with SessionWriter(path, setup) as writer:
        writer.add_samples(SampleBlock(0, current_a, marker=marker))
        writer.add_span(Span(Phase.IDLE, 0, int(starts[0]) - 100))
        writer.add_inferences(rows[:TIMED], layer_cycles=layer_cycles[:TIMED])
        writer.add_inferences(tested, outputs.astype(np.int8))
        writer.set_array(DatasetArray.INPUTS, np.outer(np.arange(10.0), np.arange(16.0)))
    return path


NODE_RATE_HZ, NODE_WAKES, NODE_PERIOD_S = 10_000, 12, 0.5
SLEEP_A, SENSOR_A, RADIO_A = 4e-6, 1e-3, 0.02


def wake_s(number):
    return 0.2 + NODE_PERIOD_S * number


def write_node(path, sensor_a=SENSOR_A, origin=Origin.MEASURED):
    """Each wake reads a sensor for 50 ms, with D1 high, and then sends for 10 ms, with a log."""
    lines = (LogicLine("D1", "sensor"), LogicLine("D2"), LogicLine("D3"))
    meter = replace(
        METER,
        rate_hz=NODE_RATE_HZ,
        has_marker=False,
        lines=lines,
        offset_tolerance_a=1e-7,
        noise_a=1e-7,
    )
    current_a = np.full(round(wake_s(NODE_WAKES) * NODE_RATE_HZ), SLEEP_A, np.float32)
    bits = np.zeros(len(current_a), np.uint8)
    with SessionWriter(path, Setup(origin, meter=meter, rail=RailFacts(3.0, 0.003))) as writer:
        for start_s in map(wake_s, range(NODE_WAKES)):
            start = round(start_s * NODE_RATE_HZ)
            current_a[start : start + 500], bits[start : start + 500] = sensor_a, 1
            current_a[start + 500 : start + 600], bits[start + 500 : start + 600] = RADIO_A, 2
            writer.add_text(TextLine(start_s + 0.05, "TX on", 1e-4))
            writer.add_text(TextLine(start_s + 0.06, "TX off", 1e-4))
        writer.add_samples(SampleBlock(0, current_a, lines=bits))
    return path
