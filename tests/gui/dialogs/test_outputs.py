import pytest

from gui.dialogs.outputs import unused_session_path


@pytest.mark.parametrize(
    ("there", "is_sweep", "name"),
    [
        (["kws_large.h5", "kws-int8.h5"], False, "kws.h5"),  # It is paired with last night's.
        (["KWS.h5", "kws-2.hdf5"], False, "kws-3.h5"),
        (["kws-48MHz.h5"], True, "kws-2.h5"),
    ],
)
def test_a_session_keeps_its_models_name_unless_that_is_taken(tmp_path, there, is_sweep, name):
    for each in there:
        (tmp_path / each).touch()
    assert unused_session_path(tmp_path, "kws", [], is_sweep) == tmp_path / name
