"""Each scope family's commands, written from its documentation and not from the driver's rows."""

import struct
from functools import partial
from types import SimpleNamespace

import numpy as np

from instruments.virtual.dho800 import VirtualDho800, number_setting, setup_commands
from instruments.virtual.scope_panel import TriggerStatus
from instruments.virtual.scpi_instrument import NUMBER, SWITCH, ScpiInstrument, block, is_on
from tests.instruments.pacing import PacedInstrument

SCALES = {"": 1, "K": 10**3, "M": 10**6}


def shared(panel, channel, switch, coupling, probe, scale, offset, offset_sign, time_scale):
    def of(number):
        return panel.inputs[int(number)]

    return {
        r"\*RST": panel.reset,
        f"{switch} {SWITCH}": lambda n, word: setattr(of(n), "on", is_on(word)),
        f"{channel}:{coupling[0]} (\\w+)": lambda n, to: setattr(
            of(n), "direct", to == coupling[1]
        ),
        rf"{channel}:{coupling[0]}\?": lambda n: coupling[1] if of(n).direct else "AC",
        **number_setting(f"{channel}:{probe}", of, "probe"),
        rf"{channel}:{probe}\?": lambda n: f"{panel.probe_factor(int(n)):.6E}",
        **number_setting(f"{channel}:{scale}", of, "scale_v"),
        **number_setting(f"{channel}:{offset}", of, "centre_v", offset_sign),
        **number_setting(time_scale, lambda: panel, "time_scale_s"),
    }


def setter(owner, name, convert=int):
    return lambda value: setattr(owner, name, convert(value))


def ignore():
    return None


def status(panel, *words):
    return lambda: dict(zip(TriggerStatus, (*words, "Roll"), strict=True))[panel.acquisition()]


def trigger_mode(panel, rolls):
    """A Siglent is recalled to roll unasked at a slow time base, and to stay so once it does."""

    def set_mode():
        if panel.acquisition() is not TriggerStatus.ROLLING:
            panel.rolls = rolls
        panel.run()

    return set_mode


def set_depth_while_running(panel):
    def set_depth(number, prefix):
        if panel.acquisition() is TriggerStatus.STOPPED:
            raise ValueError("The depth cannot change while it is stopped.")
        panel.depth = int(float(number) * SCALES[prefix])

    return set_depth


def codes(divisions, per_division, dtype, middle=0, step=1):
    limits = np.iinfo(dtype)
    rounded = np.rint(divisions * per_division / step) * step + middle
    return rounded.clip(limits.min, limits.max).astype(dtype).tobytes()


class Dho1000(VirtualDho800):
    model = "DHO1074"


class Mso5000(VirtualDho800):
    model = "MSO5074"
    codes_per_division, middle_code = 25, 127
    has_automatic_roll = False

    def codes(self, divisions):
        return np.frombuffer(codes(divisions, 25, "u1", 127), "u1")


