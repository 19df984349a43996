"""No recording, however odd, stops the report or gives a table that does not add up."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from core.equipment import RailFacts
from core.meter_accuracy import PPK2_RANGES, with_ranges
from recordings.annotations import LevelState, LineState, Marker, RangeState
from recordings.contents import Phase, Span
from reports.contents import report_sections
from reports.document import Plot, Table
from reports.json_report import to_json
from tests.analysis.application.duty_cycles import (
    GOOD_METER,
    NODE,
    RAIL,
    UNKNOWN_METER,
    analysed,
    sensor_node,
)
from tests.analysis.sessions import judge

LEVELS_A = (np.nan, np.inf, -1e-3, 0.0, 4e-6, 4e-6, 4e-6, 1e-3, 7e-3, 0.05)
METERS = (
    UNKNOWN_METER,
    GOOD_METER,
    with_ranges(GOOD_METER, PPK2_RANGES),
    replace(UNKNOWN_METER, shunt_ohm=1.0),
    replace(UNKNOWN_METER, power_only=True),
)
STATES = (
    LevelState("busy", 5e-4),
    RangeState("sleep", ((0, 0.02), (9, 10))),
    LineState("x", "D2", True),
)
SETTINGS = (
    {"decisions_per_day": 8640, "energy_price_per_kwh": 0.3},
    {"sleep_current": "0 A"},
    {"rates": {"radio": "1 per hour"}},
    {"battery": {"capacity": "1 Ah", "voltage": "3 V", "max_current": "1 mA"}},
)


def some(random, items):
    return [item for item in items if random.random() < 0.4]


@pytest.mark.parametrize("seed", range(25))
def test_any_recording_is_reported(tmp_path, seed):
    random = np.random.default_rng(seed)
    lengths = random.integers(1, 60, random.integers(1, 30))
    levels_a = random.choice(LEVELS_A[random.integers(5) :], len(lengths))
    words = random.integers(0, 16, len(lengths), "u1") * (levels_a != 4e-6)
    current_a, lines = np.repeat(levels_a, lengths), np.repeat(words, lengths)
    meter, off = METERS[seed % len(METERS)], random.choice([0, 0, 11])
    analysis = analysed(
        tmp_path / "a.h5",
        *(current_a, lines, some(random, NODE), meter),
        RAIL if meter.power_only or seed % 3 else None,
        set_state=some(random, STATES),
        add_span=[Span(Phase.OFF, 0, off)] if off else [],
    )
    stated = {key: value for table in some(random, SETTINGS) for key, value in table.items()}
    evaluation = judge(analysis, **{"battery": {"capacity": "1 Ah"}, **stated})
    json.loads(to_json(evaluation), parse_constant=pytest.fail)
    for block in (block for section in report_sections(evaluation) for block in section.blocks):
        assert not isinstance(block, Plot) or block.panels()
    charges_c = [state.total_charge.value for state in analysis.application.states]
    if charges_c and not meter.power_only:
        powered_a = current_a[off:][np.isfinite(current_a[off:])]
        assert sum(charges_c) == pytest.approx(powered_a.sum() / 1000, abs=1e-9)


def test_a_log_of_power_alone_shows_no_amperes(tmp_path):
    meter, marker = replace(UNKNOWN_METER, power_only=True), Marker(0.4, 0.9, "a wake")
    analysis = analysed(
        tmp_path / "a.h5", *sensor_node(), NODE, meter, RailFacts(1.0), add_marker=[marker]
    )
    blocks = [block for section in report_sections(judge(analysis)) for block in section.blocks]
    plots = [plot for block in blocks if isinstance(block, Plot) for plot in block.panels()]
    titles = [plot.y.title for plot in plots]
    assert titles.count("Power") == 3  # The cycle, its wake and the marked range.
    assert "Current" not in titles
    tables = repr([block for block in blocks if isinstance(block, Table)])
    assert "24 µW" in tables
    assert not re.search(r"\b[nµm][AC]\b|\b1 V\b", tables)
