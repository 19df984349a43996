"""Brings a board from off to answering: power, flashing, the handshake, and the right model."""

import math
import time
from dataclasses import replace
from pathlib import Path

from bench.plan import Plan
from bench.settings import BenchSettings
from bench.station.station import Station
from core.errors import BenchError, InputError, Message, Setting
from core.workload import ModelFacts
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


def model_on_board(handshake: Handshake) -> ModelFacts:
    """For a board whose model file the user does not have."""
    return ModelFacts(
        handshake.model_name or "the board's model",
        handshake.facts.model_sha256,
        handshake.inputs[0],
        handshake.outputs[0],
        handshake.macs,
        other_inputs=handshake.inputs[1:],
        other_outputs=handshake.outputs[1:],
        stateful=handshake.stateful,
    )


def check_model(handshake: Handshake, model: ModelFacts) -> None:
    """Raise if anything that the board says of its model differs from the file."""
    if difference := _model_difference(handshake, model):
        if handshake.model_md5 and handshake.model_md5 == model.md5:
            raise BenchError(
                f"The board holds {model.name}, but ST's generator has changed its inputs or "
                f"outputs: {difference}. Leave the model's file out, so that the board's own "
                "description is used."
            )
        advice = f"Rebuild your firmware with {model.name}."
        if handshake.abilities.can_be_flashed:
            rebuild = f", or rebuild your firmware with {model.name}."
            advice = Message("Flash it with ", Setting("flash"), rebuild)
        raise BenchError(f"The board holds another model: {difference}. ", advice)


def _model_difference(handshake: Handshake, model: ModelFacts) -> str | None:
    found_sha256, theirs = handshake.facts.model_sha256, f"that of {model.name}"
    if found_sha256 and model.sha256 and found_sha256 != model.sha256:
        return f"its hash begins {found_sha256[:12]}, and {theirs} begins {model.sha256[:12]}"
    if handshake.model_md5 and model.md5 and handshake.model_md5 != model.md5:
        signature, md5 = handshake.model_md5[:12], model.md5[:12]
        return f"its signature begins {signature}, and the MD5 of {model.name} begins {md5}"
    if not handshake.abilities.describes_model:
        return None
    for role, on_board, in_file in (
        ("input", handshake.inputs, model.inputs),
        ("output", handshake.outputs, model.outputs),
    ):
        if len(on_board) != len(in_file):
            return f"its number of {role}s is {len(on_board)}, and {theirs} is {len(in_file)}"
        for found, wanted in zip(on_board, in_file, strict=True):
            found_size, wanted_size = math.prod(found.shape), math.prod(wanted.shape)
            if (found_size, found.dtype) != (wanted_size, wanted.dtype):
                return (
                    f"its {role} is {found_size:,} {found.dtype} values, and {theirs} is "
                    f"{wanted_size:,} {wanted.dtype}"
                )
            same_scale = math.isclose(found.scale, wanted.scale, rel_tol=1e-4)
            if handshake.quantization_known and not (
                same_scale and found.zero_point == wanted.zero_point
            ):
                return (
                    f"its {role} has the scale {found.scale:.6g} and zero point "
                    f"{found.zero_point}, and {theirs} has {wanted.scale:.6g} and "
                    f"{wanted.zero_point}"
                )
    return None
