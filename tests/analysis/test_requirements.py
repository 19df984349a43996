import pytest

from analysis.limit_syntax import Limit, Reference
from analysis.requirements import Requirements
from core.errors import InputError
from tests.analysis.sessions import analyse, judge

FULL = """
positive = "家人"
currency = "CNY"
decisions_per_day = 40
sleep_current = "3 µA"
[cost.stranger]
"家人" = 1000
[prevalence]
"家人" = "5 %"
[battery]
capacity = "220 mAh"
[drift]
period = "7 d"
recall_drop = "5 %"
[limits]
"latency.p99" = "<= 50 ms"
memory.ram = "≤1MiB"
"accuracy.recall" = "> 90%"
"cost.per_year" = "< 20 CNY"
"""


def load(tmp_path, text):
    (tmp_path / "r.toml").write_text(text, "utf-8")
    return Requirements.load(tmp_path / "r.toml")


def test_a_file_is_read_in_si_units_and_saved_as_it_was_read(tmp_path):
    requirements = load(tmp_path, FULL)
    assert set(requirements.parsed_limits()) == {
        Limit("latency.p99", "<=", 0.05),
        Limit("memory.ram", "<=", 2**20),
        Limit("accuracy.recall", ">", 0.9),
        Limit("cost.per_year", "<", 20),
    }
    assert (requirements.prevalence, requirements.battery.capacity) == ({"家人": 0.05}, 0.22)
    requirements.save(tmp_path / "saved.toml")
    assert Requirements.load(tmp_path / "saved.toml") == requirements


def test_the_settings_of_a_product_are_read_and_survive_a_move(tmp_path):
    requirements = load(
        tmp_path,
        """
        priorities = ["cost", "energy", "memory.ram"]
        threshold = { small = 0.11, large = "default" }
        application = "node.h5"
        other_energy = "2 mJ"
        default_error_cost = 1.125
        report = { title = "Bearing monitor", revision = 3 }
        rates = { radio = "1 per hour", sensor = "every 10 s", led = "3/min" }
        battery = { capacity = "220 mAh", usable = "80 %", self_discharge = "1 % per year" }
        [limits]
        "energy.per_inference" = "<= baseline + 3 %"
        "accuracy.top1" = ">= baseline - 1 %"
        "latency.p50" = "<= baseline + 2 ms"
        state.radio.charge = "<= 3 mC"
        """,
    )
    assert requirements.rates == pytest.approx({"radio": 1 / 3600, "sensor": 0.1, "led": 0.05})
    assert requirements.battery.self_discharge == pytest.approx(0.01 / 365.25 / 86400)
    thresholds = [requirements.threshold_for(name) for name in ("small", "large", "other")]
    assert thresholds == [0.11, "default", None]
    assert requirements.parsed_limits() == (
        Limit("energy.per_inference", "<=", 0.03, Reference.SHARE_OF_BASELINE),
        Limit("accuracy.top1", ">=", -0.01, Reference.BASELINE),
        Limit("latency.p50", "<=", 0.002, Reference.BASELINE),
        Limit("state.radio.charge", "<=", 0.003),
    )
    requirements.save(tmp_path / "other/saved.toml")
    moved = Requirements.load(tmp_path / "other/saved.toml")
    assert moved.application.resolve() == tmp_path / "node.h5"
    assert moved.model_copy(update={"application": tmp_path / "node.h5"}) == requirements


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('limits."latancy.p99" = "<= 5 ms"', 'Did you mean "latency.p99"'),
        ('limits."memory.ram" = "<= 1 MiBs"', 'Did you mean "MiB"'),
        ('limits."latency.p99" = "<= 5 mss"', 'Did you mean "ms"'),
        ('limits."latency.p99" = "<= 5 mW"', "not a unit of s"),
        ('limits."latency.p99" = "<= 5"', "has no unit"),
        ('limits."latency.p99" = 0.05', "must begin with"),
        ('limits."accuracy.top1" = ">= 90"', 'Did you mean ">= 90 %"'),
        ('limits."power.mean" = "< 1 W"\nlimits.power.mean = "< 2 W"', "two limits"),
        ('postive = "a"', 'Did you mean "positive"'),
        ("prevalence = {a = 0.7, b = 0.7}", "more than 100 %"),
        ("prevalence.a = 5", "prevalence.a"),
        ("cost.a.b = nan", "cost.a.b"),
        ("energy_price_per_kwh = 0.3", "needs decisions_per_day"),
        ('cost.fault.normal = "1.500"', "decimals or thousands"),
        ("cost.fault.normal = 1.500", "Write 1500 for thousands, or 1.5000"),
        ('battery.capacity = "2.400 mAh"', "decimals or thousands"),
        ('limits."battery.life" = ">= 1.000 d"', "decimals or thousands"),
        ('currency = "\u052a"', "encoding"),
        ('battery = {capacity = "1 Ah", self_discharge = "1 %"}', "1 % per year"),
        ('rates.radio = "every 0 s"', "more than zero"),
        ('priorities = ["enrgy"]', 'Did you mean "energy"'),
        ('threshold = "high"', "not a quantity"),
        ('limits."state.radio.chrage" = "<= 1 C"', 'Did you mean "state.radio.charge"'),
        ('limits."latency.p50" = "<= baseline * 2"', "like"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("requirements", "message"),
    [
        ({"positive": "falt"}, 'Did you mean "fault"'),
        ({"cost": {"falt": {"normal": 1}}}, 'Did you mean "fault"'),
        ({"cost": {"fault": {"nromal": 1}}}, 'Did you mean "normal"'),
        ({"prevalence": {"faults": 0.1}}, 'Did you mean "fault"'),
        ({"prevalence": {"fault": 0.1, "normal": 0.5}}, "add up to 60 %"),
    ],
)
def test_classes_are_checked_against_the_sessions(tmp_path, requirements, message):
    session = analyse(tmp_path / "a.h5", labels=[0, 1], answers=[0, 0])
    with pytest.raises(InputError, match=message):
        judge(session, **requirements)


def test_a_class_may_be_typed_in_another_case_or_as_a_number(tmp_path):
    session = analyse(tmp_path / "a.h5", classes=("0", "Fault"), labels=[0, 1], answers=[0, 0])
    (judged,) = judge(session, positive=0, cost={"FAULT": {"0": 7}}).sessions
    assert (judged.quality.positive, judged.figures["cost.total"].value) == ("0", 7)
