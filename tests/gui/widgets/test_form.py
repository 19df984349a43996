"""Forms that are made from settings."""

import pytest
from PySide6.QtWidgets import QComboBox, QWidget

from analysis.requirements import Requirements
from bench.plan import Plan
from bench.settings import BenchSettings, Conditions, SupplySettings
from gui.widgets.fields import FunctionField
from gui.widgets.form import SettingsForm, dataset_form
from models.datasets.options import DatasetOptions
from recordings.importers.options import ImportOptions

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


def field(form, name):
    (found,) = (each for each in form.findChildren(QWidget) if each.accessibleName() == name)
    return found


@pytest.mark.parametrize(
    ("model", "name", "typed", "table"),
    [
        (Plan, "Voltage", "3.3", {"voltage": "3.3 V"}),
        (Plan, "Voltages", "1.8, 3300 mV", {"sweep": {"voltage": ["1.8 V", "3300 mV"]}}),
        (ImportOptions, "Shunt", "0.1", {"shunt": "0.1 Ω"}),
        (Conditions, "Ambient temperature", "23", {"temperature": "23 °C"}),
        (Requirements, "Rates", "radio = 1 per hour", {"rates": {"radio": "1 per hour"}}),
    ],
)
def test_an_obvious_unit_is_filled_in(qtbot, model, name, typed, table):
    form = SettingsForm(model)
    qtbot.addWidget(form)
    field(form, name).setText(typed)
    assert form.table() == table
    assert not field(form, name).property("role")


def test_a_wrong_field_is_marked_and_a_current_is_never_given_a_unit(qtbot):
    form = SettingsForm(SupplySettings)
    qtbot.addWidget(form)
    limit = field(form, "Current limit")
    qtbot.keyClicks(limit, "100\r")
    assert (limit.text(), limit.property("role")) == ("100", "invalid")
    assert "has no unit" in limit.toolTip()
    qtbot.keyClicks(limit, " mA\r")
    assert not limit.property("role")
    assert "Programmed into the supply" in limit.toolTip()


def test_closed_lists_are_drop_downs(user):
    run, board = user.panels.run, user.panels.bench.forms["board"]
    for form, name in ((run.plan, "Core clock"), (board, "Board"), (board, "Protocol")):
        assert isinstance(field(form, name), QComboBox)
    for clock in ("48 MHz", "160 MHz"):
        field(run.plan, "Clocks").boxes[clock].click()
    assert set(Plan.from_table(run.plan.table(), "form").sweep.clock) == {48e6, 160e6}


def test_browsing_for_a_preprocess_fills_in_its_only_function(qtbot, tmp_path):
    path, form = tmp_path / "features.py", dataset_form()
    qtbot.addWidget(form)
    path.write_text("def _window(x): ...\ndef mfcc(x): ...\nraise SystemExit")
    form.findChild(FunctionField).choose(path)
    assert form.table() == {"preprocess": f"{path}:mfcc"}
