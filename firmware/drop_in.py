"""Writes the harness, its port and an adapter into a user's own firmware project."""

import re
from enum import StrEnum
from pathlib import Path

from core.errors import InputError, Setting
from core.files import TEXT
from core.output_files import OutputFile, write_together

FOLDER_NAME = "microjoule"
DEFAULT_NETWORK_NAME = "network"

_FIRMWARE = Path(__file__).parent


class Runtime(StrEnum):
    ST_AI = "st-ai"
    ST_LEGACY = "st-legacy"
    TFLM = "tflm"
    CUSTOM = "custom"  # The user implements mj_model.h.


_ADAPTERS = {
    Runtime.ST_AI: "mj_model_st_ai.c",
    Runtime.ST_LEGACY: "mj_model_st_legacy.c",
    Runtime.TFLM: "mj_model_tflm.cpp",
}
_ST_HEADER = "mj_st_tensors.h"
# An IDE compiles all of a folder, so one runtime's files must not be left beside another's.
_RUNTIME_FILES = (*_ADAPTERS.values(), "mj_model_data.c", "mj_model_data.h", _ST_HEADER)
_NEEDS_CXX = """\
if(NOT CMAKE_CXX_COMPILER_LOADED)
    message(FATAL_ERROR "The TFLM adapter is C++. Add CXX to the languages of your project().")
endif()
"""


def harness_sources(
    runtime: Runtime, model_path: Path | None = None, network_name: str = DEFAULT_NETWORK_NAME
) -> dict[str, str]:
    """File names and their text. `network_name` is the --name that ST's generator was given."""
    if (model_path is None) == (runtime is Runtime.TFLM):
        raise InputError(
            "The tflm runtime needs ",
            Setting("model"),
            ", and no other takes it: they get the model from your project.",
        )
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", network_name):
        raise InputError(f'"{network_name}" cannot name a network: it is not a name in C.')
    folders = (_FIRMWARE / "harness", _FIRMWARE / "ports" / "stm32u5")
    paths = sorted(path for folder in folders for path in folder.glob("mj_*.[ch]"))
    sources = {path.name: path.read_text("utf-8") for path in paths}
    if runtime in _ADAPTERS:
        adapter = (_FIRMWARE / "adapters" / _ADAPTERS[runtime]).read_text("utf-8")
        sources[_ADAPTERS[runtime]] = _rename_network(adapter, network_name)
    if runtime in (Runtime.ST_AI, Runtime.ST_LEGACY):
        sources[_ST_HEADER] = (_FIRMWARE / "adapters" / _ST_HEADER).read_text("utf-8")
    if model_path is not None:
        from firmware.tflm_sources import tflm_sources
        from models.formats.loading import load_model

        sources |= tflm_sources(load_model(model_path).path)
    return sources | {"CMakeLists.txt": _cmake_lists(sources)}


def write_harness(
    project: Path, sources: dict[str, str], overwrite: bool = False, keep: Path | None = None
) -> Path:
    """Write into a folder of our own, and return it. `keep` is the model's file."""
    folder = project / FOLDER_NAME
    left_over = [
        OutputFile(folder / name, TEXT, overwrite, (keep,))
        for name in _RUNTIME_FILES
        if name not in sources and (folder / name).exists()
    ]
    for file in left_over:
        file.check()  # It is removed only if it could be replaced.
    write_together(
        {
            OutputFile(folder / name, TEXT, overwrite, (keep,)): text
            for name, text in sources.items()
        }
    )
    for file in left_over:
        file.path.unlink()
    return folder


def next_steps(runtime: Runtime) -> str:
    """What the user does once the files are written."""
    own = "Implement the two functions of mj_model.h over your runtime.\n"
    return (own if runtime is Runtime.CUSTOM else "") + (
        "Add the folder to your build's sources and include path, and end main() with:\n\n"
        '    #include "mj_harness.h"\n'
        "    static const mj_settings settings = {.baud = 1000000};\n"
        "    mj_harness_run(&settings);"
    )


def _rename_network(adapter: str, name: str) -> str:
    """The name is in ST's functions, macros and headers, but not in its types."""
    adapter = re.sub(r'(?<=ai_)network(?=_\w+\()|(?<=")network(?=\w*\.h")', name, adapter)
    return adapter.replace("AI_NETWORK_", f"AI_{name.upper()}_")


def _cmake_lists(sources: dict[str, str]) -> str:
    compiled = [name for name in sources if not name.endswith(".h")]
    listed = "".join(f'    "${{CMAKE_CURRENT_LIST_DIR}}/{name}"\n' for name in compiled)
    # CMake passes over a source in a language that is not enabled, without a word.
    return (_NEEDS_CXX if _ADAPTERS[Runtime.TFLM] in sources else "") + (
        "# An interface library, so that these files get the flags and headers of your program.\n"
        "add_library(microjoule INTERFACE)\n"
        f"target_sources(microjoule INTERFACE\n{listed})\n"
        'target_include_directories(microjoule INTERFACE "${CMAKE_CURRENT_LIST_DIR}")\n'
    )
