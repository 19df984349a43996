from types import SimpleNamespace

import pytest

from core.errors import BenchError
from instruments.meters.stream_clock import StreamClock

RATE_HZ = 100_000


@pytest.fixture
def stream():
    stream = SimpleNamespace(time_s=0.0, count=0)
    stream.clock = StreamClock("meter", RATE_HZ, 10, lambda: stream.time_s)
    return stream


def read(stream, times, samples=1000, pause_s=0.01, after_loss=False):
    for _ in range(times):
        stream.time_s += pause_s
        stream.count += samples
        stream.clock.note_count(stream.count, after_loss=after_loss)


@pytest.mark.parametrize("reads_before", [0, 150, 199, 200, 201])
def test_a_computer_that_stalls_and_catches_up_loses_nothing(stream, reads_before):
    read(stream, reads_before)
    stream.time_s += 5
    read(stream, 500, pause_s=0)
    read(stream, 1000)
    stream.clock.check_total(stream.count, stream.time_s)
    with pytest.raises(BenchError, match="were due"):
        stream.clock.check_total(stream.count, stream.time_s + 0.3)


def test_clocks_may_drift_apart_for_hours(stream):
    read(stream, 100_000, samples=10_000, pause_s=0.1 * (1 + 300e-6))
    assert stream.clock.elapsed_s - stream.count / RATE_HZ == pytest.approx(3)


@pytest.mark.parametrize(("samples", "reads"), [(500, 450), (980, 2000), (2000, 250)])
def test_a_wrong_count_is_caught(stream, samples, reads):
    with pytest.raises(BenchError, match="time axis cannot be trusted"):
        read(stream, reads, samples)


def test_a_loss_is_sized_by_the_least_lag_after_it(stream):
    read(stream, 100)
    stream.time_s += 0.05 + 0.2  # What was lost, and a stall.
    read(stream, 20, pause_s=0, after_loss=True)
    assert stream.clock.estimate_loss(0.3) is None
    read(stream, 30, after_loss=True)
    assert stream.clock.estimate_loss(0.3) == 5000


def test_silence(stream):
    stream.time_s = 9
    stream.clock.note_silence()
    stream.time_s = 11
    with pytest.raises(BenchError, match="no samples for 10 s"):
        stream.clock.note_silence()
