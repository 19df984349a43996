"""Ten models run unattended on the virtual PPK2, and are judged against the night before."""

import tempfile
import time
from pathlib import Path

from tests.bench.nightly import run_two_nights


def main() -> None:
    began_s = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        measured, reported, passed = run_two_nights(Path(folder), 10)
    print(*measured.stderr.splitlines()[-2:], reported.stdout, sep="\n")
    print(f"exit status of measure: {measured.returncode} (target: 2, for the corrupt model-0)")
    print(f"exit status of report: {reported.returncode} (target: 1)")
    failed = [name for name, is_passed in passed.items() if not is_passed]
    print(f"of {len(passed)} sessions, these fail: {failed} (target: of 9, model-1 alone)")
    print(f"18 runs and the report: {time.perf_counter() - began_s:.0f} s")


if __name__ == "__main__":
    main()
