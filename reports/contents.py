"""The sections of a whole report, in order."""

from analysis.results import Evaluation
from reports.document import Section
from reports.sections.appendix import appendix_section
from reports.sections.comparison import comparison_section
from reports.sections.cost import cost_section
from reports.sections.drift import drift_section
from reports.sections.energy import energy_section, layers_section
from reports.sections.latency import latency_section
from reports.sections.memory import memory_section
from reports.sections.quality import quality_section
from reports.sections.summary import summary_section

_BUILDERS = (
    summary_section,
    quality_section,
    cost_section,
    latency_section,
    energy_section,
    layers_section,
    memory_section,
    comparison_section,
    drift_section,
    appendix_section,
)


def report_sections(evaluation: Evaluation) -> list[Section]:
    """Those that have data."""
    return [section for build in _BUILDERS if (section := build(evaluation)).blocks]
