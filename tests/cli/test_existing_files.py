"""Every command that writes, against every kind of file that may be in its way."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from cli.app import COMMANDS
from core import output_files
from core.equipment import Identity, MeterFacts
from core.errors import InputError
from core.samples import SampleBlock
from recordings.contents import Origin, Setup
from recordings.importers.files import import_files
from recordings.session import open_session
from recordings.writer import SessionWriter
from tests.cli import commands
from tests.models.builder import write_classifier

# Each command, the file that it writes, that file's kind, and one of its inputs.
WRITERS = {
    "import": ("import capture.csv --marker D0 -o {}", "out.h5", "session", "capture.csv"),
    "export": ("export a.h5 -o {}", "out.csv", "text", "capture.csv"),
    "export samples": ("export a.h5 --samples -o {}", "out.csv", "text", "capture.csv"),
    "report pdf": ("report a.h5 --pdf {}", "out.pdf", "PDF", "a.h5"),
    "report junit": ("report a.h5 --requirements r.toml --junit {}", "out.xml", "text", "r.toml"),
    "firmware": ("firmware m.tflite -o {}", "out.bin", "image", "m.tflite"),
    "convert": ("convert m.tflite -o {}", "out.tflite", "model", "m.tflite"),
    "harness": (
        "harness . --runtime tflm --model m.tflite",
        "microjoule/mj_frame.c",
        "text",
        "m.tflite",
    ),
    "measure": ("measure m.tflite --data d.npz -o {}", "out.h5", "session", "d.npz"),
    "measure pdf": ("measure m.tflite --data d.npz -o b.h5 --pdf {}", "out.pdf", "PDF", "d.npz"),
    "measure on a bench": (
        "measure m.tflite --bench bench.toml -o {}",
        "out.h5",
        "session",
        "bench.toml",
    ),
    "record": ("record --bench bench.toml --duration 1s -o {}", "out.h5", "session", "bench.toml"),
    "check": ("check --bench bench.toml --save-traffic {}", "out.jsonl", "text", "bench.toml"),
    "virtual": ("virtual -o {}", "out.toml", "text", None),
    "demo": ("demo --no-gui --out .", "report.pdf", "PDF", None),
    "demo session": ("demo --no-gui --out .", "small.h5", "session", None),
}
# These need no bench, so they are also run to their end.
QUICK = ("import", "export", "export samples", "report junit", "firmware", "harness", "convert")
SLOW = ("report pdf", "measure")
WRITE_NO_NAMED_FILE = {"window", "edit", "supply", "memory", "install"}


def run(command, *more):
    return commands.run(*command.split(), *more)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    (folder / "capture.csv").write_text("ms,mA,D0\n0,1,0\n1,5,1\n2,1,0\n")
    (folder / "r.toml").write_text('[limits]\n"latency.max" = "<= 1 s"\n')
    meter = '[meter]\nresource = "no-such-port"\n'
    (folder / "bench.toml").write_text(meter + '[supply]\nresource = "meter"\nvoltage = "3.3 V"\n')
    write_classifier(folder / "m.tflite", inputs=4, classes=2)
    np.savez(folder / "d.npz", x=np.eye(4, dtype="f4"), y=[0, 1, 0, 1])
    run(f"import {folder}/capture.csv --marker D0 -o {folder}/a.h5")
    with h5py.File(folder / "weights.h5", "w") as weights:
        weights["dense/kernel"] = np.ones(3)
    return folder


@pytest.fixture
def users_files(originals, tmp_path, monkeypatch):
    """The contents of a file of each kind. The test runs in a folder with the commands' inputs."""
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(output_files, "_LOCK_WAIT_S", 0)
    return {
        "text": b"row,phase,count,my notes\n",
        "PDF": b"%PDF-1.7 signed",
        "image": b"\x00\x00\x0c\x20\x01\x01\x00\x08 the bootloader",
        "model": write_classifier(tmp_path / "other.tflite", seed=1).read_bytes(),
        "session": Path("a.h5").read_bytes(),
        "Keras weights": Path("weights.h5").read_bytes(),
        "archive": Path("d.npz").read_bytes(),
    }


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(command, out, *options, cause):
    before = contents()
    has_flag = not command.startswith("check")  # It has no --overwrite.
    with pytest.raises(InputError, match=cause):
        run(command.format(out), *options[:has_flag])
    assert contents() == before


