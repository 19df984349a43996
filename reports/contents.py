"""The sections of a whole report, in order."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from analysis.results import Evaluation
from reports.document import Block, Paragraph, Points, Section, Table, section
from reports.sections.appendix import appendix_section
from reports.sections.application import application_section
from reports.sections.comparison import comparison_section
from reports.sections.cost import cost_section
from reports.sections.drift import drift_section
from reports.sections.energy import energy_section, layers_section
from reports.sections.latency import latency_section
from reports.sections.marked_ranges import marked_ranges_section
from reports.sections.memory import memory_section
from reports.sections.quality import quality_section
from reports.sections.summary import summary_section

_TOPICS = (
    quality_section,
    cost_section,
    latency_section,
    application_section,
    energy_section,
    layers_section,
    marked_ranges_section,
    memory_section,
    comparison_section,
)


def report_sections(evaluation: Evaluation) -> list[Section]:
    """Return the sections that have data. A remark that an earlier one made is not repeated."""
    said: set[str] = set()
    sections = []
    for build in (summary_section, *_topics(evaluation), drift_section, appendix_section):
        whole = build(evaluation)
        blocks = _with_captions_once(whole.blocks)
        sections.append(section(whole.title, [_without(said, block) for block in blocks]))
        said.update(text for block in whole.blocks for text in _remarks(block))
    return [each for each in sections if each.blocks]


def _topics(evaluation: Evaluation) -> list[Callable[[Evaluation], Section]]:
    """What the reader came for goes first."""
    leads = {
        comparison_section: evaluation.comparison.changes_were_asked_for,
        application_section: all(one.analysis.is_of_a_product for one in evaluation.sessions),
    }
    first = [build for build, is_wanted in leads.items() if is_wanted]
    return list(dict.fromkeys([*first, *_TOPICS]))


def _with_captions_once(blocks: Iterable[Block]) -> Iterator[Block]:
    captions = set()
    for block in blocks:
        if isinstance(block, Table):
            yield replace(block, caption="") if block.caption in captions else block
            captions.add(block.caption)
        else:
            yield block


def _without(said: set[str], block: Block) -> Block | None:
    if isinstance(block, Points):
        return replace(block, items=tuple(item for item in block.items if item[1] not in said))
    return None if isinstance(block, Paragraph) and block.text in said else block


def _remarks(block: Block) -> list[str]:
    if isinstance(block, Points):
        return [text for _, text in block.items]
    return [block.text] if isinstance(block, Paragraph) else []
