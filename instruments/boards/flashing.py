"""Writes an image to a powered board through its ST-LINK.

The caller then power-cycles the board and compares the model's hash in the handshake.
"""

import ctypes
import os
import shutil
import string
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from core.errors import BenchError
from firmware.targets import FLASH_ADDRESS, Target

_IMAGE_NAME = "firmware.bin"
_FAILURE_NAME = "FAIL.TXT"
_OWN_FILES = {"DETAILS.TXT", "MBED.HTM"}  # An ST-LINK's drive always shows one or both.
_MOUNT_POINTS = ("media/*", "media/*/*", "run/media/*/*", "Volumes/*")
_PROGRAMMER = "STM32_Programmer_CLI"
_PROGRAMMER_FOLDERS = (
    "C:/Program Files/STMicroelectronics/STM32Cube/STM32CubeProgrammer/bin",
    "/Applications/STMicroelectronics/STM32Cube/STM32CubeProgrammer"
    "/STM32CubeProgrammer.app/Contents/MacOs/bin",
    "~/STMicroelectronics/STM32Cube/STM32CubeProgrammer/bin",
    "/usr/local/STMicroelectronics/STM32Cube/STM32CubeProgrammer/bin",
)
_POLL_S = 0.02


def flash(
    image: bytes,
    target: Target,
    drive: Path | None = None,
    stlink_serial: str | None = None,
    timeout_s: float = 90,
) -> str:
    """Use `drive`, or else the board's own drive, or else STM32CubeProgrammer. Says which."""
    drive = drive or find_drive(target, list_volumes())
    if drive:
        _copy_to_drive(image, drive, timeout_s)
        return f"the ST-LINK's drive at {drive}"
    programmer = find_programmer([*os.get_exec_path(), *_PROGRAMMER_FOLDERS])
    if programmer is None:
        raise BenchError(
            f"Cannot flash: no drive named {target.drive_label} is mounted, and "
            "STM32CubeProgrammer is not installed. Connect the board's ST-LINK USB port, or set "
            "its drive in the bench file."
        )
    run_programmer(image, programmer, stlink_serial, timeout_s)
    return "STM32CubeProgrammer"


def find_drive(target: Target, volumes: dict[Path, str]) -> Path | None:
    """Among mount points and their labels. Systems number the second drive of one name."""
    drives = [
        path
        for path, label in volumes.items()
        # A mount point can outlive its drive, as an empty folder.
        if label.startswith(target.drive_label) and _listing(path)
    ]
    if len(drives) > 1:
        raise BenchError(
            f"Several boards are connected, at {' and '.join(map(str, drives))}. "
            "Set the drive of the one to flash in the bench file."
        )
    return drives[0] if drives else None


def list_volumes(root: Path = Path("/")) -> dict[Path, str]:
    """Drives and their labels. Linux and macOS name a drive's folder under `root` by its label."""
    if sys.platform == "win32":
        volumes = {}
        label = ctypes.create_unicode_buffer(64)
        describe = ctypes.windll.kernel32.GetVolumeInformationW
        for top in (f"{letter}:\\" for letter in string.ascii_uppercase):
            if describe(top, label, len(label), None, None, None, None, 0):
                volumes[Path(top)] = label.value
        return volumes
    return {path: path.name for pattern in _MOUNT_POINTS for path in root.glob(pattern)}


def _copy_to_drive(image: bytes, drive: Path, timeout_s: float) -> None:
    """The ST-LINK programs the file as it arrives, then comes back without it."""
    if _listing(drive) is None:
        raise BenchError(
            f"{drive} is not an ST-LINK's drive, which shows {' or '.join(sorted(_OWN_FILES))}. "
            "Check that the drive is mounted, and its name in the bench file."
        )
    path = drive / _IMAGE_NAME
    try:
        with path.open("wb") as file:
            file.write(image)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise BenchError(
            f"Cannot write to the ST-LINK's drive {drive}: {error.strerror}."
        ) from error
    deadline_s = time.monotonic() + timeout_s
    while (names := _listing(drive)) is None or _IMAGE_NAME.upper() in names:
        if time.monotonic() > deadline_s:
            raise BenchError(
                f"Nothing took {_IMAGE_NAME} from {drive} within {timeout_s:g} s, or the drive did "
                "not come back. Mount it again, or eject it to use STM32CubeProgrammer."
            )
        time.sleep(_POLL_S)
    if _FAILURE_NAME in names:
        reason = (drive / names[_FAILURE_NAME]).read_text("ascii", "replace").strip().rstrip(".")
        raise BenchError(f"The ST-LINK could not flash the board: {reason}. Is the chip powered?")


def _listing(drive: Path) -> dict[str, str] | None:
    """File names by their upper-case form, or None if no ST-LINK's drive is there just now."""
    try:
        names = {path.name.upper(): path.name for path in drive.iterdir()}
    except OSError:
        return None
    return names if _OWN_FILES & names.keys() else None


def find_programmer(folders: Iterable[str]) -> str | None:
    """Its absolute path, since it is run in another folder."""
    for folder in folders:
        if found := shutil.which(_PROGRAMMER, path=Path(folder).expanduser()):
            return str(Path(found).absolute())
    return None


def run_programmer(
    image: bytes, programmer: str, stlink_serial: str | None, timeout_s: float
) -> None:
    """With no serial number, the programmer takes the first ST-LINK that it finds."""
    with TemporaryDirectory() as folder:
        (Path(folder) / _IMAGE_NAME).write_bytes(image)
        # Hot-plug and normal modes fail on a chip that sleeps, so connect under reset.
        command = [programmer, "-c", "port=SWD", "mode=UR"]
        command += [f"sn={stlink_serial}"] if stlink_serial else []
        command += ["-w", _IMAGE_NAME, f"0x{FLASH_ADDRESS:08X}", "-v", "-rst"]
        try:
            result = subprocess.run(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=timeout_s,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise BenchError(f"STM32CubeProgrammer did not finish: {error}.") from error
    if result.returncode != 0:
        lines = (result.stdout + result.stderr).splitlines()
        errors = [line[line.index("Error") :].strip() for line in lines if "Error" in line]
        reason = errors[0].rstrip(".") if errors else f"exit status {result.returncode}"
        raise BenchError(
            f"STM32CubeProgrammer could not flash the board: {reason}. Check that the chip is "
            "powered, and that the ST-LINK's reset jumper is fitted."
        )
