"""Names and units, as instruments and people write them above a column."""

import re
from dataclasses import dataclass
from functools import lru_cache

from core.errors import Setting
from core.units import unit_scale
from recordings.importers.options import AmbiguousError

_WORDS = {
    "A": "amp|amps|ampere|amperes|安培|安",
    "V": "volt|volts|伏特|伏",
    "W": "watt|watts|瓦特|瓦",
    "s": "sec|secs|second|seconds|秒",
    "m": "milli|毫",
    "u": "micro|微|μ|µ",
    "n": "nano|纳",
    "min": "minute|minutes|mins|分钟",
    "h": "hour|hours|小时",
    "d": "day|days|天",
}
_BRACKETED = re.compile(r"(.*?)\s*[(\[{【]\s*([^()\[\]{}]*?)\s*[)\]}】]\s*(.*)")
_SUFFIXED = re.compile(r"(.+?)(\s+in\s+|\s*[_/,:-]\s*|\s+)([^\s_/,:-]+)")
_CURRENT_NAME = re.compile(r".*(current|电流|strom|courant).*|i\w{0,4}", re.I)


@dataclass(frozen=True)
class Unit:
    kind: str  # "A", "V", "W" or "s".
    scale: float


@lru_cache(1024)
def parse_unit(text: str) -> Unit | None:
    # Lower case throughout: in a header, MA and MS are milliamperes and milliseconds.
    symbol = re.sub(r"(?<=.)[ _]?dc$", "", text.strip().lower())  # Multimeters write "Amp DC".
    symbol = {"millis": "ms", "micros": "us"}.get(symbol, symbol)  # Arduino's clocks.
    for prefix in ("m", "u", "n"):
        symbol = re.sub(f"^({_WORDS[prefix]})-?", prefix, symbol)
    for base in ("min", "h", "d"):
        symbol = re.sub(f"^({_WORDS[base]})$", base, symbol)
    for base in ("A", "V", "W", "s"):
        symbol = re.sub(f"^([mun]?)({_WORDS[base]})$", rf"\1{base}", symbol)
    for kind in ("A", "V", "W", "s"):
        if (scale := unit_scale(symbol, kind)) is not None:
            return Unit(kind, scale)
    return None


def split_header(cell: str) -> tuple[str, Unit | None]:
    """A header's name and unit. The name is empty if the cell holds only a unit."""
    cell = cell.lstrip("#% ")
    if found := _BRACKETED.fullmatch(cell):
        unit = parse_unit(found[2])
        return (f"{found[1]} {found[3]}".strip(), unit) if unit else (cell, None)
    if unit := parse_unit(cell):
        return "", unit
    if found := re.fullmatch(r"(CH\d)(V|A)", cell, re.I):  # Rigol's newer scopes.
        return found[1], parse_unit(found[2])
    if (found := _SUFFIXED.fullmatch(cell)) and (unit := parse_unit(found[3])):
        # "Channel A" is not in amperes, nor "Channel D" in days, nor "current min" in minutes.
        is_letter = found[3].lower() in ("a", "d", "h", "min") and "in" not in found[2]
        if not is_letter or (unit.kind == "A" and _CURRENT_NAME.fullmatch(found[1])):
            return found[1], unit
    return cell, None


def unit_option(option: str, text: str, kinds: str, examples: tuple[str, ...]) -> Unit:
    unit = parse_unit(text)
    if unit is None or unit.kind not in kinds:
        raise AmbiguousError(
            Setting(option),
            f' "{text}" is not a unit such as {", ".join(examples)}.',
            choices=examples,
        )
    return unit


TIME_UNITS = ("s", "ms", "us", "ns")
SIGNAL_UNITS = ("A", "mA", "uA", "V", "mV", "W", "mW")
VOLTAGE_UNITS = ("V", "mV")
