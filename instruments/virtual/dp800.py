"""A Rigol DP832 whose first channel feeds the circuit."""

from instruments.simulated import SIMULATED_SERIAL
from instruments.virtual.circuit import Circuit
from instruments.virtual.options import Fault
from instruments.virtual.scpi_instrument import NUMBER, SWITCH, Commands, ScpiInstrument, is_on
from instruments.virtual.supply_panel import SupplyFrontPanel


def _on_off(on: bool) -> str:
    return "ON" if on else "OFF"


class VirtualDp800(ScpiInstrument):
    def __init__(self, circuit: Circuit, panel: SupplyFrontPanel, model: str = "DP832") -> None:
        self._circuit = circuit
        source = r"SOUR(\d):"
        selection: Commands = {
            r"INST:NSEL (\d)": panel.select,
            r"INST:NSEL\?": lambda: str(panel.selected),
        }
        super().__init__(
            f"RIGOL TECHNOLOGIES,{model},{SIMULATED_SERIAL}-{circuit.options.seed},00.01.11",
            {
                r"SYST:ERR\?": self.next_error,
                "SYST:LOC": lambda: setattr(panel, "locked", False),
                **(selection if panel.channels > 1 else {}),
                source + f"VOLT {NUMBER}": panel.set_voltage,
                source + r"VOLT\?": lambda n: f"{panel.output(n).voltage_v:.3f}",
                source + f"CURR {NUMBER}": panel.set_limit,
                source + r"CURR\?": lambda n: f"{panel.output(n).limit_a:.3f}",
                source + f"VOLT:PROT {NUMBER}": panel.set_protection,
                source + r"VOLT:PROT\?": lambda n: f"{panel.output(n).protection_v:.3f}",
                source + f"VOLT:PROT:STAT {SWITCH}": (
                    lambda n, word: panel.enable_protection(n, is_on(word))
                ),
                source + r"VOLT:PROT:STAT\?": lambda n: _on_off(panel.output(n).protection_on),
                source + r"VOLT:PROT:TRIP\?": lambda n: "YES" if panel.output(n).tripped else "NO",
                source + r"CURR:PROT:TRIP\?": lambda _: "NO",
                rf"OUTP CH(\d),{SWITCH}": lambda n, word: panel.switch(n, is_on(word)),
                r"OUTP\? CH(\d)": lambda n: _on_off(panel.output(n).on),
                r"OUTP:TRAC\? CH[12]": lambda: "OFF",
                r"OUTP:MODE\?": lambda: "CC" if panel.measure().constant_current else "CV",
                r"MEAS:VOLT\? CH(\d)": lambda n: f"{panel.measure(n).voltage_v:.4f}",
                r"MEAS:CURR\? CH(\d)": lambda n: f"{panel.measure(n).current_a:.4f}",
            },
        )
        self.errors.append('-113,"Undefined header"')  # An earlier user's.

    def delays_reply(self) -> bool:
        return self._circuit.take(Fault.LATE_REPLY)
