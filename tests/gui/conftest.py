import gc

import pytest
from PySide6.QtCore import QCoreApplication, QEvent, QSettings

from gui.shell.assembly import assemble
from gui.shell.window import Window
from gui.state.preferences import Preferences
from tests.gui.user import User


@pytest.fixture(scope="session", autouse=True)
def _settings_of_our_own(tmp_path_factory):
    """Qt's file chooser remembers things too, and must not do so in the user's settings."""
    folder = str(tmp_path_factory.mktemp("settings"))
    for kind in (QSettings.Format.IniFormat, QSettings.Format.NativeFormat):
        QSettings.setPath(kind, QSettings.Scope.UserScope, folder)


@pytest.fixture(autouse=True)
def _qt_garbage_freed_on_this_thread():
    """Python collects on whichever thread is running, such as xdist's, and Qt then crashes."""
    gc.freeze()  # What is alive already need not be looked through afterwards.
    gc.disable()
    yield
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    gc.unfreeze()
    gc.enable()


@pytest.fixture
def start(qtbot, tmp_path):
    """Starts the window. A second call stands for the next start on the same computer."""
    users = []

    def start_window(*paths):
        store = QSettings(str(tmp_path / "window.ini"), QSettings.Format.IniFormat)
        window = Window(Preferences(store, tmp_path / "sessions"))
        user = User(qtbot, assemble(window))
        users.append(user)
        window.showNormal()
        window.resize(1366, 700)
        user.activate(window)
        user.workbench.resume(paths)
        return user

    yield start_window
    for user in users:
        user.workbench.shut_down()
        user.window.close()
        user.window.deleteLater()
        vars(user).clear()  # pytest holds a test's arguments until after the collection above.


@pytest.fixture
def user(start):
    return start()
