"""ST's power monitors and a Joulescope's driver object, written from their documentation."""

import re
import threading
import time
from contextlib import suppress
from functools import partial

import numpy as np

from instruments.virtual.port import receive


class StPowerMonitor:
    """An X-NUCLEO-LPM01A or an STLINK-V3PWR, with the settings that its last user left."""

    def __init__(self, circuit, v3pwr, *, firmware="1.0.6", busy_s=0.0):
        self._circuit, self._v3pwr, self._firmware = circuit, v3pwr, firmware
        self.settings = {"freq": "1k", "format": "ascii_dec", "acqtime": "10", "pwr": "auto"}
        self.settings |= {"output": "energy", "pwrend": "off"}
        self.ignores_rate = False
        self.in_error = True  # After an over-current, until its status has been asked for.
        self.host_has_control = self.calibrated = False
        self.output_error = 0.0  # Of the voltage, as a fraction.
        self.event_edge = -1  # Which edge of D7 it reports is not known.
        self.skips_samples = 0  # A V3PWR leaves this many out once, to calibrate itself.
        self._busy_s, self._busy_until_s = busy_s, 0.0
        self._millivolts, self._refusals = 3000, 0 if v3pwr else 1
        self._stopping, self._streamer = threading.Event(), None

    def serve(self, connection):
        connection.sendall(b"\0PowerShield starting\r\n")
        unread = b""
        try:
            while data := receive(connection):
                *lines, unread = (unread + data).split(b"\r\n" if self._v3pwr else b"\n")
                for line in lines:
                    self._obey(connection, line.decode())
        finally:
            self._stop()

    def _obey(self, connection, line):
        if self._streamer and line != "stop":
            return  # What a real one does with other commands then is not documented.
        streamed = self._stop()
        reply = self._reply(line) if time.monotonic() >= self._busy_until_s else f"error {line}"
        prompt, end = ("stlp > ", "\r\n\r\n") if self._v3pwr else ("\r\nPowerShield > ", "\r\n")
        summary = "summary beg\r\n1000-08\r\n2000-05\r\nsummary end\r\n" * streamed
        completed = f"{prompt}Acquisition completed{end}" * (streamed and not self._v3pwr)
        connection.sendall(f"{summary}{prompt}{reply}{end}{completed}".encode())
        if streamed and self.settings["pwrend"] == "off":
            self._power(False)
        if reply == "ack start":
            if self.settings["pwr"] == "auto":
                self._power(True)
            self._stopping.clear()
            self._streamer = threading.Thread(target=self._stream, args=(connection,), daemon=True)
            self._streamer.start()

    def _reply(self, line):
        if answer := self._answer_query(line):
            return answer
        if self.in_error and line.startswith(("pwr on", "pwr vout on", "start")):
            return f"error {line}"
        return f"{'ack' if self._carry_out(line) else 'error'} {line}"

    def _answer_query(self, line):
        if line == ("whoami" if self._v3pwr else "powershield"):
            return "ack STLINK-V3PWR 002A0031" if self._v3pwr else "ack powershield 540619864-111"
        if line == "version":
            return f"ack version: {self._firmware}"
        if line == "status":
            was_in_error, self.in_error = self.in_error, False
            return "ack status " + ("error: overcurrent" if was_in_error else "ok")
        if line == "volt get" and not self._v3pwr:
            return f"ack volt get {round(self._volts * 1000)}-03 Calibration done"
        return None

    def _carry_out(self, line):
        output = "(?: vout)?" if self._v3pwr else ""
        names = "freq|format|acqtime|trigsrc|trigdelay|output|pwrend"
        if not self._v3pwr:
            names += "|acqmode|funcmode" + "|eventsrc d7" * (self._firmware >= "1.0.6")
        if line == "htc" and self._refusals:
            self._refusals -= 1
            return False
        if line in ("htc", "hrc"):
            self.host_has_control = line == "htc"
        elif match := re.fullmatch(rf"volt{output} (\d+)m", line):
            # A V3PWR has steps of 0.1 V. This is the worse case: it takes the nearest.
            self._millivolts = round(int(match[1]), -2) if self._v3pwr else int(match[1])
            self._busy_until_s = time.monotonic() + self._busy_s
        elif match := re.fullmatch(rf"pwr{output} (on|off)", line):
            if self._firmware < "1.0.2":
                return False
            self.settings["pwr"] = match[1]
            self._power(match[1] == "on")
        elif match := re.fullmatch(rf"({names}) (\S+)", line):
            if not (match[1] == "freq" and self.ignores_rate):
                self.settings[match[1]] = match[2]
        elif line == "calib":
            self.calibrated = self.settings["pwr"] == "on" or not self._v3pwr
            return self.calibrated
        else:
            return line in ("start", "stop")
        return True

    @property
    def _volts(self):
        return self._millivolts / 1000 * (1 + self.output_error)

    def _power(self, on):
        with self._circuit.changing():
            self._circuit.source_v, self._circuit.path_closed = self._volts, on

    def _stop(self):
        streamer, self._streamer = self._streamer, None
        if streamer:
            self._stopping.set()
            streamer.join()
        return streamer is not None

    def _stream(self, connection):
        assert self.settings["acqtime"] == "inf"
        is_text = self.settings["format"] == "ascii_dec"
        rate_hz = int(self.settings["freq"].replace("k", "000"))
        zero_s, sent, stopping = self._circuit.now_s, 0, False
        self._events = 0
        with suppress(OSError):
            while not stopping:
                stopping = self._stopping.wait(0.01)
                until_s = self._circuit.now_s if stopping else self._circuit.sampled_until_s
                due = int((until_s - zero_s) * rate_hz)
                if self.skips_samples and sent and due > sent + self.skips_samples:
                    sent, self.skips_samples = sent + self.skips_samples, 0
                    connection.sendall(b"\xf0\xf3" + sent.to_bytes(4, "little") + b"\1\xff\xff")
                while sent < due:
                    if sent % 1000 == 0 and not self._v3pwr:  # Whose records may never come.
                        connection.sendall(self._timestamp(sent * 1000 // rate_hz, is_text))
                    stop = min(due, sent // 1000 * 1000 + 1000)
                    edges_s = zero_s + np.arange(sent, stop + 1) / rate_hz
                    values, _ = self._circuit.sample(edges_s)
                    if self.settings["output"] == "energy":
                        values = values * self._volts / rate_hz
                    encode = partial(self._text, edges_s) if is_text else self._binary
                    connection.sendall(encode(values))
                    sent = stop
            connection.sendall(b"end\r\n" if is_text else b"\xf0\xf4\xff\xff")

    @staticmethod
    def _timestamp(milliseconds, is_text):
        if is_text:
            return b"\0TimeStamp: %03ds %03dms, buff 00%%\r\n" % divmod(milliseconds, 1000)
        return b"\xf0\xf3" + milliseconds.to_bytes(4, "big") + b"\5\xff\xff"

    @staticmethod
    def _binary(values):
        power = np.floor(np.log(4095 / values.clip(1e-9)) / np.log(16)).astype(int)
        words = power << 12 | np.rint(values.clip(0) * 16.0**power).astype(int)
        return words.astype(">u2").tobytes()

    def _text(self, edges_s, values):
        # The pin raises an interrupt, so a pulse far shorter than a sample is seen.
        fine_s = np.linspace(edges_s[0], edges_s[-1], 2000 * len(values) + 1)
        step_s = fine_s[1] - fine_s[0]
        levels = self._circuit.sample(np.append(fine_s[0] - step_s, fine_s))[1] & 1
        events = np.flatnonzero(np.diff(levels.astype(int)) == self.event_edge) // 2000
        lines = []
        for index, value in enumerate(values.clip(1e-12)):
            for _ in range(np.count_nonzero(events == index) * ("eventsrc d7" in self.settings)):
                lines.append(f"event {self._events:02d} ris")
                self._events += 1
            digits, exponent = f"{value:.3e}".replace(".", "").split("e")
            lines.append(f"{digits}{int(exponent) - 3:+03d}")
        return "".join(f"{line}\r\n" for line in lines).encode()


class JoulescopeDriver:
    """pyjoulescope_driver.Driver with one device. Its logic inputs are never filtered.

    Below its top rate, a JS220's current and voltage leave the vendor's filter ten
    samples late.
    """

    def __init__(self, circuit=None, paths=("u/js220/000415",)):
        self._circuit, self._paths = circuit, list(paths)
        self.values, self.subscribers = {}, {}
        self.opened, self.finalized, self._enabled_us = None, False, 0
        self._stopping, self._streamer = threading.Event(), None

    def device_paths(self):
        return self._paths

    def open(self, path):
        self.opened = path
        if self._circuit:
            self._streamer = threading.Thread(target=self._stream, daemon=True)
            self._streamer.start()

    def close(self, path):
        assert path == self.opened
        self.opened = None

    def finalize(self):
        self.finalized = True
        self.unplug()

    def unplug(self):
        self._stopping.set()
        if self._streamer:
            self._streamer.join()

    def publish(self, topic, value):
        if self._circuit and topic.endswith("/ctrl"):  # It never sends what came before this.
            self._enabled_us = (int(self._circuit.now_s * 1e6) // 2000 + 1) * 2000
        self.values[self._within(topic)] = value

    def subscribe(self, topic, flags, on_message):
        assert flags == "pub"
        self.subscribers[self._within(topic)] = on_message

    def unsubscribe(self, topic, on_message):
        assert self.subscribers.pop(self._within(topic)) is on_message

    def send(self, signal, sample_id, decimate_factor, data):
        on_message = self.subscribers.get(f"s/{signal}/!data")
        if on_message and self.values.get(f"s/{signal}/ctrl"):
            message = {"sample_id": sample_id, "sample_rate": self._id_rate_hz, "data": data}
            on_message(
                f"{self.opened}/s/{signal}/!data", message | {"decimate_factor": decimate_factor}
            )

    @property
    def _id_rate_hz(self):
        return 16_000_000 if "js320" in self.opened else 2_000_000

    def _within(self, topic):
        assert topic.startswith(f"{self.opened}/")
        return topic.removeprefix(f"{self.opened}/")

    def _stream(self):
        sent, ids_per_us = 0, self._id_rate_hz // 10**6
        while not self._stopping.wait(0.01):
            due = int(self._circuit.sampled_until_s * 1e6) // 2000 * 2000
            sent, enabled_us = max(sent, self._enabled_us), self._enabled_us
            if due > sent and self.values.get("s/i/ctrl"):
                step_us = 10**6 / self.values["h/fs"]
                delay_us = 10 * step_us if "js220" in self.opened and step_us > 1 else 0
                edges_us = np.arange(sent, due + step_us / 2, step_us) - delay_us
                current_a = self._circuit.sample(edges_us / 1e6)[0].astype(np.float32)
                _, lines = self._circuit.sample(np.arange(sent, due + 1) / 1e6)
                if enabled_us != self._enabled_us:
                    continue
                for number in range(4):
                    bits = np.packbits(lines >> number & 1, bitorder="little")
                    self.send(f"gpi/{number}", sent * ids_per_us, ids_per_us, bits)
                volts = np.full_like(current_a, self._circuit.rail_v)
                for signal, values in (("i", current_a), ("v", volts)):
                    self.send(signal, sent * ids_per_us, round(step_us * ids_per_us), values)
                sent = due
