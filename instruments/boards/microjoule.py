"""A board that runs Microjoule's harness, with any runtime behind it."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from core.equipment import BoardFacts
from core.errors import BenchError, InputError, Message, Setting
from core.units import format_quantity
from core.workload import TensorFacts
from firmware.messages import (
    LONGEST_STOP_S,
    MAX_INPUT_PIECE_BYTES,
    MAX_TENSORS,
    MAX_WORD,
    PROTOCOL_VERSION,
    QUANTIZED_DTYPES,
    Fields,
    HelloReport,
    Kind,
    ModelStatus,
    PointReport,
    ReferenceLoad,
    ReplyStatus,
    TensorReport,
    WindowReport,
    pack_words,
)
from firmware.targets import CLOCKS_HZ, DEFAULT_BAUD
from instruments.boards.board import (
    Abilities,
    Board,
    Handshake,
    MarkerStyle,
    NoModelError,
    OperatingPoint,
    Run,
    RunTimer,
    SilentBoardError,
    SleepError,
    describe_chip,
    input_bytes,
    read_signature,
    require_count,
)
from instruments.boards.exchange import Exchanger
from instruments.links.link import BITS_PER_BYTE, SerialLink

_Report = TypeVar("_Report")

_FAST_INPUT_BYTES = 3000  # A smaller input gains less than agreeing on a rate costs.
_MODEL_PROBLEMS = {
    ModelStatus.ABSENT: Message(
        "The board's firmware holds no model. Flash one, with ", Setting("flash"), "."
    ),
    ModelStatus.DAMAGED: (
        "The model in the board's flash is damaged, or was made for another version of its "
        "runtime. Flash it again."
    ),
    ModelStatus.TOO_LARGE: "The model needs more RAM than the board's firmware gives it.",
    ModelStatus.FAILED: (
        f"The board's runtime could not start its model. It may have up to {MAX_TENSORS} inputs "
        "and as many outputs, of integers or float32, and needs enough memory and all of its "
        "operators linked in."
    ),
}
_REFUSALS: dict[int, str] = {
    ReplyStatus.OUT_OF_ORDER: "Another program seems to be talking to the board. Close it.",
    ReplyStatus.NO_INPUT: "The board has no input to run on. Send one first.",
    ReplyStatus.MODEL_FAILED: "The board's runtime reported an error during the inference.",
    ReplyStatus.UNTIMED: (
        "The board's cycle counter stood still or disagreed with its SysTick timer, so the run "
        "has no time. Detach any debugger, and check that the runtime neither sleeps nor changes "
        "either of the two."
    ),
}


class MicrojouleBoard(Board):
    abilities = Abilities(
        describes_model=True,
        times_each_inference=True,
        batches=True,
        takes_settings=True,
        idles=True,
        sleeps=True,
        can_be_flashed=True,
    )
    default_baud = DEFAULT_BAUD

    def __init__(self, link: SerialLink, baud: int, timeout_s: float) -> None:
        self._link = link
        self._baud = baud
        self._timeout_s = timeout_s
        self._exchanger = Exchanger(link, baud)
        self._hello: HelloReport | None = None
        self._timer = RunTimer()

    def handshake(self) -> Handshake:
        self._hello = None
        hello = self._ask(Kind.HELLO, b"", _read_hello)
        if hello.model_status != ModelStatus.OK:
            raise NoModelError(_MODEL_PROBLEMS[hello.model_status])
        self._hello = hello
        self._timer = _run_timer(hello)
        return Handshake(
            facts=_board_facts(hello),
            marker=MarkerStyle.HIGH,
            abilities=self.abilities,
            inputs=tuple(map(_tensor_facts, hello.inputs)),
            outputs=tuple(map(_tensor_facts, hello.outputs)),
            output_channels=tuple(tensor.channels for tensor in hello.outputs),
            stateful=hello.stateful,
            model_md5=read_signature(hello.model_md5),
            quantization_known=all(
                tensor.scale > 0 or tensor.dtype not in QUANTIZED_DTYPES
                for tensor in hello.inputs + hello.outputs
            ),
            weights_bytes=hello.weights_bytes or None,
            activations_bytes=hello.activations_bytes or None,
            macs=hello.macs or None,
        )

    def answers(self, timeout_s: float) -> bool:
        try:
            self._exchanger.ask(Kind.HELLO, b"", timeout_s, max_silences=1)
        except SilentBoardError:
            return False
        return True

    def configure(self, point: OperatingPoint) -> BoardFacts:
        hello = self._last_hello()
        wanted = (round(point.clock_hz), point.regulator == "smps", point.instruction_cache)
        found = self._ask(Kind.CONFIGURE, pack_words(*wanted), PointReport.read)
        self._hello = replace(hello, point=found)
        self._timer = _run_timer(self._hello)
        reached = (found.clock_hz, found.smps, found.instruction_cache)
        if reached != wanted:
            hint = (
                " Only chips whose name ends in Q have an SMPS." if wanted[1] > found.smps else ""
            )
            raise BenchError(
                f"The board was asked for {_describe(*wanted)}, "
                f"but runs at {_describe(*reached)}.{hint}"
            )
        return _board_facts(self._hello)

    def load_input(self, *values: NDArray[Any]) -> None:
        hello = self._last_hello()
        wanted, channels = map(_tensor_facts, hello.inputs), (t.channels for t in hello.inputs)
        data = b"".join(input_bytes(values, [*wanted], [*channels]))
        fast = self._exchanger.at_fast_baud(hello.point.clock_hz, self._timeout_s)
        with fast if len(data) >= _FAST_INPUT_BYTES else nullcontext():
            for offset in range(0, len(data), MAX_INPUT_PIECE_BYTES):
                piece = data[offset : offset + MAX_INPUT_PIECE_BYTES]
                self._ask(Kind.INPUT, pack_words(offset) + piece, Fields.rest)

    def run(self, count: int, quiet_s: float, *, keep_state: bool = False) -> Run:
        require_count(count)
        hello = self._last_hello()
        request = pack_words(count, _microseconds(quiet_s), keep_state)
        output_bytes = sum(tensor.size_bytes for tensor in hello.outputs)
        reply_s = output_bytes * BITS_PER_BYTE / self._baud
        busy_s = self._timer.allowance_s(count) + 2 * (quiet_s + reply_s)
        started_s = time.monotonic()
        window = self._ask(Kind.INFER, request, WindowReport.read, busy_s)
        self._timer.note(count, time.monotonic() - started_s)
        if len(window.output) != output_bytes:
            raise BenchError(
                f"The board sent an output of {len(window.output):,} bytes "
                f"after announcing {output_bytes:,}."
            )
        # The total has 64 bits and a layer's count 32, so a layer that overflowed shows here.
        layers_add_up = 0 <= window.cycles - sum(window.layer_cycles) <= MAX_WORD
        data = Fields(window.output)
        return Run(
            count=count,
            outputs=tuple(
                np.frombuffer(
                    data.take(tensor.size_bytes), np.dtype(tensor.dtype).newbyteorder("<")
                )
                for tensor in hello.outputs
            ),
            duration_s=window.cycles / hello.point.clock_hz,
            cycles=window.cycles,
            window_cycles=window.window_cycles,
            layer_cycles=np.array(window.layer_cycles if layers_add_up else (), np.int64),
            layer_ids=window.operator_indices if layers_add_up else (),
        )

    def run_load(self, load: ReferenceLoad, duration_s: float, quiet_s: float) -> float:
        clock_hz = self._last_hello().point.clock_hz
        request = pack_words(load, max(_microseconds(duration_s), 1), _microseconds(quiet_s))
        busy_s = RunTimer.MARGIN * duration_s + 2 * quiet_s
        return self._ask(Kind.LOAD, request, WindowReport.read, busy_s).window_cycles / clock_hz

    def sleep(self, duration_s: float) -> float:
        if not 0 < duration_s <= LONGEST_STOP_S:
            raise InputError(f"The board sleeps for up to {LONGEST_STOP_S} s, not {duration_s} s.")
        clock_hz = self._last_hello().point.clock_hz
        # Without its crystal, the chip's timer may be a tenth slow.
        busy_s = 2.2 * duration_s
        request = pack_words(_microseconds(duration_s))
        return self._ask(Kind.SLEEP, request, WindowReport.read, busy_s).window_cycles / clock_hz

    def peak_stack_bytes(self) -> int:
        return self._ask(Kind.STACK, b"", Fields.number)

    def close(self) -> None:
        self._link.close()

    def _last_hello(self) -> HelloReport:
        if self._hello is None:
            raise BenchError("The board has not completed its handshake.")
        return self._hello

    def _ask(
        self, kind: Kind, payload: bytes, read: Callable[[Fields], _Report], busy_s: float = 0
    ) -> _Report:
        reply = self._exchanger.ask(kind, payload, self._timeout_s + busy_s)
        if reply.status == ReplyStatus.NOT_ASLEEP:
            raise SleepError(
                "The chip did not stay in Stop 2. Detach any debugger, switch the board off and "
                "on, and check that your own set-up leaves no other source of wake-ups."
            )
        if reply.status != ReplyStatus.OK:
            fallback = f"The board refused a request to {kind.name} with status {reply.status}."
            raise BenchError(_REFUSALS.get(reply.status, fallback))
        try:
            return read(Fields(reply.payload))
        except ValueError as error:
            raise BenchError(f"The board's reply to {kind.name} is wrong: {error}.") from error


def _read_hello(fields: Fields) -> HelloReport:
    version = fields.number()
    if version != PROTOCOL_VERSION:
        raise BenchError(
            f"The board speaks protocol version {version}, and this program version "
            f"{PROTOCOL_VERSION}. Flash it again, or rebuild it after `microjoule harness`."
        )
    return HelloReport.read(fields)


def _run_timer(hello: HelloReport) -> RunTimer:
    """Allows a first inference far more cycles than any runtime takes for a model of its size."""
    cycles = RunTimer.FIRST_INFERENCE_S * max(CLOCKS_HZ)
    if hello.macs and hello.activations_bytes:
        cycles = min(cycles, 500 * hello.macs + 5000 * hello.activations_bytes)
    return RunTimer(cycles / hello.point.clock_hz)


def _microseconds(duration_s: float) -> int:
    if not 0 <= duration_s * 1e6 <= MAX_WORD:
        raise InputError(f"The board can wait for up to {MAX_WORD // 10**6} s, not {duration_s} s.")
    return round(duration_s * 1e6)


def _describe(clock_hz: int, smps: bool, instruction_cache: bool) -> str:
    regulator, cache = "SMPS" if smps else "LDO", "on" if instruction_cache else "off"
    return f"{format_quantity(clock_hz, 'Hz')} on the {regulator} with the cache {cache}"


def _tensor_facts(tensor: TensorReport) -> TensorFacts:
    size = tensor.size_bytes // np.dtype(tensor.dtype).itemsize
    return TensorFacts((size,), tensor.dtype, tensor.scale or 1.0, tensor.zero_point)


def _board_facts(hello: HelloReport) -> BoardFacts:
    return replace(
        describe_chip(hello.id_code & 0xFFF),
        name=hello.board or None,
        protocol="microjoule",
        protocol_version=PROTOCOL_VERSION,
        chip_uid=hello.uid.hex(),
        clock_hz=float(hello.point.clock_hz),
        clock_locked=hello.point.clock_locked,
        regulator="smps" if hello.point.smps else "ldo",
        instruction_cache=hello.point.instruction_cache,
        cache_ways=hello.point.cache_ways,
        runtime=hello.runtime or None,
        model_sha256=hello.model_sha256.hex() if any(hello.model_sha256) else None,
        firmware_sha256=hello.firmware_sha256.hex() if any(hello.firmware_sha256) else None,
        flash_capacity_bytes=hello.flash_bytes or None,
    )
