import sys

import pytest

from cli.app import run


@pytest.fixture
def microjoule(tmp_path, monkeypatch, capsys):
    """Runs a command as typed, and gives its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["microjoule", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            run()
        return stopped.value.code or 0, *capsys.readouterr()

    return command
