"""Made-up applications whose every charge is known."""

from dataclasses import replace

import numpy as np

from analysis.session import analyse_session
from core.equipment import Identity, LogicLine, MeterFacts, RailFacts
from core.samples import SampleBlock
from recordings.contents import Origin, Phase, Setup
from recordings.rows import new_rows
from recordings.session import open_session
from recordings.writer import SessionWriter

DAY_S = 86400
SLEEP_A = 4e-6
# Each state's line, its length in ms and its current.
NODE = {
    "sensor": (1, 256, 0.8e-3),
    "features": (2, 12, 6.5e-3),
    "inference": (0, 30, 7e-3),
    "radio": (3, 60, 45e-3),
}
UNKNOWN_METER = MeterFacts(Identity("", "logger"), 1000.0)
GOOD_METER = replace(
    UNKNOWN_METER,
    identity=Identity("Acme", "M1", "007"),
    gain_tolerance=0.01,
    offset_tolerance_a=1e-8,
    step_a=1e-8,
)
RAIL = RailFacts(2.0, 0.002, supply=Identity("Acme", "S1", "008"))


def sensor_node(wakes=12, radio_every=6, states=NODE):
    """Current and lines at 1 kS/s of a node that wakes every 5 s, from 0.5 s on."""
    current_a = np.full(wakes * 5000 + 500, SLEEP_A)
    lines = np.zeros(len(current_a), np.uint8)
    for wake in range(wakes):
        at = 500 + wake * 5000
        for name, (line, length, level_a) in states.items():
            if name != "radio" or wake % radio_every == 2:
                current_a[at : at + length], lines[at : at + length] = level_a, 1 << line
                at += length
    return current_a * np.random.default_rng(0).normal(1, 0.005, len(current_a)), lines


def write(
    path, current_a, lines=None, named=(), meter=UNKNOWN_METER, rail=None, model=None, **more
):
    """`named` are states of NODE, and "inference" is the marker. `more` are calls of the writer."""
    names = {NODE[name][0]: name for name in named}
    inputs = [LogicLine(f"D{n}", names.get(n), names.get(n) == "inference") for n in range(4)]
    meter = replace(meter, lines=() if lines is None else tuple(inputs))
    marker = (lines & 1).astype(bool) if "inference" in named else None
    clipped = np.isinf(current_a)
    with SessionWriter(
        path,
        Setup(Origin.IMPORTED, sources=("a.csv",), meter=meter, rail=rail, model=model),
        packs=False,
    ) as writer:
        writer.add_samples(SampleBlock(0, current_a.astype("f4"), None, marker, clipped, lines))
        starts, stops = writer.waveform.pulses(0, len(current_a)).T
        writer.add_inferences(new_rows(len(starts), Phase.TIMING, start=starts, stop=stops))
        for method, arguments in more.items():
            for argument in arguments:
                getattr(writer, method)(argument)
    return path


def analysed(path, *arguments, **options):
    with open_session(write(path, *arguments, **options)) as session:
        return analyse_session(session)
