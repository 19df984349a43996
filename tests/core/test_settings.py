import pytest

from core.errors import InputError
from core.files import read_text
from core.settings import Amperes, Settings, Volts


class Supply(Settings):
    voltage: Volts
    current_limit: Amperes = 0.1
    owner: str | None = None


class Desk(Settings):
    supply: Supply


CLEAN = '# 实验室的电源，三号工作台\n[supply]\nvoltage\u3000= "1.8 V"\nowner = "硬件实验室"\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    path = tmp_path / "desk.toml"
    path.write_bytes(CLEAN.replace("\n", newline).encode(encoding))
    supply = Desk.load(path).supply
    assert (supply.voltage, supply.current_limit, supply.owner) == (1.8, 0.1, "硬件实验室")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('name = "Mute 👩‍🔧 ✅"', "utf-8"),
        ("Time (µs),Current (µA)\n1,2\n", "cp1252"),
        ("ms,A\n0,1\n1,\n2,#N/A\n3,∞\n4,−9.9e37\n", "utf-8"),
        ('currency = "€"', "cp1252"),
        ("时间(ms),电流(mA)\n1,2\n", "gbk"),
    ],
)
def test_a_few_letters_beyond_ascii_survive(tmp_path, text, encoding):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file", 100) == text


def test_saved_settings_carry_their_units_and_load_again(tmp_path):
    desk = Desk.from_table({"supply": {"voltage": "3.3 V", "current_limit": "12.5 mA"}}, "form")
    desk.save(tmp_path / "desk.toml")
    assert 'current_limit = "12.5 mA"' in (tmp_path / "desk.toml").read_text("utf-8")
    assert Desk.load(tmp_path / "desk.toml") == desk


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[supply]\nvoltag = "3 V"', 'supply: "voltag" is not a setting. Did you mean "voltage"'),
        ("[supply]\nvoltage = 3.3", 'supply.voltage: "3.3" has no unit'),
        ("[supply]\nvoltage = 3.3 V", "not valid TOML.*line 2"),
        ("[supply]", "supply.voltage: Field required"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, text, cause):
    (tmp_path / "desk.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        Desk.load(tmp_path / "desk.toml")


def test_a_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "big").write_text("x" * 11)
    with pytest.raises(InputError, match="limit of 10 bytes"):
        read_text(tmp_path / "big", 10)
