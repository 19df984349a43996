"""What a recording keeps of a meter's samples: at which rate, and with which names on its lines."""

from collections.abc import Mapping
from dataclasses import replace
from string import ascii_letters

from bench.acquisition.averaging import Averager
from bench.requests import RecordRequest
from core.equipment import LogicLine, MeterFacts
from core.errors import InputError, Setting
from core.samples import SampleBlock
from recordings.annotations import LineState, check_state

_MARKER_NAME = "inference"


class Sampling:
    def __init__(
        self, meter: MeterFacts, request: RecordRequest, *, marker_is_stated: bool
    ) -> None:
        """Raises InputError if the meter has no such rate or line."""
        rate_hz = request.rate_hz
        if rate_hz is not None and not meter.streaming:
            raise InputError(Setting("rate"), " needs a meter that streams, and this is a scope.")
        averager = None if rate_hz is None else Averager(meter.rate_hz, rate_hz)
        self._averager = averager if averager and averager.factor > 1 else None
        names = _line_names(meter.lines, request.lines)
        usual = next((bit for bit, line in enumerate(meter.lines) if line.is_marker), None)
        self._marker_bit = usual
        if request.marker:
            is_none = request.marker.casefold() == "none"
            self._marker_bit = None if is_none else _find_line(meter.lines, request.marker)
        elif usual in names and not marker_is_stated and names[usual].casefold() != _MARKER_NAME:
            self._marker_bit = None  # It was the marker only by default, and has another use.
        self._moves_marker = self._marker_bit != usual
        self._lines = tuple(
            replace(line, name=names.get(bit), is_marker=bit == self._marker_bit)
            for bit, line in enumerate(meter.lines)
        )

    @property
    def is_averaged(self) -> bool:
        return self._averager is not None

    def describe(self, meter: MeterFacts) -> MeterFacts:
        has_marker = self._marker_bit is not None if self._moves_marker else meter.has_marker
        meter = replace(meter, lines=self._lines, has_marker=has_marker)
        return self._averager.describe(meter) if self._averager else meter

    def convert(self, block: SampleBlock) -> SampleBlock | None:
        if self._moves_marker:
            bit, lines = self._marker_bit, block.lines
            marker = None if bit is None or lines is None else (lines >> bit & 1).astype(bool)
            block = replace(block, marker=marker)
        return self._averager.average(block) if self._averager else block


def _line_names(lines: tuple[LogicLine, ...], names: Mapping[str, str]) -> dict[int, str]:
    for line, name in names.items():
        check_state(LineState(name, line))
        if list(names.values()).count(name) > 1:
            raise InputError(f'Two lines are named "{name}". Give each a name of its own.')
    return {_find_line(lines, line): name for line, name in names.items()}


def _find_line(lines: tuple[LogicLine, ...], given: str) -> int:
    """Return the position of an input that is given by its label or by its number alone."""
    for bit, line in enumerate(lines):
        if given.casefold() in (line.input.casefold(), line.input.lstrip(ascii_letters)):
            return bit
    inputs = ", ".join(line.input for line in lines) or "none"
    raise InputError(f'This meter has no logic input "{given}". It has {inputs}.')
