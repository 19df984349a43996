"""Every figure that the window shows is the one in the command line's JSON."""

import csv
import json
import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from typer.testing import CliRunner

from analysis.catalogue import FIGURES
from cli.app import app
from gui.widgets.tiles import FigureTiles
from reports.plots.data import Stroke
from tests.analysis.sessions import write_session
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
    "points": 0.01,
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


def show_everything(user, *paths):
    user.drop(*paths)
    user.panels.sessions.folder.set(paths[0].parent)
    user.choose_menu("Sessions layout")
    user.settle()
    for panel in user.panels.all:
        panel.catch_up()
    user.settle()


def check_tables(user, figures):
    by_title = {FIGURES[name].title: figure for name, figure in figures.items()}
    results = dict(tables(user.panels.results.document))
    assert results.keys() == by_title.keys()
    for title, text in results.items():
        check(text, by_title[title], title)
    decision = [row for row in tables(user.panels.compare.document) if row[0] in by_title]
    assert decision
    for title, text, *_ in decision:
        check(text, by_title[title], f"{title} in the comparison")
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
        headline = user.panels.battery.result.toPlainText().splitlines()[0]
        check(headline.removeprefix("Battery life: "), figures["battery.life"], "the battery")


def check_inferences(user, exported, session):
    """The JSON has no rows. Each is that of `export`, and together they give its matrix."""
    shown = cells(user.panels.inferences.table)
    for (number, _, label, said, *numbers), row in zip(shown, exported, strict=True):
        assert [number, label, said.removeprefix("✗ ")] == [
            row.get(name, "") for name in ("row", "label", "prediction")
        ]
        for text, name in zip(numbers, ("score", "latency_s", "energy_j"), strict=True):
            if row.get(name):
                check(text, {"value": float(row[name])}, f"{name} of row {number}")
            else:
                assert text == "–"
    if quality := session["quality"]:
        counts = Counter(
            (row[2], row[3].removeprefix("✗ ")) for row in shown if row[1] == "accuracy"
        )
        classes, matrix = quality["classes"], cells(user.panels.quality.matrix)
        assert [[counts[was, said] for said in classes] for was in classes] == quality["confusion"]
        assert [[int(text.split()[-1]) for text in row] for row in matrix] == quality["confusion"]


def marks_of_plots(user):
    """Each point, rule and bar that stands for a figure, with that figure's name."""
    panels = user.panels
    for rule in panels.latency.histogram.data.rules:
        yield f"latency.{rule.name.lower()}", rule.value
    for series in panels.latency.strip.data.series:
        if series.name == "timed":
            yield "latency.max", series.y.max()
            yield "latency.p50", np.median(series.y)
    threshold = panels.quality.threshold.chart.data
    for series in threshold.series:
        if series.name == "cheapest":
            yield "threshold.cheapest", series.x[0]
    for rule in threshold.rules[:1]:
        yield "threshold.default", rule.value
    for plot in (chart.data for chart in panels.cycle.charts.charts):
        for state, bar in zip(plot.y.names, plot.series, strict=False):
            is_field = plot.title.endswith("in the field")
            yield f"share of {state} in the field" if is_field else f"state.{state}.share", bar.x[0]
        if plot.y.title == "Battery life":
            yield "battery.life", plot.series[-1].y[0]


