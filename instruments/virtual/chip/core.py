"""A Cortex-M33 in Unicorn, with its memory, its registers' bus and an exact instruction count."""

import ctypes
import struct
from collections.abc import Callable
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
from unicorn.arm_const import UC_ARM_REG_CPSR, UC_ARM_REG_PC, UC_ARM_REG_SP, UC_CPU_ARM_CORTEX_M33

from core.errors import BenchError
from firmware.targets import FLASH_ADDRESS, RAM_ADDRESS, Target

_REGISTER_REGIONS = ((0x0BFA_0000, 0x1000), (0x4000_0000, 0x1000_0000), (0xE000_0000, 0x10_0000))
_NEVER_REACHED = FLASH_ADDRESS  # The vector table.
_BRANCH_TO_SELF = b"\xfe\xe7"
_STACK_LIMIT_EXCEPTION = 19
_IT_BITS = 0x0600_FC00


class ChipError(BenchError):
    """The firmware did what would hang or crash a real chip."""


class Bus:
    """The registers that are modelled. Touching any other is an error, not a silent success."""

    def __init__(self) -> None:
        self.readers: dict[int, Callable[[], int]] = {}
        self.writers: dict[int, Callable[[int], None]] = {}


class Register:
    """A register that keeps what is written, after `check` has let the access through."""

    def __init__(
        self,
        bus: Bus,
        address: int,
        value: int = 0,
        *,
        check: Callable[[], None] = lambda: None,
        on_write: Callable[[int], None] = lambda changed_bits: None,
        flags: Callable[[], int] = lambda: 0,
        flag_mask: int = 0,
    ) -> None:
        self.value = value
        self._check = check
        self._on_write = on_write
        self._flags = flags
        self._flag_mask = flag_mask
        bus.readers[address] = self._read
        bus.writers[address] = self._write

    def bits(self, lowest: int, width: int = 1) -> int:
        return self.value >> lowest & (1 << width) - 1

    def _read(self) -> int:
        self._check()
        return self.value | self._flags()

    def _write(self, value: int) -> None:
        self._check()
        before, self.value = self.value, value & ~self._flag_mask
        self._on_write(before ^ self.value)


class Core:
    def __init__(self, target: Target, image: bytes, bus: Bus) -> None:
        self._bus = bus
        self._read_error: ChipError | None = None
        self._engine = Uc(UC_ARCH_ARM, UC_MODE_THUMB)
        self._engine.ctl_set_cpu_model(UC_CPU_ARM_CORTEX_M33)
        # This bypasses the unused memory protection unit, which makes stores seven times slower.
        self._engine.ctl_set_tlb_mode(UC_TLB_VIRTUAL)
        self._engine.hook_add(UC_HOOK_TLB_FILL, _map_page)
        self._counter = self._find_counter()
        self._counter.value = self._counted = 0

        self._engine.mem_map(FLASH_ADDRESS, target.flash_bytes, UC_PROT_READ | UC_PROT_EXEC)
        self._engine.mem_write(FLASH_ADDRESS, image.ljust(target.flash_bytes, b"\xff"))
        self._engine.mem_map(RAM_ADDRESS, target.chip.ram_bytes, UC_PROT_READ | UC_PROT_WRITE)
        self._engine.mem_write(
            RAM_ADDRESS, b"\xa7" * target.chip.ram_bytes
        )  # No chip wakes zeroed.
        for base, size in _REGISTER_REGIONS:
            self._engine.mmio_map(base, size, self._read, base, self._write, base)
        self._engine.hook_add(UC_HOOK_INTR, self._fault)
        stack_top, self._next_address = struct.unpack_from("<II", image)
        self._engine.reg_write(UC_ARM_REG_SP, stack_top)

    @property
    def instructions(self) -> int:
        """Executed since reset. It is exact inside a register's handler too."""
        return self._counted + self._counter.value

    def run(self, max_instructions: int) -> bool:
        """Returns whether the core stopped at a WFI, rather than at the limit."""
        try:
            self._engine.emu_start(self._next_address | 1, _NEVER_REACHED, count=max_instructions)
        except UcError as error:
            raise ChipError(f"{error} near {self._where()}") from error
        if self._read_error:
            raise self._read_error
        self._next_address = self._engine.reg_read(UC_ARM_REG_PC)
        # At the limit, the instruction that was not executed has been counted.
        at_limit = self._counter.value > max_instructions
        self._counted += self._counter.value - at_limit
        self._counter.value = 0
        return not at_limit

    def _find_counter(self) -> ctypes.c_size_t:
        """Unicorn counts instructions in C to honour a limit, but has no call that reads the count.

        A hook in Python would be ten times slower. So run to an odd limit, and see where the count
        and the limit lie side by side in the engine's state.
        """
        limit = 12_347
        self._engine.mem_map(0, 0x1000)
        self._engine.mem_write(0, _BRANCH_TO_SELF)
        self._engine.emu_start(1, _NEVER_REACHED, count=limit)
        self._engine.mem_unmap(0, 0x1000)
        words = (ctypes.c_size_t * 512).from_address(self._engine._uch.value)
        for index in range(len(words) - 1):
            if (words[index], words[index + 1]) == (limit + 1, limit):
                return ctypes.c_size_t.from_buffer(words, index * ctypes.sizeof(ctypes.c_size_t))
        raise BenchError(
            "The virtual bench cannot count instructions with this version of Unicorn."
        )

    def _read(self, engine: Uc, offset: int, size: int, base: int) -> int:
        try:
            reader = self._bus.readers.get(base + offset)
            if reader is None:
                raise ChipError(f"a read of 0x{base + offset:08X}, where no register is modelled")
            return reader()
        except ChipError as error:
            # Unicorn would pass it on, but then ctypes prints that the read returned no number.
            self._read_error = error
            engine.emu_stop()
            return 0

    def _write(self, engine: Uc, offset: int, size: int, value: int, base: int) -> None:
        writer = self._bus.writers.get(base + offset)
        if writer is None:
            raise ChipError(f"a write to 0x{base + offset:08X}, where no register is modelled")
        writer(value)

    def _fault(self, engine: Uc, number: int, _: None) -> None:
        what = "a stack overflow" if number == _STACK_LIMIT_EXCEPTION else f"exception {number}"
        raise ChipError(f"{what} near {self._where()}")

    def _where(self) -> str:
        return f"0x{self._engine.reg_read(UC_ARM_REG_PC):08X}"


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
