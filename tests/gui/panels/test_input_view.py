import numpy as np
import pyqtgraph as pg
import pytest

from gui.panels.input_view import InputView
from recordings.contents import DatasetArray
from tests.analysis.sessions import write_session


@pytest.mark.parametrize("shape", [(8, 12, 3), (49, 10, 1)])
def test_an_image_or_a_spectrogram_is_shown_as_a_picture(user, tmp_path, shape):
    inputs = np.random.default_rng(0).normal(size=(2, *shape)).astype(np.float32)
    arrays = {DatasetArray.INPUTS: inputs}
    user.drop(write_session(tmp_path / "run.h5", labels=[0, 1], answers=[0, 0], arrays=arrays))
    user.click_tab("Inferences")
    plot = user.window.findChild(InputView).chart.plot

    user.click_cell(user.panels.inferences.table, 1, 0)

    user.wait_until(lambda: any(isinstance(item, pg.ImageItem) for item in plot.items))
    assert plot.items[-1].image == pytest.approx(inputs[1].squeeze())
