"""Writing and reading a session, beside Joulescope's JLS on the same samples in the same run.

python -m benchmarks.storage [packed|writing|reading]...
"""

import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pyjls

from core.equipment import Identity, MeterFacts, RailFacts
from core.samples import Channel, SampleBlock
from instruments.virtual.chip.activity import ChipActivity, ChipState, Work
from instruments.virtual.options import VirtualOptions
from instruments.virtual.simulation import simulate
from recordings.contents import Origin, Setup
from recordings.session import open_session
from recordings.writer import SessionWriter

RATE_HZ = 2_000_000
COLUMNS = 2000
WRITTEN_SAMPLES = 100_000_000
READ_SAMPLES = 1_000_000_000
ROUNDS = 5
RANGES_PER_DECADE = 60


def blocks(count: int, size: int, everything: bool = False) -> Iterator[SampleBlock]:
    """3 µA of sleep with 8 mA bursts and noise, as a board gives."""
    rng = np.random.default_rng(0)
    marker = np.arange(1_000_000) // 20_000 % 5 == 1
    current_a = (3e-6 + 8e-3 * marker + rng.normal(0, 1e-6, len(marker))).astype("f4")
    voltage_v = (3.3 - current_a).astype("f4")
    for start in range(0, count, size):
        rows = slice(start % len(marker), start % len(marker) + size)
        others = (voltage_v[rows], marker[rows]) if everything else ()
        yield SampleBlock(start, current_a[rows], *others)


def write_session(path: Path, samples: list[SampleBlock], everything: bool = False) -> None:
    meter = MeterFacts(Identity("", "meter"), RATE_HZ, measures_voltage=everything, burden_ohm=1)
    with SessionWriter(
        path, Setup(Origin.SIMULATED, meter=meter, rail=RailFacts(3.3)), packs=False
    ) as writer:
        for block in samples:
            writer.add_samples(block)


def write_jls(path: Path, samples: list[SampleBlock], everything: bool = False) -> None:
    """With everything, power is a signal of its own, as Joulescope's software records it."""
    with pyjls.Writer(str(path)) as writer:
        writer.source_def(1, "meter", "", "", "", "")
        for number, name in enumerate(
            ["current", "voltage", "power", "marker"][: 1 + 3 * everything], 1
        ):
            data_type = pyjls.DataType.U1 if name == "marker" else pyjls.DataType.F32
            writer.signal_def(number, 1, data_type=data_type, sample_rate=RATE_HZ, name=name)
        for block in samples:
            writer.fsr(1, block.start, block.current_a)
            if everything:
                writer.fsr(2, block.start, block.voltage_v)
                writer.fsr(3, block.start, block.current_a * block.voltage_v)
                writer.fsr(4, block.start, np.packbits(block.marker, bitorder="little"))


def show(name: str, ours: list[float], theirs: list[float], target: float) -> None:
    ratio = np.median(ours) / np.median(theirs)
    print(
        f"{name:<44}{np.median(ours) * 1e3:10.3f} ms  pyjls {np.median(theirs) * 1e3:9.3f} ms  "
        f"ratio {ratio:5.2f}  target {target}  {'met' if ratio <= target else 'MISSED'}"
    )


def compare_writing(folder: Path) -> None:
    for size, everything in ((20_000, False), (100_000, False), (20_000, True)):
        samples = list(blocks(WRITTEN_SAMPLES, size, everything))
        cpu_s: dict[Callable, list[float]] = {write_session: [], write_jls: []}
        for _ in range(ROUNDS):
            for write, times in cpu_s.items():
                before = time.process_time()
                write(folder / "written", samples, everything)
                times.append(time.process_time() - before)
                (folder / "written").unlink()
        channels = "all channels" if everything else "current"
        show(f"Write CPU, {channels}, blocks of {size:,}", *cpu_s.values(), 1.25)


def interleave(name: str, ours: Callable, theirs: Callable, cases: list[tuple]) -> None:
    cpu_s: dict[Callable, list[float]] = {ours: [], theirs: []}
    for case in cases:
        for call, times in cpu_s.items():
            before = time.process_time()
            call(*case)
            times.append(time.process_time() - before)
    show(name, *cpu_s.values(), 2.5)


