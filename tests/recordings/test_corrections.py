"""Levels on a log of power, before and after its voltage is known."""

import pytest
from typer.testing import CliRunner

from cli.app import app
from recordings.annotations import LevelState
from tests.recordings.importers.importing import imported_text


def test_levels_are_typed_in_watts_and_follow_the_voltage(tmp_path):
    with imported_text(tmp_path, "ms,P (mW)\n0,1\n1,8\n2,1\n") as session:

        def edit(*options):
            result = CliRunner().invoke(app, ["edit", str(session.path), *options])
            assert result.exit_code == 0, result.exception
            session.reload()
            return result.stdout

        listed = edit("--level", "busy=4mW..10mW", "--wake-level", "2mW")
        assert "above 4 mW and below 10 mW" in listed
        assert "Awake above 2 mW" in listed
        assert "Awake above 1 mA" in edit("--voltage", "2V", "--level", "radio=3mA")
        assert session.states == (LevelState("busy", 0.002, 0.005), LevelState("radio", 0.003))
        assert "radio: above 6 mW" in edit("--remove-corrections")
        assert session.wake_level_a == pytest.approx(0.002)
