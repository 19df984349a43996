"""The steps that `benchmarks.features` takes through the API and the window, one in a process.

python -m benchmarks.feature_scripts STEP [ARGUMENT]...

Each step imports for itself, so that it pays for nothing that another step needs.
"""

import gc
import sys
from pathlib import Path


def api_import(path):
    from api import import_files

    import_files([Path(path)], Path("out.h5"))


def api_report(path):
    from api import evaluate, open_session, to_json, write_pdf

    with open_session(path) as session:
        evaluation = evaluate([session])
    write_pdf(evaluation, "out.pdf")
    print(to_json(evaluation))


def api_measure(model, data):
    from api import open_bench

    with open_bench() as bench:
        assert bench.measure(model, data=data, out="out.h5")


def api_dataset(path, kind):
    from benchmarks.datasets import FITTINGS, load

    assert load(Path(path), *FITTINGS[kind])[-1] != "refused"


def window_open(workbench, path):
    paths = sorted(path.glob("*.h5")) if path.is_dir() else [path]
    workbench.files.take(paths)
    _settle(workbench, lambda: workbench.workspace.evaluation)
    assert len(workbench.workspace.evaluation.sessions) == len(paths)


def window_list(workbench, folder):
    from gui.panels.docks import Layout

    panel, count = workbench.panels.sessions, len(list(folder.glob("*.h5")))
    panel.folder.choose(folder)
    workbench.docks.use(Layout.SESSIONS)
    _settle(workbench, lambda: sum(bool(each.evaluation) for each in panel._listed) == count)


def window_import(workbench, path):
    from gui.dialogs.importing import ImportDialog

    workbench.files.take([path])
    _settle(workbench)
    workbench.window.findChild(ImportDialog).submit()
    _settle(workbench, lambda: workbench.workspace.evaluation)


def window_pdf(workbench, path):
    window_open(workbench, path)
    workbench.exports.pdf()
    _save(workbench)


def window_export(workbench, path):
    window_open(workbench, path)
    workbench.exports.rows()
    _save(workbench)


def window_quantise(workbench, model, data):
    from gui.dialogs.models import ConvertDialog

    dialog = ConvertDialog(workbench.window, workbench.tasks, workbench.outputs, model)
    dialog.quantize.setCurrentText("int8")
    dialog.data.set(data)
    dialog.submit()
    _save(workbench)


def window_firmware(workbench, model):
    from gui.dialogs.firmware import ImageDialog

    ImageDialog(workbench.window, workbench.tasks, workbench.outputs, model).submit()
    _save(workbench)


def window_measure(workbench, model, data, plan):
    from bench.settings import Virtual

    workbench.panels.bench.pick(Virtual.METER)
    workbench.files.take([model, data, plan])
    workbench.measuring.start()
    _settle(workbench, lambda: workbench.workspace.session and not workbench.runs.active)


def window_record(workbench, duration):
    workbench.measuring.try_application()
    _settle(workbench, lambda: workbench.bench.ready)
    workbench.panels.record.duration.setText(str(duration))
    workbench.panels.record.record()
    _settle(workbench, lambda: workbench.workspace.session and not workbench.runs.active)


def _save(workbench):
    """Accept the name that the window suggests, in the working folder."""
    from PySide6.QtWidgets import QFileDialog

    written = []
    workbench.outputs.written.connect(written.append)
    _settle(workbench, lambda: workbench.window.findChild(QFileDialog))
    chooser = workbench.window.findChild(QFileDialog)
    chooser.filesSelected.emit([str(Path.cwd() / Path(chooser.selectedFiles()[0]).name)])
    _settle(workbench, lambda: written)


def _settle(workbench, is_done=lambda: True):
    from benchmarks.window import wait_until

    notice = workbench.window.notice
    wait_until(lambda: notice.isVisible() or (is_done() and workbench.settled))
    assert notice.isHidden(), notice.message.text()


def main():
    name, *arguments = sys.argv[1:]
    if name.startswith("api_"):
        globals()[name](*arguments)
        return

    from benchmarks.window import open_window
    from gui.app import QApplication

    _application = QApplication([])
    gc.disable()  # As the window's own start does.
    with open_window(Path.cwd()) as workbench:
        globals()[name](workbench, *map(Path, arguments))


if __name__ == "__main__":
    main()
