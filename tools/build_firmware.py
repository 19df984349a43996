"""Builds the prebuilt firmware images: `python -m tools.build_firmware`."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory, gettempdir

from filelock import FileLock

from firmware.targets import APPLICATION_ELF_PATH, DEFAULT_TARGET, TARGETS, Target

FIRMWARE = Path(__file__).parent.parent / "firmware"

_MACHINE = ("-target", "thumb-freestanding-eabihf", "-mcpu=cortex_m33+dsp+fp_armv8d16sp")
_COMMON_FLAGS = (
    *("-g0", "-ffreestanding", "-fomit-frame-pointer", "-fno-unwind-tables"),
    *("-ffp-contract=off", "-fno-strict-aliasing", "-ffunction-sections", "-fdata-sections"),
    *("-Wall", "-Wextra", "-Werror"),
)
_LANGUAGE_FLAGS = {
    ".c": ("-std=c11",),
    ".cpp": ("-std=c++17", "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics"),
}
# Unrolled, the reference loads would no longer be the loops that they are written as.
_HARNESS_FLAGS = ("-O2", "-fno-unroll-loops")
_RUNTIME_FLAGS = ("-O2",)


class BuildError(Exception):
    """The compiler or the linker failed; the message is its output."""


def _zig(*arguments: str | Path, folder: Path) -> None:
    result = subprocess.run(
        [sys.executable, "-m", "ziglang", *arguments], cwd=folder, capture_output=True, text=True
    )
    if result.returncode != 0:
        raise BuildError(result.stderr)


def compile_objects(
    group: str, sources: Sequence[Path], includes: Sequence[Path], flags: Sequence[str], out: Path
) -> list[Path]:
    """Compile each source to `out/GROUP.STEM.o`. The linker script goes by those names."""
    objects = [out / f"{group}.{source.stem}.o" for source in sources]
    for source, built in zip(sources, objects, strict=True):
        options = [*_MACHINE, *_COMMON_FLAGS, *_LANGUAGE_FLAGS[source.suffix], *flags]
        options += [f"-I{folder}" for folder in includes]
        _zig("cc", *options, "-c", source, "-o", built, folder=out)
    return objects


def compile_harness(firmware: Path, out: Path) -> list[Path]:
    """All of an image but its implementation of the model interface."""
    folders = [firmware / "harness", firmware / "ports" / "stm32u5"]
    harness = sorted(source for folder in folders for source in folder.glob("*.c"))
    standalone = sorted((firmware / "standalone").glob("*.c"))
    return [
        *compile_objects("harness", harness, folders, _HARNESS_FLAGS, out),
        *compile_objects("standalone", standalone, folders, _HARNESS_FLAGS, out),
    ]


def link(objects: Sequence[Path], target: Target, firmware: Path, out: Path) -> Path:
    """Link for the memory of `target`, and return the ELF file in `out`."""
    runtime_sections = [
        f".{built.stem} : {{ *{built.name}(.text .text.* .rodata .rodata.*) }} > FLASH"
        for built in objects
        if built.name.startswith("runtime.")
    ]
    script = Template((firmware / "standalone" / "image.ld").read_text("utf-8")).substitute(
        flash_bytes=target.flash_bytes,
        ram_bytes=target.chip.ram_bytes,
        runtime_sections="\n".join(runtime_sections),
    )
    (out / "image.ld").write_text(script, "utf-8")
    elf = out / target.elf_path.name
    # -n keeps the file small: its segments need no page alignment.
    _zig("ld.lld", "-T", "image.ld", "--gc-sections", "-n", *objects, "-o", elf, folder=out)
    return elf


def build_images(firmware: Path) -> dict[Path, bytes]:
    """Each prebuilt ELF file by its place, from the sources in the folder `firmware`."""
    with TemporaryDirectory() as scratch:
        out = Path(scratch)
        runtime = sorted((firmware / "runtime").glob("*.c"))
        includes = [firmware / "harness", firmware / "runtime"]
        objects = [
            *compile_harness(firmware, out),
            *compile_objects("runtime", runtime, includes, _RUNTIME_FLAGS, out),
        ]
        images = {
            target.elf_path: link(objects, target, firmware, out).read_bytes()
            for target in TARGETS.values()
        }
        sources = sorted((firmware / "example").glob("*.c"))
        includes = [firmware / "harness", firmware / "ports" / "stm32u5"]
        objects += compile_objects("example", sources, includes, _HARNESS_FLAGS, out)
        application = link(objects, DEFAULT_TARGET, firmware, out)
        return images | {APPLICATION_ELF_PATH: application.read_bytes()}


def main() -> None:
    # Without the lock, a build of older sources could finish last.
    with FileLock(Path(gettempdir()) / "microjoule-firmware.lock"):
        try:
            images = build_images(FIRMWARE)
        except BuildError as error:
            sys.exit(str(error))
        for path, elf in images.items():
            path.write_bytes(elf)
            print(f"{path.name}: {len(elf):,} bytes")


if __name__ == "__main__":
    main()
