"""What a measurement costs beyond its inferences, and how it behaves while it runs.

python -m benchmarks.measuring [run|recording|kws]...
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from bench.client import BenchClient
from bench.demo import SAMPLE_FOLDER
from bench.plan import Plan
from bench.requests import MeasureRequest, RecordRequest
from bench.settings import Virtual
from benchmarks.processes import ROOT, run_python
from core.samples import Channel

SOAK_S = 90


def recorder_memory_mib(session: Path) -> float:
    (recorder,) = (
        child
        for child in psutil.Process().children()
        if any(Path(file.path) == session for file in child.open_files())
    )
    return recorder.memory_info().rss / 2**20


def soak_measurement() -> None:
    with tempfile.TemporaryDirectory() as folder, BenchClient(live=True) as client:
        client.wait(client.connect(Virtual.METER))
        out = Path(folder).resolve() / "soak.h5"
        model, plan = SAMPLE_FOLDER / "small.tflite", Plan(repeats=1_000_000)
        running = client.measure(MeasureRequest(out, model, plan=plan))
        while not (running.done() or len(client.poll().rows)):
            time.sleep(0.01)
        waveform = client.waveform()
        assert waveform
        began_s, rows, reads_s, memory_mib = time.perf_counter(), 0, [], []
        for third in range(1, 4):
            while (now_s := time.perf_counter()) < began_s + third * SOAK_S / 3:
                count = waveform.sample_count
                waveform.envelope(Channel.CURRENT, max(count - 500_000, 0), count, 1000)
                reads_s.append(time.perf_counter() - now_s)
                rows += len(client.poll().rows)
                time.sleep(0.03)
            memory_mib.append(f"{recorder_memory_mib(out):.0f}")
        asked_s = time.perf_counter()
        client.supply_off().result()
        off_s = time.perf_counter() - asked_s
    print(f"one timed row: {SOAK_S / rows * 1e3:.1f} ms, of which 2 ms is the board's quiet time")
    print(f"live envelope: {statistics.median(reads_s) * 1e3:.1f} ms (target: under 33 ms)")
    print(f"off during a run, confirmed: {off_s * 1e3:.0f} ms (target: under 100 ms)")
    print(f"recorder's memory at each third: {', '.join(memory_mib)} MiB (target: flat)")


def soak_recording() -> None:
    with tempfile.TemporaryDirectory() as folder, BenchClient() as client:
        client.wait(client.connect(Virtual.APPLICATION))
        out = Path(folder).resolve() / "days.h5"
        options = {"lines": {"D1": "sensor", "D3": "radio"}, "log_port": "board", "rate_hz": 1e3}
        recording = client.record(RecordRequest(out, switch_on=True, **options))
        time.sleep(SOAK_S / 2)  # The meter's part of the transcript fills to its limit first.
        memory_mib, sizes_bytes = [], []
        for _ in range(4):
            memory_mib.append(f"{recorder_memory_mib(out):.0f}")
            sizes_bytes.append(out.stat().st_size)
            time.sleep(SOAK_S / 3)
        client.stop()
        recording.result()
    day_mb = (sizes_bytes[-1] - sizes_bytes[0]) / SOAK_S * 86_400 / 1e6
    print(f"recording at 1 kS/s, memory: {', '.join(memory_mib)} MiB (target: flat)")
    print("  The supply's part of the transcript adds about 1 MiB a minute, up to 16 MiB.")
    print(f"recording at 1 kS/s, growth: {day_mb:.0f} MB a day")


def time_keywords() -> None:
    """MLPerf's keyword spotter on its 1,000 inputs, with the default plan."""
    data = Path(os.environ["MICROJOULE_DATA"])
    with tempfile.TemporaryDirectory() as folder:
        usage = run_python(
            Path(folder),
            *(ROOT / "main.py", "measure", data / "models" / "kws_ref_model.tflite"),
            *("--data", data / "datasets" / "kws01", "--bench", "virtual", "-o", "kws.h5"),
        )
        size_mb = Path(folder, "kws.h5").stat().st_size / 1e6
    print(f"the kws run: {usage.wall_s:.0f} s (target: under 80 s), into {size_mb:.1f} MB")
    print(f"  {usage.cpu_s:.0f} s of CPU time, {usage.peak_bytes / 2**20:.0f} MiB")


if __name__ == "__main__":
    benchmarks = {"run": soak_measurement, "recording": soak_recording, "kws": time_keywords}
    for name in sys.argv[1:] or benchmarks:
        benchmarks[name]()
