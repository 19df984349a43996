"""What a CI server is told."""

from xml.etree import ElementTree

from typer.testing import CliRunner

from cli.app import app
from tests.analysis.sessions import write_session


def test_a_missing_run_fails_when_the_shell_lists_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("old/a", "old/b", "old/gone", "new/a", "new/b"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_session(tmp_path / f"{name}.h5", latencies_s=[0.03] * 10)
    (tmp_path / "r.toml").write_text('limits."latency.p50" = "<= baseline + 3 %"')

    def failures(*sessions):
        options = ["--baseline", "old", "--requirements", "r.toml", "--junit", "out.xml"]
        status = CliRunner().invoke(app, ["report", *sessions, *options]).exit_code
        cases = ElementTree.parse("out.xml").iterfind(".//testcase[failure]")
        return status, [case.get("classname") for case in cases]

    assert failures("new/a.h5", "new/b.h5") == (1, ["gone"])
    assert failures("new/a.h5") == (0, [])
