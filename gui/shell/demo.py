"""The demo in the window: three live measurements, their report, and the comparison."""

from bench.demo import Demo
from bench.settings import Virtual
from gui.panels.docks import Layout
from gui.shell.workbench import Workbench


def play_demo(workbench: Workbench, demo: Demo) -> None:
    workspace, waiting = workbench.workspace, list(demo.requests)

    def measure_next() -> None:
        if waiting:
            workbench.panels.run.model.set(waiting[0].model)
            workbench.panels.run.data.set(waiting[0].data)
            workbench.runs.measure(waiting.pop(0), measure_next)
        else:
            workbench.docks.use(Layout.COMPARE)
            workspace.when_evaluated(lambda: workbench.exports.write_pdf(demo.report))

    workbench.docks.use(Layout.MEASURE)
    workbench.docks.reveal(workbench.panels.run.title)
    workbench.requirements.load(demo.requirements)
    workbench.panels.bench.pick(Virtual.METER)
    workbench.panels.bench.connect_bench(measure_next)
