from bench.demo import SAMPLE_FOLDER
from bench.plan import Plan
from recordings.importers.files import import_files
from recordings.importers.options import ImportOptions
from tests.gui.recorded import write_detector


def test_dropped_files_go_where_they_belong(user, tmp_path):
    files = {
        "a.toml": 'repeats = 7\nsweep.clock = ["80 MHz"]',
        "b.toml": '[board]\nport = "COM5"',
        "c.toml": '[limits]\n"latency.p99" = "<= 5 ms"',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    model, data = SAMPLE_FOLDER / "small.tflite", SAMPLE_FOLDER / "vibration.npz"
    user.drop(model, data, *(tmp_path / name for name in files))

    run = user.panels.run
    assert (run.model.path, run.data.path) == (model, data)
    assert user.panels.bench.table() == {"board": {"port": "COM5"}}
    assert user.workspace.requirements.limits == {"latency.p99": "<= 5 ms"}
    user.choose_menu("Save the plan…")
    user.choose_files(tmp_path / "saved.toml")
    assert Plan.load(tmp_path / "saved.toml") == Plan.load(tmp_path / "a.toml")

    (tmp_path / "d.toml").write_text("repeets = 7")
    user.drop(tmp_path / "d.toml")
    user.click(user.window.notice.buttons["A plan"])
    assert 'Did you mean "repeats"?' in user.error

    (tmp_path / "broken.h5").write_text("not a session")
    user.drop(tmp_path / "broken.h5", write_detector(tmp_path / "good.h5"))
    assert "broken.h5" in user.error
    assert user.workspace.session.name == "good"


def test_a_duty_cycle_with_a_marker_opens_as_an_application(user, tmp_path):
    awake = (at % 500 in range(100, 150) for at in range(3000))
    rows = (f"{at / 1000},{0.01 if it else 3e-6},{it:d}" for at, it in enumerate(awake))
    (tmp_path / "node.csv").write_text("\n".join(["Time (s),Current (A),D0", *rows]))
    import_files([tmp_path / "node.csv"], tmp_path / "node.h5", ImportOptions(marker="D0"))
    user.drop(tmp_path / "node.h5")
    assert len(user.workspace.session.inferences) == 6
    assert user.panels.battery.exposed
