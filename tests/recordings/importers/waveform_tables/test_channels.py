"""Which column is the current, and which the board's voltage."""

import pytest

from core.errors import InputError
from core.samples import Channel
from tests.recordings.importers.importing import (
    CLEAN,
    SHUNT,
    imported_text,
    values,
)


def test_the_supplys_voltage_is_not_taken_for_a_shunts_drop(tmp_path):
    with pytest.raises(InputError, match="not the drop across a shunt"):
        imported_text(tmp_path, "s,V\n0,0.1\n1,3.31\n", voltage="3.3 V", **SHUNT)


def test_a_unit_that_contradicts_the_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="another unit"):
        imported_text(tmp_path, CLEAN, unit="A")


def test_a_voltage_column_gives_the_power(tmp_path):
    text = "t (s),Current (A),Voltage (mV)\n0,2,1500\n1,3,2000\n"
    assert values(imported_text(tmp_path, text), Channel.POWER).tolist() == [3, 6]
    assert values(imported_text(tmp_path, text, voltage="1 V"), Channel.POWER).tolist() == [2, 3]


def test_only_the_boards_voltage_is_taken_unasked(tmp_path):
    text = "t (s),Current (A),Shunt Voltage (V),{} Voltage (V)\n0,2,0.2,3\n1,3,0.3,3\n"
    assert values(imported_text(tmp_path, text.format("Bus")), Channel.POWER).tolist() == [6, 9]
    alone = imported_text(tmp_path, text.replace("{} Voltage (V)", "range"))
    assert alone.waveform.channels == (Channel.CURRENT,)


def test_the_voltage_of_another_output_is_not_taken(tmp_path):
    text = "s,U1[V],I1[A],U2[V],I2[A]\n0,5,1,3,2\n1,5,1,3,3\n"
    assert values(imported_text(tmp_path, text, channel="I2"), Channel.POWER).tolist() == [6, 9]


def test_a_large_drop_in_step_with_the_current_is_not_the_rail(tmp_path):
    text = "ms,Voltage (V),mA\n" + "".join(
        f"{n},{(n % 9 + 2) / 10},{n % 9 + 2}\n" for n in range(40)
    )
    assert imported_text(tmp_path, text).waveform.channels == (Channel.CURRENT,)
