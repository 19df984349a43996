import math
from dataclasses import replace

import numpy as np
import pytest

from core.equipment import Identity, MeterFacts, RailFacts
from metrics.energy import median_error
from metrics.estimate import Source
from metrics.uncertainty import energy_budget, noise_floor_a

RAIL = RailFacts(3.3, tolerance_v=0.0005 * 3.3 + 0.010)


def scope(shunt_ohm, shunt_tolerance, gain_tolerance, offset_v, step_v, rate_hz):
    return MeterFacts(
        Identity("Any", "scope"),
        rate_hz,
        gain_tolerance=gain_tolerance,
        offset_tolerance_a=offset_v / shunt_ohm,
        step_a=step_v / shunt_ohm,
        shunt_ohm=shunt_ohm,
        shunt_tolerance=shunt_tolerance,
    )


GOOD = scope(2, 0.001, 0.01, 0.2e-3, 20e-3 / 480, 1e6)


# Worked by hand for 20 mA over 32 ms at 3.3 V, to two digits.
@pytest.mark.parametrize(
    ("meter", "percent", "largest"),
    [
        (scope(0.01, 0.01, 0.04, 2.1e-3, 1e-3 / 25, 2e3), 1200, Source.OFFSET),
        (scope(0.01, 0.01, 0.04, 0.1e-3, 1e-3 / 25, 2e3), 59, Source.OFFSET),
        (scope(2, 0.001, 0.03, 2e-3, 20e-3 / 25, 1e6), 6.8, Source.OFFSET),
        (GOOD, 1.4, Source.GAIN),
    ],
)
def test_worked_budgets(meter, percent, largest):
    budget = energy_budget(meter, RAIL, 0.020, 0.032)
    assert float(f"{100 * budget.expanded:.2g}") == percent
    assert budget.largest is largest


def test_edges_at_2_khz_cost_a_fifth_of_a_1_ms_window():
    budget = energy_budget(replace(GOOD, rate_hz=2e3), RAIL, 0.020, 0.001)
    assert budget.terms[Source.EDGE_TIMING] == pytest.approx(0.204, abs=0.001)


def test_quantisation_averages_only_under_noise():
    def term(noise_a):
        meter = replace(GOOD, step_a=1e-3, noise_a=noise_a)
        return energy_budget(meter, RAIL, 0.010, 0.01).terms[Source.QUANTISATION]

    assert term(1e-4) == pytest.approx(0.1 / math.sqrt(12))
    assert term(1e-3) == pytest.approx(0.001 / math.sqrt(12))


def test_an_unknown_tolerance_makes_the_total_unknown():
    budget = energy_budget(replace(GOOD, gain_tolerance=None), RAIL, 0.020, 0.032)
    assert budget.expanded is None
    assert budget.unknown_sources == (Source.GAIN,)


def test_noise_floor_is_the_offset_and_what_noise_leaves():
    meter = replace(GOOD, offset_tolerance_a=1e-4, common_mode_tolerance_a=1e-3, noise_a=1e-3)
    assert noise_floor_a(meter, 100) == pytest.approx(1.3e-3)


def test_a_shared_error_scales_the_difference_and_not_the_values():
    meter = replace(GOOD, gain_tolerance=0.1 * math.sqrt(3))

    def estimate(value, serial):
        unit = replace(meter, identity=Identity("Any", "scope", serial))
        budget = energy_budget(unit, RAIL, 0.02, 0.032).only({Source.GAIN})
        return budget.estimate(value)

    assert (estimate(4, "1") - estimate(3, "2")).known_half_width == pytest.approx(1.0)
    assert (estimate(4, "") - estimate(3, "")).known_half_width == pytest.approx(1.0)
    assert (estimate(4, "1") - estimate(3, "1")).known_half_width == pytest.approx(0.2)


def test_one_stray_window_does_not_widen_the_median():
    energies_j = np.r_[np.linspace(0.999, 1.001, 19), 1.5]
    # Of 20 values, the 6th and the 15th bound the median at 95 %.
    assert median_error(energies_j) == pytest.approx((energies_j[14] - energies_j[5]) / 4)


def test_a_few_windows_take_students_interval():
    """t is 4.303 at two degrees of freedom, and a median scatters 1.253 times as much as a mean."""
    expected = 4.303 * 1.253 / np.sqrt(3) / 2
    assert median_error(np.array([9.0, 10, 11])) == pytest.approx(expected, rel=1e-3)
