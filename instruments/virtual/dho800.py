"""A Rigol DHO804 across the shunt."""

from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from instruments.simulated import SIMULATED_SERIAL
from instruments.virtual.scope_panel import Input, ScopePanel, TriggerStatus
from instruments.virtual.scpi_instrument import (
    NUMBER,
    SWITCH,
    Commands,
    ScpiInstrument,
    block,
    is_on,
)

_STATUS_WORDS = {
    TriggerStatus.STOPPED: "STOP",
    TriggerStatus.RUNNING: "RUN",
    TriggerStatus.WAITING: "WAIT",
    TriggerStatus.TRIGGERED: "TD",
    TriggerStatus.ROLLING: "RUN",
}
_CHUNK_POINTS = 250_000
_SCREEN_POINTS = 1000


def number_setting(header: str, owner: Any, name: str, sign: int = 1) -> Commands:
    """Commands that set and read an attribute of `owner(*the header's groups)`."""

    def write(*groups: str) -> None:
        setattr(owner(*groups[:-1]), name, sign * float(groups[-1]))

    return {
        f"{header} {NUMBER}": write,
        rf"{header}\?": lambda *groups: f"{sign * getattr(owner(*groups), name):.6E}",
    }


def setup_commands(panel: ScopePanel) -> Commands:
    """Commands that give the channels' set-up as a block, and take such a block back."""
    saved: dict[str, dict[int, Input]] = {}

    def save() -> bytes:
        saved[name := str(len(saved))] = deepcopy(panel.inputs)
        return block(name.encode())

    return {
        r"SYST:SET\?": save,
        r"SYST:SET #9\d{9}(\d+)": lambda name: setattr(panel, "inputs", saved[name]),
    }


class VirtualDho800(ScpiInstrument):
    model = "DHO804"
    codes_per_division, middle_code = 7500, 32768
    has_automatic_roll = True

    def __init__(self, panel: ScopePanel, seed: int) -> None:
        self._panel = panel
        panel.rolls = panel.rolls_by_default = self.has_automatic_roll
        roll: Commands = {
            "TIM:ROLL ([01])": lambda word: setattr(panel, "rolls", is_on(word)),
            r"TIM:ROLL\?": lambda: f"{panel.rolls:d}",
        }
        self._source, self._mode, self._format = 1, "NORM", "BYTE"
        self._first, self._last = 1, _SCREEN_POINTS

        def channel(number: str) -> Any:
            return panel.inputs[int(number)]

        super().__init__(
            f"RIGOL TECHNOLOGIES,{self.model},{SIMULATED_SERIAL}-{seed},00.01.04",
            {
                r"\*RST": panel.reset,
                **setup_commands(panel),
                r"SYST:ERR\?": self.next_error,
                rf"CHAN(\d):DISP {SWITCH}": lambda n, word: setattr(channel(n), "on", is_on(word)),
                r"CHAN(\d):COUP (AC|DC)": lambda n, to: setattr(channel(n), "direct", to == "DC"),
                r"CHAN(\d):COUP\?": lambda n: "DC" if channel(n).direct else "AC",
                r"CHAN\d:BWL (?:20M|OFF)": lambda: None,
                **number_setting(r"CHAN(\d):PROB", channel, "probe"),
                **number_setting(r"CHAN(\d):SCAL", channel, "scale_v"),
                **number_setting(r"CHAN(\d):OFFS", channel, "centre_v", sign=-1),
                **number_setting("TIM:MAIN:SCAL", lambda: panel, "time_scale_s"),
                **number_setting("TIM:MAIN:OFFS", lambda: panel, "delay_s"),
                **number_setting("TRIG:EDGE:LEV", lambda: panel, "trigger_level_v"),
                **(roll if self.has_automatic_roll else {}),
                "TRIG:SWE (?:AUTO|NORM)": lambda: None,
                r"ACQ:MDEP (\d+[KM]?)": self._set_depth,
                r"ACQ:MDEP\?": lambda: f"{panel.depth:.4E}",
                "TRIG:MODE EDGE": lambda: None,
                r"TRIG:EDGE:SOUR CHAN(\d)": lambda n: setattr(panel, "trigger_channel", int(n)),
                "TRIG:EDGE:SLOP (POS|NEG)": lambda to: setattr(
                    panel, "trigger_rising", to == "POS"
                ),
                r"TRIG:STAT\?": lambda: _STATUS_WORDS[panel.acquisition()],
                "RUN": panel.run,
                "STOP": panel.stop,
                "SING": panel.arm,
                "TFOR": panel.force,
                r"WAV:SOUR CHAN([1-4])": lambda n: setattr(self, "_source", int(n)),
                "WAV:MODE (NORM|RAW)": lambda mode: setattr(self, "_mode", mode),
                "WAV:FORM (BYTE|WORD)": lambda form: setattr(self, "_format", form),
                r"WAV:STAR (\d+)": lambda point: setattr(self, "_first", int(point)),
                r"WAV:STOP (\d+)": lambda point: setattr(self, "_last", int(point)),
                r"WAV:PRE\?": self._preamble,
                r"WAV:DATA\?": self._data,
            },
        )

    def depths(self, channels_on: int) -> tuple[int, ...]:
        return (1_000, 10_000, 100_000, 1_000_000)

    def codes(self, divisions: NDArray[np.float64]) -> NDArray[Any]:
        """Twelve bits, at the top of a word."""
        steps = np.rint((divisions * self.codes_per_division + self.middle_code) / 16)
        words = np.asarray(steps.clip(0, 4095) * 16, "<u2")
        return words if self._format == "WORD" else (words >> 8).astype("u1")

    def _set_depth(self, text: str) -> None:
        points = text.replace("K", "000").replace("M", "000000")
        depths = self.depths(sum(channel.on for channel in self._panel.inputs.values()))
        if int(points) not in depths or self._panel.acquisition() is TriggerStatus.STOPPED:
            raise ValueError(points)
        self._panel.depth = int(points)

    def _preamble(self) -> str:
        panel, channel = self._panel, self._panel.inputs[self._source]
        code_v = channel.scale_v / self.codes_per_division
        first_s = panel.delay_s - panel.interval_s * panel.depth / 2
        return (
            f"{int(self._format == 'WORD')},2,{self._last - self._first + 1},1,"
            f"{panel.interval_s:.6E},{first_s:.6E},0,"
            f"{code_v:.6E},{round(-channel.centre_v / code_v)},{self.middle_code}"
        )

    def _data(self) -> bytes:
        divisions = self._panel.divisions(self._source)
        if self._mode != "RAW":
            divisions = divisions[:: max(len(divisions) // _SCREEN_POINTS, 1)]
        too_long = self._last - self._first >= _CHUNK_POINTS
        chunk = divisions[:0] if too_long else divisions[self._first - 1 : self._last]
        return block(self.codes(chunk).tobytes())
