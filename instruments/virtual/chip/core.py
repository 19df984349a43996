"""A Cortex-M33 in Unicorn, with its memory and an exact instruction count."""

import ctypes
import struct
from enum import Enum, auto
from typing import Any

from unicorn import (
    UC_ARCH_ARM,
    UC_HOOK_INTR,
    UC_HOOK_TLB_FILL,
    UC_MEM_FETCH,
    UC_MODE_THUMB,
    UC_PROT_EXEC,
    UC_PROT_READ,
    UC_PROT_WRITE,
    UC_TLB_VIRTUAL,
    Uc,
    UcError,
)
from unicorn.arm_const import (
    UC_ARM_REG_BASEPRI,
    UC_ARM_REG_CPSR,
    UC_ARM_REG_LR,
    UC_ARM_REG_PC,
    UC_ARM_REG_PRIMASK,
    UC_ARM_REG_R0,
    UC_ARM_REG_SP,
    UC_CPU_ARM_CORTEX_M33,
)

from core.errors import BenchError
from firmware.targets import FLASH_ADDRESS, RAM_ADDRESS, Target
from instruments.virtual.chip.bus import Bus, ChipError

_REGISTER_REGIONS = ((0x0BFA_0000, 0x1000), (0x4000_0000, 0x1000_0000), (0xE000_0000, 0x10_0000))
_SRAM4 = (0x2800_0000, 16 * 1024)
_RETURN_ADDRESS = FLASH_ADDRESS  # Of each interrupt's handler. No code lies in the vector table.
_BRANCH_TO_SELF = b"\xfe\xe7"
_EXCEPTIONS = {
    2: "an SVC instruction, as an RTOS uses, which is not modelled",
    7: "a breakpoint",
    19: "a stack overflow",
}
_FRAME_BYTES = 32  # What the core stacks as it enters a handler.
_REGISTERS = (*range(UC_ARM_REG_R0, UC_ARM_REG_R0 + 13), UC_ARM_REG_SP, UC_ARM_REG_PC)
_IT_BITS = 0x0600_FC00


class Halt(Enum):
    LIMIT = auto()  # It has run as many instructions as it was asked to.
    WFI = auto()
    RETURN = auto()  # From an interrupt's handler.


