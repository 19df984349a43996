"""A node that sleeps at 4 µA, wakes every 5 s and transmits at every sixth wake."""

import json
import lzma
from pathlib import Path

import numpy as np
import pytest

RECORDING = Path(__file__).with_name("cases") / "sensor-node.csv.xz"
REQUIREMENTS = """
decisions_per_day = 17280
sleep_current = "4 µA"
[battery]
capacity = "220 mAh"
[limits]
"battery.life" = ">= 180 d"
"""
# The count, length and current of each state.
STATES = {
    "sensor": (12, 0.256, 0.8e-3),
    "features": (12, 0.012, 6.5e-3),
    "inference": (12, 0.03, 7e-3),
    "radio": (2, 0.06, 45e-3),
}
LEVELS = "--level sensor=0.4mA..2mA --level radio=20mA --level features=2mA..6.75mA"


@pytest.mark.parametrize(
    ("lines", "levels"),
    [
        ("--marker D0 --line D1=sensor --line D2=features --line D3=radio", ""),
        ("--marker D0", LEVELS),
        ("", f"{LEVELS} --level inference=6.75mA..20mA"),
    ],
    ids=["all lines", "the marker", "no line"],
)
def test_it_lasts_48_days_with_any_lines(microjoule, lines, levels):
    def reported():
        status, out, _ = microjoule("report", "a.h5", "--requirements", "r.toml", "--json")
        figures = json.loads(out)["sessions"][0]["figures"]
        low_s, high_s = figures["battery.life"]["interval"]
        assert status == 1
        assert low_s < 47.7 * 86400 < high_s < 180 * 86400
        assert figures["application.sleep_current"]["value"] == pytest.approx(4e-6, rel=0.01)
        return {name: figure["value"] for name, figure in figures.items()}

    Path("a.csv").write_bytes(lzma.decompress(RECORDING.read_bytes()))
    Path("r.toml").write_text(REQUIREMENTS, encoding="utf-8")
    assert microjoule("import", "a.csv", "-o", "a.h5", *lines.split())[0] == 0
    reported()
    assert microjoule("edit", "a.h5", *levels.split())[0] == 0
    found = reported()
    for name, (count, length_s, current_a) in STATES.items():
        assert found[f"state.{name}.count"] == count
        assert found[f"state.{name}.duration"] == pytest.approx(length_s, rel=0.01)
        assert found[f"state.{name}.charge"] == pytest.approx(length_s * current_a, rel=0.01)


def test_a_capture_across_a_shunt_counts_more_than_its_inferences(microjoule):
    with lzma.open(RECORDING) as file:
        time_ms, current_ua, marker, *_ = np.loadtxt(file, delimiter=",", skiprows=1).T
    volts = current_ua * 1e-6 * 10 + 0.5e-3  # The offset reads as 50 µA.
    rows = np.column_stack((time_ms / 1000, volts, marker * 3.3))
    np.savetxt("a.csv", rows, "%.6f", ",", header="Time (s),CH1 (V),CH2 (V)", comments="")
    Path("r.toml").write_text(REQUIREMENTS, encoding="utf-8")
    options = "--shunt 10ohm --voltage 3.3V --channel CH1 --marker CH2"
    assert microjoule("import", "a.csv", "-o", "a.h5", *options.split())[0] == 0
    _, out, _ = microjoule("report", "a.h5", "--requirements", "r.toml", "--json")
    life = json.loads(out)["sessions"][0]["figures"]["battery.life"]
    assert life["value"] == pytest.approx(0.22 * 3600 / 200.4e-6, rel=0.01)
    assert life["interval"][1] < 180 * 86400
