import pytest

from instruments.virtual.chip.activity import ChipActivity, ChipState, Work
from instruments.virtual.options import Calibration, VirtualOptions
from instruments.virtual.simulation import simulate
from tests.analysis.application.duty_cycles import analysed

INFERENCE_A = 0.023 / 3.3  # ST's 23 mW, which the virtual load draws.


def charge_per_wake(path, pulse_s, decoupling_f):
    asleep, awake = (
        ChipState(work, False, 160e6, 1, True, True) for work in (Work.STOP, Work.INFERENCE)
    )
    pause = ChipActivity(10.0013e-3, asleep)
    options = VirtualOptions(calibration=Calibration.EXACT, decoupling_f=decoupling_f)
    bench = simulate(options, [pause, *[ChipActivity(pulse_s, awake), pause] * 20])
    analysis = analysed(path, bench.samples.current_a, meter=bench.meter, rail=bench.rail)
    return analysis.figures["application.charge_per_wake"]


@pytest.mark.parametrize("decoupling_f", [1e-6, 5e-6, 20e-6])
@pytest.mark.parametrize("pulse_s", [42e-6, 50e-6, 80e-6])
def test_the_margin_holds_a_wake_too_short_for_a_ppk2_to_settle(tmp_path, pulse_s, decoupling_f):
    found = charge_per_wake(tmp_path / "a.h5", pulse_s, decoupling_f)
    assert abs(found.value - pulse_s * INFERENCE_A) < found.uncertainty


def test_a_long_wake_keeps_the_margin_of_the_gain(tmp_path):
    found = charge_per_wake(tmp_path / "a.h5", 2e-3, 20e-6)
    assert found.uncertainty / found.value < 0.15
