import pytest

from bench.station.safety import rail_fault
from instruments.supplies.supply import Rail, SupplyStatus


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (SupplyStatus(output_on=False), "went off"),
        (SupplyStatus(current_limit_a=1.0), "current limit was changed from 100 mA to 1 A"),
        (SupplyStatus(voltage_v=3.45), "reads 3.45 V"),
        (SupplyStatus(voltage_v=float("nan")), "The rail reads"),
    ],
)
def test_rail_faults_are_named(status, words):
    assert words in rail_fault(Rail(3.3, 0.1), status)
