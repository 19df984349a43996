import pytest

from bench.plan import Plan
from core.errors import InputError


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"clock": "100 MHz"}, "no clock of 100 MHz. It offers 160 MHz"),
        ({"clock": "48 MHz", "sweep": {"clock": ["16 MHz"]}}, "both set and swept"),
        ({"sweep": {"voltage": ["1.8 V", "1800 mV"]}}, "twice"),
        ({"sweep": {"voltage": "1.8 V"}}, "square brackets"),
    ],
)
def test_impossible_plan_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        Plan.from_table(table, "plan")