@pytest.mark.parametrize(
    ("write", "plotted"),
    [
        (measured, {"latency.p99", "latency.max", "battery.life"}),
        (application, {"share of sensor in the field"}),
        (with_dropouts, {"latency.p99", "latency.max"}),
    ],
)
def test_every_figure_in_the_window_is_that_of_the_json(user, tmp_path, write, plotted):
    path, wanted = write(tmp_path), tmp_path / "wanted.toml"
    wanted.write_text(REQUIREMENTS + PRICES * (write is measured))
    (session,) = json.loads(command("report", path, "--requirements", wanted, "--json"))["sessions"]
    figures = {name: it for name, it in session["figures"].items() if it["value"] is not None}
    show_everything(user, path, wanted)

    check_tables(user, figures)
    for state, share in (session["field"]["state_shares"] or {}).items():
        figures[f"share of {state} in the field"] = {"value": share}
    marks = list(marks_of_plots(user))
    assert plotted <= dict(marks).keys()
    assert marks == [(name, pytest.approx(figures[name]["value"])) for name, _ in marks]
    layers = session["energy"]["layers"]
    if write is measured:
        bands = [
            (band.start, band.stop - band.start) for band in user.panels.energy.chart.data.bands
        ]
        assert bands == [pytest.approx((each["start_s"], each["duration_s"])) for each in layers]
        _, *rows = tables(user.panels.energy.documents["By layer"])
        for row, layer in zip(rows, layers, strict=True):
            check(row[-2].replace(" ", " µJ ", 1), layer["energy"], layer["name"])
    if write is not application:
        command("export", path, "-o", tmp_path / "rows.csv", "--requirements", wanted)
        with (tmp_path / "rows.csv").open(encoding="utf-8-sig") as file:
            check_inferences(user, csv.DictReader(file), session)
    if write is with_dropouts:
        assert figures["latency.p99"]["value"] == pytest.approx(0.01)
        user.press("W")
        assert user.workspace.rows.describe(user.workspace.chosen_row).count("10.0000 ms") == 1


def test_the_plots_and_changes_of_two_models_are_those_of_the_json(user, tmp_path):
    labels, paths, wanted = np.arange(400) % 2, [], tmp_path / "wanted.toml"
    for name, skill, latency_s in (("quick", 1, 0.01), ("good", 2, 0.03)):
        score = 1 / (1 + np.exp(np.random.default_rng(0).normal(skill * (0.5 - labels))))
        outputs = np.column_stack((1 - score, score)).astype(np.float32)
        paths.append(
            write_session(
                tmp_path / f"{name}.h5",
                labels=labels,
                outputs=outputs,
                latencies_s=[latency_s] * 20,
                power_w=0.02,
            )
        )
    wanted.write_text(REQUIREMENTS + PRICES)
    report = json.loads(command("report", *paths, "--requirements", wanted, "--json"))
    figures = {each["name"]: each["figures"] for each in report["sessions"]}
    show_everything(user, *paths, wanted)

    names = {kind.title: name for name, kind in FIGURES.items()}
    pareto, trend = user.panels.compare.pareto.data, user.panels.sessions.trend.chart.data
    points = [
        (series.session, name, values[0])
        for plot, across, up in (
            (pareto, names[pareto.x.title], names[pareto.y.title]),
            (trend, None, "energy.per_inference"),
        )
        for series in plot.series
        for name, values in ((across, series.x), (up, series.y))
        if series.stroke is Stroke.DOTS and name
    ]
    points += [("good", *mark) for mark in marks_of_plots(user)]
    assert {"threshold.cheapest", "cost.per_decision"} <= {name for _, name, _ in points}
    assert points == [
        (of, name, pytest.approx(figures[of][name]["value"])) for of, name, _ in points
    ]

    (sensitivity,) = report["comparison"]["sensitivity"]
    changes = {FIGURES[it["figure"]].title: it["difference"] for it in sensitivity["changes"]}
    rows = tables(user.panels.results.document)
    shown = {above[0]: row[0] for above, row in pairwise(rows) if len(row) == 1}
    assert shown.keys() == changes.keys()
    for title, text in shown.items():
        if text == "no change":
            assert changes[title]["value"] == 0
        else:  # Its unit follows its margin.
            number, margin, unit = re.match(
                rf"\+?({NUMBER})( ± {NUMBER})? ?([^\s(]*)", text
            ).groups("")
            check(f"{number} {unit}{margin}", changes[title], title)
