"""Every figure that the window shows is the one in the command line's JSON."""

import json
import re

import numpy as np
import pytest
from typer.testing import CliRunner

from analysis.catalogue import FIGURES
from cli.app import app
from gui.widgets.tiles import FigureTiles
from tests.gui.recorded import write_detector, write_node
from tests.gui.user import cells, tables

REQUIREMENTS = """
currency = "EUR"
decisions_per_day = 1000
sleep_current = "5 uA"
battery = { capacity = "220 mAh" }
"""
PRICES = """
positive = "fault"
prevalence = { fault = "10 %" }
cost = { normal = { fault = 10 }, fault = { normal = 100 } }
"""
PREFIXES = {"p": 1e-12, "n": 1e-9, "µ": 1e-6, "m": 1e-3, "k": 1e3, "M": 1e6}
SCALES = {prefix + unit: scale for prefix, scale in PREFIXES.items() for unit in "sJWAC"} | {
    **dict.fromkeys(["", "s", "J", "W", "A", "C", "B", "EUR", "TOPS/W"], 1),
    "%": 0.01,
    "KiB": 1024,
    "min": 60,
    "h": 3600,
    "hours": 3600,
    "days": 86400,
    "years": 31557600,
}
NUMBER = r"[−-]?\d[\d,]*\.?\d*"


def rounds_to(shown, value, scale):
    """Within half of the last digit that is shown. Zeros before the point may be padding."""
    digits = shown.replace(",", "").replace("−", "-")
    whole, point, decimals = digits.partition(".")
    step = 10.0 ** -len(decimals) if point else 10.0 ** (len(whole) - len(whole.rstrip("0") or "0"))
    return abs(float(digits) - value / scale) <= 0.5001 * step


def check(text, figure, where):
    shown, unit = re.match(rf"[≥≤<> ]*({NUMBER}) ?([^\s±+]*)", text).groups()
    assert rounds_to(shown, figure["value"], SCALES[unit]), (where, text, figure)
    if margin := re.search(rf"± ({NUMBER})", text):
        reach = figure.get("uncertainty") or np.ptp(figure["interval"]) / 2
        smallest = 10.0 ** -len(margin[1].partition(".")[2]) * SCALES[unit]
        assert rounds_to(margin[1], max(reach, smallest), SCALES[unit]), (
            where,
            text,
            figure,
        )


def measured(folder):
    return write_detector(folder / "run.h5")


def application(folder):
    return write_node(folder / "run.h5")


def with_dropouts(folder):
    """Pulses of 10 ms. In every fifth, lost samples hide the end, and it seems to last 40 ms."""
    marker = np.tile(np.arange(500) // 100 == 1, 120)
    kept = ~np.tile((np.arange(2500) >= 150) & (np.arange(2500) < 500), 24)
    rows = np.column_stack((np.arange(len(marker)) / 1e4, 0.001 + 0.009 * marker, marker))[kept]
    np.savetxt(folder / "run.csv", rows, "%.4f", ",", header="Time (s),Current (A),D0", comments="")
    command(
        "import", folder / "run.csv", "-o", folder / "run.h5", "--voltage", "3V", "--marker", "D0"
    )
    return folder / "run.h5"


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("write", [measured, application, with_dropouts])
def test_every_figure_in_the_window_is_that_of_the_json(user, tmp_path, write):
    path, wanted = write(tmp_path), tmp_path / "wanted.toml"
    wanted.write_text(REQUIREMENTS + PRICES * (write is measured))
    (session,) = json.loads(command("report", path, "--requirements", wanted, "--json"))["sessions"]
    figures = {name: it for name, it in session["figures"].items() if it["value"] is not None}
    by_title = {FIGURES[name].title: figure for name, figure in figures.items()}
    user.drop(path, wanted)
    user.panels.sessions.folder.set(tmp_path)
    user.choose_menu("Sessions layout")
    user.settle()
    for panel in user.panels.all:
        panel.catch_up()

    results = dict(tables(user.panels.results.document))
    assert results.keys() == by_title.keys()
    for title, text in results.items():
        check(text, by_title[title], title)

    for tiles in user.window.findChildren(FigureTiles):
        for name, tile in tiles.values.items():
            if name in figures:
                check(f"{tile.text()} {tiles.margins[name].text()}", figures[name], name)
            else:
                assert tile.text() in ("", "–")

    listed = user.panels.sessions.table
    for title, text in list(zip(listed.model().header, cells(listed)[0], strict=True))[6:]:
        check(text, by_title[title], f"{title} in the list")

    for name, _, _, duration, charge, energy, *_ in cells(user.panels.states.table)[:-1]:
        for quantity, text in (("duration", duration), ("charge", charge), ("energy", energy)):
            if (figure := figures.get(f"state.{name}.{quantity}")) is not None:
                check(text, figure, name)

    if "battery.life" in figures:
        life = (
            user.panels.battery.result.toPlainText().splitlines()[0].removeprefix("Battery life: ")
        )
        check(life, figures["battery.life"], "the battery")
    if write is with_dropouts:
        assert figures["latency.p99"]["value"] == pytest.approx(0.01)
        user.press("W")
        assert user.workspace.rows.describe(user.workspace.chosen_row).count("10.0000 ms") == 1
