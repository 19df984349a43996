from bench.demo import SAMPLE_FOLDER
from gui.widgets.text import Readout
from models.formats.keras_environment import KerasMissingError


def test_a_c_array_is_converted_and_previewed_with_the_hosts_answers(user, tmp_path):
    original = (SAMPLE_FOLDER / "large.tflite").read_bytes()
    array = tmp_path / "model.cc"
    array.write_text(f"unsigned char model[] = {{{', '.join(map(hex, original))}}};")
    user.drop(array, SAMPLE_FOLDER / "vibration.npz")
    user.click(user.panels.run.preview_button)
    user.settle()
    preview = user.panels.preview
    assert preview.exposed
    shown = [line.text() for line in preview.findChildren(Readout)]
    assert set(shown[1::3]) == {"Label: normal", "Label: fault"}
    assert shown[2].startswith("Host: normal")

    user.choose_menu("Convert a model…")
    user.click(user.dialog().accept_button)
    user.choose_files(tmp_path / "back.tflite")
    assert (tmp_path / "back.tflite").read_bytes() == original
    user.panels.run.data.set(None)
    user.settle()
    assert not preview.isVisible()


def test_a_missing_keras_offers_the_button_that_installs_it(user):
    user.workbench.tasks.show_error(KerasMissingError("Keras is not installed."))
    user.click(user.window.notice.buttons["Install Keras…"])
    assert user.dialog().windowTitle() == "Install Keras"
