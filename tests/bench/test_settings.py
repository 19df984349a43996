import pytest

from bench.plan import Plan
from bench.settings import BenchSettings, Virtual, read_bench
from bench.station.safety import allowed_rail
from core.errors import InputError
from instruments.supplies.supply import Rail

BENCH = """
[supply]
resource = "TCPIP0::127.0.0.1::5555::SOCKET"
channel = 1
voltage = "3.3 V"
current_limit = "100 mA"
calibrated = 2026-01-15

[meter]
resource = "USB0::0x1AB1::0x04CE::DS1ZA1::INSTR"
shunt = "2 ohm"

[board]
port = "/dev/ttyACM0"
protocol = "microjoule"
rail = "mcu"
io_voltage = "3.3 V"

[conditions]
temperature = "0 °C"
"""


def bench(tmp_path, *replacements):
    text = BENCH
    for old, new in replacements:
        text = text.replace(old, new, 1)
    (tmp_path / "bench.toml").write_text(text, "utf-8")
    return read_bench(str(tmp_path / "bench.toml"))


def test_bench_and_plan_survive_saving(tmp_path):
    settings = bench(tmp_path)
    plan = Plan.from_table({"repeats": 5, "sweep": {"clock": ["48 MHz", "160 MHz"]}}, "test")
    assert (settings.meter.shunt, settings.board.io_voltage) == (2, 3.3)
    for each in (settings, plan):
        each.save(tmp_path / "saved.toml")
        assert type(each).load(tmp_path / "saved.toml") == each


def test_bench_is_a_virtual_one_or_a_file():
    assert read_bench("virtual-scope") is Virtual.SCOPE
    with pytest.raises(InputError, match='no bench file "virtul"'):
        read_bench("virtul")


def test_the_ceiling_itself_is_allowed(tmp_path):
    assert allowed_rail(bench(tmp_path), 3.6) == Rail(3.6, 0.1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"3.3 V"', '"3.601 V"', r"3\.601 V is above .* 3\.6 V"),
        ('"100 mA"', '"1 A"', "1 A is above .* 200 mA"),
        ('"3.3 V"', '"1.8 V"', r"1\.8 V is below the 3\.3 V .* level shifter"),
        ('"3.3 V"', "3.3", "has no unit"),
        ('"3.3 V"', '"-3.3 V"', "greater than 0"),
        ('io_voltage = "3.3 V"', 'io_voltage = "shifter"', 'Or write "shifted"'),
        ('io_voltage = "3.3 V"', 'io_voltage = "0 V"', "above zero"),
        ("current_limit", "curent_limit", 'Did you mean "current_limit"'),
    ],
)
def test_unsafe_or_unclear_bench_is_refused(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        allowed_rail(bench(tmp_path, (old, new)))


def test_keywords_are_read_as_data_sheets_spell_them(tmp_path):
    board = bench(tmp_path, ('"microjoule"', '"MLPerf"'), ('"mcu"', '"MCU"')).board
    assert (board.protocol, board.rail) == ("mlperf", "mcu")
    assert Plan.from_table({"regulator": "LDO"}, "plan").regulator == "ldo"
    sweep = Plan.from_table({"sweep": {"regulator": ["SMPS", "LDO"]}}, "plan").sweep
    assert sweep.regulator == ("smps", "ldo")


def test_only_the_bench_file_can_lift_a_limit(tmp_path):
    raised = bench(tmp_path, ("channel = 1", 'max_voltage = "5 V"'))
    shifted = bench(tmp_path, ('io_voltage = "3.3 V"', 'io_voltage = "Shifted"'))
    assert (allowed_rail(raised, 5).voltage_v, allowed_rail(shifted, 1.8).voltage_v) == (5, 1.8)
    with pytest.raises(InputError, match="cannot raise a ceiling"):
        Plan.from_table({"max_voltage": "5 V"}, "plan")
    with pytest.raises(InputError, match="above zero"):
        allowed_rail(shifted, float("nan"))
    with pytest.raises(InputError, match=r"no \[supply\]"):
        allowed_rail(BenchSettings(), 3.3)