class Ds1000z(Mso5000):
    """It drops a setting that comes while it is busy with another. A query waits for that one."""

    model = "DS1104Z"
    busy = False

    def answer(self, line):
        was_busy, self.busy = self.busy, "?" not in line and " " in line
        if was_busy and self.busy:
            self.errors.append(f"-1, Dropped {line}")
            return b""
        return super().answer(line)

    def depths(self, channels_on):
        return [12 * 10**power // {1: 1, 2: 2}.get(channels_on, 4) for power in range(3, 7)]


class UsbLink:
    """A DS1000Z on USB: every read is a request, and each request gets the reply from its start."""

    address = "USB0::0x1AB1::0x04CE::DS1ZA1::INSTR"

    def __init__(self, instrument):
        self._instrument, self._reply = instrument, b""

    def write(self, data):
        self._reply = self._instrument.answer(data.decode().strip())

    def read_exactly(self, count):
        return self._reply[:count]

    def read_message(self):
        return self._reply

    read_line = read_message

    def reconnect(self):
        self._reply = b""

    close = reconnect


def siglent_xe(panel, seed):
    def single():
        panel.force() if panel.acquisition() is TriggerStatus.WAITING else panel.arm()

    headers = SimpleNamespace(on=True)
    commands = {
        **shared(panel, r"C(\d)", r"C(\d):TRA", ("CPL", "D1M"), "ATTN", "VDIV", "OFST", -1, "TDIV"),
        "CHDR OFF": lambda: setattr(headers, "on", False),
        r"BANDWIDTH_LIMIT C\d,ON": ignore,
        r"MEMORY_SIZE ([\d.]+)([KM])": set_depth_while_running(panel),
        r"TRSE EDGE,SR,C(\d),HT,OFF": setter(panel, "trigger_channel"),
        r"C\d:TRSL POS": ignore,
        rf"C\d:TRLV {NUMBER}": setter(panel, "trigger_level_v", float),
        "TRMD AUTO": trigger_mode(panel, rolls=True),
        "TRMD NORM": trigger_mode(panel, rolls=False),
        "TRMD SINGLE": single,
        "STOP": panel.stop,
        r"SAST\?": lambda: "SAST " * headers.on + status(panel, "Stop", "Arm", "Ready", "Trig'd")(),
        "WFSU SP,0,NP,0,FP,0": ignore,
        r"SARA\?": lambda: f"{1e-3 / panel.interval_s:g}kSa/s",
        r"C(\d):WF\? DAT2": lambda n: (
            b"DAT2," + block(codes(panel.divisions(int(n)), 25, "i1")) + b"\n"
        ),
    }
    return PacedInstrument("Siglent Technologies,SDS1204X-E,SDS1E0001,7.6.1.15", commands, 0.045)


def siglent_hd(panel, seed, model="SDS814X HD", stated_codes=7680, step=16):
    """With the firmware that counts samples in its header, and sends short chunks."""
    transfer = SimpleNamespace(source=1, width="BYTE", first=0, points=0)

    def description():
        channel, data = panel.inputs[transfer.source], bytearray(b"WAVEDESC".ljust(346, b"\0"))
        factor = panel.probe_factor(transfer.source)
        struct.pack_into("<h", data, 32, transfer.width == "WORD")
        struct.pack_into(
            "<fff", data, 156, channel.scale_v / factor, -channel.centre_v / factor, stated_codes
        )
        struct.pack_into("<fd", data, 176, panel.interval_s, panel.delay_s)
        struct.pack_into("<f", data, 328, factor)
        return block(bytes(data))

    def data():
        chunk = panel.divisions(transfer.source)[transfer.first :][: min(transfer.points, 6000)]
        count = len(chunk) if len(chunk) == transfer.points else 2 * len(chunk)
        return b"#9%09d%s\n" % (count, codes(chunk, 7680, "<i2", step=step))

    channel = r"CHAN(\d)"
    commands = {
        **shared(
            panel,
            channel,
            channel + ":SWIT",
            ("COUP", "DC"),
            "PROB",
            "SCAL",
            "OFFS",
            -1,
            "TIM:SCAL",
        ),
        f"{channel}:PROB {NUMBER}": lambda *_: None,
        f"{channel}:PROB VALUE,{NUMBER}": lambda n, to: setattr(
            panel.inputs[int(n)], "probe", float(to)
        ),
        r"CHAN\d:BWL 20M": ignore,
        r"ACQ:MDEP (\d+)([KM])": set_depth_while_running(panel),
        "TRIG:TYPE EDGE": ignore,
        r"TRIG:EDGE:SOUR C(\d)": setter(panel, "trigger_channel"),
        "TRIG:EDGE:SLOP RISING": ignore,
        f"TRIG:EDGE:LEV {NUMBER}": setter(panel, "trigger_level_v", float),
        "TRIG:MODE AUTO": trigger_mode(panel, rolls=True),
        "TRIG:MODE NORMAL": trigger_mode(panel, rolls=False),
        "TRIG:MODE SINGLE": panel.arm,
        "TRIG:MODE FTRIG": panel.force,
        r"TRIG:STAT\?": status(panel, "Stop", "Arm", "Ready", "Trig'd"),
        r"WAV:SOUR C(\d)": setter(transfer, "source"),
        "WAV:WIDT (BYTE|WORD)": setter(transfer, "width", str),
        r"WAV:STAR (\d+)": setter(transfer, "first"),
        r"WAV:POIN (\d+)": setter(transfer, "points"),
        r"WAV:PRE\?": description,
        r"ACQ:POIN\?": lambda: f"{panel.depth:.2E}",
        r"WAV:MAXP\?": lambda: "5000000",
        r"WAV:DATA\?": data,
    }
    identity = f"Siglent Technologies,{model},SDS080001,3.8.12.1.1.3.8"
    return PacedInstrument(identity, commands, 0.005)


def infiniivision(panel, seed):
    """Its first preamble is a bare +0."""
    held = SimpleNamespace(
        source=1, form="BYTE", order="MSBF", arming=False, armed=True, asked=False
    )

    def single():
        held.arming = True
        panel.arm()

    def arm_event():
        if held.arming and panel.acquisition() in (TriggerStatus.WAITING, TriggerStatus.TRIGGERED):
            held.arming, held.armed = False, True
        armed, held.armed = held.armed, False
        return f"+{armed:d}"

    def preamble():
        channel, first, held.asked = panel.inputs[held.source], not held.asked, True
        if first:
            return "+0"
        code_v = channel.scale_v / 6400
        across = f"+1,+0,+{panel.depth},+1,{panel.interval_s:+.8E},-1E-3,+0"
        return f"{across},{code_v:+.8E},{channel.centre_v:+.8E},+32768"

    def data():
        dtype = {"WORD": "<u2" if held.order == "LSBF" else ">u2"}[held.form]
        return block(codes(panel.divisions(held.source), 6400, dtype, 32768, step=256))

    channel = r"CHAN(\d)"
    commands = {
        **shared(
            panel, channel, channel + ":DISP", ("COUP", "DC"), "PROB", "SCAL", "OFFS", 1, "TIM:SCAL"
        ),
        **setup_commands(panel),
        **number_setting("TIM:POS", lambda: panel, "delay_s"),
        r"CHAN\d:BWL 1|WAV:POIN:MODE RAW|WAV:UNS 1": ignore,
        "TRIG:MODE EDGE|TRIG:EDGE:SLOP POS|TRIG:SWE NORM": ignore,
        r"WAV:POIN (\d+)": setter(panel, "depth"),
        r"TRIG:EDGE:SOUR CHAN(\d)": setter(panel, "trigger_channel"),
        f"TRIG:EDGE:LEV {NUMBER}": setter(panel, "trigger_level_v", float),
        "STOP": panel.stop,
        "SING": single,
        "TRIG:FORC": panel.force,
        r"AER\?": arm_event,
        r"OPER:COND\?": status(panel, "+4128", "+4136", "+4136", "+4136"),
        r"WAV:SOUR CHAN(\d)": setter(held, "source"),
        "WAV:FORM (BYTE|WORD)": setter(held, "form", str),
        "WAV:BYT (LSBF|MSBF)": setter(held, "order", str),
        r"WAV:PRE\?": preamble,
        r"WAV:DATA\?": data,
    }
    return ScpiInstrument("KEYSIGHT TECHNOLOGIES,DSO-X 3024T,MY0001,07.20.2017102614", commands)


def tektronix(panel, model, probe, depth):
    held = SimpleNamespace(source=1, encoding="RIB", first=1, last=1000, headers=True)

    def set_time_scale(text):
        steps = [digit * 10.0**power for digit in (1, 2, 4) for power in range(-9, 2)]
        panel.time_scale_s = min(steps, key=lambda step: abs(step - float(text)))

    def curve():
        divisions = panel.divisions(held.source)[held.first - 1 : held.last]
        return block(codes(divisions, 6400, "<i2" if held.encoding == "SRI" else ">i2", step=256))

    commands = {
        **shared(
            panel, r"CH(\d)", r"SEL:CH(\d)", ("COUP", "DC"), probe, "SCA", "OFFS", 1, "HOR:SCA"
        ),
        **number_setting("HOR:DELAY:TIME", lambda: panel, "delay_s"),
        **depth,
        r"\*LRN\?": lambda: f":CH1:COUP {'DC' if panel.inputs[1].direct else 'AC'}",
        r"CH(\d):PRO:GAIN\?": lambda n: f"{1 / panel.probe_factor(int(n)):.4E}",
        f"HOR:SCA {NUMBER}": set_time_scale,
        "HEADER 0": lambda: setattr(held, "headers", False),
        r"CH\d:BAN 20E6|HOR:DEL:MOD ON|ACQ:STOPA SEQ|DAT:WID 2": ignore,
        "TRIG:A:TYP EDGE|TRIG:A:EDGE:SLO RISE|TRIG:A:MOD NORM": ignore,
        r"HOR:RECO\?": lambda: ":HORIZONTAL:RECORDLENGTH " * held.headers + str(panel.depth),
        r"TRIG:A:EDGE:SOU CH(\d)": setter(panel, "trigger_channel"),
        rf"TRIG:A:LEV:CH\d {NUMBER}": setter(panel, "trigger_level_v", float),
        "ACQ:STATE RUN": panel.arm,
        "TRIG FORC": panel.force,
        r"TRIG:STATE\?": status(panel, "SAVE", "ARMED", "READY", "TRIGGER"),
        r"ACQ:STATE\?": status(panel, "0", "1", "1", "1"),
        r"DAT:SOU CH(\d)": setter(held, "source"),
        "DAT:ENC (SRI|RIB)": setter(held, "encoding", str),
        r"DAT:STAR (\d+)": setter(held, "first"),
        r"DAT:STOP (\d+)": setter(held, "last"),
        r"WFMO:YMULT\?": lambda: f"{panel.inputs[held.source].scale_v / 6400:.6E}",
        r"WFMO:YOFF\?": lambda: "0.0E+0",
        r"WFMO:YZERO\?": lambda: f"{panel.inputs[held.source].centre_v:.6E}",
        r"WFMO:XINCR\?": lambda: f"{panel.interval_s:.4E}",
        r"CURV\?": curve,
    }
    return ScpiInstrument(f"TEKTRONIX,{model},C000001,CF:91.1CT FV:v1.14", commands)


def tektronix_mdo(panel, seed):
    return tektronix(panel, "MDO3102", "PRO:GAIN", {r"HOR:RECO (\d+)": setter(panel, "depth")})


def tektronix_mso(panel, seed):
    depth = {
        r"HOR:MODE MAN|HOR:MODE:SAMPLER [\d.E+]+": ignore,
        r"HOR:MODE:RECO (\d+)": setter(panel, "depth"),
    }
    return tektronix(panel, "MSO54", "PROBEF:EXTA", depth)


# Each family's stand-in, and the divisions across its screen.
STAND_INS = {
    "Rigol DS1000Z": (Ds1000z, 12),
    "Rigol MSO5000": (Mso5000, 10),
    "Rigol DHO800/900": (VirtualDho800, 10),
    "Rigol DHO1000/4000": (Dho1000, 10),
    "Siglent X-E": (siglent_xe, 14),
    "Siglent HD": (siglent_hd, 10),
    "Siglent SDS2000X Plus": (
        partial(siglent_hd, model="SDS2104X Plus", stated_codes=30, step=256),
        10,
    ),
    "Keysight InfiniiVision": (infiniivision, 10),
    "Tektronix MDO3000/4000": (tektronix_mdo, 10),
    "Tektronix MSO 2/4/5/6": (tektronix_mso, 10),
}
