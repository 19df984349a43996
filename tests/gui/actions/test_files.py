"""Files in and out of the window."""

import csv
import json

import pytest
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QMessageBox, QTextBrowser

from analysis.requirements import Requirements
from bench.demo import SAMPLE_FOLDER
from bench.plan import Plan
from bench.settings import BenchSettings
from firmware.image import build_image
from firmware.targets import DEFAULT_TARGET
from gui.dialogs.importing import ImportDialog
from gui.widgets.form import SettingsForm
from models.datasets.options import DatasetOptions
from recordings.importers.options import ImportOptions
from tests.gui.recorded import write_detector
from tests.gui.user import cells

PROFILE = {"output_on": "OUTP 1", "output_off": "OUTP 0", "read_output": "OUTP?"}


@pytest.mark.parametrize(
    ("model", "table"),
    [
        (Plan, {}),
        (
            Plan,
            {
                "repeats": 1_000_000,
                "warmups": 0,
                "reference_loads": False,
                "regulator": "ldo",
                "sweep": {"voltage": ["1.8 V", "3.3 V"], "instruction_cache": [True, False]},
            },
        ),
        (Plan, {"instruction_cache": False}),
        (
            BenchSettings,
            {
                "supply": {"resource": "ASRL1::INSTR", "voltage": "1.8 V", "profile": PROFILE},
                "meter": {"resource": "COM7", "marker": 0, "calibrated": "2026-01-31"},
                "board": {"port": "COM5", "io_voltage": "shifted", "drive": "my drive"},
                "conditions": {"operator": "王", "temperature": "23 °C"},
            },
        ),
        (DatasetOptions, {"scaling": "0..1", "classes": ["正常", "故障"], "task": "anomaly"}),
        (ImportOptions, {"shunt": "0.1 ohm", "gain": 50, "channel": "2"}),
        (Requirements, {"decisions_per_day": 1e6, "battery": {"capacity": "220 mAh"}}),
    ],
)
def test_a_form_gives_back_the_settings_that_it_was_given(qtbot, model, table):
    settings, form = model.from_table(table, "test"), SettingsForm(model)
    qtbot.addWidget(form)
    form.set_table(settings.to_table())
    assert model.from_table(form.table(), "form") == settings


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
    user.fill(dialog, "Voltage", "3 V")
    user.click(dialog.accept_button)
    user.wait_until(dialog.answers.isVisible)

    user.pick(dialog.answers, dialog.answers.itemText(1))
    user.settle()
    assert "“Shunt”" in dialog.problem.text()
    user.fill(dialog, "Shunt", "2 ohm", enter=True)
    user.settle()

    assert user.workspace.session.path == tmp_path / "sessions" / "scope.h5"
    assert user.statistic("View", "Mean") == "10.00 mA"
    assert [row[2:4] for row in cells(user.panels.inferences.table)] == [
        ["a", "a"],
        ["a", "✗ b"],
        ["b", "b"],
    ]


def test_a_dialog_that_unfolds_keeps_its_buttons_on_the_screen(user):
    user.press("Ctrl+I")
    dialog = user.dialog(ImportDialog)
    screen, height = dialog.screen().availableGeometry(), dialog.height()
    dialog.move(0, screen.bottom() - height - 20)
    user.click_text(dialog, "More")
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
