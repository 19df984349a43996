import csv
import json

import pytest
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QMessageBox

from recordings.session import open_session
from tests.gui.recorded import write_detector
from tests.gui.user import pdf_text, tables


def test_exports_and_that_none_replaces_a_session(user, tmp_path):
    path = write_detector(tmp_path / "detector.h5")
    user.drop(path)
    user.choose_menu("Export the inferences as CSV…")
    user.choose_files(tmp_path / "rows.csv")
    with (tmp_path / "rows.csv").open(encoding="utf-8-sig") as file:
        assert float(next(csv.DictReader(file))["energy_j"]) == pytest.approx(400e-6)

    user.press("N")
    user.choose_menu("Export samples as CSV…")
    user.click(user.dialog().accept_button)
    user.choose_files(tmp_path / "samples.csv")
    assert len((tmp_path / "samples.csv").read_text("utf-8").splitlines()) == 1 + 1000

    user.workbench.exports.picture(user.view.lanes)
    user.choose_files(tmp_path / "lanes.png")
    assert QImage(str(tmp_path / "lanes.png")).size() == user.view.lanes.size()

    before = path.read_bytes()
    user.choose_menu("Save requirements…")
    user.choose_files(path)
    assert "is an input or another output" in user.error
    assert path.read_bytes() == before


def test_an_export_asks_before_it_replaces_and_never_replaces_another_kind(user, tmp_path):
    user.drop(write_detector(tmp_path / "detector.h5"))
    mine, weights = tmp_path / "mine.json", tmp_path / "weights.json"
    mine.write_text('{"sessions": []}')
    weights.write_bytes(b"\x89HDF\r\n\x1a\n")
    user.choose_menu("Export the figures as JSON…")
    user.choose_files(weights)
    assert "is not a text file" in user.error
    for answer, names in (("Cancel", []), ("Replace", ["detector"])):
        user.choose_menu("Export the figures as JSON…")
        user.choose_files(mine)
        user.click_text(user.dialog(QMessageBox), answer)
        user.activate(user.window)
        user.settle()
        assert [each["name"] for each in json.loads(mine.read_bytes())["sessions"]] == names


def test_the_pdf_has_the_windows_figures_and_every_note_however_it_was_made(user, tmp_path):
    path = write_detector(tmp_path / "detector.h5")
    (tmp_path / "nightly.toml").write_text('currency = "EUR"')
    user.drop(path, tmp_path / "nightly.toml")
    user.press("N")
    user.press("T")
    user.fill(user.dialog(), "Note", "On a marker", enter=True)
    user.activate(user.window)
    user.click_tab("Session")
    user.type(user.panels.session.note, "Without Enter")
    user.choose_menu("Export the report as PDF…")
    user.activate(user.dialog())
    with open_session(path) as elsewhere:
        elsewhere.add_note("From a terminal")
    user.choose_files(tmp_path / "report.pdf")
    text = pdf_text(tmp_path / "report.pdf")
    assert [it in text for it in ("On a marker", "Without Enter", "From a terminal")] == [True] * 3
    assert "nightly.toml" in text.replace(" ", "")
    user.click_tab("Results")
    assert dict(tables(user.panels.results.document))["Energy per inference"] in text
