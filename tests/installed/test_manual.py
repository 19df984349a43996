"""The manual's examples run, and its commands, settings and links are those of the program."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from analysis.requirements import Requirements
from bench.plan import Plan
from bench.settings import BenchSettings
from cli.app import app
from core.errors import InputError
from tools.start import ROOT

MANUAL = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}
_RELEASED_TEXT = Path(__file__).with_name("manual-0.1.0.txt").read_text("utf-8")
RELEASED = {f"0.1.0 {page.split()[0]}": page for page in _RELEASED_TEXT.split("\n## ")[1:]}
PAGES = MANUAL | RELEASED
SETTINGS_FILES = (BenchSettings, Plan, Requirements)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page)


def commands(page, language):
    lines = "".join(blocks(page, language)).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True) for line in lines if line.startswith("microjoule ")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [name for name, page in PAGES.items() if commands(page, "sh") or blocks(page, "python")]
)
def test_examples_run(name, installed, demo_folder, tmp_path):
    page = PAGES[name]
    shutil.copytree(demo_folder, tmp_path / "demo")
    for text in blocks(page, "toml"):
        if named := re.match(r"# (\S+\.toml)\n", text):
            (tmp_path / named[1]).write_text(text, "utf-8")
    for command in commands(page, "sh"):
        # A report that shows a failed limit has run as it should.
        statuses = (0, 1) if command[1] == "report" else (0,)
        installed.run(*command, cwd=tmp_path, statuses=statuses)
    if script := "".join(blocks(page, "python")):
        (tmp_path / "example.py").write_text(script, "utf-8")
        installed.run("python", "example.py", cwd=tmp_path)


def test_commands_that_need_hardware_have_only_real_options():
    program = typer.main.get_command(app)
    examples = [command for page in MANUAL.values() for command in commands(page, "text")]
    assert examples
    for _, name, *arguments in examples:
        options = {option for each in program.commands[name].params for option in each.opts}
        assert {word for word in arguments if word.startswith("-")} <= options, name


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if blocks(page, "toml")])
def test_each_toml_example_is_a_valid_settings_file(name, tmp_path):
    for text in blocks(PAGES[name], "toml"):
        (tmp_path / "example.toml").write_text(text, "utf-8")
        refusals = []
        for kind in SETTINGS_FILES:
            try:
                kind.load(tmp_path / "example.toml")
            except InputError as error:
                refusals.append(str(error))
        assert len(refusals) < len(SETTINGS_FILES), refusals


@pytest.mark.parametrize("kind", SETTINGS_FILES)
def test_the_reference_names_every_setting(kind):
    reference = "".join(page for name, page in MANUAL.items() if "/reference/" in name)
    code = " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", reference))
    schema = kind.model_json_schema()
    tables = [schema, *schema["$defs"].values()]
    settings = {name for table in tables for name in table.get("properties", ())}
    assert settings - set(re.findall(r"\w+", code)) == set()


def anchors(path):
    """As GitHub makes them from the headings."""
    prose = re.sub(r"(?ms)^```.*?^```", "", path.read_text("utf-8"))
    headings = re.findall(r"(?m)^#+ (.+)", prose)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", MANUAL)
def test_links_lead_somewhere(name):
    path = ROOT / name
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", MANUAL[name]):
        target = path.parent / file if file else path
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    assert [name for name in MANUAL if f"({name})" not in MANUAL["README.md"]] == ["README.md"]
