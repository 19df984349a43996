import os
import stat
import subprocess
import sys

import pytest

from core import output_files
from core.errors import InputError
from core.files import PDF, TEXT, FileKind
from core.output_files import OutputExistsError, OutputFile, locked, unused_path

MEASUREMENT = FileKind("a measurement", lambda path: True, can_be_made_again=False)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")


def test_our_own_file_is_replaced_until_somebody_changes_it(tmp_path):
    out = OutputFile(tmp_path / "rows.csv", TEXT)
    out.write("first")
    out.write("second")
    assert out.path.read_text() == "second"
    out.path.write_text("secund")  # The same size, and within the same tick of the clock.
    with pytest.raises(OutputExistsError, match="--overwrite"):
        out.write("third")
    assert out.path.read_text() == "secund"
    OutputFile(out.path, TEXT, overwrite=True).write("third")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("rows.csv", "third")]


def test_a_copy_of_our_file_belongs_to_the_user(tmp_path):
    OutputFile(tmp_path / "report.pdf", PDF).write(b"%PDF-1")
    (tmp_path / "report.pdf").rename(tmp_path / "signed.pdf")
    with pytest.raises(OutputExistsError):
        OutputFile(tmp_path / "signed.pdf", PDF).write(b"%PDF-2")


def test_writing_what_is_already_there_needs_no_permission(tmp_path):
    (tmp_path / "a.c").write_text("int a;")
    OutputFile(tmp_path / "a.c", TEXT).write("int a;")
    with pytest.raises(OutputExistsError):
        OutputFile(tmp_path / "a.c", TEXT).write("int b;")


def test_a_measurement_is_never_replaced_unasked(tmp_path):
    out = OutputFile(tmp_path / "run", MEASUREMENT)
    out.write("first")
    with pytest.raises(OutputExistsError):
        out.write("second")


def test_a_file_saved_while_we_work_is_kept(tmp_path):
    path = tmp_path / "rows.csv"

    def write():
        with OutputFile(path, TEXT).writing() as scratch:
            scratch.write_text("ours")
            path.write_text("the user's")

    with pytest.raises(OutputExistsError):
        write()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["the user's"]


def test_two_outputs_of_one_command_need_two_names(tmp_path):
    with pytest.raises(InputError, match="another output"):
        OutputFile(tmp_path / "a", TEXT, True, (None, tmp_path / "x" / ".." / "a")).check()


def test_a_file_that_is_being_written_is_not_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(output_files, "_LOCK_WAIT_S", 0)
    path = tmp_path / "run"
    path.write_text("so far")
    with locked(path), pytest.raises(InputError, match="still being recorded"):
        OutputFile(path, MEASUREMENT, overwrite=True).write("other")
    assert path.read_text() == "so far"


@posix_only
def test_links_and_permissions_are_kept(tmp_path):
    (real := tmp_path / "real.csv").write_text("old")
    real.chmod(0o600)
    (link := tmp_path / "link.csv").symlink_to(real)
    with pytest.raises(InputError, match="an input"):
        OutputFile(link, TEXT, True, (real,)).write("new")
    OutputFile(link, TEXT, overwrite=True).write("new")
    assert link.is_symlink()
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ("new", 0o600)


def test_exiting_while_a_thread_writes_leaves_nothing(tmp_path):
    program = """
import sys, threading, pathlib
from core.files import TEXT
from core.output_files import OutputFile
begun = threading.Event()
def write():
    with OutputFile(pathlib.Path(sys.argv[1]), TEXT).writing() as scratch:
        scratch.write_text("half")
        begun.set()
        threading.Event().wait()
threading.Thread(target=write, daemon=True).start()
begun.wait()
"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "rows.csv"], check=True)
    assert not list(tmp_path.iterdir())


def test_unused_path(tmp_path):
    assert unused_path(tmp_path / "a.h5").name == "a.h5"
    (tmp_path / "a.h5").touch()
    (tmp_path / "a-2.h5").touch()
    assert unused_path(tmp_path / "a.h5").name == "a-3.h5"
