import pytest

from tests.analysis.sessions import write_session
from tests.gui.recorded import write_node

pytestmark = pytest.mark.usefixtures("detector")


def test_panels_with_nothing_to_show_give_up_their_room_and_come_back(user, tmp_path):
    def shown():
        return {title for title, dock in user.workbench.docks.docks.items() if not dock.isHidden()}

    of_a_capture = {"Waveform", "Latency", "Energy"}
    assert of_a_capture <= shown()
    user.drop(write_session(tmp_path / "answers.h5", labels=[0, 1], answers=[0, 0]))
    assert not of_a_capture & shown()
    user.click_tab("Compare")
    user.click_tab("Review")
    user.pick(user.workbench.toolbar.sessions, "detector")
    user.settle()
    assert of_a_capture <= shown()


def test_panels_that_come_back_get_their_height(user, tmp_path):
    for layout in ("Application", "Review"):
        user.click_tab(layout)
    user.drop(write_node(tmp_path / "node.h5"))
    assert user.panels.states.exposed
    assert user.panels.states.height() > user.workbench.docks.height() * 0.28
