"""Places a chart's legend and labels so that they cover neither the data nor each other."""

from collections.abc import Iterable, Sequence
from itertools import product

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QFontMetrics

KEY_PX = 20  # The sample of a line or a symbol, in front of a name.
_LONGEST_TEXT_PX = 150
GAP_PX = 10
_POINT_PX = 5


def shortened(text: str, metrics: QFontMetrics) -> str:
    """The end of a name often tells it from the others."""
    return metrics.elidedText(
        " ".join(text.split()), Qt.TextElideMode.ElideMiddle, _LONGEST_TEXT_PX
    )


def legend_places(
    names: Iterable[str], metrics: QFontMetrics, width_px: int, title: str
) -> list[QRectF]:
    """In lines across the top of the chart, after its title."""
    places, y = [], 0
    x = GAP_PX + (metrics.horizontalAdvance(title) + GAP_PX if title else 0)
    for name in names:
        width = KEY_PX + metrics.horizontalAdvance(shortened(name, metrics))
        if x > GAP_PX and x + width > width_px:
            x, y = GAP_PX, y + metrics.height()
        places.append(QRectF(x, y, width, metrics.height()))
        x += width + GAP_PX
    return places


def label_places(
    labels: Sequence[tuple[QPointF, str]], metrics: QFontMetrics, area: QRectF
) -> list[QRectF | None]:
    """The nearest free place beside each point. None where the points are too crowded."""
    reach = QPointF(_POINT_PX, _POINT_PX)
    taken = [QRectF(point - reach, point + reach) for point, _ in labels]
    places: list[QRectF | None] = []
    for point, text in labels:
        size = QSizeF(metrics.horizontalAdvance(text) + 2, metrics.ascent())
        offsets = product((0, -1, 1, -2, 2), (_POINT_PX + 2, -_POINT_PX - 2 - size.width()))
        boxes = (
            QRectF(point + QPointF(across, (lines - 0.5) * size.height()), size)
            for lines, across in offsets
        )
        free = (box for box in boxes if area.contains(box) and not any(map(box.intersects, taken)))
        places.append(place := next(free, None))
        if place is not None:
            taken.append(place)
    return places
