"""Each supply family's commands, written from its documentation and not from the driver's rows."""

import re
from functools import partial

from instruments.virtual.dp800 import VirtualDp800
from instruments.virtual.port import receive
from instruments.virtual.scpi_instrument import NUMBER, SWITCH, ScpiInstrument, is_on
from tests.instruments.pacing import PacedInstrument


def selection(panel):
    return {r"INST:NSEL (\d)": panel.select, r"INST:NSEL\?": lambda: str(panel.selected)}


def settings(panel, form="{:.3f}"):
    return {
        f"VOLT {NUMBER}": partial(panel.set_voltage, None),
        f"CURR {NUMBER}": partial(panel.set_limit, None),
        r"VOLT\?": lambda: form.format(panel.output().voltage_v),
        r"CURR\?": lambda: form.format(panel.output().limit_a),
        r"MEAS:VOLT\?": lambda: form.format(panel.measure().voltage_v),
        r"MEAS:CURR\?": lambda: form.format(panel.measure().current_a),
    }


def output(panel, header="OUTP"):
    return {
        f"{header} {SWITCH}": lambda word: panel.switch(None, is_on(word)),
        rf"{header}\?": lambda: f"{panel.output().on:d}",
    }


def protection(panel, header="VOLT:PROT", always_armed=False):
    def set_level(volts):
        panel.set_protection(None, volts)
        if always_armed:
            panel.enable_protection(None, True)

    commands = {
        f"{header} {NUMBER}": set_level,
        rf"{header}\?": lambda: f"{panel.output().protection_v}",
    }
    if not always_armed:
        commands[f"VOLT:PROT:STAT {SWITCH}"] = lambda word: panel.enable_protection(
            None, is_on(word)
        )
        commands[r"VOLT:PROT:STAT\?"] = lambda: f"{panel.output().protection_on:d}"
    return commands


def front_panel(panel, command="SYST:LOC"):
    """Any remote command locks the front panel, until this one frees it."""
    return {re.escape(command): partial(setattr, panel, "locked", False)}


def tripped(panel):
    return lambda: f"{panel.output().tripped:d}"


def summary(panel, constant_current=1, constant_voltage=2, on=0):
    def condition(channel):
        if not panel.output(channel).on:
            return "0"
        limited = panel.measure(channel).constant_current
        return str(on + (constant_current if limited else constant_voltage))

    return condition


def with_errors(identity, commands, empty='0,"No error"', kind=ScpiInstrument):
    def next_error():
        return instrument.errors.popleft() if instrument.errors else empty

    instrument = kind(identity, {r"SYST:ERR\?": next_error, **commands})
    return instrument


LISTED = r"\(@(\d)\)"


def channel_lists(panel):
    return {
        **front_panel(panel),
        f"VOLT {NUMBER},{LISTED}": lambda volts, n: panel.set_voltage(n, volts),
        f"CURR {NUMBER},{LISTED}": lambda amperes, n: panel.set_limit(n, amperes),
        rf"VOLT\? {LISTED}": lambda n: f"{panel.output(n).voltage_v:+.8E}",
        rf"CURR\? {LISTED}": lambda n: f"{panel.output(n).limit_a:+.8E}",
        f"OUTP {SWITCH},{LISTED}": lambda word, n: panel.switch(n, is_on(word)),
        rf"OUTP\? {LISTED}": lambda n: f"{panel.output(n).on:d}",
        rf"MEAS:VOLT\? {LISTED}": lambda n: f"{panel.measure(n).voltage_v:+.8E}",
        rf"MEAS:CURR\? {LISTED}": lambda n: f"{panel.measure(n).current_a:+.8E}",
    }


def keysight_e36300(circuit, panel):
    commands = {
        **selection(panel),
        **protection(panel, always_armed=True),
        **channel_lists(panel),
        r"VOLT:PROT:TRIP\?": tripped(panel),
        r"CURR:PROT:TRIP\?|OUTP:TRAC\?": lambda: "0",
        r"OUTP:COUP:CHAN\?": lambda: "NONE",
        r"OUTP:PAIR\?": lambda: "OFF",
        r"STAT:QUES:INST:ISUM(\d):COND\?": lambda n: "+" + summary(panel)(n),
    }
    identity = "Keysight Technologies,E36312A,MY59000001,2.1.0-1.0.4-1.12"
    return with_errors(identity, commands, '+0,"No error"')


def keysight_edu36311a(circuit, panel):
    def set_level(volts, n):
        panel.set_protection(n, volts)
        panel.enable_protection(n, True)

    commands = {
        **channel_lists(panel),
        f"VOLT:PROT {NUMBER},{LISTED}": set_level,
        rf"VOLT:PROT\? {LISTED}": lambda n: f"{panel.output(n).protection_v:+.8E}",
        rf"VOLT:PROT:TRIP\? {LISTED}": lambda n: f"{panel.output(n).tripped:d}",
        rf"CURR:PROT:TRIP\? {LISTED}": lambda n: "0",
    }
    return with_errors("Keysight Technologies,EDU36311A,CN6100001,1.0", commands, '+0,"No error"')


