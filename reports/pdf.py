"""A report as a typeset PDF. The template is fixed, and all text reaches it as data."""

import json
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

from analysis.formatting import join_words
from analysis.requirements import TitleBlock
from analysis.results import Evaluation
from core.errors import InputError
from core.files import PDF
from core.output_files import OutputFile
from core.progress import OnProgress, Progress, ignore_progress
from reports.contents import report_sections
from reports.document import Block, Plot, Table, printable
from reports.sections.summary import simulation_notice

_TEMPLATE = Path(__file__).with_name("report.typ")
_LONGEST_SUBJECT = 60
# Emoji and their modifiers. Few computers have a font that a PDF/A file can take them from.
_PICTURES = re.compile(
    "[\u20e3\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff\ufe0e\ufe0f\U0001f000-\U0001faff]"
)


def write_pdf(
    evaluation: Evaluation,
    path: str | Path,
    on_progress: OnProgress = ignore_progress,
    *,
    overwrite: bool = False,
    keep: Iterable[Path | None] = (),
) -> None:
    """`keep` are further files that it must never replace, besides the sessions."""
    sessions = (session.analysis.path for session in evaluation.sessions)
    out = OutputFile(Path(path), PDF, overwrite, (*sessions, *keep))
    out.check()
    sections = report_sections(evaluation)
    laid_out = []
    for done, section in enumerate(sections):
        on_progress(Progress("Writing the PDF", done, len(sections) + 1))
        laid_out.append({"title": section.title, "blocks": [_block(one) for one in section.blocks]})
    title_block = evaluation.requirements.report or TitleBlock()
    report = {
        **title_block.model_dump(),
        "title": title_block.title or _usual_title(evaluation),
        "date": str(date.today()),
        "subject": _subject(evaluation),
        "made": f"Microjoule {version('microjoule')}",
        "notice": simulation_notice(evaluation),
        "sections": laid_out,
    }
    on_progress(Progress("Writing the PDF", len(sections), len(sections) + 1))
    out.write(_typeset(json.dumps(_printable(report), ensure_ascii=False)))


def _typeset(report: str) -> bytes:
    import typst

    def compiled(text: str) -> bytes:
        # PDF/A makes a character that no font has an error, and not an empty box.
        pdf: bytes = typst.compile(_TEMPLATE, sys_inputs={"report": text}, pdf_standards=["a-2b"])
        return pdf

    with suppress(typst.TypstError):
        return compiled(report)
    try:
        return compiled(_PICTURES.sub(_in_words, report))
    except typst.TypstError as error:
        raise _missing_font(error) from error


def _in_words(found: re.Match[str]) -> str:
    """An emoji as its name. The marks that only change its look are dropped."""
    name = unicodedata.name(found[0], "symbol").lower()
    return f"[{name}]" if unicodedata.category(found[0]) in ("So", "Cn") else ""


def _usual_title(evaluation: Evaluation) -> str:
    has_model = any(
        one.analysis.setup.model or one.analysis.setup.dataset for one in evaluation.sessions
    )
    has_current = any(one.analysis.setup.meter for one in evaluation.sessions)
    return "Power measurement" if has_current and not has_model else "Model evaluation"


def _subject(evaluation: Evaluation) -> str:
    sessions = evaluation.sessions
    names = join_words(session.name for session in sessions)
    return (
        names
        if len(sessions) == 1 or len(names) <= _LONGEST_SUBJECT
        else f"{len(sessions)} sessions"
    )


def _block(block: Block) -> dict[str, Any]:
    if isinstance(block, Plot):
        from reports.plots.svg import draw_svg

        svg = draw_svg(block.panels(), block.height_in)
        return {"kind": "Plot", "svg": svg, "caption": block.caption}
    fields = {"kind": type(block).__name__, **asdict(block)}
    if isinstance(block, Table):
        fields["holds_text"] = [block.holds_text(column) for column in range(len(block.header))]
    return fields


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _printable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_printable(item) for item in value]
    return printable(value) if isinstance(value, str) else value


def _missing_font(error: Exception) -> Exception:
    found = re.search(r'the text `?"?(.+?)"?`? could not be displayed', str(error))
    if not found:
        return error
    is_cjk = unicodedata.name(found[1][0], "").startswith(("CJK", "HIRAGANA", "KATAKANA", "HANGUL"))
    font, package = (
        ("Noto Sans CJK", "fonts-noto-cjk") if is_cjk else ("one of Noto's", "fonts-noto")
    )
    return InputError(
        f'No installed font can print "{found[1]}". Install one that can, such as {font} '
        f"(on Debian or Ubuntu: apt install {package}), and make the PDF again."
    )
