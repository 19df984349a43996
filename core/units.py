"""Quantities as people type and read them. Everywhere else they are plain SI floats."""

import math
import re
import unicodedata
from decimal import Decimal
from functools import cache

from core.errors import InputError, suggest

_PREFIX_EXPONENTS = {"p": -12, "n": -9, "µ": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12}
_TYPED_PREFIX_EXPONENTS = _PREFIX_EXPONENTS | {"u": -6, "K": 3}
_BYTE_SCALES = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
_PREFIXED_UNITS = {"A", "Ah", "C", "F", "Hz", "J", "S/s", "V", "W", "Wh", "s", "Ω"}
_SPELLINGS = {"Ω": ("Ω", "ohm", "ohms", "R")}
_OTHER_SCALES: dict[str, dict[str, int | Decimal]] = {
    "": {"": 1, "%": Decimal("0.01"), "ppm": Decimal("1e-6")},
    "B": {**_BYTE_SCALES, "KB": 2**10, "kB": 10**3, "MB": 10**6, "GB": 10**9, "bytes": 1},
    "°C": {"°C": 1, "C": 1, "degC": 1},
    "s": {"min": 60, "h": 3600, "d": 86400, "days": 86400, "years": 31557600},
}
_QUANTITY = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d{1,3})?)\s*(\D.*)?")


def _lookalike_prefix(unit: str) -> str:
    """No bench has megawatts or millihertz: "MW" and "mhz" are slips of case, 10^9 times off."""
    return "m" if unit in ("Hz", "S/s") else "M"


@cache
def _scales(unit: str) -> dict[str, int | Decimal]:
    scales = dict(_OTHER_SCALES.get(unit, {unit: 1}))
    if unit in _PREFIXED_UNITS:
        for spelling in _SPELLINGS.get(unit, (unit,)):
            # A prefix's case matters (mW, MW), but people write the unit in any case.
            for cased in (spelling, spelling.lower(), spelling.upper(), spelling.capitalize()):
                for prefix, exponent in _TYPED_PREFIX_EXPONENTS.items():
                    if prefix != _lookalike_prefix(unit):
                        scales.setdefault(prefix + cased, Decimal(10) ** exponent)
    if unit == "Ω":  # Megohms are real. Only "MOHM", all in capitals, may be milliohms.
        scales |= dict.fromkeys(("MΩ", "Mohm", "MOhm", "Mohms", "MOhms"), 10**6)
    return scales


def _normalize(text: str) -> str:
    """Fold full-width characters, and the two code points that µ and Ω each have."""
    return unicodedata.normalize("NFKC", text).replace("\u03bc", "µ").replace("−", "-").strip()


def unit_scale(written_unit: str, unit: str) -> float | None:
    """How many `unit` one `written_unit` is (0.001 for mA in A), or None if they differ in kind."""
    scale = _scales(unit).get(_normalize(written_unit))
    return None if scale is None else float(scale)


def parse_quantity(text: str, unit: str) -> float:
    """The value of text such as "100 mA" in `unit`. The unit "" takes fractions and percent."""
    match = _QUANTITY.fullmatch(_normalize(text))
    if not match:
        raise InputError(f'"{text}" is not a quantity. Write it like "{f"1.5 {unit}".strip()}".')
    number, written_unit = match[1], match[2] or ""
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", number):
        raise InputError(
            f'The comma in "{text}" may mark decimals or thousands. '
            "Use a decimal point, and no thousands separator."
        )
    scales = _scales(unit)
    if written_unit not in scales:
        if not written_unit:
            raise InputError(f'"{text}" has no unit. Write it like "{number} {unit}".')
        slip = _lookalike_prefix(unit)
        if (
            written_unit[0] == slip
            and (meant := slip.swapcase() + unit).lower() == written_unit.lower()
        ):
            raise InputError(f'"{written_unit}" in "{text}" is ambiguous. Did you mean "{meant}"?')
        kind = f"a unit of {unit}" if unit else "a unit for a plain number"
        raise InputError(f'"{written_unit}" in "{text}" is not {kind}. {_hint(written_unit, unit)}')
    value = float(Decimal(number.replace(",", ".")) * scales[written_unit])
    if not math.isfinite(value):
        raise InputError(f'"{text}" is too large.')
    return value


def _hint(written_unit: str, unit: str) -> str:
    if unit not in _PREFIXED_UNITS:
        return suggest(written_unit, filter(None, _scales(unit)))
    return suggest(written_unit, [prefix + unit for prefix in ("", "µ", "k", "m")])


def display_unit(magnitude: float, unit: str) -> tuple[float, str]:
    """The scale and prefixed unit in which to show values of about this size: (0.001, "mA")."""
    magnitude = abs(magnitude)
    if unit == "B":
        name = [name for name, scale in _BYTE_SCALES.items() if scale <= max(magnitude, 1)][-1]
        return _BYTE_SCALES[name], name
    if unit not in _PREFIXED_UNITS or magnitude == 0 or not math.isfinite(magnitude):
        return 1, unit
    top_exponent = 0 if unit == "s" else 12  # Nobody reads kiloseconds.
    exponent = min(max(3 * math.floor(math.log10(magnitude) / 3), -12), top_exponent)
    prefix = next(name for name, power in _PREFIX_EXPONENTS.items() if power == exponent)
    return 10.0**exponent, prefix + unit


def format_quantity(value: float, unit: str, digits: int = 4) -> str:
    """Text such as "656.2 µJ", with at most `digits` significant digits after the point."""
    scale, shown_unit = display_unit(float(f"{value:.{digits}g}"), unit)
    scaled = value / scale
    number = f"{scaled:.0f}" if abs(scaled) >= 10 ** (digits - 1) else f"{scaled:.{digits}g}"
    return f"{number} {shown_unit}".strip()
