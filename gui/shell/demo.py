"""The demo in the window: three live measurements, their report, and the comparison."""

from bench.demo import Demo
from bench.settings import Virtual
from core.files import PDF
from core.output_files import OutputFile
from gui.panels.docks import Layout
from gui.shell.workbench import Workbench
from gui.state.runs import Job, JobState


def play_demo(workbench: Workbench, demo: Demo) -> None:
    def show_report(jobs: list[Job]) -> None:
        workbench.runs.queue_ended.disconnect(show_report)
        if all(job.state is JobState.DONE for job in jobs):
            # These are candidates, and not changes to one model.
            workbench.workspace.note_run(None)
            workbench.docks.use(Layout.COMPARE)
            workbench.exports.write_pdf(OutputFile(demo.report, PDF, overwrite=True))

    workbench.runs.queue_ended.connect(show_report)
    workbench.panels.run.model.set(demo.requests[-1].model)
    workbench.panels.run.data.set(demo.requests[-1].data)
    workbench.docks.use(Layout.MEASURE)
    workbench.docks.reveal(workbench.panels.run.title)
    workbench.requirements.load(demo.requirements)
    workbench.panels.bench.pick(Virtual.METER)
    workbench.measuring.measure(list(demo.requests))
