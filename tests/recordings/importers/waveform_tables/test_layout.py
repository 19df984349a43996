"""Waveform tables in the shapes that makers and people give them."""

import numpy as np
import pytest
from openpyxl import Workbook

from tests.recordings.importers.importing import (
    CLEAN,
    CURRENT_A,
    ROWS,
    SHUNT,
    VOLTS,
    assert_waveform,
    imported,
    imported_text,
)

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
    assert session.setup.meter.gain_tolerance == {"Tektronix MSO": 0.053, "Nordic": 0.1}.get(name)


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


@pytest.mark.parametrize("ending", ["", "\0" * 50])
def test_a_table_cut_off_anywhere_in_a_line_keeps_only_the_whole_ones(tmp_path, ending):
    whole = "s,A\n" + "".join(f"{n * 5e-4:.1e},{a:.2e}\n" for n, a in enumerate(CURRENT_A))
    last = "2.0e-03,7.56e-03"
    for length in range(1, len(last)):
        session = imported_text(tmp_path, whole + last[:length] + ending)
        assert_waveform(session, 2000, CURRENT_A)
        assert f'"{last[:length]}", was left out' in session.setup.warnings[0]
    assert_waveform(imported_text(tmp_path, whole + last + ending), 2000, [*CURRENT_A, 7.56e-3])
