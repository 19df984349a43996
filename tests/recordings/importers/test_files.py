"""What every import does with its options, and its preview."""

import pytest

from core.errors import InputError
from recordings.importers.files import preview_import
from tests.recordings.importers.importing import (
    CLEAN,
    CURRENT_A,
    SHUNT,
    VOLTS,
    assert_waveform,
    imported_text,
)


def test_an_option_that_does_not_apply_is_named(tmp_path):
    session = imported_text(tmp_path, CLEAN, **SHUNT)
    assert_waveform(session, 2000, CURRENT_A)
    assert "--shunt was not used" in session.setup.warnings[0]


def test_tolerances_are_stated_or_else_those_of_the_named_instrument(tmp_path):
    stated = {"gain_tolerance": "3 %", "offset_tolerance": "1 mV", "shunt_tolerance": "0.1 %"}
    rail = {"voltage": "3 V", "voltage_tolerance": "20 mV"}
    setup = imported_text(tmp_path, "s,V\n" + VOLTS, gain=10, **SHUNT, **stated, **rail).setup
    meter = setup.meter
    assert (meter.gain_tolerance, meter.shunt_tolerance) == (0.03, 0.001)
    assert (meter.offset_tolerance_a, setup.rail.tolerance_v) == (pytest.approx(50e-6), 0.02)
    assert imported_text(tmp_path, "s,V\n" + VOLTS, **SHUNT).setup.meter.shunt_tolerance == 0.01
    meter = imported_text(tmp_path, "Device: JS220\n" + CLEAN).setup.meter
    assert (meter.identity.model, meter.gain_tolerance) == ("JS220", 0.005)


def test_a_preview_says_what_was_taken_and_writes_nothing(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN)
    (preview,) = preview_import([tmp_path / "a.csv"])
    assert preview.facts == {"Time": "Time", "Current": "Current, in mA", "Sample rate": "2 kS/s"}
    assert preview.first_rows[:2] == [["Time (ms)", "Current (mA)"], ["0", "10.5"]]
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_two_sources_of_the_voltage_are_refused(tmp_path):
    with pytest.raises(InputError, match="not both"):
        imported_text(tmp_path, CLEAN, voltage="3 V", voltage_channel="1")
