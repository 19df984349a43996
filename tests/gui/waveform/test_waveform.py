import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from core.samples import Channel, SampleBlock
from gui.theme import LIGHT
from gui.waveform.trigger import Edge, Trigger
from gui.waveform.viewport import Viewport
from recordings.annotations import Marker
from recordings.contents import Origin, Setup
from recordings.session import open_session
from recordings.writer import SessionWriter
from tests.analysis.sessions import METER
from tests.gui.recorded import DURATION_S, GAP_S, start_s, write_detector
from tests.gui.user import CONTROL, LEFT, SHIFT


@pytest.fixture
def path(tmp_path):
    return write_detector(tmp_path / "detector.h5")


@pytest.fixture
def user(start, path):
    user = start()
    user.drop(path)
    user.view.lanes.setFocus()
    return user


def test_zooming_and_panning(user):
    viewport, lanes = user.view.viewport, user.view.lanes
    assert (viewport.start_s, viewport.span_s) == (0, DURATION_S)
    place = user.place_of(0.5)
    held_s = lanes.time_at(place.x())

    user.turn_wheel(place, 5)
    assert viewport.span_s < DURATION_S / 3
    assert lanes.time_at(place.x()) == pytest.approx(held_s)

    user.drag(place, place + QPoint(100, 0))
    assert lanes.time_at(place.x() + 100) == pytest.approx(held_s)

    before_s, span_s = viewport.start_s, viewport.span_s
    user.turn_wheel(place, -1, SHIFT)
    user.press("Right")
    assert (viewport.start_s, viewport.span_s) == pytest.approx((before_s + span_s / 5, span_s))

    minimap = user.view.minimap
    QTest.mouseClick(minimap, LEFT, pos=QPoint(minimap.width() * 3 // 4, 5))
    assert viewport.start_s + span_s / 2 == pytest.approx(1.5, abs=0.01)

    user.press("Home")
    assert (viewport.start_s, viewport.span_s) == (0, DURATION_S)


def test_the_vertical_scale_is_automatic_zoomed_typed_or_logarithmic(user):
    lane = user.view.lanes.lanes[Channel.CURRENT]
    low, high = lane.limits
    assert low < 0.001 < 0.01 < high < 0.02

    user.turn_wheel(user.place_of(1), 3, CONTROL)
    assert np.ptp(lane.limits) < (high - low) / 2
    assert user.view.viewport.span_s == DURATION_S

    user.choose_menu("Type the current range…")
    dialog = user.dialog()
    user.fill(dialog, "Bottom", "0 mA")
    user.fill(dialog, "Top", "50", enter=True)
    assert "no unit" in dialog.problem.text()
    user.fill(dialog, "Top", "50 mA", enter=True)
    user.settle()
    assert lane.limits == pytest.approx((0, 0.05))

    user.click_text(user.panels.waveform, "Log axis")
    user.settle()
    bottom, top = lane.plot.vb.viewRange()[1]
    assert -3.5 < bottom < -3 < -2 < top < -1.5


def test_a_pair_snaps_to_the_edges_of_an_inference_and_is_saved_with_its_note(user, path):
    user.view.viewport.show(0.15, 0.3)
    user.settle()
    user.drag(user.place_of(0.2, off_px=-6), user.place_of(0.22, off_px=7), SHIFT)
    shown = [user.statistic("Selection", name) for name in ("Duration", "Mean", "Charge", "Energy")]
    assert shown == ["20.000 ms", "10.00 mA", "200.0 µC", "400.0 µJ"]

    user.drag(user.place_of(0.22), user.place_of(0.25, off_px=-4))
    assert user.statistic("Selection", "Energy") == "460.0 µJ"  # And 30 ms at 1 mA.
    user.choose_menu("Charge and energy in Ah and Wh")
    user.settle()
    assert user.statistic("Selection", "Energy") == "127.8 nWh"
    user.press("Ctrl+C")
    assert "Selection\t50.000 ms\t4.600 mA" in QApplication.clipboard().text()

    user.press("T")
    user.fill(user.dialog(), "Note", "<b>风扇</b>", enter=True)
    user.window.close()
    with open_session(path) as session:
        assert session.markers == (Marker(0.2, 0.25, "<b>风扇</b>"),)


def test_the_keys_of_markers(user):
    session, marks, viewport = user.workspace.session, user.view.marks, user.view.viewport
    user.point_at(user.place_of(start_s(4) + 0.01))
    user.press("D")
    user.point_at(user.place_of(1.9))
    user.press("S")
    pair, single = session.markers
    assert (pair.time_s, pair.stop_s) == pytest.approx((0.3, 0.32))
    assert (single.time_s, single.stop_s) == (pytest.approx(1.9, abs=0.003), None)

    user.press("1")
    assert (viewport.start_s, viewport.stop_s) == pytest.approx((0.295, 0.325))
    user.press("*")
    user.press("Alt+Z")
    assert viewport.span_s == pytest.approx(0.03)
    user.press("Esc")
    user.press("Del")
    assert (marks.selection, len(session.markers)) == (None, 2)
    user.press("2")
    user.press("Del")
    assert session.markers == (pair,)


def test_stepping_and_clicking_through_inferences(user):
    for key in "NNNP":
        user.press(key)
    assert user.view.marks.range_s == pytest.approx((start_s(1), start_s(1) + 0.02))

    user.press("Home")
    user.settle()
    QTest.mouseClick(user.view.lanes.viewport(), LEFT, pos=user.place_of(start_s(12) + 0.01))
    user.settle()
    assert user.panels.waveform.caption.text().startswith("Inference 12")
    assert user.view.viewport.span_s == DURATION_S
    assert user.workspace.session.markers == ()


def test_a_gap_is_drawn_and_the_totals_say_how_much_was_sampled(user):
    assert user.view.statistics.names["View"].text() == "View, 97.5 % sampled"
    assert user.statistic("View", "Charge") == "7.440 mC"  # 0.61 s at 10 mA, and 1.34 s at 1 mA.
    picture = user.view.lanes.picture()
    inside, outside = (
        picture.pixelColor(user.place_of(time_s).x(), 4) for time_s in (np.mean(GAP_S), 1.9)
    )
    assert outside == QColor(LIGHT.panel)
    assert inside.red() > inside.blue() + 10


def test_a_level_trigger_steps_through_a_session_with_its_pre_trigger(user):
    trigger, viewport = user.panels.waveform.trigger, user.view.viewport
    viewport.show(0.21, 0.04)
    user.click(user.panels.waveform.trigger_button)
    user.pick(trigger.edge, Edge.RISING)
    user.pick(trigger.pre_trigger, "25 %")
    user.type(trigger.level, "4 mA")
    for event_s in (0.25, 0.3):
        user.click(trigger.arm_button)
        user.settle()
        assert viewport.start_s == pytest.approx(event_s - 0.01)


@pytest.mark.parametrize("edge", [Edge.RISING, Edge.FALLING])
def test_a_level_trigger_finds_the_very_sample(tmp_path, edge):
    random = np.random.default_rng(0)
    high = np.zeros(3_000_000, bool)
    for start in random.integers(len(high), size=12):
        high[start : start + random.choice([1, 300, 70_000])] = True
    with SessionWriter(tmp_path / "long.h5", Setup(Origin.MEASURED, meter=METER)) as writer:
        writer.add_samples(SampleBlock(0, high.astype(np.float32)))
    events = 1 + np.flatnonzero(np.diff(high.astype(int)) == (1 if edge is Edge.RISING else -1))

    with open_session(tmp_path / "long.h5") as session:
        for start in (0, *events, *(events + 1)):
            expected = next(iter(events[events >= start]), None)
            assert Trigger(edge, 0.5).find(session.waveform, int(start), len(high)) == expected


def test_a_live_view_moves_on_every_frame_however_seldom_samples_come(qapp):
    viewport, stops_s = Viewport(qapp), []
    viewport.follow()
    for frame in range(200):  # A frame every 15 ms, and a block of samples every 60 ms.
        viewport.set_recording(10 + 0.06 * (frame // 4), 1e6, growing=True)
        viewport.glide(0.015)
        stops_s.append(viewport.stop_s)
        assert viewport.duration_s - 0.2 < viewport.stop_s <= viewport.duration_s
    assert np.diff(stops_s[20:]).min() > 0.005
    while viewport.glide(0.015):
        pass
    assert viewport.stop_s == viewport.duration_s
