"""Flash and RAM, against the chip's capacity."""

from core.equipment import BoardFacts
from core.figure import Figure
from core.workload import MemoryFacts

_NOT_RECORDED = "memory was not recorded"


def memory_figures(memory: MemoryFacts | None, board: BoardFacts | None) -> dict[str, Figure]:
    """Every `memory.*` figure."""
    reason = f"{memory.source} does not give it" if memory else _NOT_RECORDED
    memory, board = memory or MemoryFacts(""), board or BoardFacts()
    ram_bytes = None if memory.ram_bytes is None else memory.ram_bytes + (memory.stack_bytes or 0)
    sizes = {
        "memory.flash": memory.flash_bytes,
        "memory.ram": ram_bytes,
        "memory.weights": memory.weights_bytes,
        "memory.activations": memory.activations_bytes,
        "memory.stack": memory.stack_bytes,
        "memory.harness_flash": memory.harness_flash_bytes,
        "memory.harness_ram": memory.harness_ram_bytes,
        "memory.unused_kernels": memory.unused_kernel_bytes,
    }
    figures = {
        name: Figure.unknown("B", reason) if size is None else Figure(size, "B")
        for name, size in sizes.items()
    }
    if ram_bytes is not None and memory.stack_bytes is None:
        figures["memory.ram"] = Figure(ram_bytes, "B", note="without a measured stack")
    for name, size, capacity in (
        ("memory.flash_share", memory.flash_bytes, board.flash_capacity_bytes),
        ("memory.ram_share", ram_bytes, board.ram_capacity_bytes),
    ):
        if size is None or not capacity:
            why = reason if size is None else "the chip's capacity was not recorded"
            figures[name] = Figure.unknown("", why)
        else:
            figures[name] = Figure(size / capacity, "")
    return figures
