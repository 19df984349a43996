import json
import wave

import cbor2
import numpy as np
import pytest

from core.errors import InputError
from models.datasets.loading import load_dataset
from models.datasets.options import DatasetOptions
from tests.models.datasets.fitting import float_model, inputs_of


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_wav(path, counts, rate_hz=8000, width=2):
    with wave.open(str(write(path, b"")), "wb") as file:
        file.setparams((1, width, rate_hz, 0, "NONE", ""))
        file.writeframes(b"".join(int(n).to_bytes(width, "little", signed=True) for n in counts))


def load(path, shape, output=(2,), **options):
    return load_dataset(path, float_model(shape, output), DatasetOptions(**options))


@pytest.fixture
def sounds(tmp_path):
    write_wav(tmp_path / "no" / "1.wav", np.arange(7) * 4096)
    write_wav(tmp_path / "yes" / "2.WAV", [-(2**23), 2**22, 0, 0], width=3)
    return tmp_path


def test_sounds_are_cut_into_windows_that_know_their_recording(sounds):
    dataset = load(sounds, (4,), window=4, hop=2)
    assert (inputs_of(dataset) * 8).tolist() == [[0, 1, 2, 3], [2, 3, 4, 5], [-8, 4, 0, 0]]
    assert dataset.names == ("no/1.wav at 0", "no/1.wav at 2", "yes/2.WAV")
    assert (dataset.targets.labels.tolist(), dataset.recordings.tolist()) == ([0, 0, 1], [0, 0, 1])
    assert "of 1 channel at 8000 Hz; windows of 4 samples every 2" in dataset.facts.preparation
    assert dataset.facts.sha256 != load(sounds, (4,), window=4, hop=3).facts.sha256


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ((4,), {}, r"no/1\.wav has 7 samples of 1 channel.*--window 4"),
        ((2, 3), {}, r"takes \(2, 3\)\. Make the model's features from it with --preprocess"),
        ((5,), {"window": 5}, r"2\.WAV has 4 samples, and a window is 5"),
        ((4,), {"hop": 2}, "--hop needs --window"),
        ((4,), {"window": 4, "resize": "crop"}, "--resize is for"),
    ],
)
def test_sounds_that_do_not_fit_are_refused(sounds, shape, options, cause):
    with pytest.raises(InputError, match=cause):
        load(sounds, shape, **options)


def test_a_bad_sound_file_is_named(sounds):
    write_wav(sounds / "yes" / "3.wav", [0] * 4, rate_hz=44100)
    with pytest.raises(InputError, match=r"3\.wav is sampled at 44100 Hz"):
        load(sounds, (4,), window=4)
    write(sounds / "yes" / "3.wav", "RIFF")
    with pytest.raises(InputError, match=r"3\.wav is not a sound file"):
        load(sounds, (4,), window=4)


@pytest.mark.parametrize(
    "text",
    [
        "timestamp,x,y\n0,1.5,2\n10,3,4\n20,5,6\n",
        "Logger 2\n\nTime (s);x;y\r\n0,00;1,5;2\r\n0,01;3;4\r\n0,02;5;6\r\n",
        "y,x\n2,1.5\n4,3\n6,5\n",
    ],
)
def test_a_table_for_each_recording(tmp_path, text):
    write(tmp_path / "idle.1.csv", "timestamp,x,y\n0,0,0\n10,0,0\n20,0,0\n")
    write(tmp_path / "wave.1.csv", text)
    dataset = load(tmp_path, (3, 2))
    assert dataset.inputs(1)[0].tolist() == [[1.5, 2], [3, 4], [5, 6]]
    assert (dataset.facts.classes, dataset.recordings) == (("idle", "wave"), None)
    assert dataset.facts.preparation == "2 recordings of x, y at 100 Hz"


@pytest.mark.parametrize(
    ("times", "rate"), [((0, 0.01, 0.02), ""), ((1.7e9, 1.7e9 + 2, 1.7e9 + 4), " at 0.5 Hz")]
)
def test_a_timestamp_in_seconds_is_not_taken_for_milliseconds(tmp_path, times, rate):
    for name in ("idle.1.csv", "wave.1.csv"):
        write(tmp_path / name, "timestamp,x,y\n" + "".join(f"{time},1,2\n" for time in times))
    assert load(tmp_path, (3, 2)).facts.preparation == f"2 recordings of x, y{rate}"


@pytest.mark.parametrize(
    ("shape", "expected"), [((6,), [1, 2, 3, 4, 5, 6]), ((2, 3), [1, 3, 5, 2, 4, 6])]
)
def test_a_table_with_no_header_for_a_flat_or_channels_first_model(tmp_path, shape, expected):
    write(tmp_path / "1.csv", "Logger\n1,2\n3,4\n5,6\n")
    assert inputs_of(load(tmp_path, shape)).ravel().tolist() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,z\n1,2\n", r"2\.csv holds x, z, but"),
        ("x,y\n1,\n3,4\n", r'2\.csv, line 2: "y" is missing'),
    ],
)
def test_a_bad_table_is_named(tmp_path, text, cause):
    write(tmp_path / "a" / "1.csv", "x,y\n1,2\n")
    write(tmp_path / "b" / "2.csv", text)
    with pytest.raises(InputError, match=cause):
        load(tmp_path, (2,))


