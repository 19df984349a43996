"""The window as a whole: layouts, themes, slow work, users' text, and starting."""

import os
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QColor, QTextDocumentFragment
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from bench.demo import prepare_demo
from bench.plan import Plan
from core.errors import InputError
from core.progress import Progress
from gui.panels.docks import Layout
from gui.shell.demo import play_demo
from gui.shell.window import Window
from gui.state.preferences import Preferences
from gui.theme import DARK, LIGHT
from recordings.contents import Origin
from tests.gui.recorded import write_detector, write_node

ROOT = Path(__file__).parents[3]


def exposed(user):
    return {panel.title for panel in user.panels.all if panel.exposed}


def test_layouts_theme_and_bench_are_remembered_and_a_layout_can_be_reset(start):
    user = start()
    user.click(user.window.welcome.own_button)
    user.type(user.panels.bench.addresses["board"].entry, "COM5")
    user.settle()
    measuring = {"Bench", "Supply", "Waveform", "Latency", "Meter", "Results"}
    assert exposed(user) == measuring
    user.workbench.docks.docks["Meter"].close()
    user.click_tab("Review")
    assert exposed(user) == {"Waveform", "Inferences", "Results"}
    user.choose_menu("Dark")
    assert user.view.lanes.backgroundBrush().color() == QColor(DARK.panel)
    user.window.close()

    user = start()
    user.click_tab("Measure")
    assert exposed(user) == measuring - {"Meter"}
    assert user.window.grab().toImage().pixelColor(600, 5) == QColor(DARK.window)
    assert user.panels.bench.table() == {"board": {"port": "COM5"}}
    user.choose_menu("Reset this layout")
    user.settle()
    assert exposed(user) == measuring


def test_each_layout_keeps_its_own_panels_and_sizes_on_every_visit_and_after_a_restart(start):
    panels = {
        "Measure": {"Bench", "Supply", "Waveform", "Latency", "Meter", "Results"},
        "Compare": {"Compare", "Limits", "Results"},
        "Review": {"Waveform", "Inferences", "Results"},
    }
    widths = {}
    for visits in ([*panels, *panels], reversed(panels)):
        user = start()
        for layout in visits:
            user.choose_menu(f"{layout} layout")
            user.settle()
            assert exposed(user) == panels[layout]
            width = user.panels.results.width()
            assert width == widths.setdefault(layout, width) < 350
        user.window.close()


@pytest.mark.parametrize("theme", [LIGHT, DARK])
def test_text_has_the_contrast_that_wcag_asks_for(theme):
    def luminance(colour):
        channels = QColor(colour).getRgbF()[:3]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    inks = (theme.text, theme.muted, theme.good, theme.warning, theme.bad)
    pairs = [(ink, paper) for ink in inks for paper in (theme.panel, theme.field, theme.window)]
    for pair in (*pairs, ("white", theme.accent), (theme.bad, theme.bad_fill)):
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair


def test_every_layout_fits_a_small_screen_and_users_text_is_never_markup(user, tmp_path):
    nasty = "<h1>{0} & 故障</h1>" + "x" * 200
    names = [tmp_path / f"a&amp;b {number} {'y' * 100}.h5" for number in (1, 2)]
    user.drop(*(write_detector(path, ("normal", nasty), Origin.SIMULATED) for path in names))
    user.workspace.amend_requirements(positive=nasty, default_error_cost=1, currency="<i>€")
    user.workspace.edit(lambda session: session.add_note(nasty))
    user.workbench.show_error(InputError(nasty))
    for layout in Layout:
        user.click_tab(layout)
        needed = user.window.minimumSizeHint()
        assert (needed.width() <= 1366, needed.height() <= 700) == (True, True), (layout, needed)
        assert user.window.banner.isVisible()
    user.workspace.choose_inference(27)
    for panel in user.panels.all:
        panel.catch_up()

    labels = [each for each in user.window.findChildren(QLabel) if "<" in each.text()]
    assert {each.textFormat() for each in labels} == {Qt.TextFormat.PlainText}
    tips = [
        each.toolTip() for each in user.window.findChildren(QWidget) if "故障" in each.toolTip()
    ]
    assert {nasty in QTextDocumentFragment.fromHtml(tip).toPlainText() for tip in tips} == {True}
    assert "<i>€" in user.panels.results.document.toPlainText()


def test_slow_work_can_be_cancelled_while_the_window_answers(user):
    results, pause = [], threading.Event()

    def work(on_progress):
        while not pause.wait(0.01):
            on_progress(Progress("Counting", 1, 10**12))

    user.workbench.tasks.start("Slow work", work, results.append)
    user.click(user.window.welcome.own_button)
    assert user.panels.bench.exposed
    user.click(user.workbench.progress.cancel_button)
    user.settle()
    assert (results, user.error) == ([], None)


