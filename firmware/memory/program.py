"""A linked program, as an ELF file or a linker map describes it, and what it adds up to."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from core.workload import MemoryFacts, MemoryItem, MemoryScope

LARGEST_SYMBOLS = 15
MAX_PROGRAM_BYTES = 2**29  # An ELF file also holds its debug information.

# The arrays of ST Edge AI's generated code, and the names in TensorFlow Lite Micro's examples.
_WEIGHTS = re.compile(
    r"[sg]_\w+_weights_array(_\d+)?(_u64)?|\w*model_data|g_(\w+_)?model|\w+_tflite"
    r"|(\w+_)?(tflite|tflm|tf|trained)_?(model|file)\w*|model",
    re.IGNORECASE,
)
_ACTIVATIONS = re.compile(
    r"(?!\w*_map_)(\w+_)?activations?(_buffer|_?\d+)?|\w*tensor_?arena|(heap_overlay_)?pool\d*",
    re.IGNORECASE,
)
_STACK = re.compile(r"\.?c?stack(_dummy|_mem)?|z_main_stack", re.IGNORECASE)
# Anything smaller is a pointer to such an array, or a descriptor of it.
_MIN_ARRAY_BYTES = 64
_ADAPTERS_POOL = "mj_activations"
_MAX_PADDING_BYTES = 32

_STM32_REGIONS = {0x08: "FLASH", 0x0C: "FLASH", 0x10: "CCMRAM", 0x20: "RAM", 0x28: "SRAM4"}
_CORTEX_M_RAM = (range(0x1000_0000, 0x4000_0000), range(0xC000_0000, 0xE000_0000))


@dataclass(frozen=True)
class Region:
    name: str
    origin: int
    capacity_bytes: int | None


@dataclass(frozen=True)
class ProgramSection:
    name: str
    address: int
    size_bytes: int
    load_address: int | None  # Where its first contents lie; None if it has none, as .bss.
    compressed_bytes: int | None = None  # What flash holds of it, where the linker compresses it.


@dataclass(frozen=True)
class Symbol:
    name: str
    address: int
    size_bytes: int
    in_harness: bool


@dataclass(frozen=True)
class Program:
    sections: tuple[ProgramSection, ...]  # Only those that take memory on the chip.
    symbols: tuple[Symbol, ...]
    regions: tuple[Region, ...] = ()  # An ELF file names none.
    stated_totals: tuple[int, int] | None = None  # Flash and RAM, where the linker adds them up.
    stack_bytes: int | None = None  # Set aside, where no section or symbol is the stack alone.

    def region_of(self, address: int) -> Region:
        for region in self.regions:
            if region.origin <= address < region.origin + (region.capacity_bytes or 0):
                return region
        block = address >> 24
        return Region(_STM32_REGIONS.get(block, f"0x{block << 24:08X}"), block << 24, None)

    def is_ram(self, address: int) -> bool:
        name = self.region_of(address).name.upper()
        if "FLASH" in name or "ROM" in name:
            return False
        return "RAM" in name or any(address in addresses for addresses in _CORTEX_M_RAM)

    def flash_and_ram(self, section: ProgramSection) -> tuple[bool, bool]:
        """A section that is copied at start-up, as .data is, takes both."""
        if section.load_address in (None, section.address):
            return not self.is_ram(section.address), self.is_ram(section.address)
        return not self.is_ram(section.load_address), True

    def section_of(self, symbol: Symbol) -> ProgramSection | None:
        if not self.sections:  # A map that lists symbols alone.
            load_address = None if self.is_ram(symbol.address) else symbol.address
            return ProgramSection(symbol.name, symbol.address, symbol.size_bytes, load_address)
        holders = (
            section
            for section in self.sections
            if section.address <= symbol.address < section.address + section.size_bytes
        )
        return next(holders, None)


def is_harness_name(name: str) -> bool:
    """Of a source file, an object file or a global symbol."""
    return name.startswith("mj_")


def program_memory(program: Program, source: str) -> MemoryFacts:
    """The whole program, less our harness if it has been built in."""
    flash_bytes, ram_bytes = program.stated_totals or _totals(
        program, ((s, s.size_bytes) for s in program.sections)
    )
    placed = [(program.section_of(symbol), symbol) for symbol in program.symbols]
    symbols = [symbol for section, symbol in placed if section]
    stored = [symbol for section, symbol in placed if section and section.load_address is not None]
    weights = _arrays(stored, _WEIGHTS)
    activations = _activations([s for s in symbols if program.is_ram(s.address)])
    # An adapter holds the model's arrays, but a product needs them just the same.
    harness = {s for s in symbols if s.in_harness}.difference(weights, activations)
    harness_flash_bytes, harness_ram_bytes = _totals(
        program, ((section, s.size_bytes) for section, s in placed if section and s in harness)
    )
    return MemoryFacts(
        source,
        flash_bytes=flash_bytes - harness_flash_bytes,
        ram_bytes=ram_bytes - harness_ram_bytes,
        weights_bytes=sum(symbol.size_bytes for symbol in weights) or None,
        activations_bytes=sum(symbol.size_bytes for symbol in activations) or None,
        harness_flash_bytes=harness_flash_bytes if harness else None,
        harness_ram_bytes=harness_ram_bytes if harness else None,
        regions=_regions(program),
        sections=tuple(MemoryItem(s.name, s.size_bytes) for s in program.sections),
        largest_symbols=largest(
            MemoryItem(s.name, s.size_bytes) for s in symbols if s not in harness
        ),
        scope=MemoryScope.PROGRAM,
        reserved_stack_bytes=program.stack_bytes or _named_stack_bytes(program, symbols, harness),
    )


def _activations(in_ram: list[Symbol]) -> list[Symbol]:
    """A project that also creates the network itself has a twin of our pool, and needs only one."""
    arrays = _arrays(in_ram, _ACTIVATIONS)
    others = [array for array in arrays if _source_name(array.name) != _ADAPTERS_POOL]
    return others + [
        pool
        for pool in arrays
        if pool not in others
        and all(abs(pool.size_bytes - other.size_bytes) > _MAX_PADDING_BYTES for other in others)
    ]


def without_spare_arena(memory: MemoryFacts, used_bytes: int | None) -> MemoryFacts:
    """Our TFLM adapter declares a generous arena. What the board does not use is the harness's."""
    pools = (item for item in memory.largest_symbols if _source_name(item.name) == _ADAPTERS_POOL)
    pool = next(pools, None)
    if not (pool and used_bytes and memory.ram_bytes and memory.activations_bytes):
        return memory
    spare_bytes = max(pool.size_bytes - used_bytes, 0)
    return replace(
        memory,
        ram_bytes=memory.ram_bytes - spare_bytes,
        activations_bytes=memory.activations_bytes - spare_bytes,
        harness_ram_bytes=(memory.harness_ram_bytes or 0) + spare_bytes,
    )


