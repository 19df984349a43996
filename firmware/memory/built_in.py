"""The memory of a model on the built-in runtime."""

from functools import cache

from core.workload import MemoryFacts, MemoryItem, MemoryScope
from firmware.compiler.model import CompiledModel
from firmware.memory.elf import read_elf
from firmware.memory.program import Program, largest
from firmware.targets import Target

_RUNTIME_PREFIX = ".runtime."  # The linker script gives each of the runtime's files a section.


@cache
def _prebuilt(target: Target) -> Program:
    return read_elf(target.elf_path)


def built_in_memory(model: CompiledModel, target: Target) -> MemoryFacts:
    """Flash is the blob and the code that it runs; RAM is its activations and our statics."""
    program = _prebuilt(target)
    sizes = {section.name: section.size_bytes for section in program.sections}
    code = {
        name.removeprefix(_RUNTIME_PREFIX): size_bytes
        for name, size_bytes in sizes.items()
        if name.startswith(_RUNTIME_PREFIX)
    }
    used_bytes = sum(code[source] for source in model.sources)
    image_bytes = sum(s.size_bytes for s in program.sections if s.load_address is not None)
    static_bytes = sum(s.size_bytes for s in program.sections if program.is_ram(s.address))
    runtime_ram_bytes = sizes[".bss"]
    parts = {
        "weights": model.weights_bytes,
        "layer table": len(model.blob) - model.weights_bytes,
        "runtime code": used_bytes,
        "activations": model.activations_bytes,
        ".bss": runtime_ram_bytes,
    }
    return MemoryFacts(
        "the built-in runtime",
        scope=MemoryScope.NETWORK,
        flash_bytes=len(model.blob) + used_bytes,
        ram_bytes=model.activations_bytes + runtime_ram_bytes,
        weights_bytes=model.weights_bytes,
        activations_bytes=model.activations_bytes,
        harness_flash_bytes=image_bytes - sum(code.values()),
        harness_ram_bytes=static_bytes - runtime_ram_bytes + model.input_copy_bytes,
        unused_kernel_bytes=sum(code.values()) - used_bytes,
        regions=(
            MemoryItem("FLASH", image_bytes + len(model.blob), target.flash_bytes),
            MemoryItem("RAM", static_bytes + model.arena_bytes, target.chip.ram_bytes),
        ),
        sections=tuple(MemoryItem(name, size_bytes) for name, size_bytes in parts.items()),
        largest_symbols=largest(MemoryItem(f"{name}.c", code[name]) for name in model.sources),
    )
