"""The light and dark themes. Their first seven hues are Okabe and Ito's, for colour-blind users."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

ICONS = Path(__file__).with_name("icons")


@dataclass(frozen=True)
class Theme:
    window: str
    panel: str
    field: str
    line: str
    text: str
    muted: str
    faint: str
    accent: str
    chosen: str
    good: str
    warning: str
    warning_fill: str
    bad: str
    bad_fill: str
    series: tuple[str, ...]

    def series_colour(self, index: int) -> str:
        return self.series[index % len(self.series)]

    def colour_of(self, meaning: str, otherwise: str) -> str:
        """For a report's `Tone` or a plot's `Ink`, which use the same words."""
        colours = {"muted": self.muted, "good": self.good, "doubtful": self.warning}
        return (colours | {"bad": self.bad}).get(meaning, otherwise)


LIGHT = Theme(
    window="#eceff3",
    panel="#ffffff",
    field="#f6f8fa",
    line="#d3d9e0",
    text="#1b222b",
    muted="#5b6673",
    faint="#9aa3ae",
    accent="#0b6bb0",
    chosen="#d8e9f7",
    good="#007a5a",
    warning="#8a5a00",
    warning_fill="#fdf0cf",
    bad="#ad3f07",
    bad_fill="#fde4d6",
    series=(
        "#0072b2",
        "#c98200",
        "#009e73",
        "#b85c92",
        "#d55e00",
        "#3a9fd6",
        "#444444",
        "#7a52c7",
        "#7f8f00",
        "#8c564b",
    ),
)
DARK = Theme(
    window="#12161b",
    panel="#1b2027",
    field="#242b34",
    line="#353e4a",
    text="#e3e8ee",
    muted="#98a3b1",
    faint="#626c79",
    accent="#2576b4",
    chosen="#23415c",
    good="#3fcfa3",
    warning="#f0bd4f",
    warning_fill="#3b3015",
    bad="#ff9257",
    bad_fill="#45251a",
    series=(
        "#56b4e9",
        "#e69f00",
        "#2fc59a",
        "#dd8fbb",
        "#f0763a",
        "#f0e442",
        "#cccccc",
        "#9d86f0",
        "#9bc53d",
        "#b98d7a",
    ),
)


class Appearance(StrEnum):
    SYSTEM = "Follow the system"
    LIGHT = "Light"
    DARK = "Dark"


def current_theme() -> Theme:
    return DARK if QApplication.palette().base().color() == QColor(DARK.panel) else LIGHT


def translucent(colour: str, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


def choose_theme(appearance: Appearance) -> None:
    """Make a theme the current one. A window also needs its `style_sheet`."""
    system_is_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    dark = system_is_dark if appearance is Appearance.SYSTEM else appearance is Appearance.DARK
    if QApplication.style().name() != "fusion":
        QApplication.setStyle("Fusion")  # The one style that obeys a palette on every system.
    QApplication.setPalette(_palette(DARK if dark else LIGHT))


def style_sheet() -> str:
    template = Template(Path(__file__).with_name("style.qss").read_text("utf-8"))
    return template.substitute(asdict(current_theme()), icons=ICONS.as_posix())


def _palette(theme: Theme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.field), QColor(theme.panel))
    for colour, roles in (
        (theme.panel, (role.Window, role.Base, role.ToolTipBase)),
        (theme.field, (role.AlternateBase,)),
        (theme.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (theme.text, (role.HighlightedText,)),
        (theme.chosen, (role.Highlight,)),
        (theme.accent, (role.Accent, role.Link)),
        (theme.muted, (role.PlaceholderText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(theme.faint))
    return palette
