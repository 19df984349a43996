"""Files in and out of the window."""

import csv
import json

import pytest
from PySide6.QtCore import QUrl
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QMessageBox, QTextBrowser

from analysis.requirements import Requirements
from bench.demo import SAMPLE_FOLDER
from bench.plan import Plan
from firmware.image import build_image
from firmware.targets import DEFAULT_TARGET
from gui.dialogs.importing import ImportDialog
from gui.widgets.text import Readout
from models.formats.keras_environment import KerasMissingError
from recordings.importers.files import import_files
from recordings.importers.options import ImportOptions
from recordings.session import open_session
from tests.gui.recorded import write_detector
from tests.gui.user import cells, pdf_text, tables


def test_dropped_files_go_where_they_belong(user, tmp_path):
    files = {
        "a.toml": 'repeats = 7\nsweep.clock = ["80 MHz"]',
        "b.toml": '[board]\nport = "COM5"',
        "c.toml": '[limits]\n"latency.p99" = "<= 5 ms"',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    model, data = SAMPLE_FOLDER / "small.tflite", SAMPLE_FOLDER / "vibration.npz"
    user.drop(model, data, *(tmp_path / name for name in files))

    run = user.panels.run
    assert (run.model.path, run.data.path) == (model, data)
    assert user.panels.bench.table() == {"board": {"port": "COM5"}}
    assert user.workspace.requirements.limits == {"latency.p99": "<= 5 ms"}
    user.choose_menu("Save the plan…")
    user.choose_files(tmp_path / "saved.toml")
    assert Plan.load(tmp_path / "saved.toml") == Plan.load(tmp_path / "a.toml")

    (tmp_path / "d.toml").write_text("repeets = 7")
    user.drop(tmp_path / "d.toml")
    user.click(user.window.notice.buttons["A plan"])
    assert 'Did you mean "repeats"?' in user.error

    (tmp_path / "broken.h5").write_text("not a session")
    user.drop(tmp_path / "broken.h5", write_detector(tmp_path / "good.h5"))
    assert "broken.h5" in user.error
    assert user.workspace.session.name == "good"


def test_an_ambiguous_import_is_settled_in_the_dialog_and_joined(user, tmp_path):
    lines = ["Time (s),CH1 (V),CH2 (V)", *(f"{n / 1000},0.5,0.02" for n in range(1000))]
    (tmp_path / "scope.csv").write_text("\n".join(lines))
    (tmp_path / "answers.csv").write_text("label,prediction\na,a\na,b\nb,b\n")
    user.drop(tmp_path / "scope.csv", tmp_path / "answers.csv")
    dialog = user.dialog(ImportDialog)
    user.activate(dialog)
    user.fill(dialog, "Voltage", "3 V")
    user.wait_until(dialog.answers.isVisible)

    user.pick(dialog.answers, dialog.answers.itemText(1))
    user.settle()
    assert "“Shunt”" in dialog.problem.text()
    user.fill(dialog, "Shunt", "2")
    user.press("Tab")
    user.settle()
    assert "1 kS/s" in dialog.preview.toPlainText()
    assert "CH2" in dialog.preview.toPlainText()
    assert not (tmp_path / "sessions").exists()
    user.click(dialog.accept_button)
    user.settle()

    assert user.workspace.session.path == tmp_path / "sessions" / "scope.h5"
    assert user.statistic("View", "Mean") == "10.00 mA"
    assert [row[2:4] for row in cells(user.panels.inferences.table)] == [
        ["a", "a"],
        ["a", "✗ b"],
        ["b", "b"],
    ]


def test_a_dialog_that_unfolds_keeps_its_buttons_on_the_screen(user):
    user.choose_menu("More requirements…")
    dialog = user.dialog()
    screen, height = dialog.screen().availableGeometry(), dialog.height()
    dialog.move(0, screen.bottom() - height - 20)
    user.click_text(dialog, "Battery")
    user.wait_until(lambda: dialog.height() > height + 100)
    assert dialog.frameGeometry().bottom() <= screen.bottom()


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


def test_a_session_is_replaced_only_when_the_user_says_so(user, tmp_path):
    path = write_detector(tmp_path / "kept.h5")
    (tmp_path / "answers.csv").write_text("label,prediction\na,a\na,b\nb,b\n")
    user.drop(path, tmp_path / "answers.csv")
    dialog = user.dialog(ImportDialog)
    user.type(dialog.out.entry, path)
    user.click(dialog.accept_button)
    user.click_text(user.dialog(QMessageBox), "Cancel")
    assert len(user.workspace.session.inferences) == 30

    user.click(dialog.accept_button)
    user.click_text(user.dialog(QMessageBox), "Replace")
    user.settle()
    assert [len(session.inferences) for session in user.workspace.sessions] == [3]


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


def test_detections_are_scored(user, tmp_path):
    box = {"image_id": 1, "category_id": 1, "bbox": [10, 10, 20, 20]}
    image = {"id": 1, "file_name": "a.jpg", "width": 64, "height": 64}
    truth = {"images": [image], "categories": [{"id": 1}], "annotations": [box]}
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    (tmp_path / "found.json").write_text(json.dumps([box | {"score": 0.9}]))
    user.choose_menu("Score detections…")
    dialog = user.dialog()
    dialog.annotations.set(tmp_path / "truth.json")
    user.type(dialog.detections.entry, tmp_path / "found.json", enter=True)
    user.settle()
    assert "mAP at 0.5\n100.0 %" in user.panels.compare.document.toPlainText()


def test_picking_a_listed_address_enters_it_without_its_description(user):
    supply = user.panels.bench.addresses["supply"]
    user.click(user.window.welcome.own_button)
    user.pick(supply, "manual    set by hand")
    assert user.panels.bench.table() == {"supply": {"resource": "manual"}}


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
    user.drop(path)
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
    user.click_tab("Results")
    assert dict(tables(user.panels.results.document))["Energy per inference"] in text


def test_loading_requirements_asks_before_it_drops_unsaved_ones(user, tmp_path):
    (tmp_path / "other.toml").write_text('currency = "EUR"')
    user.workspace.amend_requirements(decisions_per_day="24")
    user.drop(tmp_path / "other.toml")
    user.click_text(user.dialog(QMessageBox), "Cancel")
    assert user.workspace.requirements.decisions_per_day == 24

    user.drop(tmp_path / "other.toml")
    user.click_text(user.dialog(QMessageBox), "Save first…")
    user.choose_files(tmp_path / "mine.toml")
    assert Requirements.load(tmp_path / "mine.toml").decisions_per_day == 24
    assert user.workspace.requirements == Requirements(currency="EUR")


def test_the_manual_opens_follows_its_links_and_is_searched(user):
    user.press("F1")
    manual = user.dialog()
    assert manual.page.toPlainText().startswith("The window")
    manual.page.anchorClicked.emit(QUrl("wiring.md#calibration"))
    assert manual.page.source().fileName() == "wiring.md"
    assert manual.page.textCursor().block().text() == "Calibration"
    user.fill(manual, "Search", "import-linter", enter=True)
    assert manual.page.textCursor().selectedText() == "import-linter"


def test_a_c_array_is_converted_and_previewed_with_the_hosts_answers(user, tmp_path):
    original = (SAMPLE_FOLDER / "large.tflite").read_bytes()
    array = tmp_path / "model.cc"
    array.write_text(f"unsigned char model[] = {{{', '.join(map(hex, original))}}};")
    user.drop(array, SAMPLE_FOLDER / "vibration.npz")
    user.click(user.panels.run.preview_button)
    user.settle()
    preview = user.panels.preview
    assert preview.exposed
    shown = [line.text() for line in preview.findChildren(Readout)]
    assert set(shown[1::3]) == {"Label: normal", "Label: fault"}
    assert shown[2].startswith("Host: normal")

    user.choose_menu("Convert a model…")
    user.click(user.dialog().accept_button)
    user.choose_files(tmp_path / "back.tflite")
    assert (tmp_path / "back.tflite").read_bytes() == original
    user.panels.run.data.set(None)
    user.settle()
    assert not preview.isVisible()


def test_a_missing_keras_offers_the_button_that_installs_it(user):
    user.workbench.tasks.show_error(KerasMissingError("Keras is not installed."))
    user.click(user.window.notice.buttons["Install Keras…"])
    assert user.dialog().windowTitle() == "Install Keras"


def test_a_regression_shows_predicted_against_true(user, tmp_path):
    rows = (f"{true / 10},{true / 10 + 0.25 * (-1) ** true}" for true in range(40))
    (tmp_path / "values.csv").write_text("\n".join(["true,prediction", *rows]))
    import_files(
        [tmp_path / "values.csv"], tmp_path / "values.h5", ImportOptions(task="regression")
    )
    user.drop(tmp_path / "values.h5")
    user.click_tab("Regression")
    panel = user.panels.regression
    assert float(panel.figures.values["regression.mae"].text()) == 0.25
    assert max(len(series.x) for series in panel.charts.charts[0].data.series) == 40
