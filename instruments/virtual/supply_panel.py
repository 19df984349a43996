"""A multi-channel supply's state, whatever its commands. One channel feeds the circuit."""

from instruments.virtual.circuit import ChannelOutput, Circuit, Terminals
from instruments.virtual.options import Fault

_TOP_V = 33.0
_TOP_A = 3.2


class SupplyFrontPanel:
    """Channels count from 1, and None is the selected one."""

    def __init__(self, circuit: Circuit, channels: int, wired_channel: int = 1) -> None:
        self._circuit = circuit
        # Someone else's experiment is running on the other channels.
        self._outputs = {number: ChannelOutput(True, 12.0) for number in range(1, channels + 1)}
        self._outputs[wired_channel] = circuit.output
        self.channels = channels
        self.locked = True  # The front panel, while the supply is under remote control.
        self.selected = channels if wired_channel == 1 else 1

    @property
    def other_channels_touched(self) -> bool:
        others = (output for output in self._outputs.values() if output is not self._circuit.output)
        return any(output != ChannelOutput(True, 12.0) for output in others)

    def output(self, channel: str | None = None) -> ChannelOutput:
        return self._outputs[int(channel or self.selected)]

    def select(self, channel: str) -> None:
        self.output(channel)
        self.selected = int(channel)

    def set_voltage(self, channel: str | None, volts: str) -> None:
        with self._circuit.changing():
            self.output(channel).voltage_v = _within(volts, _TOP_V)

    def set_limit(self, channel: str | None, amperes: str) -> None:
        with self._circuit.changing():
            self.output(channel).limit_a = _within(amperes, _TOP_A)

    def set_protection(self, channel: str | None, volts: str) -> None:
        with self._circuit.changing():
            self.output(channel).protection_v = _within(volts, _TOP_V)

    def enable_protection(self, channel: str | None, on: bool) -> None:
        with self._circuit.changing():
            self.output(channel).protection_on = on

    def switch(self, channel: str | None, on: bool) -> None:
        output = self.output(channel)
        with self._circuit.changing():
            if on or Fault.STUCK_OUTPUT not in self._circuit.faults:
                output.on = on and not output.tripped

    def measure(self, channel: str | None = None) -> Terminals:
        output = self.output(channel)
        if output is self._circuit.output:
            return self._circuit.terminals()
        return Terminals(output.voltage_v if output.on else 0, 0, constant_current=False)


def _within(text: str, top: float) -> float:
    if not 0 <= float(text) <= top:
        raise ValueError(text)
    return round(float(text), 3)
