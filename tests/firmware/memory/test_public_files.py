"""Real maps and reports, against the answers of the tools that wrote them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from core.errors import InputError
from core.workload import MemoryScope
from firmware.memory.read import read_memory

MAIN = Path(__file__).parents[3] / "main.py"


def sizes(items):
    return {item.name: item.size_bytes for item in items}


def test_cube_ai_map(public_data):
    memory = read_memory(public_data / "memory/u575_cubeai.map")
    assert (memory.flash_bytes, memory.ram_bytes) == (1_232_368, 191_388)
    assert (memory.weights_bytes, memory.activations_bytes) == (1_193_536, 171_520)
    assert sizes(memory.sections) == {
        ".isr_vector": 564,
        ".text": 30036,
        ".rodata": 1194348,
        ".ARM": 8,
        ".init_array": 4,
        ".fini_array": 4,
        ".data": 7404,
        ".bss": 179885,
        "._user_heap_stack": 4099,
    }
    assert memory.largest_symbols[0].name == "s_network_weights_array_u64"


def test_the_stack_that_a_program_sets_aside_is_known(public_data):
    memory = read_memory(public_data / "memory" / "u575_cubeai.map")
    assert (memory.scope, memory.reserved_stack_bytes) == (MemoryScope.PROGRAM, 0x800)


def test_core_coupled_sections_take_no_flash(public_data):
    memory = read_memory(public_data / "memory/cortex_m4_ccm.map")
    assert sizes(memory.regions) == {"FLASH": 18560, "RAM": 1936, "CCMRAM": 8064}
    assert memory.regions[0].capacity_bytes == 256 * 1024
    assert memory.flash_bytes == 18496 + 8120 - 8064  # size's text and data, less the CCM's.
    assert memory.ram_bytes == 1936 + 8064
    assert sizes(memory.sections) == {
        ".isr_vector": 392,
        ".text": 17872,
        ".rodata": 168,
        ".init_array": 4,
        ".fini_array": 4,
        ".data": 112,
        ".ccmram": 64,
        ".ccmramdata": 8000,
        ".bss": 288,
        "._user_heap_stack": 1536,
    }
    assert (memory.weights_bytes, memory.activations_bytes) == (None, None)


@pytest.mark.parametrize(
    ("name", "weights", "activations", "io", "flash", "ram", "macs"),
    [
        ("f446_core2.2_validate.txt", 108_268, 6808, 791, None, None, 271_563),
        ("u575_v8.1_generate.txt", 1_193_536, 171_520, 0, None, None, 16_388_640),
        ("u585_core2.2_generate.txt", 53_644, 9472, 0, 72_022, 12_980, 408_032),
        ("u585_core2.2_c_info.json", 53_644, 9472, 0, 53_644 + 18_374, 9472 + 3508, None),
    ],
)
def test_st_reports(public_data, name, weights, activations, io, flash, ram, macs):
    memory = read_memory(public_data / "memory" / name)
    assert (memory.weights_bytes, memory.activations_bytes) == (weights, activations)
    assert (memory.flash_bytes, memory.ram_bytes, memory.macs) == (flash, ram, macs)
    assert sizes(memory.sections)["input and output buffers"] == io


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize(
    "name", ["cortex_m4_ccm.map", "u585_core2.2_generate.txt", "u585_core2.2_c_info.json"]
)
def test_file_as_windows_saves_it(public_data, tmp_path, name, encoding):
    original = public_data / "memory" / name
    text = original.read_text("utf-8").replace("user", "张三").replace("._张三", "._user")
    (tmp_path / name).write_text(text, encoding, newline="\r\n")
    assert read_memory(tmp_path / name) == read_memory(original)


@pytest.mark.parametrize(
    ("name", "end", "cause"),
    [
        ("u575_cubeai.map", "\n.bss ", "incomplete"),
        ("u585_core2.2_generate.txt", "\nram (total)", "incomplete"),
        ("u585_core2.2_c_info.json", '"memory_pools"', "not a whole c_info.json"),
    ],
)
def test_file_cut_short_is_refused(public_data, tmp_path, name, end, cause):
    text = (public_data / "memory" / name).read_text("utf-8")
    (tmp_path / name).write_text(text[: text.index(end)], "utf-8")
    with pytest.raises(InputError, match=cause):
        read_memory(tmp_path / name)


def test_null_fields_stay_unknown(tmp_path):
    footprint = {"weights": 100, "activations": 40, "io": [4, 4], "kernel_flash": None}
    (tmp_path / "c_info.json").write_text(json.dumps({"memory_footprint": footprint}))
    memory = read_memory(tmp_path / "c_info.json")
    assert (memory.weights_bytes, memory.flash_bytes, memory.ram_bytes) == (100, None, None)


def test_command_prints_text_and_json(public_data):
    command = [sys.executable, MAIN, "memory", public_data / "memory/u575_cubeai.map"]
    assert b"1,232,368" in subprocess.check_output(command)
    figures = json.loads(subprocess.check_output([*command, "--json"]))["figures"]
    assert figures["memory.flash"] == {"value": 1_232_368, "unit": "B"}
    assert figures["memory.stack"]["value"] is None
