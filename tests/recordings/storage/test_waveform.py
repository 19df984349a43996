"""The waveform, live and stored, against plain float64 numpy on the same samples."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.equipment import Identity, MeterFacts, RailFacts
from core.errors import InputError
from core.samples import Channel, Gap, GapCause, SampleBlock
from recordings.annotations import Corrections
from recordings.contents import Origin, Phase, Setup, Span, SupplyReading
from recordings.session import open_session
from recordings.writer import SessionWriter, estimate_size_bytes

METER = MeterFacts(Identity("Acme", "M1"), 1e5, burden_ohm=2.5, shunt_ohm=2.0)
SETUP = Setup(Origin.MEASURED, meter=METER, rail=RailFacts(3.3))


def with_meter(**changes):
    return replace(SETUP, meter=replace(METER, **changes))


@dataclass
class Truth:
    current: np.ndarray
    voltage: np.ndarray | None
    zero: float = 0.0
    factor: float = 1.0
    rail_v: float = 3.3
    burden_ohm: float = 2.5

    def channel(self, channel):
        current = (self.current - self.zero) * self.factor
        voltage = self.rail_v - self.burden_ohm * current if self.voltage is None else self.voltage
        return {"current": current, "voltage": voltage, "power": current * voltage}[channel]


def record(writer, rng, pieces, peek=False):
    """Write (gap, length) pieces with some lost and clipped samples, and return the truth."""
    length = sum(gap + size for gap, size in pieces)
    current, voltage = np.full((2, length), np.nan)
    position = 0
    for gap, size in pieces:
        position += gap
        amperes = rng.normal(3e-3, 1e-4, size) + 8e-3 * (np.arange(size) // 700 % 2)
        amperes, volts = amperes.astype("f4"), rng.normal(3.3, 1e-4, size).astype("f4")
        clipped = rng.random(size) < rng.choice([0, 0.002])
        amperes[rng.random(size) < rng.choice([0, 0.002])] = np.nan
        writer.add_samples(SampleBlock(position, amperes, volts, clipped=clipped))
        absent = clipped | np.isnan(amperes)
        current[position : position + size] = np.where(absent, np.nan, amperes)
        voltage[position : position + size] = np.where(absent, np.nan, volts)
        position += size
        if peek:
            writer.waveform.statistics(Channel.CURRENT, 0, position)
    return Truth(current, voltage if writer.setup.meter.measures_voltage else None)


def close_to(expected, scale):
    return pytest.approx(expected, rel=1e-12, abs=1e-15 * scale, nan_ok=True)


def assert_matches(waveform, truth, rng, ranges=6):
    length = len(truth.current)
    assert waveform.sample_count == length
    for channel in Channel:
        values = truth.channel(channel)
        scale = np.nanmax(np.abs(values), initial=0)
        starts, stops = np.sort(rng.integers(0, length + 1, (2, ranges)), axis=0)
        stops[::2] = np.minimum(starts[::2] + rng.integers(0, 3000), length)
        starts[0], stops[0] = 0, length
        windows = waveform.windows(channel, starts, stops)
        for index, (start, stop) in enumerate(zip(starts, stops, strict=True)):
            part = values[start:stop]
            present = part[~np.isnan(part)]
            found = waveform.statistics(channel, start, stop)
            assert (found.count, found.missing) == (len(present), len(part) - len(present))
            assert (windows.count[index], windows.missing[index]) == (found.count, found.missing)
            assert found.total == close_to(present.sum(), scale * len(present))
            assert windows.total[index] == close_to(present.sum(), scale * len(present))
            if len(present):
                assert found.mean == close_to(present.mean(), scale)
                assert found.deviation == close_to(present.std(), scale)
                for minimum in (found.minimum, windows.minimum[index]):
                    assert minimum == close_to(present.min(), scale)
                for maximum in (found.maximum, windows.maximum[index]):
                    assert maximum == close_to(present.max(), scale)
            samples = waveform.samples(channel, start, stop)
            np.testing.assert_allclose(samples, part, rtol=1e-12, atol=1e-15 * scale)
            assert_envelope(waveform, channel, values, start, stop, int(rng.integers(1, 40)))


def assert_envelope(waveform, channel, values, start, stop, columns):
    envelope = waveform.envelope(channel, start, stop, columns)
    assert (envelope.edges[0], envelope.edges[-1]) == (start, stop)
    assert min(columns - 1, stop - start) <= len(envelope.mean) <= columns
    expected = []
    for first, last in pairwise(envelope.edges):
        part = values[first:last][~np.isnan(values[first:last])]
        expected.append([part.min(), part.mean(), part.max()] if len(part) else [np.nan] * 3)
    found = np.column_stack((envelope.minimum, envelope.mean, envelope.maximum))
    expected = np.reshape(expected, (-1, 3))
    np.testing.assert_allclose(found[:, ::2], expected[:, ::2], rtol=1e-12, atol=1e-16)
    np.testing.assert_allclose(found[:, 1], expected[:, 1], rtol=1e-6, atol=1e-8)


LENGTHS = st.one_of(
    st.integers(1, 600), st.sampled_from([256, 4096, 65536, 262144]), st.integers(1, 90_000)
)


@settings(max_examples=30)
@given(
    pieces=st.lists(st.tuples(st.just(0) | LENGTHS, LENGTHS), min_size=1, max_size=6),
    measures_voltage=st.booleans(),
    rate_hz=st.sampled_from([1e3, 1e5, 2e6]),
    peek=st.booleans(),
    seed=st.integers(0, 99),
)
def test_any_range_equals_numpy_live_and_stored(
    tmp_path_factory, pieces, measures_voltage, rate_hz, peek, seed
):
    path = tmp_path_factory.mktemp("waveform") / "a.h5"
    rng = np.random.default_rng(seed)
    setup = with_meter(measures_voltage=measures_voltage, rate_hz=rate_hz)
    with SessionWriter(path, setup) as writer:
        truth = record(writer, rng, pieces, peek)
        assert_matches(writer.waveform, truth, rng, ranges=2)
    with open_session(path) as session:
        assert_matches(session.waveform, truth, rng, ranges=3)
        absent = np.zeros(len(truth.current), bool)
        for gap in session.waveform.gaps(0, len(absent)):
            absent[gap.start : gap.stop] = True
        assert np.array_equal(absent, np.isnan(truth.current))


@pytest.mark.parametrize("measures_voltage", [False, True])
def test_zero_and_corrections_reach_every_summary(tmp_path, measures_voltage):
    rng = np.random.default_rng(1)
    with SessionWriter(tmp_path / "a.h5", with_meter(measures_voltage=measures_voltage)) as writer:
        writer.add_span(Span(Phase.ZERO, 100, 600))  # Ahead of its samples.
        truth = record(writer, rng, [(0, 700_001), (200_000, 300_000), (5, 70_000)])
        truth.zero = np.nanmean(truth.current[100:600])
        assert_matches(writer.waveform, truth, rng, ranges=2)
    with open_session(tmp_path / "a.h5") as session:
        session.correct(Corrections(1.0, 5.0, None if measures_voltage else 1.8))
        truth = replace(truth, factor=0.4, rail_v=1.8, burden_ohm=1.5)
        assert_matches(session.waveform, truth, rng, ranges=3)
        assert session.zero_a == pytest.approx(truth.zero * 0.4, rel=1e-12)


def test_peak_power_is_exact_when_the_burden_takes_over_half_the_rail(tmp_path):
    current = np.full(400_000, 0.1, "f4")
    current[[10, 300_000]] = 1.25, 0.5
    with SessionWriter(tmp_path / "a.h5", SETUP) as writer:
        writer.add_samples(SampleBlock(0, current))
        found = writer.waveform.statistics(Channel.POWER, 0, 400_000)
    assert found.maximum == pytest.approx(0.5 * (3.3 - 0.5 * 2.5))
    assert found.minimum == pytest.approx(1.25 * (3.3 - 1.25 * 2.5))


def test_dead_time_takes_no_space_and_keeps_the_supply_readings(tmp_path):
    path = tmp_path / "scope.h5"
    with SessionWriter(path, with_meter(rate_hz=1e9, streaming=False)) as writer:
        for hour in range(10):
            writer.add_samples(SampleBlock(hour * 3600 * 10**9, np.full(20_000, 0.5, "f4")))
            writer.add_supply_reading(SupplyReading(hour * 3600 + 1800, 3.3, 0.01))
        writer.skip_to(36_000 * 10**9)
    assert path.stat().st_size < 2 * 10 * 20_000 * 4
    with open_session(path) as session:
        whole = session.waveform.statistics(Channel.CURRENT, 0, 36_000 * 10**9)
        assert (whole.count, whole.total) == (200_000, 100_000)
        envelope = session.waveform.envelope(Channel.CURRENT, 0, 36_000 * 10**9, 2000)
        assert np.isfinite(envelope.mean).sum() == 10
        assert session.waveform.gaps(0, 30_000) == [Gap(20_000, 3600 * 10**9, GapCause.DEAD_TIME)]
        assert session.supply_readings["time_s"][-1] == 34_200


def test_gaps_name_their_cause_and_join_across_blocks(tmp_path):
    nan = np.nan
    with SessionWriter(tmp_path / "a.h5", SETUP) as writer:
        clipped = np.array([0, 1, 0, 0], bool)
        writer.add_samples(SampleBlock(0, np.array([1, 9, np.inf, nan], "f4"), clipped=clipped))
        writer.commit()
        writer.add_samples(SampleBlock(6, np.array([nan, 1], "f4")))
        assert writer.waveform.gaps(0, 8) == [Gap(1, 2, GapCause.CLIPPED), Gap(2, 7, GapCause.LOST)]
        assert writer.waveform.gaps(7, 8) == []


@pytest.mark.parametrize("block_size", [1, 2, 3, 50])
@pytest.mark.parametrize(
    ("states", "streaming", "pulses"),
    [
        ("0110010", True, [[1, 3], [5, 6]]),
        ("1100111", True, []),  # Cut off by each end.
        ("01..10", True, [[1, 5]]),  # Its gap voids it later.
        ("01..10", False, []),  # Two captures: not one pulse.
        ("0..110010", True, [[7, 8]]),
        ("011..0010", True, [[7, 8]]),
    ],
)
def test_a_pulse_is_whole_when_both_edges_were_seen(
    tmp_path, states, streaming, pulses, block_size
):
    with SessionWriter(tmp_path / "a.h5", with_meter(streaming=streaming)) as writer:
        position = 0
        for stretch in states.split("."):
            for first in range(0, len(stretch), block_size):
                marker = np.array([state == "1" for state in stretch[first : first + block_size]])
                block = SampleBlock(position + first, np.ones(len(marker), "f4"), marker=marker)
                writer.add_samples(block)
                writer.waveform.pulses(0, 99)
            position += len(stretch) + 1
    assert writer.waveform.pulses(0, 99).tolist() == pulses


def test_ranges_beyond_the_time_axis_are_missing(tmp_path):
    with SessionWriter(tmp_path / "a.h5", SETUP) as writer:
        waveform = writer.waveform
        assert len(waveform.envelope(Channel.CURRENT, 0, 10, 5).mean) == 0
        writer.add_samples(SampleBlock(0, np.array([1, 2], "f4")))
        np.testing.assert_equal(waveform.samples(Channel.CURRENT, -1, 3), [np.nan, 1, 2, np.nan])
        assert np.isnan(waveform.samples(Channel.CURRENT, 5, 7)).all()
        assert waveform.statistics(Channel.CURRENT, 1, 5).missing == 3
        assert waveform.windows(Channel.CURRENT, [1, -1], [5, -1]).missing.tolist() == [3, 0]


def test_power_without_a_voltage_is_refused(tmp_path):
    with SessionWriter(tmp_path / "a.h5", replace(SETUP, rail=None)) as writer:
        assert writer.waveform.channels == (Channel.CURRENT,)
        with pytest.raises(InputError, match="--voltage"):
            writer.waveform.statistics(Channel.POWER, 0, 1)


@pytest.mark.parametrize("measures_voltage", [False, True])
def test_the_size_estimate_is_a_close_upper_bound(tmp_path, measures_voltage):
    setup = with_meter(measures_voltage=measures_voltage)
    with SessionWriter(tmp_path / "a.h5", setup, packs=False) as writer:
        writer.add_samples(SampleBlock(0, *np.ones((2, 3_000_000), "f4")))
    assert 1 < estimate_size_bytes(setup.meter, 30) / (tmp_path / "a.h5").stat().st_size < 1.15


@pytest.mark.parametrize("measures_voltage", [False, True])
def test_totals_equal_the_sums_of_the_samples(tmp_path, measures_voltage):
    current_a, voltage_v = np.random.default_rng(0).uniform(0.01, 0.2, (2, 60_000)).astype("f4")
    current_a[[150, 30_000]], current_a[40_000:] = np.nan, np.nan
    with SessionWriter(tmp_path / "a.h5", with_meter(measures_voltage=measures_voltage)) as writer:
        writer.add_samples(SampleBlock(0, current_a, voltage_v))
        writer.add_span(Span(Phase.ZERO, 0, 100))
    edges = np.array([0, 1, 140, 200, 35_000, 40_000, 60_000])
    with open_session(tmp_path / "a.h5") as session:
        session.correct(Corrections(gain=2))
        totals = session.waveform.totals(edges)
        for channel, found in ((Channel.CURRENT, totals.current), (Channel.POWER, totals.power)):
            parts = np.split(session.waveform.samples(channel, 0, 60_000), edges[1:-1])
            assert found == pytest.approx([np.nansum(part) for part in parts])
            assert totals.count.tolist() == [np.isfinite(part).sum() for part in parts]
