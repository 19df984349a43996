"""The chip's registers by address, and what happens where none is modelled."""

from collections.abc import Callable

from core.errors import BenchError

_BLOCK_MASK = ~0x3FF
_POLLS_OF_A_WAIT = 100
# Blocks that only take settings, so that keeping what is written is model enough: the core's own,
# RCC, PWR, FLASH, the caches, RAMCFG, SYSCFG, EXTI, the watchdogs, the RTC's calendar and GPIO.
_SETTINGS_ONLY = (
    range(0xE000_0000, 0xE010_0000),
    range(0x0BFA_0000, 0x0BFA_1000),
    range(0x4602_0800, 0x4602_1000),
    range(0x4002_2000, 0x4002_2400),
    range(0x4003_0400, 0x4003_1800),
    range(0x4002_6000, 0x4002_6400),
    range(0x4600_0400, 0x4600_0800),
    range(0x4602_2000, 0x4602_2400),
    range(0x4000_2C00, 0x4000_3400),
    range(0x4600_7800, 0x4600_8000),
    range(0x4202_0000, 0x4202_2400),
)
_BLOCK_NAMES = {
    0x4000_3800: "SPI2",
    0x4000_4400: "USART2",
    0x4000_4800: "USART3",
    0x4000_4C00: "UART4",
    0x4000_5000: "UART5",
    0x4000_5400: "I2C1",
    0x4000_5800: "I2C2",
    0x4000_DC00: "UCPD1",
    0x4001_3000: "SPI1",
    0x4001_5400: "SAI1",
    0x4002_0000: "GPDMA1",
    0x4002_5000: "MDF1",
    0x4202_8000: "ADC1",
    0x4204_0000: "OTG_FS",
    0x420C_0800: "RNG",
    0x420C_4000: "OCTOSPIM",
    0x420C_F000: "OCTOSPI1",
    0x420C_F400: "OCTOSPI2",
    0x420D_1400: "OCTOSPI1",
    0x420D_2400: "OCTOSPI2",
    0x4600_2000: "SPI3",
    0x4600_2800: "I2C3",
    0x4600_4400: "LPTIM1",
    0x4602_1000: "ADC4",
    0x4602_4000: "ADF1",
}


class ChipError(BenchError):
    """The firmware did what would hang or crash a real chip, or what is not modelled."""


class Bus:
    """A strict bus is for our own firmware: it refuses an unknown register, and each broken rule.

    A lenient one lets an unknown register keep what is written, and lists its block.
    """

    def __init__(
        self, *, strict: bool = True, on_unmodelled: Callable[[str], None] = lambda name: None
    ) -> None:
        self.strict = strict
        self.readers: dict[int, Callable[[], int]] = {}
        self.writers: dict[int, Callable[[int], None]] = {}
        self.written_bytes = 4  # The width of the write that is under way.
        self.changes = 0  # Counts writes and readings of counters: a loop with either is not idle.
        self.unmodelled: list[str] = []  # In the order of their first use.
        self._on_unmodelled = on_unmodelled
        self._polled_address = self._polls = 0
        self._kept: dict[int, int] = {}
        self._block_names: dict[int, str | None] = {}

    def require(self, condition: object, mistake: str) -> None:
        """A rule of the chip. ST's HAL breaks some of them, and works."""
        if self.strict and not condition:
            raise ChipError(mistake)

    def read_kept(self, address: int, size: int) -> int:
        if name := self._use_unmodelled(address, "read of"):
            self._polls = self._polls + 1 if address == self._polled_address else 1
            self._polled_address = address
            if self._polls == _POLLS_OF_A_WAIT:
                self.name_unmodelled(f"a flag of {name} that it waits for")
        return sum(self._kept.get(address + byte, 0) << 8 * byte for byte in range(size))

    def keep(self, address: int, size: int, value: int) -> None:
        self._use_unmodelled(address, "write to")
        self._kept.update(enumerate(value.to_bytes(8, "little")[:size], address))

    def name_unmodelled(self, name: str) -> None:
        if name not in self.unmodelled:
            self.unmodelled.append(name)
            self._on_unmodelled(name)

    def _use_unmodelled(self, address: int, access: str) -> str | None:
        """The name of the block, unless keeping what is written is model enough for it."""
        if self.strict:
            raise ChipError(f"a {access} 0x{address:08X}, where no register is modelled")
        block = address & _BLOCK_MASK
        if block not in self._block_names:
            self._block_names[block] = None
            if block not in self.writers and not any(block in span for span in _SETTINGS_ONLY):
                name = _BLOCK_NAMES.get(block, f"the peripheral at 0x{block:08X}")
                self._block_names[block] = name
                self.name_unmodelled(name)
        return self._block_names[block]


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