@pytest.mark.parametrize("name", ["T", "T (C)", "t_motor", "time_of_flight"])
def test_a_sensor_is_not_taken_for_the_time(tmp_path, name):
    write(tmp_path / "1.csv", f"t,{name},H\n0,21.5,40\n1,21,41\n")
    assert inputs_of(load(tmp_path, (2, 2))).tolist() == [[[21.5, 40], [21, 41]]]


def test_no_window_crosses_from_one_label_to_another(tmp_path):
    rows = "".join(f"{number},{label}\n" for number, label in enumerate("aAaaabaabb"))
    dataset = load(write(tmp_path / "log.csv", f"x,label\n{rows}"), (2,), window=2)
    assert inputs_of(dataset).tolist() == [[0, 1], [2, 3], [6, 7], [8, 9]]
    assert (dataset.targets.labels.tolist(), dataset.recordings.tolist()) == (
        [0, 0, 0, 1],
        [0, 0, 1, 2],
    )
    assert "1 labelled part shorter" in dataset.facts.preparation


def test_a_regression_takes_the_label_at_the_end_of_each_window(tmp_path):
    path = write(tmp_path / "log.csv", "x,target\n1,0.1\n2,0.25\n3,0.3\n4,0.5\n")
    dataset = load(path, (2,), (1,), window=2, task="regression")
    assert dataset.targets.values.tolist() == [[0.25], [0.5]]


def sample(values, channels):
    sensors = [{"name": name, "units": "N/A"} for name in channels]
    payload = {"interval_ms": 16, "sensors": sensors, "values": values}
    return {"protected": {"ver": "v1"}, "signature": "0", "payload": payload}


def test_edge_impulses_samples_and_their_spans(tmp_path):
    folder = tmp_path / "testing"
    write(folder / "a.json", json.dumps(sample([1, 2, 3, 4, 5], ["audio"])))
    write(folder / "b.cbor", cbor2.dumps(sample([[6], [7]], ["audio"])))
    appended = np.array([-8, 9], "<i2").tobytes()
    write(folder / "c.cbor", cbor2.dumps(sample(["Ref-BINARY-i16  "], ["audio"])) + appended)
    spans = [
        {"label": "on", "startIndex": 0, "endIndex": 2},
        {"label": "off", "startIndex": 3, "endIndex": 4},
    ]
    labels = {"a.json": {"type": "multi-label", "labels": spans}}
    labels |= dict.fromkeys(("b.cbor", "c.cbor"), {"type": "label", "label": "on"})  # noqa: RUF024
    files = [
        {"path": name, "category": "testing", "label": label} for name, label in labels.items()
    ]
    write(folder / "info.labels", json.dumps({"version": 1, "files": files}))
    dataset = load(tmp_path, (2,), window=2)
    assert inputs_of(dataset).tolist() == [[1, 2], [4, 5], [6, 7], [-8, 9]]
    assert dataset.targets.labels.tolist() == [1, 0, 1, 1]
    assert "62.5 Hz" in dataset.facts.preparation


def test_the_users_function_makes_the_input(sounds, tmp_path_factory):
    code = tmp_path_factory.mktemp("code")
    write(code / "helper_beside_it.py", "GAIN = 8\n")
    source = "from helper_beside_it import GAIN\ndef f(samples, rate_hz):\n"
    write(
        code / "features.py",
        source + "    return [samples[:, 0].max() * GAIN, len(samples), rate_hz]\n",
    )
    dataset = load(sounds, (3,), preprocess=f"{code / 'features.py'}:f")
    assert inputs_of(dataset).tolist() == [[6, 7, 8000], [4, 4, 8000]]
    assert "preprocessed by features.py:f (SHA-256 " in dataset.facts.preparation


def test_an_edit_of_a_file_that_the_function_imports_takes_effect(sounds, tmp_path_factory):
    code = tmp_path_factory.mktemp("code")
    write(code / "features.py", "from gains import GAIN\ndef f(samples, rate_hz): return [GAIN]")
    for gain in (8, 16):
        write(code / "gains.py", f"GAIN = {gain}")
        assert inputs_of(load(sounds, (1,), preprocess=f"{code / 'features.py'}:f"))[0] == gain


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (
            "def f(x, rate):\n    return 1 / 0",
            r"no/1\.wav makes a\.py:f fail on line 2: ZeroDivision",
        ),
        (
            "def f(x, rate): return x",
            r"no/1\.wav has the shape \(7, 1\), but the model takes \(3,\)",
        ),
        ("def f(x, rate): pass", "returned nothing"),
        ("def f(x, rate): return [1, 2, float('nan')]", r"no/1\.wav has a missing"),
        ("def ff(x, rate): pass", 'no function "f". Did you mean "ff"'),
        ("import not_installed", "fails to load on line 1: ModuleNotFoundError"),
    ],
)
def test_a_function_that_fails_is_reported_with_its_input(sounds, source, cause):
    with pytest.raises(InputError, match=cause):
        load(sounds, (3,), preprocess=f"{write(sounds / 'a.py', source)}:f")
