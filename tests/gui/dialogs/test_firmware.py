from PySide6.QtWidgets import QTextBrowser

from bench.demo import SAMPLE_FOLDER
from firmware.image import build_image
from firmware.targets import DEFAULT_TARGET


def test_the_firmware_tools(user, tmp_path):
    model = SAMPLE_FOLDER / "small.tflite"
    user.choose_menu("Make a firmware image…")
    dialog = user.dialog()
    dialog.model.set(SAMPLE_FOLDER / "vibration.npz")
    user.click(dialog.accept_button)
    user.wait_until(dialog.problem.isVisible)
    dialog.model.set(model)
    user.click(dialog.accept_button)
    user.choose_files(tmp_path / "small.bin")
    assert (tmp_path / "small.bin").read_bytes() == build_image(model).data

    user.choose_menu("Add the harness to a project…")
    dialog = user.dialog()
    user.type(dialog.project.entry, tmp_path, enter=True)
    user.settle()
    assert list(tmp_path.rglob("mj_harness.c"))
    user.dialog().close()

    user.drop(DEFAULT_TARGET.elf_path)
    assert "Flash" in user.dialog().findChild(QTextBrowser).toPlainText()