def ranges(count: int) -> dict[int, list[tuple[int, int]]]:
    """By decade of their length, so that no zoom can hide behind the others."""
    rng = np.random.default_rng(1)
    found = {}
    for decade in range(2, round(np.log10(count))):
        lengths = np.minimum(10 ** (decade + rng.random(RANGES_PER_DECADE)), count).astype(int)
        starts = rng.integers(0, count - lengths + 1)
        found[decade] = list(zip(starts.tolist(), (starts + lengths).tolist(), strict=True))
    return found


def compare_reading(ours: Path, theirs: Path, count: int) -> None:
    def jls_envelope(reader: pyjls.Reader, start: int, stop: int) -> None:
        step = -((start - stop) // COLUMNS)  # Rounded up, so as to give at most these columns.
        if step == 1:
            reader.fsr(1, start, stop - start)
        else:
            reader.fsr_statistics(1, start, step, (stop - start) // step)

    def open_ours() -> None:
        with open_session(ours) as session:
            session.waveform.envelope(Channel.CURRENT, 0, count, COLUMNS)

    def open_theirs() -> None:
        with pyjls.Reader(str(theirs)) as reader:
            jls_envelope(reader, 0, count)

    interleave("Open and draw everything", open_ours, open_theirs, [()] * 100)
    with open_session(ours) as session, pyjls.Reader(str(theirs)) as reader:
        waveform = session.waveform
        tasks = {
            "Zoom": (
                lambda start, stop: waveform.envelope(Channel.CURRENT, start, stop, COLUMNS),
                lambda start, stop: jls_envelope(reader, start, stop),
            ),
            "Statistics": (
                lambda start, stop: waveform.statistics(Channel.CURRENT, start, stop),
                lambda start, stop: reader.fsr_statistics(1, start, stop - start, 1),
            ),
        }
        by_decade = ranges(count)
        for name, calls in tasks.items():
            every = [case for cases in by_decade.values() for case in cases]
            interleave(f"{name}, all lengths", *calls, every)
            for decade, cases in by_decade.items():
                interleave(f"  1e{decade} to 1e{decade + 1} samples", *calls, cases)


def write_packed(path: Path) -> tuple[SampleBlock, float]:
    """A PPK2's samples of a board that infers for 30 ms in every 45, and the time to pack them."""
    idle = ChipState(Work.SLEEP, clock_hz=160e6, voltage_range=1, smps=True)
    layers = [replace(idle, work=Work.INFERENCE, marker=True, layer=n) for n in range(10)]
    timeline = [
        *(ChipActivity(3e-3, layer) for layer in layers),
        ChipActivity(15.0037e-3, idle),
    ] * 1000
    bench = simulate(VirtualOptions(), timeline)
    with SessionWriter(path, Setup(Origin.SIMULATED, meter=bench.meter, rail=bench.rail)) as writer:
        writer.add_samples(bench.samples)
        before = time.process_time()
    return bench.samples, time.process_time() - before


def compare_packed(folder: Path) -> None:
    ours, theirs = folder / "packed.h5", folder / "packed.jls"
    samples, packing_s = write_packed(ours)
    write_jls(theirs, [samples])
    print(
        f"A finished PPK2 session of {samples.stop:,} samples, packed in {packing_s:.2f} s: "
        f"{ours.stat().st_size / theirs.stat().st_size:.2f} of JLS's size  target 0.33"
    )


def peak_reading_bytes(path: Path, count: int) -> int:
    peak = 0
    with open_session(path) as session:
        for start, stop in (case for cases in ranges(count).values() for case in cases):
            session.waveform.envelope(Channel.POWER, start, stop, COLUMNS)
            session.waveform.statistics(Channel.POWER, start, stop)
            peak = max(peak, psutil.Process().memory_info().rss)
    return peak


def compare_large(folder: Path) -> None:
    ours, theirs, count = folder / "large.h5", folder / "large.jls", READ_SAMPLES
    write_session(ours, list(blocks(count, 100_000)))
    write_jls(theirs, list(blocks(count, 100_000)))
    print(f"{count:,} samples: {ours.stat().st_size:,} bytes, pyjls {theirs.stat().st_size:,}")
    compare_reading(ours, theirs, count)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        peak_mb = fresh.submit(peak_reading_bytes, ours, count).result() / 1e6
    print(f"Memory of a process that reads it: {peak_mb:.0f} MB  target 300")


def main() -> None:
    benchmarks = {"packed": compare_packed, "writing": compare_writing, "reading": compare_large}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name](Path(folder))


if __name__ == "__main__":
    main()
