"""Microjoule for scripts: drive a bench, open and import sessions, evaluate them and report."""

from analysis.evaluate import evaluate
from analysis.requirements import Requirements
from bench.blocking import OpenBench, open_bench
from bench.plan import Plan
from core.errors import BenchError, CancelledError, InputError, MicrojouleError
from core.samples import Channel
from recordings.contents import Phase
from recordings.importers.files import import_files
from recordings.importers.options import ImportOptions
from recordings.session import Session, open_session
from reports.json_report import to_json
from reports.pdf import write_pdf

__all__ = [
    "BenchError",
    "CancelledError",
    "Channel",
    "ImportOptions",
    "InputError",
    "MicrojouleError",
    "OpenBench",
    "Phase",
    "Plan",
    "Requirements",
    "Session",
    "evaluate",
    "import_files",
    "open_bench",
    "open_session",
    "to_json",
    "write_pdf",
]
