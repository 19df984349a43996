"""`microjoule memory`: shows the flash and RAM that a file describes."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer


def memory(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="An ELF, a linker map or an ST Edge AI report.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of text.")] = False,
) -> None:
    """Show the flash and RAM that a program or a generated network needs."""
    from analysis.resources.memory import memory_figures
    from core.figure import Figure
    from firmware.memory.read import read_memory
    from reports.json_report import figure_to_json
    from reports.sections.memory import footprint_section
    from reports.text import print_sections

    facts = read_memory(file)
    if not as_json:
        print_sections([footprint_section(facts)])
        return
    figures = memory_figures(facts, None)
    if facts.macs is not None:
        figures["model.macs"] = Figure(facts.macs, "")
    report = {
        "figures": {name: figure_to_json(figure) for name, figure in figures.items()},
        "regions": [asdict(item) for item in facts.regions],
        "sections": [asdict(item) for item in facts.sections],
        "largest_symbols": [asdict(item) for item in facts.largest_symbols],
    }
    typer.echo(json.dumps(report, indent=2))
