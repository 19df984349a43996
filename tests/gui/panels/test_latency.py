import numpy as np
import pytest
from PySide6.QtTest import QTest

from tests.analysis.sessions import write_session
from tests.gui.recorded import SLOWEST, SLOWEST_S
from tests.gui.user import LEFT

pytestmark = pytest.mark.usefixtures("detector")


def test_a_latency_outlier_leads_to_its_waveform(user):
    user.click_tab("Latency")
    strip = user.panels.latency.strip
    QTest.mouseClick(strip.viewport(), LEFT, pos=strip.pixel_of(SLOWEST, SLOWEST_S).toPoint())
    assert user.is_at(SLOWEST)


def test_a_few_cycles_of_scatter_are_not_magnified(user, tmp_path):
    latencies_s = 0.02 + np.arange(50) * 1e-8
    user.drop(write_session(tmp_path / "steady.h5", latencies_s=latencies_s))
    user.click_tab("Latency")
    strip = user.panels.latency.strip
    low, high = (strip.pixel_of(0, latencies_s[at]).y() for at in (0, -1))
    assert abs(high - low) < strip.height() / 100
