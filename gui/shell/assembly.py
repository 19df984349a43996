"""Fills an empty window with its panels and menus."""

from gui.shell.menus import Menus
from gui.shell.window import Window
from gui.shell.workbench import Workbench


def assemble(window: Window) -> Workbench:
    workbench = Workbench(window)
    Menus(workbench)
    return workbench
