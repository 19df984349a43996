import numpy as np
import pytest

from core.equipment import Identity, MeterFacts
from core.samples import Channel, SampleBlock
from gui.waveform.frame import merged, read_frame
from recordings.contents import Origin, Setup
from recordings.writer import SessionWriter

RATE_HZ = 1000


@pytest.fixture
def ramp(tmp_path):
    """Ten seconds, in which the current in amperes is the time in seconds."""
    setup = Setup(Origin.SIMULATED, meter=MeterFacts(Identity("", "meter"), RATE_HZ))
    with SessionWriter(tmp_path / "ramp.h5", setup) as writer:
        writer.add_samples(SampleBlock(0, np.arange(10 * RATE_HZ, dtype="f4") / RATE_HZ))
        yield writer.waveform


def test_reading_ahead_keeps_one_column_for_each_pixel(ramp):
    frame = read_frame(ramp, [Channel.CURRENT], 2, 4, ahead_s=1, width_px=200)
    envelope = frame.envelopes[Channel.CURRENT]
    assert envelope.edges.tolist() == list(range(2000, 5001, 10))
    assert envelope.minimum == pytest.approx(np.arange(200, 500) / 100)


@pytest.mark.parametrize(
    ("view_s", "shown_s"),
    [((2.5, 4.5), (2.5, 4.5)), ((6, 8), (3, 5)), ((1, 3), (2, 4)), ((3.5, 4.5), (2, 4))],
    ids=["within what was read", "beyond it", "earlier", "another span"],
)
def test_a_frame_never_shows_what_was_not_read(ramp, view_s, shown_s):
    frame = read_frame(ramp, [Channel.CURRENT], 2, 4, ahead_s=1, width_px=200)
    moved = frame.moved_toward(*view_s)
    assert (moved.start_s, moved.stop_s) == shown_s


def test_ranges_closer_than_a_pixel_are_joined():
    ranges = np.array([[0, 1], [2, 3], [4, 5], [9, 12], [15, 16], [17, 20]])
    assert merged(ranges, 3).tolist() == [[0, 5], [9, 12], [15, 20]]