def run_python(*arguments, **variables):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, env=environment | variables, cwd=ROOT, capture_output=True, text=True
    )


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize(
    ("variables", "words"),
    [({}, "There is no display"), ({"QT_QPA_PLATFORM": "absent"}, "sudo apt install")],
)
def test_a_window_that_cannot_open_says_why(variables, words):
    result = run_python("main.py", **variables)
    assert result.returncode == 2
    assert words in result.stderr
    assert "Traceback" not in result.stderr


REVIEW = """
import signal, sys, time
from core.files import TEXT
from core.output_files import OutputFile
from gui.app import QApplication, QTimer
from gui.dialogs.outputs import Outputs
from gui.state.workspace import Workspace
from main import main

def export_slowly(output, on_progress):
    with output.writing() as scratch:
        scratch.write_text("the first rows")
        signal.raise_signal(signal.SIGHUP)
        while True:
            time.sleep(0.01)
            on_progress(None)

def stop_once_evaluated():
    for window in QApplication.topLevelWidgets():
        if (workspace := window.findChild(Workspace)) and workspace.evaluation:
            output = OutputFile(workspace.session.path.with_suffix(".csv"), TEXT)
            return window.findChild(Outputs).write(output, export_slowly)
    QTimer.singleShot(100, stop_once_evaluated)

def hand_over_to_qt(*_):
    # A signal could find a widget half built, and Qt's own loop cannot.
    if QApplication.instance():
        signal.setitimer(signal.ITIMER_REAL, 0)
        QTimer.singleShot(0, stop_once_evaluated)

signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
signal.signal(signal.SIGALRM, hand_over_to_qt)
signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)
try:
    main()
finally:
    print(sorted({"pyvisa", "serial", "unicorn"} & set(sys.modules)))
    # A plot that is still alive when Python ends can crash it.
    assert not any(each.inherits("QGraphicsView") for each in QApplication.allWidgets())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only here do settings follow a variable")
def test_reviewing_loads_no_instrument_library_and_a_signal_leaves_no_partial_export(tmp_path):
    path = write_detector(tmp_path / "detector.h5")
    variables = {"QT_QPA_PLATFORM": "offscreen", "XDG_CONFIG_HOME": str(tmp_path)}
    result = run_python("-c", REVIEW, path, **variables)
    assert (result.returncode, result.stdout.strip()) == (0, "[]"), result.stderr
    assert (tmp_path / "Microjoule" / "window.ini").exists()
    assert {each.name for each in tmp_path.iterdir() if each.is_file()} <= {
        "detector.h5",
        "QtProject.conf",
    }


@pytest.mark.slow
def test_the_demo_measures_three_models_writes_the_report_and_ends_in_the_comparison(
    user, tmp_path
):
    demo, plan = prepare_demo(tmp_path), Plan(repeats=5, warmups=1, inputs=40)
    play_demo(
        user.workbench, replace(demo, requests=[replace(r, plan=plan) for r in demo.requests])
    )
    user.wait_until(lambda: user.error or demo.report.exists())
    user.settle()
    assert user.error is None
    assert user.panels.compare.exposed
    text = user.panels.compare.document.toPlainText()
    assert all(name in text for name in ("small", "medium", "large"))


def test_messages_move_no_control(user, tmp_path):
    user.click(user.window.welcome.own_button)
    user.settle()
    controls = (
        user.panels.supply.off_button,
        user.panels.bench.connect_button,
        user.panels.waveform,
    )
    before = [each.mapTo(user.window, each.rect().center()) for each in controls]
    user.workbench.show_error(InputError("Something is wrong. " * 30))
    user.window.prompt.say("Short the probe tips.", "info", {"Done": print})
    user.window.banner.say("SIMULATED", "caution", {})
    user.settle()
    assert [each.mapTo(user.window, each.rect().center()) for each in controls] == before
    assert all(
        user.window.childAt(place) is each
        for place, each in zip(before, controls[:2], strict=False)
    )
    assert user.window.notice.message.height() >= user.window.notice.message.heightForWidth(
        user.window.notice.message.width()
    )


def test_the_first_window_fits_the_screen(qtbot, tmp_path):
    window = Window(
        Preferences(QSettings(str(tmp_path / "new.ini"), QSettings.Format.IniFormat), tmp_path)
    )
    qtbot.addWidget(window)
    assert window.screen().availableGeometry().contains(window.geometry())


def test_every_picture_and_copy_of_simulated_data_says_so(user, tmp_path):
    user.drop(*(write_node(tmp_path / f"{n}.h5", n / 1000, Origin.SIMULATED) for n in (1, 2)))
    user.click_tab("What changed")
    (chart,) = user.panels.changes.charts.charts  # It is made only now.
    assert chart.picture() != chart.grab().toImage()
    user.view.statistics.copy()
    assert QApplication.clipboard().text().startswith("SIMULATED")
