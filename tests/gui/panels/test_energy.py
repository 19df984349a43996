import pytest

from tests.gui.recorded import start_s

pytestmark = pytest.mark.usefixtures("detector")


def test_energy_by_layer_is_a_table_and_bands_beside_its_budget(user):
    user.click_tab("Energy")
    layers = user.panels.energy.documents["By layer"].toPlainText()
    assert layers.index("wide") < layers.index("75.0 ±") < layers.index("narrow")
    assert "Gain" in user.panels.energy.documents["Uncertainty"].toPlainText()

    user.press("N")
    user.settle()
    picture = user.view.lanes.picture()
    first, also_first, second = (
        picture.pixelColor(user.place_of(start_s(0) + at_s).x(), 4)
        for at_s in (0.008, 0.0145, 0.0155)
    )
    assert first == also_first != second
