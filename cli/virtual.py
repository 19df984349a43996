"""`microjoule virtual`: the virtual instruments, started by hand and used as a real bench."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from core.errors import InputError, suggest
from instruments.manual_steps import ManualStep
from instruments.virtual.options import (
    MOMENTARY_FAULTS,
    Calibration,
    Fault,
    MarkerSource,
    MeterKind,
    SupplyKind,
    VirtualOptions,
)

if TYPE_CHECKING:
    from instruments.virtual.bench import VirtualBench

_HEADER = "# Written by `microjoule virtual`. These addresses last only as long as it runs.\n"
_PLUGS = {
    "supply": Fault.SUPPLY_UNPLUGGED,
    "meter": Fault.METER_UNPLUGGED,
    "board": Fault.BOARD_UNPLUGGED,
    "marker": Fault.NO_MARKER_WIRE,
}
_APPLICATION_HELP = """\
The board runs the example application. Record it with:

  microjoule record --bench BENCH.toml -o node.h5 --duration 30s --log {port} \\
    --line D1=sensor --line D2=features --line D3=radio
"""
_HELP = f"""\
Type a command:
  unplug NAME, plug NAME     NAME is {", ".join(_PLUGS)}
  short tips, restore tips   the scope's probe, for zeroing
  switch on, switch off      the supply, by hand
  inject FAULT, clear FAULT  `faults` lists them
  status, help, quit"""


def virtual(
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="Write a bench file with the addresses.")
    ] = None,
    meter: Annotated[MeterKind, typer.Option(help="What measures the current.")] = MeterKind.PPK2,
    supply: Annotated[SupplyKind, typer.Option(help="What powers the board.")] = SupplyKind.DP800,
    seed: Annotated[int, typer.Option(min=0, help="Decides the noise and the errors.")] = 0,
    calibration: Annotated[
        Calibration, typer.Option(help="How large the instruments' errors are.")
    ] = Calibration.TYPICAL,
    decoupling: Annotated[str, typer.Option(help="The board's capacitance.")] = "20 uF",
    shunt: Annotated[str, typer.Option(help="The scope's shunt.")] = "2 ohm",
    resistor: Annotated[
        str | None, typer.Option(help="Put a resistor in the board's place, such as 330ohm.")
    ] = None,
    marker_wire: Annotated[bool, typer.Option(help="Wire the marker to the meter.")] = True,
    marker_source: Annotated[
        MarkerSource, typer.Option(help="Wire PF13, or the serial port's transmit line, to it.")
    ] = MarkerSource.PIN,
    image: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Boot your own .bin, .hex or .elf file.")
    ] = None,
    protocol: Annotated[
        str | None, typer.Option(help="What that image speaks, for the bench file.")
    ] = None,
    application: Annotated[
        bool, typer.Option("--application", help="Run the example of a duty-cycled application.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace another bench file.")
    ] = False,
) -> None:
    """Start simulated instruments on loopback ports, and print their addresses.

    Use them from another terminal or the window, as you would real ones.
    """
    from core.files import TEXT
    from core.output_files import OutputFile
    from core.units import parse_quantity
    from instruments.drivers import BOARDS
    from instruments.virtual.bench import start_virtual_bench

    options = VirtualOptions(
        meter=meter,
        supply=supply,
        seed=seed,
        calibration=calibration,
        decoupling_f=parse_quantity(decoupling, "F"),
        shunt_ohm=parse_quantity(shunt, "Ω"),
        resistor_ohm=None if resistor is None else parse_quantity(resistor, "Ω"),
        marker_wire=marker_wire,
        marker_source=marker_source,
        image=_image(image, application),
        application=application,
    )
    # Only an instrument's serial number can show that a session with such an image is simulated.
    if image and meter is MeterKind.NONE and supply is not SupplyKind.DP800:
        raise InputError("--image needs a virtual meter or the virtual DP800.")
    if protocol is not None and protocol not in BOARDS:
        raise InputError(f'There is no protocol "{protocol}". {suggest(protocol, BOARDS)}')
    output = out and OutputFile(out, TEXT, overwrite, keep=(image,))
    if output:
        output.check()
    with start_virtual_bench(options) as bench:
        text = _bench_file(bench, options, protocol)
        if output:
            output.write(_HEADER + text)
        if application:
            typer.echo(_APPLICATION_HELP.format(port=bench.board_port))
        typer.echo(f"The simulated instruments are running.\n\n{text}\n{_HELP}")
        with suppress(KeyboardInterrupt):
            _take_commands(bench)


def _image(path: Path | None, application: bool) -> bytes | None:
    from bench.demo import SAMPLE_FOLDER
    from firmware.image import build_application
    from firmware.image_files import read_image

    if path and application:
        raise InputError("Give --image or --application, not both: the chip runs one program.")
    if application:
        return build_application(SAMPLE_FOLDER / "small.tflite")
    return read_image(path) if path else None


def _bench_file(bench: "VirtualBench", options: VirtualOptions, protocol: str | None) -> str:
    import tomli_w

    tables = {}
    if bench.supply:
        tables["supply"] = {"resource": bench.supply.resource, "voltage": f"{options.voltage_v} V"}
    if bench.meter:
        tables["meter"] = bench.meter.model_dump(mode="json", exclude_defaults=True)
    if bench.board_port and not options.application:
        tables["board"] = {"port": bench.board_port, "drive": str(bench.drive)}
        if options.image:  # The emulator works through a whole batch before any of it is played.
            tables["board"]["timeout"] = "30 s"
        if protocol:
            tables["board"]["protocol"] = protocol
    return tomli_w.dumps(tables)


def _take_commands(bench: "VirtualBench") -> None:
    commands = _commands(bench)
    for line in sys.stdin:
        typed = " ".join(line.lower().split())
        if typed in ("quit", "exit"):
            return
        if typed in commands:
            typer.echo(commands[typed]() or "Done.")
        elif typed:
            typer.echo(f'"{typed}" is not a command. {suggest(typed, [*commands, "quit"])}')
    while True:  # With no input, as under a script, it runs until it is interrupted.
        time.sleep(60)


def _commands(bench: "VirtualBench") -> dict[str, Callable[[], str | None]]:
    def status() -> str:
        rail = bench.true_rail()
        state = "on" if rail.output_on else "off"
        return f"The output is {state}, and the board's rail is at {rail.voltage_v:.3f} V."

    lasting = [fault for fault in Fault if fault not in MOMENTARY_FAULTS]
    return {
        **{f"unplug {name}": partial(bench.inject, fault) for name, fault in _PLUGS.items()},
        **{f"plug {name}": partial(bench.clear, fault) for name, fault in _PLUGS.items()},
        **{f"inject {fault}": partial(bench.inject, fault) for fault in Fault},
        **{f"clear {fault}": partial(bench.clear, fault) for fault in lasting},
        "short tips": partial(bench.ask, ManualStep.SHORT_PROBE_TIPS),
        "restore tips": partial(bench.ask, ManualStep.RESTORE_PROBE_TIPS),
        "switch on": partial(bench.ask, ManualStep.SWITCH_SUPPLY_ON),
        "switch off": partial(bench.ask, ManualStep.SWITCH_SUPPLY_OFF),
        "status": status,
        "faults": lambda: "\n".join(Fault),
        "help": lambda: _HELP,
    }
