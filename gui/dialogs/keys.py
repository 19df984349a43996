"""The list of keys and gestures."""

from PySide6.QtWidgets import QWidget

from gui.dialogs.report import show_report
from reports.document import Cell, Table, Tone

OFF_KEY = "F12"
START_KEY = "F5"

_KEYS = {
    OFF_KEY: "Switch the supply off, at any time",
    START_KEY: "Start the run, and connect the bench first if need be",
    "Wheel, Up, Down": "Zoom time, at the pointer",
    "Ctrl+wheel": "Zoom a lane's scale. A double click on its axis makes it automatic again",
    "Drag, Shift+wheel, Left, Right": "Pan",
    "Space": "Pause the view, but never the recording",
    "Shift+Space": "Follow live",
    "Home or *": "Show all",
    "Click, double click": "Select an inference; zoom to it",
    "N, P, W": "Next, previous and slowest inference",
    "S": "Add a marker",
    "D or Shift+drag": "Add a pair. It snaps to the edges of inferences and lines",
    "T": "Write a note on the selection",
    "M": "Name the selection as a state",
    "1 to 9": "Go to a marker",
    "Alt+Z": "Zoom to the selection",
    "Esc, Del": "Drop the selection; remove its marker",
    "Ctrl+C": "Copy the statistics",
    "Ctrl+1 to 5": "The layouts, from left to right",
}


def show_keys(parent: QWidget) -> None:
    rows = tuple((Cell(keys, Tone.STRONG), Cell(effect)) for keys, effect in _KEYS.items())
    show_report(parent, "Keys and gestures", [Table("", ("", ""), rows, text_columns=2)])
