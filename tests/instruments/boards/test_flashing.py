import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from core.errors import BenchError
from firmware.targets import DEFAULT_TARGET
from instruments.boards.flashing import (
    find_drive,
    find_programmer,
    flash,
    list_volumes,
    run_programmer,
)

IMAGE = bytes(range(256)) * 100


def mount(drive):
    drive.mkdir(parents=True, exist_ok=True)
    (drive / "details.txt").touch()  # Linux may show a FAT name in lower case.
    return drive


def act_as_st_link(drive, failure=None):
    """Takes the image from the drive, and returns it."""
    path = drive / "firmware.bin"
    deadline_s = time.monotonic() + 30
    while not (path.exists() and path.stat().st_size == len(IMAGE)):
        assert time.monotonic() < deadline_s
        time.sleep(0.005)
    image = path.read_bytes()
    if failure:
        (drive / "FAIL.TXT").write_text(failure)
    path.unlink()
    return image


def test_the_image_is_copied_and_flashing_ends_when_the_drive_has_taken_it(tmp_path):
    with ThreadPoolExecutor() as pool:
        taken = pool.submit(act_as_st_link, tmp_path)
        assert str(tmp_path) in flash(IMAGE, DEFAULT_TARGET, mount(tmp_path))
        assert not (tmp_path / "firmware.bin").exists()
        assert taken.result() == IMAGE


def test_the_st_links_own_complaint_is_passed_on(tmp_path):
    with ThreadPoolExecutor() as pool:
        pool.submit(act_as_st_link, tmp_path, "The interface firmware FAILED to reset the MCU\r\n")
        with pytest.raises(BenchError, match=r"FAILED to reset the MCU\. Is the chip powered"):
            flash(IMAGE, DEFAULT_TARGET, mount(tmp_path))


def test_nothing_is_written_to_a_folder_that_is_no_drive(tmp_path):
    (tmp_path / "firmware.bin").write_text("the user's own")
    for folder in (tmp_path, tmp_path / "absent"):
        with pytest.raises(BenchError, match="is not an ST-LINK's drive"):
            flash(IMAGE, DEFAULT_TARGET, folder)
    assert (tmp_path / "firmware.bin").read_text() == "the user's own"


def test_a_drive_that_keeps_the_image_is_not_taken_for_success(tmp_path):
    with pytest.raises(BenchError, match=r"Nothing took firmware\.bin"):
        flash(IMAGE, DEFAULT_TARGET, mount(tmp_path), timeout_s=0.05)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has drive letters")
@pytest.mark.parametrize("parent", ["media", "media/张三", "run/media/ann", "Volumes"])
def test_only_the_named_boards_drive_is_chosen_and_never_one_of_two(tmp_path, parent):
    def found():
        return find_drive(DEFAULT_TARGET, list_volumes(tmp_path))

    mount(tmp_path / parent / "DIS_U585AI")
    (tmp_path / parent / "NOD_U575ZI").mkdir()  # Left behind by an earlier mount.
    assert found() is None
    drive = mount(tmp_path / parent / "NOD_U575ZI1")
    assert found() == drive
    mount(tmp_path / parent / "NOD_U575ZI 2")
    with pytest.raises(BenchError, match="Several boards"):
        found()


def write_programmer(folder, commands):
    path = folder / "STM32_Programmer_CLI"
    path.write_text(f"#!/bin/sh\n{commands}\n")
    path.chmod(0o755)
    return str(path)


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
def test_the_programmer_is_told_to_write_verify_and_reset(tmp_path):
    commands = f"echo \"$@\" > '{tmp_path}/words'; cp \"$6\" '{tmp_path}/written'"
    run_programmer(IMAGE, write_programmer(tmp_path, commands), "002A0031", 30)
    words = "-c port=SWD mode=UR sn=002A0031 -w firmware.bin 0x08000000 -v -rst\n"
    assert (tmp_path / "words").read_text() == words
    assert (tmp_path / "written").read_bytes() == IMAGE

    failing = write_programmer(
        tmp_path, "echo banner; echo 'Error: No STM32 target found!'; exit 1"
    )
    with pytest.raises(BenchError, match="could not flash the board: Error: No STM32 target found"):
        run_programmer(IMAGE, failing, None, 30)


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
def test_the_programmer_is_found_in_the_home_folder_and_on_a_relative_path(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ST tools").mkdir()
    assert find_programmer(["absent", "~/ST tools"]) is None
    programmer = write_programmer(tmp_path / "ST tools", "")
    assert find_programmer(["absent", "~/ST tools"]) == find_programmer(["ST tools"]) == programmer
