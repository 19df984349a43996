import pytest

from tests.analysis.sessions import write_session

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
