"""The Python environment in which TensorFlow converts Keras models.

It is apart from Microjoule's own because it takes 1.5 GB, and because TensorFlow needs an older
h5py than sessions do.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from core.errors import InputError
from core.progress import OnProgress, Progress, ignore_progress

_TENSORFLOW = "tensorflow" if sys.platform == "darwin" else "tensorflow-cpu"
_PACKAGES = (f"{_TENSORFLOW}==2.22.1", "keras==3.16.0")
_KERAS_2 = "tf-keras==2.22.0"  # Its dependencies would add a second TensorFlow, for graphics cards.
VERSIONS = "\n".join((*_PACKAGES, _KERAS_2))
_POLL_S = 0.2


class KerasMissingError(InputError):
    """A Keras model was given, and `install_keras` has not been run."""


def keras_folder() -> Path:
    """Not in the cache, where a cleaner could delete some of its files and leave the rest."""
    return user_data_path("microjoule", appauthor=False) / "keras"


def keras_python() -> Path:
    scripts = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
    return keras_folder() / "environment" / scripts


def keras_is_installed() -> bool:
    receipt = _receipt()
    return keras_python().exists() and receipt.is_file() and receipt.read_text() == VERSIONS


def _receipt() -> Path:
    """Written last, so that an installation that was broken off does not count."""
    return keras_folder() / "environment" / "installed.txt"


def install_keras(on_progress: OnProgress = ignore_progress) -> None:
    """Download TensorFlow and both versions of Keras, unless they are already there."""
    from filelock import FileLock

    try:
        keras_folder().mkdir(parents=True, exist_ok=True)
        with FileLock(keras_folder() / "installing.lock"):
            if keras_is_installed():
                return
            steps = _installation_steps()
            for done, (step, command) in enumerate(steps):
                progress = Progress(step, done, len(steps))
                if failure := run_program(command, progress, on_progress):
                    raise InputError(f"Keras could not be installed: {failure}")
            _receipt().write_text(VERSIONS)
    except OSError as error:
        raise InputError(f"Cannot install Keras in {keras_folder()}: {error.strerror}.") from error


def _installation_steps() -> list[tuple[str, list[str | Path]]]:
    python, folder = keras_python(), _receipt().parent
    create: list[str | Path] = [sys.executable, "-m", "venv", "--clear", folder]
    install: list[str | Path] = [python, "-I", "-m", "pip", "install", "--no-compile", "--no-input"]
    # Where uv is in use, Python often comes without pip. uv tells its path to what it starts.
    if uv := os.environ.get("UV") or shutil.which("uv"):
        create = [uv, "venv", "--no-project", "--clear", "--python", sys.executable, folder]
        install = [uv, "--directory", folder, "pip", "install", "--python", python]
    return [
        ("Making an environment for Keras", create),
        ("Downloading TensorFlow and Keras 3 (1.5 GB once unpacked)", [*install, *_PACKAGES]),
        ("Downloading Keras 2", [*install, "--no-deps", _KERAS_2]),
        ("Starting TensorFlow once", [python, "-I", "-c", "import keras, tf_keras"]),
    ]


def run_program(
    command: Sequence[str | Path], progress: Progress, on_progress: OnProgress
) -> str | None:
    """Return the end of what the program printed if it fails. `on_progress` can cancel it."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        no_console = getattr(subprocess, "CREATE_NO_WINDOW", 0)  # Only Windows opens one.
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, creationflags=no_console
        )
        try:
            while process.returncode is None:
                on_progress(progress)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_S)
        finally:
            process.kill()
            process.wait()
        if process.returncode == 0:
            return None
        log.seek(0)
        last_lines = log.read().strip().splitlines()[-3:]
        return " ".join(map(str.strip, last_lines)) or f"exit status {process.returncode}"
