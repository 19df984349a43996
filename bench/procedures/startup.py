"""Brings a board from off to answering: power, flashing and the handshake."""

import time
from dataclasses import replace
from pathlib import Path

from bench.plan import Plan
from bench.settings import BenchSettings
from bench.station.station import Station
from core.errors import BenchError, InputError
from firmware.image import FirmwareImage, build_image
from firmware.targets import DEFAULT_BAUD, find_target
from instruments.boards.board import Handshake, OperatingPoint
from instruments.boards.connect import board_abilities
from instruments.boards.flashing import flash
from instruments.discovery import stlink_serial_number
from instruments.supplies.supply import Rail

_DEAD_RAIL_V = 1.0  # Well under the chip's lowest brown-out threshold.
_DISCHARGE_S = 4.0  # A supply's output capacitor, drained by a sleeping board alone.
_PROBE_S = 0.15


def image_for(bench: BenchSettings, model: Path) -> FirmwareImage:
    board = bench.board
    if board is None:
        raise InputError("There is nothing to flash: this bench has no [board].")
    if not board_abilities(board.protocol).can_be_flashed:
        raise InputError(
            "Flashing would replace this board's own firmware with Microjoule's. "
            'If that is what you want, write protocol = "microjoule" under [board].'
        )
    return build_image(model, find_target(board.name), board.baud or DEFAULT_BAUD)


def image_to_flash(bench: BenchSettings, model: Path | None, asked: bool) -> FirmwareImage | None:
    if asked and model is None:
        raise InputError("There is no model to flash. Name its file.")
    if model and (asked or (bench.board and bench.board.auto_flash)):
        return image_for(bench, model)
    return None


def power_down(station: Station) -> None:
    """Switch off and wait until the board has stopped, as it cannot if it is back-powered."""
    assert station.power
    station.power.order_off().result()
    deadline_s = time.monotonic() + _DISCHARGE_S
    is_late = False
    while sign := _sign_of_life(station):
        station.stop.raise_if_requested()
        if is_late:
            raise BenchError(
                f"With the supply off, {sign}. Something else feeds the board, around the meter: "
                "remove the IDD jumper, and put level shifters on the UART and debug lines."
            )
        time.sleep(0.05)
        is_late = time.monotonic() > deadline_s  # First: the computer may stall after looking.
        station.power.verify()


def _sign_of_life(station: Station) -> str | None:
    assert station.power
    voltage_v = station.power.state.voltage_v
    if voltage_v is not None and voltage_v > _DEAD_RAIL_V:
        return f"the rail still reads {voltage_v:.2f} V"
    if station.has_board:
        with station.talking_to("board"):
            if station.board.answers(_PROBE_S):
                return "the firmware still answers"
    return None


def flash_board(station: Station, rail: Rail | None, image: FirmwareImage) -> None:
    """Flash a powered board, then power-cycle it: an active debug link raises the current."""
    board = station.settings.board
    assert board
    method = flash(
        image.data, find_target(board.name), board.drive, stlink_serial_number(board.port)
    )
    station.log(f"Flashed {image.model.name} through {method}.")
    if station.power and rail:
        power_down(station)
        station.power.switch_on(rail)


def shake_hands(station: Station, plan: Plan) -> Handshake:
    """Shake hands, and put the chip at the plan's operating point."""
    with station.talking_to("board"):
        handshake = station.board.handshake()
        facts = handshake.facts
        if plan.chip_settings:
            found = OperatingPoint(
                facts.clock_hz or OperatingPoint.clock_hz,
                "ldo" if facts.regulator == "ldo" else "smps",
                facts.instruction_cache is not False,
            )
            facts = station.board.configure(replace(found, **plan.chip_settings))
    station.note_origin(facts)
    station.connections.update("board", name=facts.name or facts.chip or "The board")
    return replace(handshake, facts=facts)
