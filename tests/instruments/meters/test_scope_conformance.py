"""Every scope does the same things, over a loopback socket."""

from functools import partial

import numpy as np
import pytest

from core.errors import BenchError
from instruments.meters.scope import ShuntScope
from instruments.meters.scope_families import FAMILIES
from instruments.settings import MeterConnection
from instruments.virtual.options import Calibration, Fault, MeterKind
from instruments.virtual.scope_panel import ScopePanel
from tests.instruments.meters.scope_rig import ACTIVE_A, DHO, LEAD_S, PULSE_S, capture, connected
from tests.instruments.meters.standin_scopes import STAND_INS, Ds1000z, UsbLink
from tests.instruments.rig import exact_circuit, power, pulse


def test_every_family_has_a_stand_in():
    assert set(STAND_INS) == set(FAMILIES)


@pytest.mark.parametrize("family", STAND_INS)
def test_scope_ranges_itself_captures_a_pulse_and_sees_clipping(family):
    with connected(family) as rig:
        scope = rig.scope
        assert not scope.streams
        wide_step_a = scope.describe(zeroed=True).step_a
        scope.fit_range(rig.infer)
        facts = scope.describe(zeroed=True)
        assert facts.step_a <= wide_step_a / 5

        block = capture(scope, rig.infer)
        start, stop = np.flatnonzero(np.diff(block.marker)) + 1
        assert stop - start == pytest.approx(PULSE_S * facts.rate_hz, abs=1)
        assert min(start, len(block.marker) - stop) >= LEAD_S * facts.rate_hz
        assert len(block.marker) == pytest.approx(scope.capture_s * facts.rate_hz)
        settled_a = block.current_a[(start + stop) // 2 : stop]
        assert settled_a.mean() == pytest.approx(ACTIVE_A, abs=15e-6 + facts.step_a / 4)
        assert not block.clipped.any()

        with rig.circuit.changing():
            rig.circuit.faults.add(Fault.HIGH_IDLE_CURRENT)
        scope.arm()
        assert not scope.wait(0)
        scope.force()
        assert scope.wait(30)
        block = scope.fetch()
        assert block.clipped[-100:].all()
        assert not block.marker.any()
    # Its last user left it AC-coupled.
    assert rig.panel.inputs[1].direct == ("is not restored" in scope.limitations[-1])


def test_zeroing_with_the_rail_on_removes_the_common_mode_error():
    with connected(DHO, Calibration.SPECIFIED) as rig:
        scope = rig.scope
        scope.fit_range(rig.infer)
        block = capture(scope, rig.infer)
        rig.circuit.tips_shorted = True
        zero = capture(scope, scope.force)
        raw, zeroed = scope.describe(zeroed=False), scope.describe(zeroed=True)
    read_a = block.current_a[block.marker][-1000:].mean()
    true_a = 0.023 / rig.circuit.rail_v
    allowed_a = zeroed.offset_tolerance_a + zeroed.gain_tolerance * true_a
    assert allowed_a < abs(read_a - true_a) < raw.offset_tolerance_a + raw.common_mode_tolerance_a
    assert abs(read_a - zero.current_a.mean() - true_a) < allowed_a
    assert not zero.clipped.any()
    assert zeroed.common_mode_tolerance_a == 0


def test_deep_capture_is_read_in_chunks():
    with connected(DHO, rate="100 MHz") as rig:
        block = capture(rig.scope, rig.infer)
    assert len(block.current_a) == 1_000_000
    assert block.marker.sum() == pytest.approx(600_000, abs=1)


def test_range_widens_for_a_signal_above_the_stated_top():
    with connected(DHO, shunt_ohm=20) as rig:
        rig.scope.configure(PULSE_S, LEAD_S, 3.3, top_a=0.0005)
        assert capture(rig.scope, rig.infer).clipped.any()
        rig.scope.fit_range(rig.infer)
        assert not capture(rig.scope, rig.infer).clipped.any()


@pytest.mark.parametrize("knob", ["scale", "offset", "time"])
def test_a_knob_turned_during_the_run_fails_it(knob):
    with connected(DHO) as rig:
        channel = rig.panel.inputs[1]
        channel.scale_v *= 2 if knob == "scale" else 1
        channel.centre_v += 0.01 if knob == "offset" else 0
        rig.panel.time_scale_s *= 2 if knob == "time" else 1
        with pytest.raises(BenchError, match="changed during the run"):
            capture(rig.scope, rig.infer)


def test_an_earlier_capture_is_never_fetched():
    with connected(DHO) as rig:
        rig.scope.arm()
        with pytest.raises(BenchError, match="no complete capture"):
            rig.scope.fetch()


def test_missing_marker_wire_is_named():
    with connected(DHO, timeout="1 s") as rig:
        rig.circuit.faults.add(Fault.NO_MARKER_WIRE)
        with pytest.raises(BenchError, match=r"did not trigger.*marker pin to channel 2"):
            rig.scope.fit_range(rig.infer)


@pytest.mark.parametrize("family", ["Tektronix MDO3000/4000", "Tektronix MSO 2/4/5/6"])
def test_a_time_base_with_no_step_of_five_is_given_one_that_it_has(family):
    with connected(family) as rig:
        rig.scope.configure(0.03, LEAD_S, 3.3, 0.1)
    assert rig.scope.capture_s == pytest.approx(0.04)


@pytest.mark.parametrize("family", [DHO, "Rigol DS1000Z"])
def test_without_a_marker_arming_triggers(family):
    with connected(family, marker="none") as rig:
        block = capture(rig.scope, lambda: None)
        assert not rig.scope.describe(zeroed=False).has_marker
    assert block.marker is None


@pytest.mark.parametrize(
    "family",
    [
        DHO,
        "Rigol DHO1000/4000",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("Siglent X-E", "Siglent HD")),
    ],
)
def test_a_slow_time_base_does_not_roll(family):
    with connected(family, timeout="3 s") as rig:
        rig.scope.configure(0.2, LEAD_S, 3.3, 0.1)
        assert rig.panel.time_scale_s == 0.05
        assert capture(rig.scope, rig.infer).marker.any()


