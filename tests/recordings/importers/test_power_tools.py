"""The binary files of Nordic's, ST's and Joulescope's software, written here in their shape."""

import json
import struct
import zipfile

import numpy as np
import pyjls
import pytest

from core.errors import InputError
from core.samples import Channel
from tests.recordings.importers.importing import assert_waveform, imported, values

SETTINGS = (
    "<Log><Config><Voltage><Value>1800</Value></Voltage><Voltage><Unit>mV</Unit></Voltage>"
    "<Frequency><Value>1</Value></Frequency><Frequency><Unit>kHz</Unit></Frequency></Config></Log>"
)
METADATA = json.dumps({"metadata": {"samplesPerSecond": 100, "startSystemTime": 1740873600000}})


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_ppk2_with_a_marker_on_a_logic_line(tmp_path):
    low, d1_high = b"\x55\x55", b"\x55\x59"
    records = [(10, low), (2000, d1_high), (np.nan, d1_high), (3000, d1_high), (10, low)]
    raw = b"".join(struct.pack("<f", microamperes) + logic for microamperes, logic in records)
    path = write_zip(tmp_path / "a.bin", {"metadata.json": METADATA, "session.raw": raw})
    session = imported(tmp_path, path, marker="D1", voltage="3 V")
    assert_waveform(session, 100, [1e-5, 2e-3, np.nan, 3e-3, 1e-5])
    assert session.inferences[["start", "stop"]].tolist() == [(1, 4)]
    assert session.setup.started.isoformat() == "2025-03-02T00:00:00+00:00"


def test_stpm_joins_its_tables_by_number_and_ignores_the_summary(tmp_path):
    members = {
        "x_rawfile_10.csv": "6.0;6.0\r\n",
        "x_rawfile_2.csv": "1.0;1.0\r\n2.0;2.0\r\n3.0;3.0\r\n4.0;4.0E0\r\n",
        "x_summary.csv": "1.0;999.0\r\n",
        "x_RawLog.xml": SETTINGS,
    }
    session = imported(tmp_path, write_zip(tmp_path / "a.stpm", members))
    assert_waveform(session, 1000, np.array([1, 2, 3, 4, np.nan, 6]) / 1e6)
    assert session.setup.rail.voltage_v == 1.8


def write_jls(path):
    """The voltage begins ten samples late, and the logic input runs at twice the rate."""
    with pyjls.Writer(str(path)) as writer:
        writer.source_def(1, "js", "Jetperch", "JS220", "1", "0042")
        writer.signal_def(1, 1, sample_rate=1000, name="current", units="A")
        writer.signal_def(2, 1, sample_rate=1000, name="voltage", units="V")
        writer.signal_def(3, 1, sample_rate=2000, name="gpi[0]", data_type=pyjls.DataType.U1)
        writer.fsr(1, 0, np.arange(400, dtype="f4"))
        writer.fsr(2, 10, np.arange(10, 400, dtype="f4"))
        writer.fsr(3, 0, np.packbits(np.arange(800) // 102 == 1, bitorder="little"))
    return path


def test_jls_signals_are_laid_on_the_currents_time_axis(tmp_path):
    session = imported(tmp_path, write_jls(tmp_path / "测量.jls"), marker="gpi[0]")
    np.testing.assert_equal(values(session, Channel.POWER), np.r_[[np.nan] * 10, 10:400] ** 2)
    assert session.inferences[["start", "stop"]].tolist() == [(51, 102)]
    assert str(session.setup.meter.identity) == "Jetperch JS220"


def test_a_jls_file_that_was_never_closed_is_left_as_it_is(tmp_path):
    with pyjls.Writer(str(tmp_path / "open.jls")) as writer:
        writer.source_def(1, "js", "Jetperch", "JS220", "1", "0042")
        writer.signal_def(1, 1, sample_rate=1000, name="current", units="A")
        writer.fsr(1, 0, np.arange(100_000, dtype="f4"))
        writer.flush()
        content = (tmp_path / "open.jls").read_bytes()
    (tmp_path / "a.jls").write_bytes(content)
    current_a = values(imported(tmp_path, tmp_path / "a.jls"))
    assert len(current_a) > 90_000
    assert np.array_equal(current_a, np.arange(len(current_a)))
    assert (tmp_path / "a.jls").read_bytes() == content


def test_a_jls_file_that_was_cut_short_is_refused(tmp_path):
    content = write_jls(tmp_path / "a.jls").read_bytes()
    (tmp_path / "a.jls").write_bytes(content[: len(content) * 2 // 3])
    with pytest.raises(InputError, match="not copied whole"):
        imported(tmp_path, tmp_path / "a.jls")


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"a.txt": ""}, "Unpack it first"),
        ({"session.raw": "123456", "metadata.json": "{}"}, "sample rate"),
        ({"session.raw": "", "metadata.json": METADATA}, "no samples"),
        ({"RawLog.xml": "<a>"}, "damaged"),
        ({"RawLog.xml": SETTINGS, "rawfile_1.csv": "1;x"}, "not a table"),
        ({"RawLog.xml": SETTINGS, "rawfile_1.csv": "1;1\n3;1\n5;1"}, "do not match its rate"),
        ({"xl/workbook.xml": "<"}, "not a workbook"),
    ],
)
def test_a_faulty_archive_is_refused(tmp_path, members, cause):
    with pytest.raises(InputError, match=cause):
        imported(tmp_path, write_zip(tmp_path / "a.zip", members))


