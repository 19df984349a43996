"""One program, in the shape of Keil's map and of IAR's."""

import pytest

from core.errors import InputError
from firmware.memory.read import read_memory

KEIL = """Component: ARM Compiler 6 Tool: armlink
    STACK                       0x20001000   Section     1024  startup.o(STACK)
    mj_harness_run              0x08000101   Thumb Code   200  mj_harness.o(.text)
    s_fan_weights_array_u64     0x08001000   Data       12000  fan_data.o(.constdata)
    activations                 0x20000000   Data        4096  main.o(.bss)
  Load Region LR_IROM1 (Base: 0x08000000, Size: 0x00004000, Max: 0x00200000, ABSOLUTE)
    Execution Region ER_IROM1 (Base: 0x08000000, Size: 0x00004000, Max: 0x00200000, ABSOLUTE)
    Execution Region RW_IRAM1 (Base: 0x20000000, Size: 0x00001400, Max: 0x000c0000, ABSOLUTE)
    Total RW  Size (RW Data + ZI Data)              5120 (   5.00kB)
    Total ROM Size (Code + RO Data + RW Data)      16384 (  16.00kB)
"""
IAR = """# IAR ELF Linker V9.40 for ARM
  CSTACK             0x2000'1000  0x400  <Block>
*** ENTRY LIST
activations           0x2000'0000  0x1000  Data  Lc  main.o [1]
mj_harness_run         0x800'0101    0xc8  Code  Gb  mj_harness.o [1]
s_fan_weights_array_u64
                       0x800'1000  0x2ee0  Data  Gb  fan_data.o [1]

   4'096 bytes of readonly  code memory
  12'288 bytes of readonly  data memory
   5'120 bytes of readwrite data memory

Errors: none
"""


@pytest.mark.parametrize("text", [KEIL, IAR], ids=["Keil", "IAR"])
def test_totals_arrays_harness_and_stack(tmp_path, text):
    (tmp_path / "a.map").write_text(text)
    memory = read_memory(tmp_path / "a.map")
    assert (memory.flash_bytes, memory.harness_flash_bytes) == (16_184, 200)
    assert (memory.ram_bytes, memory.reserved_stack_bytes) == (5120, 1024)
    assert (memory.weights_bytes, memory.activations_bytes) == (12_000, 4096)
    (tmp_path / "a.map").write_text(text[:-80])
    with pytest.raises(InputError, match="incomplete"):
        read_memory(tmp_path / "a.map")
