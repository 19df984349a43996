"""What the driver tests share: a circuit to measure, and scripted wire traffic."""

import time
from contextlib import contextmanager

import numpy as np

from core.samples import SampleBlock
from instruments.links.replay import Replay
from instruments.links.traffic import Direction, Exchange
from instruments.virtual.chip.activity import ChipActivity, ChipState, Work
from instruments.virtual.circuit import Circuit
from instruments.virtual.options import Calibration, VirtualOptions

SCRIPTED = "TCPIP0::scripted::5025::SOCKET"


def state(work, **changes):
    fast = {"clock_hz": 160e6, "voltage_range": 1, "smps": True, "instruction_cache": True}
    return ChipState(work, **{**fast, "marker": work is Work.INFERENCE, **changes})


def exact_circuit(**options):
    return Circuit(VirtualOptions(calibration=Calibration.EXACT, **options))


def power(circuit):
    with circuit.changing():
        circuit.output.on, circuit.output.voltage_v = True, 3.3


def pulse(circuit, duration_s):
    """One inference of 23 mW, between two sleeps."""
    sleep = state(Work.SLEEP)
    timeline = [ChipActivity(0.002, sleep), ChipActivity(duration_s, state(Work.INFERENCE))]
    circuit.play(timeline, sleep, circuit.now_s, circuit.power_cycle)


def eventually(condition, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline_s, "The condition never came true."
        time.sleep(0.001)


def joined(blocks):
    """One block from sample 0, with NaN in the gaps."""
    current_a = np.full(blocks[-1].stop, np.nan, np.float32)
    marker = np.zeros(blocks[-1].stop, bool)
    for earlier, block in zip([None, *blocks], blocks, strict=False):
        assert earlier is None or block.start >= earlier.stop
        current_a[block.start : block.stop] = block.current_a
        if block.marker is not None:
            marker[block.start : block.stop] = block.marker
    return SampleBlock(0, current_a, marker=marker)


@contextmanager
def scripted(script, address=SCRIPTED):
    """Links that play a script, all of which must be used.

    A step is a command, or a command and its reply. Text gets a line feed, and bytes do not.
    A reply with None for its command comes unasked.
    """
    exchanges = []
    for step in script:
        parts = step if isinstance(step, tuple) else (step,)
        for direction, part in zip((Direction.SENT, Direction.RECEIVED), parts, strict=False):
            if part is None:
                continue
            data = part if isinstance(part, bytes) else f"{part}\n".encode()
            exchanges.append(Exchange(address, direction, data))
    links = Replay(exchanges)
    yield links
    assert links.unplayed() == []


def script(text):
    """Steps from text: "|" or a new line parts them, and " -> " leads a reply."""
    steps = (step.strip() for step in text.replace("\n", "|").split("|"))
    return [tuple(step.split(" -> ")) for step in steps if step]
