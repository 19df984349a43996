"""A stand-in for a board with MLPerf Tiny firmware. It speaks the protocol, and runs no model."""

from dataclasses import replace

from instruments.simulated import SIMULATED_SERIAL
from instruments.virtual.chip.activity import ChipActivity, ChipState, Work
from instruments.virtual.chip.chip import VirtualChip

_BUFFER_BYTES = 27_648
_LONGEST_COMMAND = 80
_DEFAULT_WARMUPS = 10
_LOW_PULSE_S = 1.3e-6  # As in ST's images.


class MlperfChip(VirtualChip):
    """Serves in place of an EmulatedChip. Its scores are the first bytes of its input."""

    def __init__(
        self,
        model_id: str = "kws01",
        classes: int = 12,
        inference_s: float = 0.029,
        *,
        energy_mode: bool = False,
    ) -> None:
        self.state = ChipState(Work.OFF)
        self.input = bytearray()
        self.clock_s = 0.0
        self._model_id = model_id
        self._classes = classes
        self._inference_s = inference_s
        self._energy_mode = energy_mode
        self._byte_s = 10 / (9_600 if energy_mode else 115_200)
        # The firmware polls its UART, so it never sleeps.
        self._waiting = ChipState(Work.LOOP, energy_mode, 160e6, 1, True, True)
        self._command = ""
        self._expected_bytes = 0
        self._activities: list[ChipActivity] = []

    def power_on(self) -> list[ChipActivity]:
        self.state = self._waiting
        self.input, self.clock_s, self._command, self._expected_bytes = bytearray(), 0.0, "", 0
        self._print(f"m-timestamp-mode-{'energy' if self._energy_mode else 'performance'}")
        self._timestamp()
        self._print("m-init-done", "m-ready")
        return self.receive(b"")

    def receive(self, data: bytes) -> list[ChipActivity]:
        *commands, self._command = (self._command + data.decode("latin-1")).split("%")
        for command in commands:
            if self.state.work is Work.OFF:
                break
            self._spend((len(command) + 1) * self._byte_s, self._waiting)
            words = command[:_LONGEST_COMMAND].split(" ")
            if not any(words):
                self.power_off()  # The real parser follows a null pointer.
                break
            self._carry_out(*words)
            self._print("m-ready")
        activities, self._activities = self._activities, []
        return activities

    def _carry_out(self, *words: str) -> None:
        match words:
            case ["name"]:
                self._print(f"m-name-dut-[{SIMULATED_SERIAL}]")
            case ["profile"]:
                self._print("m-profile-[ULPMark for tinyML Firmware V0.0.1]")
                self._print(f"m-model-[{self._model_id}]")
            case ["timestamp"]:
                self._timestamp()
            case ["results"]:
                self._print_results()
            case ["db", "load", size] if size.isdigit():
                self._expect(int(size))
            case ["db", digits]:
                self._store(digits)
            case ["infer", *numbers] if all(number.isdigit() for number in numbers):
                self._infer(*map(int, numbers[:2]))
            case _:
                self._print(f"e-[Unknown command: {words[0]}]")

    def _expect(self, size_bytes: int) -> None:
        self.input, self._expected_bytes = bytearray(), size_bytes
        if size_bytes > _BUFFER_BYTES:
            self._print(f"Supplied buffer size {size_bytes} exceeds maximum of {_BUFFER_BYTES}")
        else:
            self._print(f"m-[Expecting {size_bytes} bytes]")

    def _store(self, digits: str) -> None:
        try:
            self.input += bytes.fromhex(digits)
        except ValueError:
            self._print("e-[Invalid hex digits]")
        if len(self.input) == self._expected_bytes:
            self._print("m-load-done")

    def _infer(self, count: int = 1, warmups: int = _DEFAULT_WARMUPS) -> None:
        if count == 0:
            self._print("e-[Inference iterations must be >0]")
            return
        inferring = replace(self._waiting, work=Work.INFERENCE)
        self._print(f"m-warmup-start-{warmups}")
        self._spend(warmups * self._inference_s, inferring)
        self._print("m-warmup-done", f"m-infer-start-{count}")
        self._timestamp()
        self._spend(count * self._inference_s, inferring)
        self._timestamp()
        self._print("m-infer-done")
        self._print_results()

    def _print_results(self) -> None:
        scores = memoryview(self.input[: self._classes].ljust(self._classes, b"\0")).cast("b")
        self._print(f"m-results-[{','.join(f'{(score + 128) / 256:.3f}' for score in scores)}]")

    def _timestamp(self) -> None:
        if self._energy_mode:
            self._spend(_LOW_PULSE_S, replace(self._waiting, marker=False))
        else:
            self._print(f"m-lap-us-{round(self.clock_s * 1e6) % 2**32}")

    def _print(self, *lines: str) -> None:
        """Printing blocks, as it does in most ports."""
        for line in lines:
            text = f"{line}\r\n".encode("latin-1")
            self._spend(len(text) * self._byte_s, self._waiting, text)

    def _spend(self, duration_s: float, state: ChipState, sent: bytes = b"") -> None:
        self.clock_s += duration_s
        self._activities.append(ChipActivity(duration_s, state, sent, self._byte_s))
