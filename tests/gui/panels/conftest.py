from dataclasses import replace

import pytest

from tests.analysis.sessions import METER
from tests.gui.recorded import write_detector


@pytest.fixture
def detector(user, tmp_path):
    """The window has a measured session open."""
    user.drop(write_detector(tmp_path / "detector.h5", meter=replace(METER, shunt_ohm=1.0)))