def test_an_archive_that_expands_beyond_the_limit_is_refused_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.ppk2", "w") as archive:
        archive.writestr("session.raw", "")
        archive.getinfo("session.raw").file_size = 2**31 - 1
    with pytest.raises(InputError, match="expands to 2,147,483,647 bytes"):
        imported(tmp_path, tmp_path / "a.ppk2")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PK\x03\x04 cut short", "not copied whole"),
        (b"jlsfmt\r\n \n \x1a  \xb2\x1c" + bytes(99), "not copied whole"),
        (b"\x89HDF\r\n\x1a\n", "needs no import"),
        (np.random.default_rng(0).bytes(5000), "save the waveform as CSV"),
    ],
    ids=["zip", "jls", "hdf5", "noise"],
)
def test_a_damaged_or_unknown_file_is_refused(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        imported(tmp_path, tmp_path / "file")


def test_ppk2_keeps_all_eight_lines_and_its_makers_accuracy(tmp_path):
    raw = b"".join(
        struct.pack("<f", 1) + logic for logic in (b"\x55\x55", b"\x95\x59", b"\x55\x59")
    )
    path = write_zip(tmp_path / "a.ppk2", {"metadata.json": METADATA, "session.raw": raw})
    session = imported(tmp_path, path, line="D7=radio")
    high = [session.waveform.line_high(f"D{number}", 0, 3).tolist() for number in range(8)]
    assert high == [[], [[1, 3]], [], [], [], [], [], [[1, 2]]]
    assert [(state.name, state.line) for state in session.states] == [("radio", "D7")]
    assert session.setup.meter.range_at(4e-6).step_a == 0.2e-6


def test_jls_keeps_its_logic_inputs_unasked(tmp_path):
    waveform = imported(tmp_path, write_jls(tmp_path / "a.jls")).waveform
    assert waveform.line_high("gpi[0]", 0, 400).tolist() == [[51, 102]]


def test_jls_with_power_alone(tmp_path):
    with pyjls.Writer(str(tmp_path / "a.jls")) as writer:
        writer.source_def(1, "js", "Jetperch", "JS220", "1", "0042")
        writer.signal_def(1, 1, sample_rate=1000, name="power", units="W")
        writer.fsr(1, 0, np.full(100, 0.006, "f4"))
    session = imported(tmp_path, tmp_path / "a.jls")
    assert session.setup.meter.power_only
    assert values(session, Channel.POWER) == pytest.approx(0.006)
    session = imported(tmp_path, tmp_path / "a.jls", voltage="3 V")
    assert_waveform(session, 1000, np.full(100, 0.002))
    assert values(session, Channel.POWER) == pytest.approx(0.006)
