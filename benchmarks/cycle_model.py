"""Estimates a Cortex-M33's cycles from the classes of the instructions that it executes.

Each instruction takes one cycle. One more is charged for each further register of a multiple
transfer, for each taken branch, and for each load whose result is used at once. Four are charged
for each miss of the 8 KiB cache, through which the weights in flash pass too. On ST's four MLPerf
Tiny images this rule is within 5 % of silicon. Nothing confirms it for float32.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from capstone import CS_ARCH_ARM, CS_MODE_MCLASS, CS_MODE_THUMB, Cs
from unicorn import UC_HOOK_BLOCK, UC_HOOK_MEM_READ, Uc

from firmware.targets import FLASH_ADDRESS, RAM_ADDRESS
from tests.firmware.runtime.oracle import clear_it_state

LINE_BYTES = 16
SETS = 256  # Of two ways, as the firmware sets the cache up.
MISS_CYCLES = 4
_BATCH = 500_000  # Accesses that are simulated at once. Each batch starts with a cold cache.
_LOADS = ("ldr", "ldm", "pop", "vldr", "vldm", "vpop")


class CycleModel:
    """Counts the cycles beyond one for each instruction, from when it is attached."""

    def __init__(self, engine: Uc) -> None:
        self._decoder = Cs(CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_MCLASS)
        self._decoder.detail = True
        self._blocks: dict[tuple[int, int], tuple[int, bool]] = {}
        self._is_conditional = False  # Whether the running block has an IT instruction.
        self._next_address = 0
        self._cycles = 0
        self._accesses: list[tuple[int, int]] = []
        engine.hook_add(UC_HOOK_BLOCK, self._enter)
        engine.hook_add(UC_HOOK_MEM_READ, self._read, begin=FLASH_ADDRESS, end=RAM_ADDRESS - 1)
        engine.ctl_flush_tb()

    def take_extra_cycles(self) -> int:
        """Since the last call."""
        self._charge_misses()
        cycles, self._cycles = self._cycles, 0
        return cycles

    def _enter(self, engine: Uc, address: int, size: int, _: None) -> None:
        block = (address, size)
        if block not in self._blocks:
            code = list(self._decoder.disasm(bytes(engine.mem_read(address, size)), address))
            self._blocks[block] = _stalls(code), any(i.mnemonic.startswith("it") for i in code)
        stalls, self._is_conditional = self._blocks[block]
        self._cycles += stalls + (address != self._next_address)
        self._next_address = address + size
        self._accesses.append(block)
        if len(self._accesses) > _BATCH:
            self._charge_misses()

    def _read(self, engine: Uc, access: int, address: int, size: int, value: int, _: None) -> None:
        self._accesses.append((address, size))
        if self._is_conditional:
            clear_it_state(engine)

    def _charge_misses(self) -> None:
        addresses, sizes = np.array(self._accesses, np.int64).reshape(-1, 2).T
        self._accesses.clear()
        first = addresses // LINE_BYTES
        counts = (addresses + sizes - 1) // LINE_BYTES - first + 1
        lines = np.arange(counts.sum()) + np.repeat(first + counts - counts.cumsum(), counts)
        # Within a set and without repeats, a hit is the line that was used two before.
        lines = lines[np.argsort((lines % SETS).astype(np.uint8), kind="stable")]
        lines = lines[np.diff(lines, prepend=-1) != 0]
        self._cycles += MISS_CYCLES * (len(lines) - int(np.sum(lines[2:] == lines[:-2])))


def _stalls(instructions: list[Any]) -> int:
    cycles = sum(max(len(_transferred(instruction)) - 1, 0) for instruction in instructions)
    for load, following in pairwise(instructions):
        if load.mnemonic.startswith(_LOADS):
            cycles += not set(_transferred(load)).isdisjoint(following.regs_access()[0])
    return cycles


def _transferred(instruction: Any) -> list[int]:
    """The registers that a load or a store moves."""
    name, operands = instruction.mnemonic, instruction.operands
    if name.startswith(("ldm", "stm", "vldm", "vstm")):
        operands = operands[1:]
    elif name.startswith(("ldr", "str", "vldr", "vstr")):
        operands = operands[: 2 if name[3:4] == "d" else 1]
    elif not name.startswith(("push", "pop", "vpush", "vpop")):
        operands = []
    return [operand.reg for operand in operands]