def rigol_dp811(circuit, panel):
    return VirtualDp800(circuit, panel, "DP811A")


def rigol_dp900(circuit, panel):
    commands = {
        **front_panel(panel),
        rf"SOUR(\d):VOLT {NUMBER}": panel.set_voltage,
        rf"SOUR(\d):CURR {NUMBER}": panel.set_limit,
        r"SOUR(\d):VOLT\?": lambda n: f"{panel.output(n).voltage_v:.3f}",
        r"SOUR(\d):CURR\?": lambda n: f"{panel.output(n).limit_a:.3f}",
        rf"OUTP CH(\d),{SWITCH}": lambda n, word: panel.switch(n, is_on(word)),
        r"OUTP\? CH(\d)": lambda n: f"{panel.output(n).on:d}",
        r"OUTP:MODE\? CH(\d)": lambda n: "CC" if panel.measure(n).constant_current else "CV",
        r"MEAS:VOLT\? CH(\d)": lambda n: f"{panel.measure(n).voltage_v:.4f}",
        r"MEAS:CURR\? CH(\d)": lambda n: f"{panel.measure(n).current_a:.4f}",
        rf"OUTP:OVP:VAL CH(\d),{NUMBER}": panel.set_protection,
        r"OUTP:OVP:VAL\? CH(\d)": lambda n: f"{panel.output(n).protection_v:.3f}",
        rf"OUTP:OVP CH(\d),{SWITCH}": lambda n, word: panel.enable_protection(n, is_on(word)),
        r"OUTP:OVP\? CH(\d)": lambda n: f"{panel.output(n).protection_on:d}",
        r"OUTP:OVP:QUES\? CH(\d)": lambda n: f"{panel.output(n).tripped:d}",
        r"OUTP:OCP:QUES\? CH\d|OUTP:TRAC\?": lambda: "0",
        r"OUTP:PAIR\?": lambda: "OFF",
    }
    return with_errors("RIGOL TECHNOLOGIES,DP932A,DP9A0001,00.01.02", commands)


def keysight_e36100(circuit, panel):
    commands = {**settings(panel, "{:+.6E}"), **output(panel), **protection(panel)}
    commands |= front_panel(panel)
    identity = "Keysight Technologies,E36103B,MY61000001,1.0.2-1.02"
    return with_errors(identity, commands, '+0,"No error"')


def siglent_spd3303x(circuit, panel, model="SPD3303X-E"):
    def status():
        limited = [panel.measure(n).constant_current for n in "12"]
        on = [panel.output(n).on for n in "12"]
        return hex(limited[0] | limited[1] << 1 | 1 << 2 | on[0] << 4 | on[1] << 5)

    commands = {
        **front_panel(panel, "*UNLOCK"),
        rf"CH([12]):VOLT {NUMBER}": panel.set_voltage,
        rf"CH([12]):CURR {NUMBER}": panel.set_limit,
        r"CH([12]):VOLT\?": lambda n: f"{panel.output(n).voltage_v:.2f}",
        r"CH([12]):CURR\?": lambda n: f"{panel.output(n).limit_a:.2f}",
        r"OUTP CH(\d),(ON|OFF)": lambda n, word: panel.switch(n, is_on(word)),
        r"SYST:STAT\?": status,
        r"MEAS:VOLT\? CH([12])": lambda n: f"{panel.measure(n).voltage_v:.2f}",
        r"MEAS:CURR\? CH([12])": lambda n: f"{panel.measure(n).current_a:.3f}",
    }
    identity = f"Siglent Technologies,{model},SPD3XIDX5R0001,1.01.01.02.07R2,V3.0"
    return with_errors(identity, commands, "0 No Error", partial(PacedInstrument, pause_s=0.02))


def rohde_commands(panel):
    return {
        **selection(panel),
        **settings(panel, "{:.4f}"),
        **front_panel(panel),
        **output(panel),
        r"OUTP:GEN\?": lambda: "1",
        r"VOLT:PROT:TRIP\?": tripped(panel),
        r"FUSE:TRIP\?": lambda: "0",
    }


def rohde_hmp(circuit, panel):
    commands = {
        **rohde_commands(panel),
        **protection(panel, "VOLT:PROT:LEV", always_armed=True),
        r"STAT:QUES:INST:ISUM(\d):COND\?": summary(panel),
    }
    return with_errors("HAMEG,HMP4040,055310001,HW50020001/SW2.41", commands)


def rohde_nge(circuit, panel, model="NGE103B"):
    commands = {**rohde_commands(panel), **protection(panel, "VOLT:PROT:LEV")}
    if panel.channels == 1:
        commands = {key: run for key, run in commands.items() if "NSEL" not in key}
    return ScpiInstrument(f"Rohde&Schwarz,{model},5601.3800k03/100001,1.54", commands)


