"""Finds the signals and the logic lines that options name, in any kind of file."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from core.equipment import LogicLine
from core.errors import InputError, Setting, suggest
from recordings.annotations import LineState, check_state
from recordings.importers.options import AmbiguousError, ImportOptions

MAX_LINES = 32


def choose_signal(path: Path, option: str, wanted: str, names: Sequence[Sequence[str]]) -> int:
    """The position of the signal that an option names. Each signal may have several names."""
    folded = wanted.strip().casefold()
    for count in (1, None):  # A signal's first name counts before another's second.
        found = [i for i, own in enumerate(names) if folded in map(str.casefold, own[:count])]
        if len(found) == 1:
            return found[0]
    shown = [own[0] for own in names]
    if folded.isdecimal() and len(folded) < 9 and 1 <= int(folded) <= len(names):
        position = int(folded) - 1
        numbered = [name for name in shown if re.fullmatch(rf"(?i)(c|ch|channel) ?{folded}", name)]
        if not numbered or shown[position] in numbered:
            return position
        advice = f'It may mean "{numbered[0]}" or "{shown[position]}", so give the name.'
    elif found:
        advice = "Give its position among them, from 1."
    else:
        advice = "" if folded.isdecimal() else suggest(wanted, shown)
    raise AmbiguousError(
        Setting(option),
        f' "{wanted}" does not name one of {listing(shown)} in {path}. {advice}'.rstrip(),
        choices=() if option == "line" else shown,
    )


def choose_lines(
    path: Path, options: ImportOptions, names: Sequence[Sequence[str]], logic: Collection[int]
) -> dict[int, LogicLine]:
    """The signals to keep as lines, by position: the `logic` inputs, and any that options name."""
    marker = options.marker and choose_signal(path, "marker", options.marker, names)
    states: dict[int, str] = {}
    for text in options.line or ():
        wanted, _, state = (part.strip() for part in text.partition("="))
        if not state:
            raise InputError(
                f'"{text}" names no state. Write it like ', Setting("line", "D1=radio")
            )
        check_state(LineState(state, wanted))
        position = choose_signal(path, "line", wanted, names)
        if position in states or state in states.values():
            raise InputError(f'"{text}" repeats a line or a name. Each line needs its own name.')
        states[position] = state
    kept = sorted({*logic, *states, *([marker] if isinstance(marker, int) else [])})
    if len(kept) > MAX_LINES:
        raise InputError(f"{path} has more than the limit of {MAX_LINES} logic lines.")
    inputs = [names[position][0] for position in kept]
    return {
        # Two columns may have the same header.
        position: LogicLine(
            name if inputs.count(name) == 1 else f"{name} ({position + 1})",
            states.get(position),
            position == marker,
        )
        for position, name in zip(kept, inputs, strict=True)
    }


def listing(names: Sequence[str]) -> str:
    shown = ", ".join(f'"{name[:40]}"' for name in names[:12])
    return shown + (f" and {len(names) - 12} more" if len(names) > 12 else "")
