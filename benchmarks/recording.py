"""Ten minutes of current, voltage and marker at 2 MS/s on the wall clock, with a live view.

A meter's thread feeds a queue that holds one second, and drops what does not fit, as a
driver's buffer does. It needs 11 GB of disk.

python -m benchmarks.recording [SECONDS]
"""

import queue
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

from benchmarks.storage import COLUMNS, RATE_HZ, blocks
from core.equipment import Identity, MeterFacts
from core.samples import Channel
from recordings.contents import Origin, Setup
from recordings.session import open_session
from recordings.writer import SessionWriter

BLOCK_SAMPLES = 20_000
FRAMES_PER_SECOND = 30


def stream(count: int, waiting: queue.Queue) -> None:
    started_s = time.monotonic()
    for block in blocks(count, BLOCK_SAMPLES, everything=True):
        time.sleep(max(started_s + block.stop / RATE_HZ - time.monotonic(), 0))
        if not waiting.full():
            waiting.put(block)
    waiting.put(None)


def watch(writer: SessionWriter, ended: threading.Event, memory_bytes: list[int]) -> None:
    while not ended.wait(1 / FRAMES_PER_SECOND):
        stop = writer.sample_count
        writer.waveform.envelope(Channel.POWER, stop - 10 * RATE_HZ, stop, COLUMNS)
        memory_bytes.append(psutil.Process().memory_info().rss)


def main() -> None:
    seconds = int(sys.argv[1]) if len(sys.argv) > 1 else 600
    count = seconds * RATE_HZ
    meter = MeterFacts(Identity("", "meter"), RATE_HZ, has_marker=True, measures_voltage=True)
    waiting: queue.Queue = queue.Queue(RATE_HZ // BLOCK_SAMPLES)
    ended, memory_bytes, most_waiting = threading.Event(), [], 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.h5")
        before_s = time.process_time()
        with SessionWriter(path, Setup(Origin.SIMULATED, meter=meter), packs=False) as writer:
            threading.Thread(target=stream, args=(count, waiting), daemon=True).start()
            threading.Thread(target=watch, args=(writer, ended, memory_bytes), daemon=True).start()
            while block := waiting.get():
                most_waiting = max(most_waiting, waiting.qsize())
                writer.add_samples(block)
            ended.set()
        load = (time.process_time() - before_s) / seconds
        with open_session(path) as session:
            lost = session.waveform.statistics(Channel.POWER, 0, count).missing
            pulses = len(session.waveform.pulses(0, count))
        print(f"{count:,} samples in {path.stat().st_size / 1e9:.1f} GB; {lost:,} lost (target 0)")
    print(f"{pulses:,} marker pulses of {count // 100_000:,}")
    print(f"Longest backlog {most_waiting * BLOCK_SAMPLES / RATE_HZ:.2f} s; {load:.0%} of a core")
    tenth = len(memory_bytes) // 10
    peaks_mb = [max(memory_bytes[n * tenth : (n + 1) * tenth]) // 10**6 for n in range(10)]
    print(f"Peak memory in each tenth of the run: {peaks_mb} MB (target: flat)")


if __name__ == "__main__":
    main()
