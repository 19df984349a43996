import pytest

from core.errors import InputError
from core.units import display_unit, format_quantity, parse_quantity, unit_scale


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("3.3 V", "V", 3.3),
        ("3.3v", "V", 3.3),
        ("3,3 V", "V", 3.3),
        ("3300 mV", "V", 3.3),
        ("３.３\u00a0Ｖ", "V", 3.3),  # noqa: RUF001
        ("100mA", "A", 0.1),
        ("5 uA", "A", 5e-6),
        ("5 \u00b5A", "A", 5e-6),
        ("5 \u03bcA", "A", 5e-6),
        ("2ohm", "Ω", 2),
        ("2 Ohms", "Ω", 2),
        ("10 m\u2126", "Ω", 0.01),
        ("0,010 ohm", "Ω", 0.01),
        ("160 MHz", "Hz", 160e6),
        ("2 khz", "Hz", 2000),
        ("1 MiB", "B", 1048576),
        ("1 MB", "B", 1e6),
        ("64 KB", "B", 65536),
        ("64 kB", "B", 64000),
        ("1Mohm", "Ω", 1e6),
        ("2.2 MΩ", "Ω", 2.2e6),
        ("1e-3 s", "s", 0.001),
        ("2 min", "s", 120),
        ("220 mAh", "Ah", 0.22),
        ("90 %", "", 0.9),
        ("0.05", "", 0.05),
        ("23 ℃", "°C", 23),
    ],
)
def test_quantities_as_people_type_them(text, unit, value):
    assert parse_quantity(text, unit) == value


@pytest.mark.parametrize(
    ("text", "unit", "cause"),
    [
        ("3.3", "V", "has no unit"),
        ("3.3 A", "V", "not a unit of V"),
        ("1,800 V", "V", "decimals or thousands"),
        ("50 msec", "s", 'Did you mean "ms"'),
        ("1 MiBs", "B", 'Did you mean "MiB"'),
        ("10 MOHM", "Ω", "not a unit|is ambiguous"),
        ("50 MS", "s", "is ambiguous"),
        ("100 MA", "A", "is ambiguous"),
        ("100 MW", "W", "is ambiguous"),
        ("160 mhz", "Hz", "is ambiguous"),
        ("nan V", "V", "not a quantity"),
        ("1e999 V", "V", "too large"),
        ("", "V", "not a quantity"),
    ],
)
def test_a_doubtful_quantity_is_refused_with_its_cause(text, unit, cause):
    with pytest.raises(InputError, match=cause):
        parse_quantity(text, unit)


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (656.163e-6, "J", "656.2 µJ"),
        (0.99996, "V", "1 V"),
        (-0.0125, "A", "-12.5 mA"),
        (0, "W", "0 W"),
        (7200, "s", "7200 s"),
        (24576, "B", "24 KiB"),
        (1023, "B", "1023 B"),
        (123456, "", "123456"),
    ],
)
def test_quantities_are_shown_with_a_prefix(value, unit, text):
    assert format_quantity(value, unit) == text


def test_scales_of_units():
    assert display_unit(0.02, "A") == (0.001, "mA")
    assert unit_scale("uA", "A") == 1e-6
    assert unit_scale("mV", "A") is None
