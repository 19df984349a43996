"""Flash and RAM, against the chip's capacity."""

from core.equipment import BoardFacts
from core.errors import Message, Setting
from core.figure import Figure
from core.workload import MemoryFacts
from recordings.contents import Setup

_NOT_RECORDED = "memory was not recorded"


def why_memory_differs(first: Setup, second: Setup) -> str | None:
    """The reason why two sessions' memory cannot be compared, if there is one."""
    scopes = {setup.memory.scope for setup in (first, second) if setup.memory} - {None}
    return (
        "one counts a whole program, and the other the network alone" if len(scopes) > 1 else None
    )


def memory_figures(
    memory: MemoryFacts | None, board: BoardFacts | None, is_complete: bool = True
) -> dict[str, Figure]:
    """Every `memory.*` figure. A run that is not complete has not shown the stack's peak."""
    reason = f"{memory.source} does not give it" if memory else _NOT_RECORDED
    if memory and board and board.protocol and memory.flash_bytes is None:
        reason = Message(f"{reason}; measure with your ELF file as ", Setting("memory"))
    memory, board = memory or MemoryFacts(""), board or BoardFacts()
    # A program's RAM already holds the stack that its linker script sets aside.
    more_stack_bytes = max((memory.stack_bytes or 0) - (memory.reserved_stack_bytes or 0), 0)
    ram_bytes = None if memory.ram_bytes is None else memory.ram_bytes + more_stack_bytes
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
    if ram_bytes is not None and memory.stack_bytes is None and not memory.reserved_stack_bytes:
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
    for name in () if is_complete else ("memory.ram", "memory.ram_share", "memory.stack"):
        if figures[name].value is not None:
            figures[name] = Figure.unknown(
                figures[name].unit, "the run ended before it showed the stack"
            )
    return figures
