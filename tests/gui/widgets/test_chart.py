from itertools import combinations

import numpy as np
import pytest
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QFont, QFontMetrics

from gui.widgets.chart import Chart, ink_colour
from gui.widgets.chart_text import label_places
from gui.widgets.controls import column, holding
from reports.plots.data import PlotAxis, PlotData, PlotSeries, Stroke, floats


@pytest.mark.parametrize("count", [2, 9, 30])
def test_no_two_named_sessions_share_a_colour_and_the_legend_stays_off_the_traces(qtbot, count):
    names = [f"a model with a long name {number}" for number in range(count)]
    x = floats([1e-3, 1])
    lines = (
        PlotSeries(Stroke.LINE, x, x * at, at, name, session=name) for at, name in enumerate(names)
    )
    chart = Chart("Overlay")
    frame = holding(column(chart))
    qtbot.addWidget(frame)
    frame.resize(380, 320)
    frame.show()
    chart.show_plot(PlotData(PlotAxis("x", is_log=True), PlotAxis("y"), tuple(lines)), names[:2])
    chart.grab()

    named = [each for each in chart.data.series if each.name in names]
    assert (
        len({ink_colour(each.colour) for each in named})
        == len(named)
        == (2 if count == 30 else count)
    )
    assert (
        max(place.bottom() for place in chart.legend_places())
        <= chart.plot.vb.sceneBoundingRect().top()
    )
    left, middle, right = (chart.pixel_of(value, 0).x() for value in (0.01, 0.1, 1))
    assert middle - left == pytest.approx(right - middle)


def test_labels_cover_no_point_and_no_other_label(qapp):
    area = QRectF(0, 0, 300, 200)
    points = [QPointF(*place) for place in np.random.default_rng(0).uniform(20, 180, (30, 2))]
    labels = [(point, str(number)) for number, point in enumerate(points, 1)]
    places = [place for place in label_places(labels, QFontMetrics(QFont()), area) if place]
    assert len(places) >= 28
    assert not any(one.intersects(other) for one, other in combinations(places, 2))
    assert not any(place.contains(point) for place in places for point in points)
    assert all(map(area.contains, places))
