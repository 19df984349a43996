from bench.demo import SAMPLE_FOLDER
from bench.plan import Plan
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
