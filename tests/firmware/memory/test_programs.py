"""One program of known arrays, as an Arm ELF file and as a map from GNU ld."""

import subprocess
import sys

import numpy as np
import pytest

from core.errors import InputError
from firmware.image import build_image
from firmware.memory.program import (
    Program,
    ProgramSection,
    Symbol,
    program_memory,
    without_spare_arena,
)
from firmware.memory.read import read_memory
from firmware.targets import DEFAULT_TARGET
from tests.models.builder import write_classifier

SOURCES = {
    "main.c": """
        const char s_network_weights_array_u64[4096] = {1};
        char calibration[256] = {1};
        __attribute__((used)) static char activations[2048];
        __attribute__((section(".frames"))) char frames[1024];
        __attribute__((section(".retained"))) char retained[128];
    """,
    "mj_model_st.c": """
        __attribute__((used)) static char mj_input_activations[64];
        __attribute__((used)) static char model[512];
        const char mj_table[32] = {1};
    """,
}
SCRIPT = """
MEMORY {
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 64K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 32K
    SRAM4 (rw) : ORIGIN = 0x28000000, LENGTH = 16K
}
SECTIONS {
    .rodata : { *(.rodata*) } > FLASH
    .data : { *(.data*) } > RAM AT > FLASH
    .a_name_long_enough_to_wrap (NOLOAD) : { *(.frames) } > RAM
    .bss : { *(.bss*) } > RAM
    .retained (NOLOAD) : { *(.retained) } > SRAM4
    /DISCARD/ : { *(.note* .eh_frame .ARM.exidx*) }
}
"""
ZIG = (sys.executable, "-m", "ziglang")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    (folder / "link.ld").write_text(SCRIPT)
    objects = [name.replace(".c", ".o") for name in SOURCES]
    arm = (*ZIG, "cc", "-target", "thumb-freestanding-eabihf", "-mcpu=cortex_m33", "-O2")
    for compiler, linker in (
        (("gcc",), ("ld", "-Map=program.map", "-o", "host.elf")),
        (arm, (*ZIG, "ld.lld", "-o", "program.elf")),
    ):
        for (name, source), built in zip(SOURCES.items(), objects, strict=True):
            (folder / name).write_text(source)
            command = [*compiler, "-fdata-sections", "-c", name, "-o", built]
            subprocess.run(command, cwd=folder, check=True)
        subprocess.run([*linker, "-e", "0", "-T", "link.ld", *objects], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("name", ["program.elf", "program.map"])
def test_program_is_counted_without_the_harness(folder, name):
    memory = read_memory(folder / name)
    assert memory.flash_bytes == 4096 + 256
    assert memory.ram_bytes == 256 + 2048 + 1024 + 128 + 64
    assert (memory.weights_bytes, memory.activations_bytes) == (4096, 2048 + 64)
    assert (memory.harness_flash_bytes, memory.harness_ram_bytes) == (32, 512)
    assert {region.name: region.size_bytes for region in memory.regions} == {
        "FLASH": 4096 + 32 + 256,
        "RAM": 256 + 1024 + 2048 + 64 + 512,
        "SRAM4": 128,
    }
    largest = [symbol.name for symbol in memory.largest_symbols[:4]]
    assert largest == ["s_network_weights_array_u64", "activations", "frames", "calibration"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("host.elf", "not for a Cortex-M"),
        ("main.o", "not a linked program"),
        ("link.ld", "holds no memory figures"),
        ("absent.map", "Cannot read"),
    ],
)
def test_wrong_file_is_refused(folder, name, cause):
    with pytest.raises(InputError, match=cause):
        read_memory(folder / name)


def test_damaged_elf_is_read_or_refused_but_never_crashes(folder, tmp_path):
    content = np.frombuffer((folder / "program.elf").read_bytes(), np.uint8)
    random, path, refused = np.random.default_rng(0), tmp_path / "damaged.elf", 0
    for _ in range(150):
        damaged = content.copy()
        damaged[random.integers(-600, 200, 3)] = random.integers(0, 256, 3)  # The tables.
        path.write_bytes(damaged.tobytes())
        try:
            read_memory(path)
        except InputError:
            refused += 1
    assert refused > 5
    path.write_bytes(content[:-100].tobytes())
    with pytest.raises(InputError, match="damaged or incomplete"):
        read_memory(path)


@pytest.mark.parametrize(
    ("name", "size_bytes"),
    [
        ("_ZL12tensor_arena", 512),
        ("_ZN12_GLOBAL__N_114mj_activationsE", 512),
        ("_ZZ5setupvE12tensor_arena", 512),
        ("activations.3", 512),
        ("main.pool0", 512),
        ("g_network_data_map_activations", None),
        ("uart_pool", None),
    ],
)
def test_activations_are_found_under_the_names_that_compilers_give(name, size_bytes):
    ram = 0x2000_0000
    program = Program((ProgramSection(".bss", ram, 512, None),), (Symbol(name, ram, 512, False),))
    assert program_memory(program, "").activations_bytes == size_bytes


def memory_of_arrays(sizes):
    """All in RAM. Those whose name holds "mj_" come from the harness."""
    ram = 0x2000_0000
    symbols = (Symbol(name, ram, size, "mj_" in name) for name, size in sizes.items())
    section = ProgramSection(".bss", ram, sum(sizes.values()), None)
    return program_memory(Program((section,), tuple(symbols)), "")


@pytest.mark.parametrize(("own_bytes", "ram_bytes"), [(9000, 9000), (9008, 9008), (500, 9500)])
def test_a_network_that_the_project_also_creates_is_counted_once(own_bytes, ram_bytes):
    memory = memory_of_arrays({"mj_activations": 9000, "pool0": own_bytes})
    assert (memory.ram_bytes, memory.activations_bytes) == (ram_bytes, ram_bytes)


@pytest.mark.parametrize(
    ("arena", "used_bytes", "expected"),
    [
        ("_ZN12_GLOBAL__N_114mj_activationsE", 7000, (7300, 7000, 33_100)),
        ("mj_activations", 40_605, (40_300, 40_000, 100)),
        ("mj_activations", None, (40_300, 40_000, 100)),
        ("tensor_arena", 7000, (40_300, 40_000, 100)),
    ],
)
def test_only_the_used_part_of_our_own_arena_counts(arena, used_bytes, expected):
    declared = memory_of_arrays({arena: 40_000, "samples": 300, "mj_input_copy": 100})
    memory = without_spare_arena(declared, used_bytes)
    assert (memory.ram_bytes, memory.activations_bytes, memory.harness_ram_bytes) == expected


def test_model_is_pointed_to_the_firmware_command(tmp_path):
    with pytest.raises(InputError, match="microjoule firmware"):
        read_memory(write_classifier(tmp_path / "model.tflite"))


def test_every_byte_of_a_built_in_image_is_accounted_for(tmp_path):
    image = build_image(write_classifier(tmp_path / "model.tflite", 64, 4, hidden=(32,)))
    memory = image.memory
    counted = memory.flash_bytes + memory.harness_flash_bytes + memory.unused_kernel_bytes
    assert 0 <= len(image.data) - counted < 64  # Alignment between sections.
    # Weights, biases, a scale for each layer, and a table for the softmax.
    assert memory.weights_bytes == 64 * 32 + 32 * 4 + 4 * (32 + 4) + 2 * 8 + 1024
    assert memory.activations_bytes == 64 + 32
    assert memory.unused_kernel_bytes > 3 * (memory.flash_bytes - memory.weights_bytes)
    assert memory.regions[1].capacity_bytes == DEFAULT_TARGET.chip.ram_bytes
