"""Waveform tables in the shapes that makers and people give them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from core.errors import InputError
from core.samples import Channel, Gap, GapCause
from recordings.contents import Phase, WindowMethod
from recordings.importers.files import preview_import
from recordings.importers.options import AmbiguousError
from tests.recordings.importers.importing import assert_waveform, imported, imported_text, values

CURRENT_A = [0.0105, 0.0125, 0.0135, 0.0115]
ROWS = "0,10.5\n0.5,12.5\n1,13.5\n1.5,11.5\n"  # In ms and mA.
VOLTS = "0,0.021\n5e-4,0.025\n1e-3,0.027\n1.5e-3,0.023\n"  # Across 2 ohm.
CLEAN = "Time (ms),Current (mA)\n" + ROWS
SHUNT = {"shunt": "2 ohm"}

SAME_WAVEFORM = {
    "plain": (CLEAN, {}),
    "capitals": ("TIME (MS),CURRENT (MA)\n" + ROWS, {}),
    "suffixes": ("time_ms,current_mA\n" + ROWS, {}),
    "slashes": ("t/ms,I/mA\n" + ROWS, {}),
    "words": ("time in milliseconds,current in mA\n" + ROWS, {}),
    "units row": ("Time,Current\n[ms],[mA]\n" + ROWS, {}),
    "Chinese": ("时间（毫秒）,电流（毫安）\n" + ROWS, {}),
    "titles": ("Run 7, bench 2\nSamples,4\n\n" + CLEAN + ",\n\n", {}),
    "empty rows": (CLEAN.replace("\n1,", "\n\n  \n,\n1,"), {}),
    "semicolons": (CLEAN.replace(",", ";").replace(".", ","), {}),
    "spaces after commas": (CLEAN.replace(",", ", "), {}),
    "tabs": (CLEAN.replace(",", "\t").replace("\n", "\r"), {}),
    "spaces": ("time_ms  current_mA\n" + ROWS.replace(",", "   "), {}),
    "numpy": ("# time_ms current_mA\n" + ROWS.replace(",", " "), {}),
    "quoted commas": ('t (ms),I (mA)\n0,"10,5"\n"0,5","12,5"\n1,"13,5"\n"1,5","11,5"\n', {}),
    "reversed": ("mA,ms\n10.5,0\n12.5,0.5\n13.5,1\n11.5,1.5\n", {}),
    "index and notes": (
        ",t (ms),I (mA),note\n0,0,10.5,a\n1,0.5,12.5,\n2,1,13.5,b\n3,1.5,11.5,\n",
        {},
    ),
    "no header": (ROWS, {"unit": "mA", "time_unit": "ms"}),
    "no time": ("mA\n10.5\n12.5\n13.5\n11.5\n", {"rate": "2 kHz"}),
    "amplified": ("s,V\n" + VOLTS, {"shunt": "0.1 ohm", "gain": "20"}),
    "Rigol DS1000Z": (
        "X,CH1,LA,Start,Increment,\r\nSequence,Volt,,-3e-01,5.0e-04\r\n"
        "22,2.1e-2,0x00,\r\n23,2.5e-2,0x01,\r\n24,2.7e-2,0x0A,\r\n25,2.3e-2,0x00,\r\n",
        SHUNT,
    ),
    "Rigol DHO": ("Time(s),CH1V\n" + VOLTS, SHUNT),
    "Rigol without times": (
        "CH1V,t0 =-1.0e-03, tInc = 5.0e-04,\n0.021,,\n0.025,,\n0.027,,\n0.023,,\n",
        SHUNT,
    ),
    "Siglent": (
        "Record Length,Analog:4\nVertical Units,CH1:V,\nVertical Scale,CH1:+1.0E+00,\n"
        "Horizontal Units,us\nHorizontal Scale,50\nSource,CH1\nSecond,Value\n" + VOLTS,
        {**SHUNT, "channel": "ch1"},
    ),
    "Keysight": (
        "x-axis,2,4\nsecond,Volt,Volt\n" + VOLTS.replace(",", ",+9.0E+00,"),
        {**SHUNT, "channel": "4"},
    ),
    "Tektronix MSO": (
        "Model,MSO54\n\nHorizontal Units,s\nSample Interval,5e-4\nVertical Units,V\nLabel,\n"
        "TIME,CH1\n" + VOLTS,
        SHUNT,
    ),
    "Tektronix TBS": (
        "Record Length,4.0e+00,,0.0,9,,Record Length,4.0e+00,,0.0,0.021,\n"
        "Source,CH1,,0.0005,9,,Source,CH2,,0.0005,0.025,\n"
        "Vertical Units,A,,0.001,9,,Vertical Units,V,,0.001,0.027,\n"
        "Horizontal Units,s,,0.0015,9,,Horizontal Units,s,,0.0015,0.023,\n",
        {**SHUNT, "channel": "CH2"},
    ),
    "Yokogawa": (
        '"Header Size",6\n"TraceName","CH1","CH2"\n"BlockSize",4,4\n"VUnit","V","V"\n'
        '"SampleRate",2000,2000\n\n,9,2.1e-2\n,9,2.5e-2\n,9,2.7e-2\n,9,2.3e-2\n',
        {**SHUNT, "channel": "CH2", "rate": "2 kHz"},
    ),
    "reversed probe": ("s,V\n" + VOLTS.replace(",", ",-"), {**SHUNT, "gain": -1}),
    "no last line ending": (CLEAN.strip(), {}),
    "PicoScope": (
        "Time;Channel A;Channel B\n(ms);(mV);(V)\n\n"
        "0,0;21,0;1\n0,5;25,0;1\n1,0;27,0;1\n1,5;23,0;1\n",
        {**SHUNT, "channel": "1"},
    ),
    "Nordic": (
        "Timestamp(ms),Current(uA),D0-D7\n0,10500,00000000\n0.5,12500,00000000\n"
        "1,13500,00000000\n1.5,11500,00000000\n",
        {},
    ),
    "comments": ("# logger v2, 4 rows\n" + CLEAN.replace("\n1,", "\n# a, b, c\n1,") + "#end\n", {}),
    "header in a comment": ("# Time (ms),Current (mA)\n# started\n" + ROWS, {}),
    "spaces with units": ("Time (ms) Current (mA)\n" + ROWS.replace(",", " "), {}),
    "header repeated": (CLEAN.replace("\n1,", "\nTime (ms),Current (mA)\n1,"), {}),
    "totals": (CLEAN + "\nAverage,12\nMax:,13.5\n", {}),
    "side note": ("ms,mA,,\n0,10.5,,7\n0.5,12.5,,\n1,13.5,,\n1.5,11.5,,\n", {}),
    "ditto marks": ('ms,mA,note\n0,10.5,a\n0.5,12.5,"\n1,13.5,"\n1.5,11.5,\n', {}),
    "newest first": ("ms,mA\n1.5,11.5\n1,13.5\n0.5,12.5\n0,10.5\n", {}),
    "units in cells": ("ms,I\n0,10.5 mA\n0.5,0.0125 A\n1,13500uA\n1.5,11.5 mA\n", {}),
    "units beside": ("ms,I,Unit\n0,10.5,mA\n0.5,.0125,A DC\n1,13500,uA\n1.5,11.5,mA\n", {}),
    "units before": (
        "ms,Range,Unit,Reading\n0,1,mA,10.5\n0.5,1,mA,12.5\n1,1,mA,13.5\n1.5,1,mA,11.5\n",
        {},
    ),
    "stated interval": ("Sample interval: 0.5 ms\nmA\n10.5\n12.5\n13.5\n11.5\n", {}),
    "stated rate": ("Sample Rate (Hz),2000\n\nn,mA\n1,10.5\n2,12.5\n3,13.5\n4,11.5\n", {}),
    "numbered readings": (
        "Sample interval:,5e-4\nReading #,mA\n1,10.5\n2,12.5\n3,13.5\n4,11.5\n",
        {},
    ),
    "power and voltage": ("ms,P (mW),Voltage (V)\n0,21,2\n0.5,50,4\n1,27,2\n1.5,23,2\n", {}),
    "power": ("ms,P (mW)\n0,21\n0.5,25\n1,27\n1.5,23\n", {"voltage": "2 V"}),
    "Joulescope": (
        "#time,current,voltage,power,charge,energy\n0,0.0105,3,0,0,0\n0.0005,0.0125,3,0,0,0\n"
        "0.001,0.0135,3,0,0,0\n0.0015,0.0115,3,0,0,0\n",
        {},
    ),
}


@pytest.mark.parametrize("name", SAME_WAVEFORM)
def test_every_shape_gives_the_same_waveform(tmp_path, name):
    text, options = SAME_WAVEFORM[name]
    session = imported_text(tmp_path, text, **options)
    assert_waveform(session, 2000, CURRENT_A)
    assert session.setup.meter.gain_tolerance == (0.053 if name == "Tektronix MSO" else None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("rows", [4, 8000])
def test_encodings(tmp_path, encoding, rows):
    text = "电流测量记录\n时间(ms),电流(mA)\n" + "".join(f"{n},{n % 7}.5\n" for n in range(rows))
    session = imported_text(tmp_path, text, encoding)
    assert_waveform(session, 1000, (np.arange(rows) % 7 + 0.5) / 1000)


def test_a_workbook(tmp_path):
    workbook = Workbook()
    for row in (
        ["Run 7"],
        [],
        ["t (ms)", "I (mA)"],
        [0, 10.5],
        [0.5, 12.5],
        [1, 13.5],
        [1.5, 11.5],
    ):
        workbook.active.append(row)
    workbook.save(tmp_path / "named.wrongly")
    assert_waveform(imported(tmp_path, tmp_path / "named.wrongly"), 2000, CURRENT_A)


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


@pytest.mark.parametrize("ending", ["", "\0" * 50])
def test_a_table_cut_off_anywhere_in_a_line_keeps_only_the_whole_ones(tmp_path, ending):
    whole = "s,A\n" + "".join(f"{n * 5e-4:.1e},{a:.2e}\n" for n, a in enumerate(CURRENT_A))
    last = "2.0e-03,7.56e-03"
    for length in range(1, len(last)):
        session = imported_text(tmp_path, whole + last[:length] + ending)
        assert_waveform(session, 2000, CURRENT_A)
        assert f'"{last[:length]}", was left out' in session.setup.warnings[0]
    assert_waveform(imported_text(tmp_path, whole + last + ending), 2000, [*CURRENT_A, 7.56e-3])


def test_the_supplys_voltage_is_not_taken_for_a_shunts_drop(tmp_path):
    with pytest.raises(InputError, match="not the drop across a shunt"):
        imported_text(tmp_path, "s,V\n0,0.1\n1,3.31\n", voltage="3.3 V", **SHUNT)


def test_a_unit_that_contradicts_the_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="another unit"):
        imported_text(tmp_path, CLEAN, unit="A")


def test_lost_and_over_range_samples_stay_gaps_on_a_true_time_axis(tmp_path):
    rows = "0,1\n1,\n2,#N/A\n3,∞\n4,9.9e37\n5,1\n6,1\n1000000007,1\n1000000008,1\n"
    waveform = imported_text(tmp_path, "ms,A\n" + rows).waveform
    assert (waveform.rate_hz, waveform.sample_count) == (1000, 1_000_000_009)
    assert waveform.gaps(0, 99) == [
        Gap(1, 3, GapCause.LOST),
        Gap(3, 5, GapCause.CLIPPED),
        Gap(7, 1_000_000_007, GapCause.LOST),
    ]


@pytest.mark.parametrize(("rate_hz", "first"), [(3e3, 0), (1e5, -400), (399_361, 1000), (2.5e6, 0)])
@pytest.mark.parametrize("spelling", [".2e", ".3e", ".7e", ".5f"])
def test_rounded_and_repeating_times_keep_their_rate(tmp_path, rate_hz, first, spelling):
    times_s = np.arange(first, first + 3000) / rate_hz
    text = "s,A\n" + "".join(f"{time_s:{spelling}},1\n" for time_s in times_s)
    session = imported_text(tmp_path, text)
    assert session.waveform.rate_hz == pytest.approx(rate_hz, rel=3e-4)
    assert (session.waveform.sample_count, session.waveform.gaps(0, 3000)) == (3000, [])


def test_a_gap_is_not_taken_for_rounding(tmp_path):
    times_s = np.delete(np.arange(3000), np.s_[1000:1500]) / 1e5
    session = imported_text(tmp_path, "s,A\n" + "".join(f"{t:.4f},1\n" for t in times_s))
    (gap,) = session.waveform.gaps(0, session.waveform.sample_count)
    ends_s = np.array([gap.start, gap.stop]) / session.waveform.rate_hz
    np.testing.assert_allclose(ends_s, [0.010, 0.015], atol=1.1e-4)


def test_gaps_are_placed_right_in_a_table_of_many_chunks(tmp_path):
    indices = np.delete(np.arange(300_000), [5, 131_073, 131_074, *range(200_000, 200_500)])
    session = imported_text(tmp_path, "us,A\n" + "".join(f"{n},{n}\n" for n in indices.tolist()))
    expected = np.full(300_000, np.nan)
    expected[indices] = indices
    assert_waveform(session, 1e6, expected)


def test_each_pulse_of_a_noisy_ringing_marker_becomes_an_inference(tmp_path):
    marker_v = 3.3 * (np.arange(1000) % 200 < 50) + np.random.default_rng(0).normal(0, 0.1, 1000)
    marker_v[[201, 202, 251, 420]] = 1.5, 1.8, 1.8, 9.0
    text = "Time (us),CH1 (mV),CH2 (V)\n" + "".join(f"{n},20,{v}\n" for n, v in enumerate(marker_v))
    session = imported_text(tmp_path, text, marker="CH2", voltage="3.3 V", **SHUNT)
    assert session.inferences[["phase", "start", "stop"]].tolist() == [
        (Phase.TIMING, start, start + 50) for start in (200, 400, 600, 800)
    ]
    assert session.setup.window_method is WindowMethod.MARKER
    assert values(session, Channel.POWER) == pytest.approx(0.01 * (3.3 - 0.02))


def test_noise_is_no_marker(tmp_path):
    noise = np.random.default_rng(0).normal(0, 1, 1000)
    with pytest.raises(AmbiguousError, match="two clear levels"):
        imported_text(
            tmp_path, "s,A,M\n" + "".join(f"{n},1,{v}\n" for n, v in enumerate(noise)), marker="M"
        )


@pytest.mark.parametrize(
    ("header", "logic"),
    [
        ("D0-D7", ["10000000", "11000000", "01000001", "00000001"]),
        ("D0-D7", ["10X-0000", "11X-0000", "0XX-0001", "00X-0001"]),
        ("D0,D1", ["X,0", "X,1", "X,X", "X,0"]),
    ],
)
def test_one_of_nordics_logic_lines(tmp_path, header, logic):
    text = f"Timestamp(ms),Current(uA),{header}\n"
    text += "".join(f"{n},1,{cells}\n" for n, cells in enumerate(logic))
    assert imported_text(tmp_path, text, marker="D1").waveform.pulses(0, 4).tolist() == [[1, 3]]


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


def test_an_option_that_does_not_apply_is_named(tmp_path):
    session = imported_text(tmp_path, CLEAN, **SHUNT)
    assert_waveform(session, 2000, CURRENT_A)
    assert "--shunt was not used" in session.setup.warnings[0]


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


def test_all_logic_lines_are_kept_and_named(tmp_path):
    text = "ms,uA,D0-D7,Radio (V)\n0,1,00000000,0.1\n1,1,11000000,3.2\n"
    text += "2,1,01000001,3.3\n3,1,00000000,0\n"
    session = imported_text(tmp_path, text, marker="D0", line=["d1=sensor", "Radio=radio"])
    high = {
        (line.input, line.name): session.waveform.line_high(line.input, 0, 4).tolist()
        for line in session.waveform.lines
    }
    assert len(high) == 9
    assert {line: runs for line, runs in high.items() if runs} == {
        ("D0", None): [[1, 2]],
        ("D1", "sensor"): [[1, 3]],
        ("D7", None): [[2, 3]],
        ("Radio", "radio"): [[1, 3]],
    }
    assert {state.name for state in session.states} == {"sensor", "radio"}


def test_the_first_pulse_can_be_the_cold_start(tmp_path):
    text = "ms,mA,M\n" + "".join(f"{n},1,{level}\n" for n, level in enumerate("0111010"))
    session = imported_text(tmp_path, text, marker="M", cold_start=True)
    assert session.inferences[["phase", "start", "stop"]].tolist() == [
        (Phase.COLD, 1, 4),
        (Phase.TIMING, 5, 6),
    ]


def test_tolerances_are_stated_or_else_those_of_the_named_instrument(tmp_path):
    stated = {"gain_tolerance": "3 %", "offset_tolerance": "1 mV", "shunt_tolerance": "0.1 %"}
    rail = {"voltage": "3 V", "voltage_tolerance": "20 mV"}
    setup = imported_text(tmp_path, "s,V\n" + VOLTS, gain=10, **SHUNT, **stated, **rail).setup
    meter = setup.meter
    assert (meter.gain_tolerance, meter.shunt_tolerance) == (0.03, 0.001)
    assert (meter.offset_tolerance_a, setup.rail.tolerance_v) == (pytest.approx(50e-6), 0.02)
    assert imported_text(tmp_path, "s,V\n" + VOLTS, **SHUNT).setup.meter.shunt_tolerance == 0.01
    meter = imported_text(tmp_path, "Device: JS220\n" + CLEAN).setup.meter
    assert (meter.identity.model, meter.gain_tolerance) == ("JS220", 0.005)


def test_a_large_drop_in_step_with_the_current_is_not_the_rail(tmp_path):
    text = "ms,Voltage (V),mA\n" + "".join(
        f"{n},{(n % 9 + 2) / 10},{n % 9 + 2}\n" for n in range(40)
    )
    assert imported_text(tmp_path, text).waveform.channels == (Channel.CURRENT,)


def test_a_preview_says_what_was_taken_and_writes_nothing(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN)
    (preview,) = preview_import([tmp_path / "a.csv"])
    assert preview.facts == {"Time": "Time", "Current": "Current, in mA", "Sample rate": "2 kS/s"}
    assert preview.first_rows[:2] == [["Time (ms)", "Current (mA)"], ["0", "10.5"]]
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]
