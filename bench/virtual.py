"""Starts the virtual bench, and describes it as a bench file would."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from bench.demo import SAMPLE_FOLDER
from bench.process.launch import children_ignoring_ctrl_c
from bench.settings import (
    BenchSettings,
    BoardSettings,
    CustomVirtual,
    MeterSettings,
    SupplySettings,
    Virtual,
)
from firmware.image import build_application, build_image
from instruments.virtual.bench import VirtualBench, start_virtual_bench
from instruments.virtual.options import MeterKind, VirtualOptions

_TIMEOUT_S = 30  # These instruments share the computer, so a late answer means that it is busy.


def describe_virtual(bench: VirtualBench) -> BenchSettings:
    """Its board's lines are level-shifted, so that voltage can be swept."""
    patience = {"timeout": f"{_TIMEOUT_S} s"}
    supply = meter = board = None
    if bench.supply:
        supply = SupplySettings.model_validate(
            bench.supply.to_table() | patience | {"voltage": "3.3 V"}
        )
    if bench.meter:
        meter = MeterSettings.model_validate(bench.meter.to_table() | patience)
    if bench.board_port:
        wiring = {"port": bench.board_port, "io_voltage": "shifted", "drive": bench.drive}
        board = BoardSettings.model_validate(wiring | patience | {"auto_flash": True})
    return BenchSettings(supply=supply, meter=meter, board=board)


@contextmanager
def start_virtual(kind: Virtual | CustomVirtual) -> Iterator[tuple[VirtualBench, BenchSettings]]:
    options = kind.options if isinstance(kind, CustomVirtual) else _options(kind)
    with ExitStack() as stack:
        with children_ignoring_ctrl_c():
            bench = stack.enter_context(start_virtual_bench(options))
        settings = describe_virtual(bench)
        if isinstance(kind, CustomVirtual) and settings.board:
            changes = {"protocol": kind.protocol, "baud": kind.baud, "auto_flash": False}
            board = settings.board.model_copy(update=changes)
            settings = settings.model_copy(update={"board": board})
        yield bench, settings


def _options(kind: Virtual) -> VirtualOptions:
    """The board starts with one of the demo's models, so that it can be checked and tried."""
    if kind is Virtual.APPLICATION:
        image = build_application(SAMPLE_FOLDER / "small.tflite")
        return VirtualOptions(image=image, application=True)
    meter = MeterKind.SCOPE if kind is Virtual.SCOPE else MeterKind.PPK2
    return VirtualOptions(meter=meter, image=build_image(SAMPLE_FOLDER / "large.tflite").data)