def _named_stack_bytes(program: Program, symbols: list[Symbol], harness: set[Symbol]) -> int | None:
    holders: list[ProgramSection | Symbol] = [
        *program.sections,
        *(s for s in symbols if s not in harness),
    ]
    stacks = (each for each in holders if _STACK.fullmatch(each.name))
    return next((each.size_bytes for each in stacks if program.is_ram(each.address)), None)


def largest(items: Iterable[MemoryItem]) -> tuple[MemoryItem, ...]:
    return tuple(sorted(items, key=lambda item: (-item.size_bytes, item.name))[:LARGEST_SYMBOLS])


def _totals(program: Program, parts: Iterable[tuple[ProgramSection, int]]) -> tuple[int, int]:
    flash_bytes = ram_bytes = 0
    for section, size_bytes in parts:
        in_flash, in_ram = program.flash_and_ram(section)
        flash_bytes += min(size_bytes, section.compressed_bytes or size_bytes) * in_flash
        ram_bytes += size_bytes * in_ram
    return flash_bytes, ram_bytes


def _arrays(symbols: Iterable[Symbol], pattern: re.Pattern[str]) -> list[Symbol]:
    return [
        symbol
        for symbol in symbols
        if symbol.size_bytes >= _MIN_ARRAY_BYTES and pattern.fullmatch(_source_name(symbol.name))
    ]


def _source_name(name: str) -> str:
    """A variable's name as it was written, without what GCC, Clang or C++ add to a static one."""
    if mangled := re.fullmatch(r"_Z(?:L|N12_GLOBAL__N_1L?|Z.+E)\d+([A-Za-z_]\w*?)E?", name):
        return mangled[1]
    return re.split(r"\.|::", re.sub(r"\.\d+$", "", name))[-1]


def _regions(program: Program) -> tuple[MemoryItem, ...]:
    """From the first byte used to the last, gaps included, as a linker reports its regions."""
    bounds: dict[Region, list[int]] = defaultdict(list)
    for section in program.sections:
        stored_bytes = section.compressed_bytes or section.size_bytes
        places = {section.load_address: stored_bytes, section.address: section.size_bytes}
        for address, size_bytes in places.items():
            if address is not None:
                bounds[program.region_of(address)] += (address, address + size_bytes)
    used = {region: max(ends) - min(ends) for region, ends in bounds.items()}
    return tuple(
        MemoryItem(region.name, used.get(region, 0), region.capacity_bytes)
        for region in sorted({*program.regions, *used}, key=lambda r: (r.origin, r.name))
    )
