"""The window's speed, at 1366 x 768 on a real X server. Needs 5 GB of scratch space.

xvfb-run -a -s "-screen 0 1366x768x24" python -m benchmarks.window [NAME]...

The names are start, live, busy, zoom, packed and table.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

import numpy as np

LIVE_S = 30
GESTURES = 150
TABLE_ROWS = 1_000_000

# The command's own path. It prints the time when the window is first painted, and when it answers.
STARTER = """
import os, time
from cli.app import run
from gui import app

show_first = app._show_first
app._show_first = lambda window: (show_first(window), print(time.time()))
app.run_window = lambda paths: app._run(lambda _: (print(time.time(), flush=True), os._exit(0)))
run()
"""


def wait_until(condition):
    from PySide6.QtCore import QEventLoop, QTimer
    from PySide6.QtWidgets import QApplication

    waker = QTimer(interval=50)
    waker.start()
    while not condition():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


@contextmanager
def open_window(folder):
    from PySide6.QtCore import QSettings

    from gui.app import end
    from gui.shell.assembly import assemble
    from gui.shell.window import Window
    from gui.state.preferences import Preferences

    store = QSettings(tempfile.mktemp(".ini", dir=folder), QSettings.Format.IniFormat)
    window = Window(Preferences(store, folder))
    workbench = assemble(window)
    window.showNormal()
    window.setGeometry(0, 0, 1366, 768)
    try:
        yield workbench
        assert window.notice.isHidden(), window.notice.message.text()
    finally:
        end(workbench)


def note_frames(workbench):
    """The moments at which a new stretch of the waveform has been painted."""
    lanes, painted, last = workbench.panels.waveform.view.lanes, [], [None]
    paint_over = lanes.paint_over

    def paint_and_note(painter):
        paint_over(painter)
        if (lanes.shown.start_s, lanes.shown.stop_s) != last[0]:
            last[0] = lanes.shown.start_s, lanes.shown.stop_s
            painted.append(time.perf_counter())

    lanes.paint_over = paint_and_note
    return painted


def in_ms(times_s):
    return f"median {1e3 * median(times_s):.1f} ms, P95 {1e3 * quantiles(times_s, n=20)[-1]:.1f} ms"


def start(folder):
    environment = os.environ | {"XDG_CONFIG_HOME": str(folder)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    environment.setdefault("PYTHONPYCACHEPREFIX", str(folder / "bytecode"))
    times_s = []
    for _ in range(6):
        began_s = time.time()
        moments = subprocess.check_output([sys.executable, "-c", STARTER], env=environment)
        times_s.append([float(moment) - began_s for moment in moments.split()])
    painted_s, answering_s = np.median(times_s[1:], axis=0)
    print(f"Command to painted window: {painted_s:.2f} s (target: 2 s)")
    print(f"  to all panels loaded and answering: {answering_s:.2f} s")
    print(f"  to painted at the very first start, which compiles Python: {times_s[0][0]:.2f} s")


def live(folder):
    _live(folder, "Live at 2 MS/s", target=60)


def busy(folder):
    spinners = [
        subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count())
    ]
    try:
        _live(folder, "Live at 2 MS/s, with every core busy", target=20)
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def _live(folder, title, target):
    from bench.requests import RecordRequest

    (folder / "pyjoulescope_driver.py").write_text("from benchmarks.window_meter import Driver\n")
    sys.path.append(str(folder))
    with open_window(folder) as workbench:
        workbench.measuring.connect_own_bench()
        workbench.panels.bench.set_table({"meter": {"resource": "joulescope", "rate": "2 MHz"}})
        workbench.panels.bench.connect_bench()
        wait_until(lambda: workbench.bench.ready or workbench.window.notice.isVisible())
        workbench.runs.record(RecordRequest(folder / "live.h5", LIVE_S))
        view = workbench.panels.waveform.view
        wait_until(
            lambda: (
                (view.viewport.duration_s > 1.5 and workbench.bench.saving)
                or not workbench.runs.active
            )
        )
        assert workbench.runs.active, workbench.window.notice.message.text()
        painted = note_frames(workbench)
        wait_until(lambda: not workbench.runs.active)
        intervals_s, waveform = np.diff(painted), workbench.workspace.session.waveform
        lost = sum(gap.stop - gap.start for gap in waveform.gaps(0, waveform.sample_count))
        print(f"{title}: {1 / intervals_s.mean():.1f} frames a second (target: {target})")
        print(f"  between frames: {in_ms(intervals_s)}")
        print(f"  {waveform.sample_count:,} samples, {lost:,} lost (target: 0)")
    (folder / "live.h5").unlink()


def zoom(folder):
    from benchmarks.storage import RATE_HZ, blocks
    from core.equipment import Identity, MeterFacts, RailFacts
    from core.samples import SampleBlock
    from recordings.contents import Origin, Setup
    from recordings.writer import SessionWriter

    meter = MeterFacts(Identity("", "meter"), RATE_HZ, has_marker=True)
    for count in (10**6, 10**9):
        path = folder / "zoom.h5"
        with SessionWriter(path, Setup(Origin.SIMULATED, meter=meter, rail=RailFacts(3.3))) as file:
            for block in blocks(count, 500_000):
                file.add_samples(SampleBlock(block.start, block.current_a, marker=block.marker))
        _zoom(path, f"{count:.0e} samples")
        path.unlink()


def packed(folder):
    from benchmarks.storage import write_packed

    write_packed(folder / "packed.h5")
    _zoom(folder / "packed.h5", "a packed PPK2 session")


def _zoom(path, title):
    random, times_s = np.random.default_rng(0), []
    with open_window(path.parent) as workbench:
        painted, viewport = note_frames(workbench), workbench.panels.waveform.view.viewport
        workbench.files.take([path])
        wait_until(lambda: workbench.settled)
        waveform = workbench.workspace.session.waveform
        for gesture in range(GESTURES):
            before, began_s = len(painted), time.perf_counter()
            if gesture % 2:
                viewport.pan(0.1 if viewport.start_s < viewport.duration_s / 2 else -0.1)
            else:
                span = 10 ** random.uniform(2, np.log10(waveform.sample_count / 2))
                span_s = span / waveform.rate_hz
                viewport.show(random.uniform(0, viewport.duration_s - span_s), span_s)
            wait_until(lambda before=before: len(painted) > before)
            times_s.append(painted[-1] - began_s)
            wait_until(lambda: workbench.settled)
    print(f"Zoom or pan to painted, {title}: {in_ms(times_s)} (target: 33 ms)")


def table(folder):
    from PySide6.QtCore import Qt

    from gui.panels.inferences import COLUMNS
    from tests.analysis.sessions import softmax_outputs, write_session

    random, half = np.random.default_rng(0), TABLE_ROWS // 2
    labels = random.integers(2, size=half)
    outputs, latencies_s = softmax_outputs(labels, 2, 2), random.normal(0.02, 1e-3, half)
    path = write_session(folder / "t.h5", labels=labels, outputs=outputs, latencies_s=latencies_s)
    with open_window(folder) as workbench:
        grid, began_s = workbench.panels.inferences.table, time.perf_counter()
        workbench.files.take([path])
        wait_until(lambda: grid.model().rowCount() == TABLE_ROWS and workbench.settled)
        print(f"{TABLE_ROWS:,} rows, opened and evaluated: {time.perf_counter() - began_s:.1f} s")
        times_s = []
        for row in random.integers(TABLE_ROWS, size=GESTURES):
            began_s = time.perf_counter()
            grid.verticalScrollBar().setValue(row)
            grid.viewport().repaint()
            times_s.append(time.perf_counter() - began_s)
        print(f"  scrolling to any row: {in_ms(times_s)}")
        times_s = []
        for column in reversed(range(len(COLUMNS))):
            began_s = time.perf_counter()
            grid.horizontalHeader().setSortIndicator(column, Qt.SortOrder.DescendingOrder)
            wait_until(lambda: workbench.settled)
            times_s.append(time.perf_counter() - began_s)
        print(
            f"  sorting by a column: at most {1e3 * max(times_s):.0f} ms, off the window's thread"
        )


def main():
    from gui.app import QApplication

    benchmarks = {each.__name__: each for each in (start, live, busy, zoom, packed, table)}
    _application = QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name](Path(folder))


if __name__ == "__main__":
    main()
