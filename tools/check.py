"""Sets up everything that the checks need, then runs them: `python tools/check.py [--full]`."""

import argparse
import os
import shutil
import subprocess
import sys

from start import ROOT, find_uv

DEBIAN_PACKAGES = (
    # Qt's libraries, which a bare Debian lacks.
    "libdbus-1-3",
    "libegl1",
    "libfontconfig1",
    "libgl1",
    "libglib2.0-0",
    "libxcb-cursor0",
    "libxcb-icccm4",
    "libxcb-image0",
    "libxcb-keysyms1",
    "libxcb-render-util0",
    "libxcb-shape0",
    "libxkbcommon-x11-0",
    "fonts-dejavu-core",
    "fonts-wqy-microhei",  # Chinese text in reports.
    "gcc",  # With libc6-dev, builds the firmware's parsers with sanitisers.
    "libc6-dev",
    "git",  # Installing from a git URL.
    "hdf5-tools",  # h5dump, as an independent reader of sessions.
    "poppler-utils",
    "xauth",
    "xvfb",
)
EVERYDAY_CHECKS = (
    ("ruff", "check", "."),
    ("ruff", "format", "--check", "."),
    ("mypy",),
    ("lint-imports",),
    ("pytest", "--numprocesses", "2", "--dist", "worksteal"),
)
FULL_CHECKS = (
    ("mypy", "--platform", "win32", "--cache-dir", ".mypy_cache/win32"),
    # One at a time: the virtual instruments stream on the wall clock.
    ("pytest", "-m", "slow"),
)


def run(*command: str) -> None:
    print("+", *command, flush=True)
    if status := subprocess.call(command, cwd=ROOT):
        sys.exit(status)


def install_debian_packages() -> None:
    if sys.platform != "linux" or not shutil.which("apt-get"):
        return
    query = ["dpkg-query", "--show", "--showformat", "${db:Status-Status} ${Package} ${Provides}\n"]
    lines = subprocess.check_output(query, text=True).replace(",", " ").splitlines()
    installed = {name for line in lines if line.startswith("installed") for name in line.split()}
    if missing := [name for name in DEBIAN_PACKAGES if name not in installed]:
        sudo = [] if os.geteuid() == 0 else ["sudo"]
        apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        run(*apt, "update")
        run(*apt, "install", "--yes", "--no-install-recommends", *missing)


def main() -> None:
    parser = argparse.ArgumentParser(description="Run the linters and the tests.")
    parser.add_argument(
        "--full", action="store_true", help="add the full-size runs, the wheel and the manual"
    )
    full = parser.parse_args().full
    # Many tests start Python again, and each would compile the whole project.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    install_debian_packages()
    uv = find_uv()
    run(uv, "sync", "--quiet")
    for check in EVERYDAY_CHECKS + (FULL_CHECKS if full else ()):
        run(uv, "run", "--no-sync", *check)


if __name__ == "__main__":
    main()
