import pytest

from bench.plan import Plan
from bench.procedures.schedule import schedule_inferences
from core.equipment import Identity, MeterFacts
from recordings.contents import Phase


@pytest.mark.parametrize(
    ("inference_s", "repeats", "bursts"), [(0.001, 400, 10), (0.03, 400, 0), (2.0, 100, 0)]
)
def test_default_repeats_and_bursts_follow_the_models_speed(inference_s, repeats, bursts):
    scope = MeterFacts(Identity("Rigol", "DHO804"), 100e3, streaming=False)
    schedule = schedule_inferences(Plan(), inference_s, scope, marked=True, batches=True)
    assert (schedule.timed_rows, schedule.burst_rows) == (repeats, bursts)
    assert schedule.longest_count * inference_s * 100e3 >= 1000
    assert Phase.ACCURACY not in schedule.windowed