class Core:
    def __init__(self, target: Target, image: bytes, bus: Bus) -> None:
        self._bus = bus
        self._read_error: ChipError | None = None
        self._interrupted: list[tuple[Any, int]] = []  # Saved registers, and where to go on.
        self._engine = Uc(UC_ARCH_ARM, UC_MODE_THUMB)
        self._engine.ctl_set_cpu_model(UC_CPU_ARM_CORTEX_M33)
        # This bypasses the unused memory protection unit, which makes stores seven times slower.
        self._engine.ctl_set_tlb_mode(UC_TLB_VIRTUAL)
        self._engine.hook_add(UC_HOOK_TLB_FILL, _map_page)
        self._counter, self._limit = self._find_counter()
        self._counter.value = self._counted = 0

        self._engine.mem_map(FLASH_ADDRESS, target.flash_bytes, UC_PROT_READ | UC_PROT_EXEC)
        self._engine.mem_write(FLASH_ADDRESS, image.ljust(target.flash_bytes, b"\xff"))
        self._engine.mem_map(RAM_ADDRESS, target.chip.ram_bytes, UC_PROT_READ | UC_PROT_WRITE)
        self._engine.mem_write(
            RAM_ADDRESS, b"\xa7" * target.chip.ram_bytes
        )  # No chip wakes zeroed.
        self._engine.mem_map(*_SRAM4, UC_PROT_READ | UC_PROT_WRITE)
        for base, size in _REGISTER_REGIONS:
            self._engine.mmio_map(base, size, self._read, base, self._write, base)
        self._engine.hook_add(UC_HOOK_INTR, self._fault)
        stack_top, self._next_address = struct.unpack_from("<II", image)
        self._engine.reg_write(UC_ARM_REG_SP, stack_top)

    @property
    def instructions(self) -> int:
        """Executed since reset. It is exact inside a register's handler too."""
        return self._counted + self._counter.value

    def run(self, max_instructions: int) -> Halt:
        try:
            self._engine.emu_start(self._next_address | 1, _RETURN_ADDRESS, count=max_instructions)
        except UcError as error:
            raise ChipError(f"{error} near {self.where()}") from error
        if self._read_error:
            raise self._read_error
        self._next_address = self._engine.reg_read(UC_ARM_REG_PC)
        # At the limit, the instruction that was not executed has been counted.
        at_limit = self._counter.value > self._limit.value
        self._counted += self._counter.value - at_limit
        self._counter.value = 0
        if self._next_address == _RETURN_ADDRESS and self._interrupted:
            context, self._next_address = self._interrupted.pop()
            self._engine.context_restore(context)
            return Halt.RETURN
        return Halt.LIMIT if at_limit else Halt.WFI

    def end_run(self) -> None:
        """From a register's handler: halt before the next instruction, as if at the limit."""
        self._limit.value = self._counter.value

    def call_handler(self, vector_address: int) -> None:
        """Unicorn takes no exceptions, so the handler is called as a function would be."""
        engine = self._engine
        self._interrupted.append((engine.context_save(), self._next_address))
        engine.reg_write(UC_ARM_REG_SP, engine.reg_read(UC_ARM_REG_SP) - _FRAME_BYTES & ~7)
        engine.reg_write(UC_ARM_REG_LR, _RETURN_ADDRESS | 1)
        try:
            self._next_address = int.from_bytes(engine.mem_read(vector_address, 4), "little")
        except UcError as error:
            raise ChipError(f"there is no vector at 0x{vector_address:08X}") from error

    def masked_priority(self) -> int:
        """An interrupt is taken only if its priority has a lower number than this."""
        if self._engine.reg_read(UC_ARM_REG_PRIMASK):
            return 0
        return self._engine.reg_read(UC_ARM_REG_BASEPRI) or 256

    def registers(self) -> tuple[int, ...]:
        return tuple(self._engine.reg_read_batch(_REGISTERS))

    def where(self) -> str:
        return f"0x{self._engine.reg_read(UC_ARM_REG_PC):08X}"

    def _find_counter(self) -> tuple[ctypes.c_size_t, ctypes.c_size_t]:
        """Unicorn counts instructions in C to honour a limit, but has no call that reads the count.

        A hook in Python would be ten times slower. So run to an odd limit, and see where the count
        and the limit lie side by side in the engine's state.
        """
        limit = 12_347
        self._engine.mem_map(0, 0x1000)
        self._engine.mem_write(0, _BRANCH_TO_SELF)
        self._engine.emu_start(1, _RETURN_ADDRESS, count=limit)
        self._engine.mem_unmap(0, 0x1000)
        words = (ctypes.c_size_t * 512).from_address(self._engine._uch.value)
        for index in range(len(words) - 1):
            if (words[index], words[index + 1]) == (limit + 1, limit):
                word, size = ctypes.c_size_t, ctypes.sizeof(ctypes.c_size_t)
                return word.from_buffer(words, index * size), word.from_buffer(
                    words, (index + 1) * size
                )
        raise BenchError(
            "The virtual bench cannot count instructions with this version of Unicorn."
        )

    def _read(self, engine: Uc, offset: int, size: int, base: int) -> int:
        try:
            reader = self._bus.readers.get(base + offset)
            return reader() if reader else self._bus.read_kept(base + offset, size)
        except ChipError as error:
            # Unicorn would pass it on, but then ctypes prints that the read returned no number.
            self._read_error = error
            engine.emu_stop()
            return 0

    def _write(self, engine: Uc, offset: int, size: int, value: int, base: int) -> None:
        bus = self._bus
        bus.changes += 1
        bus.written_bytes = size
        if writer := bus.writers.get(base + offset):
            writer(value)
        else:
            bus.keep(base + offset, size, value)
        if not bus.strict:
            self.end_run()  # The write may have raised an interrupt.

    def _fault(self, engine: Uc, number: int, _: None) -> None:
        raise ChipError(f"{_EXCEPTIONS.get(number, f'exception {number}')} near {self.where()}")


def _map_page(engine: Uc, address: int, access: int, page: Any, _: None) -> bool:
    """Unicorn's own mapping grants one kind of access at a time, and so remaps pages endlessly."""
    if access != UC_MEM_FETCH:
        # Unicorn has just written the state of any IT block back, and will never clear it. The
        # first instruction after the next branch would be taken as conditional.
        status = engine.reg_read(UC_ARM_REG_CPSR)
        if status & _IT_BITS:
            engine.reg_write(UC_ARM_REG_CPSR, status & ~_IT_BITS)
    page.paddr = address
    page.perms = UC_PROT_READ | (UC_PROT_EXEC if address < RAM_ADDRESS else UC_PROT_WRITE)
    return True