def test_no_command_is_missing_here():
    tested = {command.split()[0] for command, *_ in WRITERS.values()}
    assert tested | WRITE_NO_NAMED_FILE == set(COMMANDS)


@pytest.mark.parametrize("name", WRITERS)
def test_nothing_of_the_users_changes(users_files, name):
    command, out, own_kind, an_input = WRITERS[name]
    out = Path(out)
    out.parent.mkdir(exist_ok=True)
    for kind, content in users_files.items():
        out.write_bytes(content)
        assert_refused(command, out, cause="exists|changed")
        if kind != own_kind and (own_kind, kind) != ("image", "text"):  # An image has no signature.
            assert_refused(command, out, "--overwrite", cause="is not replaced")

    out.write_bytes(users_files[own_kind])
    with output_files.locked(out):
        assert_refused(command, out, "--overwrite", cause="still being recorded")
    out.chmod(0o444)
    assert_refused(command, out, "--overwrite", cause="read-only")
    out.chmod(0o644)
    out.unlink()

    if an_input:
        os.link(an_input, out)
        assert_refused(command, out, "--overwrite", cause="an input|imported from")


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(n, marks=pytest.mark.slow) for n in SLOW)])
def test_our_own_output_is_replaced_until_it_is_changed(users_files, name):
    command, out, kind, _ = WRITERS[name]
    out = Path(out)
    run(command.format(out))
    if kind != "session":  # A session is never replaced unasked.
        assert run(command.format(out)).exit_code == 0
    with out.open("ab") as file:
        file.write(b"mine")
    assert_refused(command, out, cause="exists|changed")
    assert run(command.format(out), "--overwrite").exit_code == 0
    assert not out.read_bytes().endswith(b"mine")
    assert not [path for path in contents() if path.name.startswith(".")]


def test_one_command_cannot_write_two_outputs_to_one_name(users_files):
    assert_refused("report a.h5 --pdf {0} --junit {0}", "out", cause="another output")
    assert_refused("measure m.tflite --data d.npz -o {0} --pdf {0}", "out.h5", cause="another out")


def test_an_import_cannot_replace_a_running_recording(users_files):
    setup = Setup(Origin.MEASURED, meter=MeterFacts(Identity("", "meter"), 1000))
    with SessionWriter(Path("live.h5"), setup) as writer:
        with pytest.raises(InputError, match="still being recorded"):
            run("import capture.csv -o live.h5 --overwrite")
        writer.add_samples(SampleBlock(0, np.ones(7, "f4")))
    with open_session("live.h5") as session:
        assert (session.setup.origin, session.waveform.sample_count) == (Origin.MEASURED, 7)


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_second_import_to_one_name_is_refused_while_the_first_runs(users_files, overwrite):
    def start_another(_):
        with pytest.raises(InputError, match="still being recorded or written"):
            import_files([Path("capture.csv")], Path("b.h5"), overwrite=overwrite)

    import_files([Path("capture.csv")], Path("b.h5"), on_progress=start_another, tags={"n": "1"})
    with open_session("b.h5") as session:
        assert session.tags == {"n": "1"}


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_a_signal_during_an_export_leaves_nothing(users_files):
    setup = Setup(Origin.MEASURED, meter=MeterFacts(Identity("", "meter"), 1e6))
    with SessionWriter(Path("long.h5"), setup, packs=False) as writer:
        writer.add_samples(SampleBlock(0, np.full(8_000_000, 0.123, "f4")))
    before = set(Path().iterdir())
    main = Path(__file__).parents[2] / "main.py"
    command = [sys.executable, main, "export", "long.h5", "--samples", "-o", "out.csv"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as export:
        next(line for line in export.stderr if line.startswith("Exporting"))
        export.send_signal(signal.SIGTERM)
    assert export.returncode == 128 + signal.SIGTERM
    assert set(Path().iterdir()) == before
