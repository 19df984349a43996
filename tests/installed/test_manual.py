"""Runs each page's examples, in order, beside the demo's output."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tools.start import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_, *_RELEASED = re.split(
    r"(?m)^## ", Path(__file__).with_name("manual-0.1.0.txt").read_text("utf-8")
)
NAMES = [page.relative_to(ROOT).as_posix() for page in PAGES]
TEXTS = {
    **{name: (ROOT / name).read_text("utf-8") for name in NAMES},
    **{f"0.1.0 {text.split()[0]}": text for text in _RELEASED},
}


def examples(page):
    """(kind, text) of what can run anywhere. What needs hardware stands in `text` blocks."""
    for language, text in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page):
        if language == "python" or (language == "toml" and re.match(r"# \S+\.toml\n", text)):
            yield language, text
        elif language == "sh":
            lines = text.replace("\\\n", "").splitlines()
            yield from (("sh", line) for line in lines if line.startswith("microjoule "))


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, page in TEXTS.items() if any(examples(page))])
def test_examples_run(name, installed, demo_folder, tmp_path):
    shutil.copytree(demo_folder, tmp_path / "demo")
    script = ""
    for kind, text in examples(TEXTS[name]):
        if kind == "toml":
            (tmp_path / text.split()[1]).write_text(text, "utf-8")
        elif kind == "sh":
            command = shlex.split(text, comments=True)
            # A report that shows a failed limit has run as it should.
            statuses = (0, 1) if command[1] == "report" else (0,)
            installed.run(*command, cwd=tmp_path, statuses=statuses)
        else:
            script += text
    if script:
        (tmp_path / "example.py").write_text(script, "utf-8")
        installed.run("python", "example.py", cwd=tmp_path)


def anchors(page):
    """As GitHub makes them from the headings."""
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))
    headings = re.findall(r"(?m)^#+ (.+)", prose)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", NAMES)
def test_links_lead_somewhere(name):
    page = ROOT / name
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", TEXTS[name]):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    assert [name for name in NAMES[1:] if f"({name})" not in TEXTS["README.md"]] == []
