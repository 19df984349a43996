"""A real Cortex-M33 faults on some unaligned accesses that the emulator lets through."""

import struct

import numpy as np
import pytest
from unicorn import UC_HOOK_MEM_READ, UC_HOOK_MEM_WRITE
from unicorn.arm_const import UC_ARM_REG_PC

from firmware.image import build_image
from firmware.targets import DEFAULT_TARGET
from instruments.virtual.chip.core import Bus, Core
from tests.firmware.emulated import board_on, powered_link
from tests.firmware.runtime.cases.case import write_case
from tests.firmware.runtime.cases.catalogue import CASES, INTRICATE
from tests.firmware.runtime.oracle import as_arrays, clear_it_state, noise


def needs_alignment(halfword):
    """LDM and STM, their wide forms with LDRD and STRD, and the FPU's loads and stores."""
    return halfword & 0xF000 == 0xC000 or halfword & 0xFE00 in (0xE800, 0xEC00)


def watch_alignment(core):
    """The addresses of the instructions that would have faulted, as they run."""
    faults = set()

    def on_access(engine, access, address, size, value, _):
        if size >= 4 and address % 4:
            at = engine.reg_read(UC_ARM_REG_PC)
            if needs_alignment(int.from_bytes(engine.mem_read(at, 2), "little")):
                faults.add(at)
        clear_it_state(engine)

    core._engine.hook_add(UC_HOOK_MEM_READ | UC_HOOK_MEM_WRITE, on_access)
    core._engine.ctl_flush_tb()
    return faults


@pytest.mark.parametrize(
    ("instruction", "faults"),
    [("0168", False), ("06c8", True), ("d0e90012", True), ("90ed000a", True)],
    ids=["ldr", "ldm", "ldrd", "vldr"],
)
def test_the_watch_sees_what_would_fault(instruction, faults):
    code = bytes.fromhex(f"4ff00050 0130 {instruction} 30bf")  # From 0x20000001, and then sleep.
    core = Core(DEFAULT_TARGET, struct.pack("<II", 0x2000_1000, 0x0800_0009) + code, Bus())
    found = watch_alignment(core)
    core.run(10)
    assert bool(found) == faults


@pytest.mark.slow
@pytest.mark.parametrize(("add_layers", "dtype"), CASES)
def test_no_kernel_or_request_would_fault(tmp_path, add_layers, dtype):
    for seed in range(4 if add_layers in INTRICATE else 1):
        path = write_case(tmp_path / "model.tflite", add_layers, dtype, seed)
        link = powered_link(build_image(path).data)
        faults = watch_alignment(link.chip._machine._core)
        board = board_on(link)
        board.handshake()
        board.load_input(*as_arrays(noise(path, np.random.default_rng(seed), 1)[0]))
        board.run(1, 0)
        assert not faults