@pytest.mark.parametrize("stated", [{}, {"gain": 0.1, "marker_gain": 0.1}], ids=["left", "stated"])
@pytest.mark.parametrize(
    "family", ["Keysight InfiniiVision", "Tektronix MDO3000/4000", "Tektronix MSO 2/4/5/6"]
)
def test_a_probe_that_the_scope_senses_counts_once(family, stated):
    with connected(family, shunt_ohm=20, probes={1: 10, 2: 10}, timeout="3 s", **stated) as rig:
        rig.scope.fit_range(rig.infer)
        block = capture(rig.scope, rig.infer)
    assert block.current_a[block.marker][-500:].mean() == pytest.approx(ACTIVE_A, rel=0.02)
    assert rig.scope.describe(zeroed=True).amplifier_gain == 0.1


def test_a_ds1000z_on_usb_is_read_in_whole_messages():
    circuit = exact_circuit(meter=MeterKind.SCOPE)
    power(circuit)
    link = UsbLink(Ds1000z(ScopePanel(circuit, 12), 0))
    scope = ShuntScope(link, MeterConnection(resource=link.address, shunt="2 ohm"))
    scope.configure(PULSE_S + LEAD_S, LEAD_S, 3.3, 0.02)
    block = capture(scope, partial(pulse, circuit, PULSE_S))
    assert block.current_a[block.marker][-500:].mean() == pytest.approx(ACTIVE_A, rel=0.03)


def test_a_depth_that_was_not_taken_is_an_error():
    with connected("Rigol DS1000Z") as rig:
        rig.instrument.depths = lambda channels_on: ()
        with pytest.raises(BenchError, match="holds 10000 for :ACQ:MDEP, where 6000 was set"):
            rig.scope.configure(PULSE_S, LEAD_S, 3.3, 0.1)
        rig.instrument.errors.clear()
