"""The wheel, installed outside the checkout: its text differs from the text the other tests run."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tools.start import ROOT, find_uv


@dataclass(frozen=True)
class Installation:
    programs: Path

    def run(self, program, *arguments, cwd, statuses=(0,)):
        environment = {
            name: value
            for name, value in os.environ.items()
            if name not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "PYTHONPATH")
        }
        result = subprocess.run(
            [shutil.which(program, path=self.programs), *map(str, arguments)],
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        assert result.returncode in statuses, f"{program} {arguments}\n{result.stderr}"
        assert "Traceback" not in result.stderr, result.stderr
        return result.stdout


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    folder, uv = tmp_path_factory.mktemp("安装 folder"), find_uv()
    subprocess.run([uv, "build", "--quiet", "--out-dir", folder], cwd=ROOT, check=True)
    subprocess.run([uv, "venv", "--quiet", folder / "venv"], cwd=ROOT, check=True)
    # From the checkout, so that its pins of the tested versions apply.
    (wheel,) = folder.glob("*.whl")
    install = [uv, "pip", "install", "--quiet", "--python", folder / "venv", f"{wheel}[onnx]"]
    subprocess.run(install, cwd=ROOT, check=True)
    return Installation(folder / "venv" / ("Scripts" if os.name == "nt" else "bin"))


@pytest.fixture(scope="session")
def demo_folder(installed, tmp_path_factory):
    """What `demo` leaves on a machine with no display."""
    folder = tmp_path_factory.mktemp("work") / "我的 demo"
    installed.run("microjoule", "demo", "--out", folder, cwd=folder.parent)
    return folder
