"""Reads one channel of a stopped capture. The families differ here in more than their words."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.errors import BenchError, InputError
from core.units import parse_quantity
from instruments.links.scpi import Scpi

_RIGOL_CHUNK_POINTS = 250_000
_WAVEDESC_BYTES = 332


@dataclass(frozen=True)
class Trace:
    """The volts that the scope shows are `codes * volts_per_code + code_zero_v`."""

    codes: NDArray[np.integer[Any]]
    volts_per_code: float
    code_zero_v: float
    interval_s: float

    @property
    def volts(self) -> NDArray[np.float64]:
        return self.codes * self.volts_per_code + self.code_zero_v

    @property
    def at_end_of_range(self) -> NDArray[np.bool_]:
        """Codes within one 8-bit step of either end, where Keysight also marks holes."""
        limits = np.iinfo(self.codes.dtype)
        step = 256 ** (self.codes.itemsize - 1)
        low, high = self.codes <= limits.min + step, self.codes >= limits.max + 1 - 2 * step
        return np.asarray(low | high, np.bool_)


def no_capture(scpi: Scpi) -> BenchError:
    return BenchError(
        f"The {scpi.identity} holds no complete capture. Leave its panel alone, and try again."
    )


def _read_codes(scpi: Scpi, query: str, dtype: str, words: int | None = None) -> NDArray[Any]:
    block = scpi.query_block(query, words)
    if not block or len(block) % np.dtype(dtype).itemsize:
        raise no_capture(scpi)
    return np.frombuffer(block, dtype)


def _read_preamble(scpi: Scpi) -> list[float]:
    """Rigol's and Keysight's ten numbers. A DSO-X sometimes answers +0 the first time."""
    for _ in range(2):
        reply = scpi.query(":WAV:PRE?")
        try:
            numbers = [float(field) for field in reply.split(",")]
        except ValueError:
            break
        if len(numbers) == 10:
            return numbers
    raise scpi.nonsense(":WAV:PRE?", reply)


def fetch_ds1000z(scpi: Scpi, channel: int) -> Trace:
    return _fetch_rigol(scpi, channel, "BYTE", "u1")


def fetch_dho(scpi: Scpi, channel: int) -> Trace:
    scpi.set(":WAV:MODE NORM")  # Without this it keeps the length of an earlier depth.
    return _fetch_rigol(scpi, channel, "WORD", "<u2")


def _fetch_rigol(scpi: Scpi, channel: int, form: str, dtype: str) -> Trace:
    for command in (f":WAV:SOUR CHAN{channel}", ":WAV:MODE RAW", f":WAV:FORM {form}"):
        scpi.set(command)
    *_, interval_s, _, _, volts_per_code, origin_code, reference_code = _read_preamble(scpi)
    total = round(scpi.query_number(":ACQ:MDEP?"))  # The preamble may count one chunk only.
    chunks = [np.empty(0, dtype)]
    for first in range(1, total + 1, _RIGOL_CHUNK_POINTS):
        last = min(first + _RIGOL_CHUNK_POINTS - 1, total)
        scpi.set(f":WAV:STAR {first}")
        scpi.set(f":WAV:STOP {last}")
        chunks.append(_read_codes(scpi, ":WAV:DATA?", dtype))
        if len(chunks[-1]) != last - first + 1:
            raise no_capture(scpi)
    code_zero_v = -(origin_code + reference_code) * volts_per_code
    return Trace(np.concatenate(chunks), volts_per_code, code_zero_v, interval_s)


def fetch_siglent_xe(scpi: Scpi, channel: int) -> Trace:
    scpi.set("WFSU SP,0,NP,0,FP,0")
    scale_v = scpi.query_number(f"C{channel}:VDIV?")
    offset_v = scpi.query_number(f"C{channel}:OFST?")
    reply = scpi.query("SARA?")
    try:
        interval_s = 1 / parse_quantity(reply.removesuffix("Sa/s") + "Hz", "Hz")
    except (InputError, ZeroDivisionError):
        raise scpi.nonsense("SARA?", reply) from None
    return Trace(
        _read_codes(scpi, f"C{channel}:WF? DAT2", "i1"), scale_v / 25, -offset_v, interval_s
    )


def fetch_siglent_hd(scpi: Scpi, channel: int, codes_per_division: float | None = None) -> Trace:
    scpi.set(f":WAV:SOUR C{channel}")
    scpi.set(":WAV:WIDT WORD")
    description = scpi.query_block(":WAV:PRE?")
    if not description.startswith(b"WAVEDESC") or len(description) < _WAVEDESC_BYTES:
        raise scpi.nonsense(":WAV:PRE?", description.decode("latin-1"))
    width, byte_order = struct.unpack_from("<hh", description, 32)
    scale_v, offset_v, stated_codes = struct.unpack_from("<fff", description, 156)
    codes_per_division = codes_per_division or stated_codes
    (interval_s,) = struct.unpack_from("<f", description, 176)
    (probe,) = struct.unpack_from("<f", description, 328)
    total = round(scpi.query_number(":ACQ:POIN?"))
    chunk_points = round(scpi.query_number(":WAV:MAXP?"))
    if width != 1 or min(total, chunk_points, codes_per_division) <= 0:
        raise no_capture(scpi)
    chunks: list[NDArray[Any]] = []
    while (first := sum(map(len, chunks))) < total:  # It may send less than was asked for.
        points = min(chunk_points, total - first)
        scpi.set(f":WAV:STAR {first}")
        scpi.set(f":WAV:POIN {points}")
        chunks.append(_read_codes(scpi, ":WAV:DATA?", ">i2" if byte_order else "<i2", points))
    volts_per_code = scale_v / codes_per_division * probe
    # The interval is a float32, whose last digits would show in the rate.
    return Trace(
        np.concatenate(chunks), volts_per_code, -offset_v * probe, float(f"{interval_s:.6g}")
    )


def fetch_infiniivision(scpi: Scpi, channel: int) -> Trace:
    for command in (f":WAV:SOUR CHAN{channel}", ":WAV:FORM WORD", ":WAV:UNS 1", ":WAV:BYT LSBF"):
        scpi.set(command)
    *_, interval_s, _, _, volts_per_code, origin_v, reference_code = _read_preamble(scpi)
    codes = _read_codes(scpi, ":WAV:DATA?", "<u2")
    return Trace(codes, volts_per_code, origin_v - reference_code * volts_per_code, interval_s)


def fetch_tektronix(scpi: Scpi, channel: int) -> Trace:
    total = round(scpi.query_number("HOR:RECO?"))
    for command in (f"DAT:SOU CH{channel}", "DAT:ENC SRI", "DAT:WID 2", "DAT:STAR 1"):
        scpi.set(command)
    scpi.set(f"DAT:STOP {total}")
    volts_per_code, offset_code, zero_v, interval_s = (
        scpi.query_number(f"WFMO:{field}?") for field in ("YMULT", "YOFF", "YZERO", "XINCR")
    )
    codes = _read_codes(scpi, "CURV?", "<i2")
    return Trace(codes, volts_per_code, zero_v - offset_code * volts_per_code, interval_s)