def keithley_2230(circuit, panel):
    remote = []

    def when_remote(run):
        return lambda *groups: run(*groups) if remote else None

    def switch_all(word):
        for channel in "123":
            panel.switch(channel, is_on(word))

    commands = {
        **selection(panel),
        **settings(panel),
        **output(panel, "CHAN:OUTP"),
        f"OUTP {SWITCH}": switch_all,
        r"INST:COMB\?": lambda: "NONE",
        r"STAT:OPER:INST:ISUM(\d):COND\?": summary(panel, 2, 1, on=8),
    }
    commands = {key: run if "?" in key else when_remote(run) for key, run in commands.items()}
    commands |= {"SYST:REM": lambda: remote.append(True), **front_panel(panel)}
    return with_errors("Keithley instruments, 2230G-30-1, 9200001, 1.16-1.04", commands)


def keithley_2280s(circuit, panel):
    reading_only = []

    def measure(name):
        if not panel.output().on:
            raise ValueError("It measures only with the output on.")
        now = panel.measure()
        if reading_only:
            return f"{getattr(now, name):+.6E}"
        return f"{now.current_a:+.6E}A,{now.voltage_v:+.6E}V,+1.0E+00s"

    commands = {
        **settings(panel),
        **output(panel),
        **protection(panel, always_armed=True),
        **front_panel(panel),
        'FORM:ELEM "READ"': lambda: reading_only.append(True),
        r"MEAS:VOLT\?": partial(measure, "voltage_v"),
        r"MEAS:CURR\?": partial(measure, "current_a"),
        r"OUTP:PROT:TRIP\?": lambda: "OVP" if panel.output().tripped else "NONE",
    }
    return with_errors("KEITHLEY INSTRUMENTS,MODEL 2280S-32-6,4000001,01.06", commands)


def unknown_supply(circuit, panel):
    commands = {**selection(panel), **settings(panel), **output(panel, "OUTP:STAT")}
    return ScpiInstrument("Acme,PS-2", commands | front_panel(panel))


class Korad(ScpiInstrument):
    """A KA3005P: no line ends, no commas in its identity, and its state in one raw byte."""

    def __init__(self, circuit, panel):
        commands = {
            r"VSET1:(\d\d\.\d\d)": partial(panel.set_voltage, None),
            r"ISET1:(\d\.\d{3})": partial(panel.set_limit, None),
            r"VSET1\?": lambda: f"{panel.output().voltage_v:05.2f}",
            r"ISET1\?": lambda: f"{panel.output().limit_a:05.3f}K",  # A stray sixth byte.
            r"VOUT1\?": lambda: f"{panel.measure().voltage_v:05.2f}",
            r"IOUT1\?": lambda: f"{panel.measure().current_a:05.3f}",
            r"OUT([01])": lambda word: panel.switch(None, is_on(word)),
            r"STATUS\?": lambda: bytes([panel.output().on << 6 | 0x0A]),
        }
        super().__init__("KORAD KA3005P V5.8", commands)
        panel.locked = False  # It frees its panel by itself.

    def serve(self, connection):
        while data := receive(connection):
            # A real one takes a pause for the end of a command. A busy test may shorten that.
            for command in re.findall(r"[A-Z*]+1?(?:\?|:?[\d.]+)", data.decode()):
                connection.sendall(self.answer(command)[:-1])


KORAD_PROFILE = {
    "line_feeds": False,
    "set_voltage": "VSET1:{value:05.2f}",
    "read_voltage": "VSET1?",
    "set_current": "ISET1:{value}",
    "read_current": "ISET1?",
    "measure_voltage": "VOUT1?",
    "measure_current": "IOUT1?",
    "output_on": "OUT1",
    "output_off": "OUT0",
    "read_output": "STATUS?",
    "output_bit": 6,
}
UNKNOWN_PROFILE = {
    "go_to_local": "SYST:LOC",
    "select": "INST:NSEL {channel}",
    "output_on": "OUTP:STAT 1",
    "output_off": "OUTP:STAT 0",
    "read_output": "OUTP:STAT?",
}

# Each family's stand-in, and how many channels it has.
STAND_INS = {
    "Keysight E36300": (keysight_e36300, 3),
    "Keysight E36100": (keysight_e36100, 1),
    "Keysight EDU36311A": (keysight_edu36311a, 3),
    "Rigol DP800": (VirtualDp800, 3),
    "Rigol DP900": (rigol_dp900, 3),
    "Siglent SPD3303": (siglent_spd3303x, 2),
    "R&S HMP": (rohde_hmp, 4),
    "R&S NGE": (rohde_nge, 3),
    "R&S NGL/NGM/NGU": (partial(rohde_nge, model="NGM202"), 2),
    "Keithley 2230": (keithley_2230, 3),
    "Keithley 2280S": (keithley_2280s, 1),
    "profile": (unknown_supply, 2),
}
# Models that differ from their family's stand-in, and a supply that is not quite SCPI.
VARIANTS = {
    "DP811": (rigol_dp811, 1),
    "SPD3303C": (partial(siglent_spd3303x, model="SPD3303C"), 2),
    "NGU201": (partial(rohde_nge, model="NGU201"), 1),
    "Korad": (Korad, 1),
}
PROFILES = {"profile": UNKNOWN_PROFILE, "Korad": KORAD_PROFILE}
