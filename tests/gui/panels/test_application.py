"""A recorded application: its lines, its log, its states and its battery."""

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from core.samples import Channel
from recordings.importers.files import import_files
from recordings.session import open_session
from tests.gui.recorded import NODE_WAKES, wake_s, write_node
from tests.gui.user import LEFT, SHIFT, cells


@pytest.fixture
def user(start, tmp_path):
    user = start()
    user.drop(write_node(tmp_path / "node.h5"))
    return user


def figure(user, name):
    user.activate(user.window)
    user.settle()
    return user.workspace.shown_evaluation.figures[name].value


def test_it_opens_with_its_lines_as_lanes_and_a_click_steps_through_a_state(user):
    states = user.panels.states
    assert [strip.name for strip in user.view.lanes.strips] == ["State", "D1 sensor", "D2", "Log"]
    assert user.view.lanes.lanes[Channel.CURRENT].logarithmic
    assert cells(states.table)[0][:3] == ["sensor", "line D1", str(NODE_WAKES)]
    for number in range(2):
        user.click_cell(states.table, 0, 0)
        assert user.view.marks.range_s == pytest.approx((wake_s(number), wake_s(number) + 0.05))
    user.settle()
    assert user.statistic("Selection", "Charge") == "50.00 µC"


def test_the_log_and_the_waveform_lead_to_each_other(user):
    table, viewport = user.panels.board_log.table, user.view.viewport
    user.click_tab("Board log")
    QTest.mouseClick(user.view.lanes.viewport(), LEFT, pos=user.place_of(wake_s(5) + 0.15))
    assert cells(table)[table.currentIndex().row()] == ["2.7600 s", "± 100 µs", "TX off"]

    user.click_cell(table, 4, 2)
    assert viewport.start_s + viewport.span_s / 2 == pytest.approx(wake_s(2) + 0.05)
    assert viewport.span_s < 0.5


@pytest.mark.parametrize(
    ("source", "fields"),
    [
        ("A logic line", {}),
        ("Two texts in the log", {"From": "TX on", "To": "TX off"}),
        ("A level of the waveform", {"Above": "5 mA"}),
    ],
)
def test_a_state_is_added_and_removed(user, tmp_path, source, fields):
    states = user.panels.states
    user.click(states.new_button)
    dialog = user.dialog()
    user.pick(dialog.source, source)
    dialog.line.setCurrentText("D2")
    for name, text in {"Name": "radio", **fields}.items():
        user.fill(dialog, name, text)
    user.click(dialog.accept_button)
    assert figure(user, "state.radio.charge") == pytest.approx(200e-6, rel=0.01)
    with open_session(tmp_path / "node.h5") as saved:
        assert "radio" in [state.name for state in saved.states]

    user.click_cell(states.table, [row[0] for row in cells(states.table)].index("radio"), 0)
    user.click(states.remove_button)
    user.settle()
    assert "radio" not in [row[0] for row in cells(states.table)]


def test_selected_ranges_of_one_name_make_one_state(user):
    user.view.viewport.show(0.1, 0.8)
    user.settle()
    for number in range(2):
        user.drag(user.place_of(wake_s(number), -3), user.place_of(wake_s(number) + 0.06, 3), SHIFT)
        user.press("M")
        user.fill(user.dialog(), "Name", "picked", enter=True)
        assert figure(user, "state.picked.count") == number + 1
    assert figure(user, "state.picked.charge") == pytest.approx(250e-6)


def test_the_wake_level_is_dragged(user):
    lane = user.view.lanes.lanes[Channel.CURRENT]
    (level,) = user.view.marks.shown_levels
    x = user.place_of(wake_s(3) + 0.3).x()
    user.drag(QPoint(x, round(lane.y_of(level.current_a))), QPoint(x, round(lane.y_of(0.005))))
    assert user.workspace.session.wake_level_a == pytest.approx(0.005, rel=0.1)
    user.type(user.panels.states.wake_level, "2 mA", enter=True)
    assert user.workspace.session.wake_level_a == 0.002


def test_the_battery_is_set_beside_its_life(user):
    battery = user.panels.battery
    assert "unknown" in battery.result.toPlainText()
    user.fill(battery, "Capacity", "220 mAh", enter=True)
    # Each half second takes 50 + 200 + 1.76 µC, which is 503.5 µA.
    life_s = 0.22 * 3600 / 503.52e-6
    assert figure(user, "battery.life") == pytest.approx(life_s, rel=1e-3)
    assert battery.result.toPlainText().startswith("Battery life: 18.2")
    user.fill(battery, "Usable share", "50 %", enter=True)
    assert figure(user, "battery.life") == pytest.approx(life_s / 2, rel=1e-3)


def test_plain_captures_are_compared_by_their_figures_and_overlaid_cycles(user, tmp_path):
    user.drop(write_node(tmp_path / "hungry.h5", sensor_a=2e-3))
    user.click_tab("Compare")
    compare = user.panels.compare
    assert compare.overlay.isVisible()
    assert [series.session for series in compare.overlay.data.series] == ["node", "hungry"]
    assert "603.5" in compare.document.toPlainText()  # 100 + 200 + 1.76 µC in each half second.

    user.click_tab("Plots")
    assert (compare.document.isVisible(), compare.overlay.isVisible()) == (False, True)


def test_the_levels_of_a_log_of_power_alone_are_in_watts(user, tmp_path):
    rows = (f"{at / 1000},{0.03 if at % 500 in range(100, 150) else 1e-5}" for at in range(3000))
    (tmp_path / "power.csv").write_text("\n".join(["Time (s),Power (W)", *rows]))
    import_files([tmp_path / "power.csv"], tmp_path / "power.h5")
    user.drop(tmp_path / "power.h5")
    assert [user.statistic("View", name) for name in ("Max", "Charge")] == ["30.00 mW", "–"]
    assert [(lane.name, lane.unit) for lane in user.view.lanes.visible_lanes] == [("Power", "W")]
    level = user.panels.states.wake_level
    assert level.placeholderText().endswith("W")
    user.type(level, "2 mW", enter=True)
    user.settle()
    assert (user.workspace.session.wake_level_a, level.text()) == (0.002, "2 mW")

    user.click_tab("Session")
    user.type(user.panels.session.corrections["Voltage"], "2 V", enter=True)
    user.settle()
    assert (level.text(), user.statistic("View", "Max")) == ("1 mA", "15.00 mA")
