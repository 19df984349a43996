"""A table that cannot be read in exactly one way is refused, with its cause."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import InputError
from recordings.importers.options import AmbiguousError
from tests.recordings.importers.importing import CLEAN, ROWS, SHUNT, VOLTS, imported_text


@pytest.mark.parametrize(
    ("text", "options", "option", "cause"),
    [
        ("Time (s),Current\n" + ROWS, {}, "unit", 'no unit for "Current"'),
        ("Time (s),Channel A\n" + ROWS, {}, "unit", 'no unit for "Channel A"'),
        ("# time,current\n" + ROWS, {"unit": "A"}, "time_unit", "no unit for the time"),
        ("s,V\n" + VOLTS, {}, "shunt", "in volts"),
        ("s,CH1 (V),CH2 (V)\n0,1,2\n1,1,2\n", SHUNT, "channel", '"CH1", "CH2"'),
        ("s,CH1 (V),CH2 (A)\n0,1,2\n1,1,2\n", SHUNT, "channel", '"CH1", "CH2"'),
        ("s,CH2 (A),CH3 (A)\n0,1,2\n1,1,2\n", {"channel": "2"}, "channel", '"CH2" or "CH3"'),
        ("index,mA\n1,3\n2,1\n3,2\n", {}, "rate", "no column of time"),
        ("time,mA\n1700000000000000,3\n1700000001000000,1\n", {}, "time_unit", "no unit"),
        ("time,mA\n1700000000,3\n1700004000,1\n", {}, "time_unit", "no unit"),
        ("time,mA\n10:00,3\n10:01,1\n", {}, "rate", "not a time like"),
        ("Sample interval: 10\nmA\n3\n1\n", {}, "rate", "no column of time"),
        ("ms,mA,rail\n0,1,3300\n1,1,3300\n", {"voltage_channel": "2"}, "voltage_unit", "no unit"),
        (CLEAN, {"channel": "curent"}, "channel", 'Did you mean "Current"'),
        (CLEAN, {"unit": "furlong"}, "unit", "not a unit"),
        ("mA\n3\n1\n2\n", {}, "rate", "no column of time"),
        (CLEAN + "0,1\n", {}, "rate", "line 6: the time goes back"),
        ("s,A\n1,1\n1,2\n1,3\n", {}, "rate", "the same time"),
        ("s,A,M\n0,1,0\n1,1,0\n", {"marker": "M"}, "marker", "two clear levels"),
        ("s,A,M\n0,1,0\n1,1,3\n", {"marker": "M"}, "marker", "no whole pulse"),
    ],
)
def test_an_ambiguous_table_names_the_option_that_settles_it(
    tmp_path, text, options, option, cause
):
    with pytest.raises(AmbiguousError, match=cause) as raised:
        imported_text(tmp_path, text, **options)
    assert raised.value.option == option
    assert "--" + option.replace("_", "-") in str(raised.value)
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("Time (s),Current (A)\n", "no rows of numbers"),
        (CLEAN + "2,11,5\n", "line 6 has more cells"),
        (CLEAN + "2,11,5,1,1,1\n", "line 6 has more cells"),
        (CLEAN.replace("10.5", "10.5?"), r'line 2: "10.5\?"'),
        (CLEAN.replace("\n0,", "\nabout 0,"), 'line 2: "about 0"'),
        (CLEAN.replace("13.5", "13.5 mA"), 'line 4: "13.5 mA"'),
        ("s\tmA\n0\t1,234\n1\t2,345\n", "decimals or thousands"),
        ("s;mA\n0;1,5\n1;2,5\n2;3,5\n3;1.234\n", 'line 5: "1.234"'),
        ("s;uA\n0;985\n1;1.020\n2;1.150\n", "decimals or thousands"),
        ("Time (s),Energy (mJ)\n" + ROWS, "not a current, a power"),
        (CLEAN + ",1\n", 'line 6: "Time" is missing'),
        ("Current (mA)\n2,91\n2,93\n7,85\n", "no column of time"),
        ("ms,mA,\n0,2,91,\n1,2,93,\n", "line 2 has more cells"),
        ("s,Reading,Unit\n0,1,mA\n1,2,V\n", 'line 3: "Reading" is not in a unit of A'),
        ("Vertical Units,V\nWaveform Data,\n0.1,25\n0.2,-26\n", "converter's codes"),
        (CLEAN + '2,"11\n', "never closed"),
        ("s,A\n" + "0,1\n" * 500 + "7" * 200_000, "is not a table"),
        ("1," * 1500 + "1\n", "limit of 1,000 columns"),
        ("s,A\n" + "0,1\n" * 500 + "7" * 3_000_000, "line over the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_table_is_refused_with_its_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        imported_text(tmp_path, text)


CELLS = st.sampled_from(
    [
        "",
        "0",
        "1",
        "2.5",
        "1,5",
        "-1e400",
        "nan",
        "s",
        "A",
        "V",
        "time",
        '"',
        "label",
        "score",
        "甲",
    ]
)


@given(
    st.sampled_from(["", "s,A\n", "label,score\n", "label,prediction,time\n"]),
    st.lists(st.lists(CELLS, max_size=4), max_size=6),
    st.sampled_from(",; "),
)
def test_any_table_imports_or_is_refused_in_words(tmp_path_factory, header, rows, separator):
    text = header.replace(",", separator) + "\n".join(separator.join(row) for row in rows)
    folder = tmp_path_factory.mktemp("any")
    try:
        session = imported_text(folder, text)
    except InputError as error:
        message = str(error)
    else:
        message = "table.csv" if session.waveform or len(session.inferences) else ""
    assert "table.csv" in message
