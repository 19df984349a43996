import pickle

from core.errors import BenchError, InputError, Message, Setting


def as_field(setting):
    return f"[{setting.name}={setting.value}]"


def test_each_front_end_words_a_setting_in_its_own_way():
    error = InputError("a--b.csv has no unit. State it, as in ", Setting("time_unit", "ms"), ".")
    assert str(error) == "a--b.csv has no unit. State it, as in --time-unit ms."
    assert error.message.worded(as_field) == "a--b.csv has no unit. State it, as in [time_unit=ms]."


def test_a_nested_message_keeps_its_settings():
    advice = Message("Use ", Setting("flash"), ".")
    assert Message("No model. ", advice).settings == (Setting("flash"),)


def test_an_error_crosses_between_processes_whole():
    error = BenchError("COM3 is silent. Try ", Setting("flash"), ".")
    error.instrument = "board"
    received = pickle.loads(pickle.dumps(error))
    assert str(received) == "Board: COM3 is silent. Try --flash."
    assert received.instrument == "board"
    assert received.message.settings == (Setting("flash"),)
