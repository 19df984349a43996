import sys

import pytest

from core.errors import InputError
from models.formats.keras_environment import install_keras


@pytest.mark.skipif(sys.platform != "linux", reason="uses a shell script and XDG_DATA_HOME")
def test_the_uv_that_started_us_installs_keras_though_it_is_not_on_the_path(tmp_path, monkeypatch):
    uv = tmp_path / "own-uv"
    uv.write_text('#!/bin/sh\necho "no network for $1"\nexit 1\n')
    uv.chmod(0o755)
    for name, value in (("UV", uv), ("PATH", tmp_path), ("XDG_DATA_HOME", tmp_path)):
        monkeypatch.setenv(name, str(value))
    with pytest.raises(InputError, match="could not be installed: no network for venv"):
        install_keras()
