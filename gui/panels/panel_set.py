"""The panels, and the few objects that they share."""

from dataclasses import dataclass, fields
from typing import Self

from gui.dialogs.outputs import Outputs
from gui.dialogs.requirements import RequirementsFile
from gui.panels.battery import BatteryPanel
from gui.panels.bench import BenchPanel
from gui.panels.board_log import BoardLogPanel
from gui.panels.changes import ChangesPanel
from gui.panels.compare import ComparePanel
from gui.panels.cycle import CyclePanel
from gui.panels.energy import EnergyPanel
from gui.panels.inferences import InferencesPanel
from gui.panels.latency import LatencyPanel
from gui.panels.limits import LimitsPanel
from gui.panels.log import LogPanel
from gui.panels.meter import MeterPanel
from gui.panels.preview import PreviewPanel
from gui.panels.quality import QualityPanel
from gui.panels.queue import QueuePanel
from gui.panels.record import RecordPanel
from gui.panels.regression import RegressionPanel
from gui.panels.results import ResultsPanel
from gui.panels.run import RunPanel
from gui.panels.session import SessionPanel
from gui.panels.sessions import SessionsPanel
from gui.panels.states import StatesPanel
from gui.panels.supply import SupplyPanel
from gui.state.bench_link import BenchLink
from gui.state.runs import Runs
from gui.state.tasks import Tasks
from gui.state.workspace import Workspace
from gui.waveform.panel import WaveformPanel
from gui.widgets.panel import Panel


@dataclass(frozen=True)
class PanelSet:
    bench: BenchPanel
    supply: SupplyPanel
    run: RunPanel
    record: RecordPanel
    preview: PreviewPanel
    waveform: WaveformPanel
    meter: MeterPanel
    latency: LatencyPanel
    inferences: InferencesPanel
    quality: QualityPanel
    regression: RegressionPanel
    energy: EnergyPanel
    results: ResultsPanel
    session: SessionPanel
    compare: ComparePanel
    limits: LimitsPanel
    changes: ChangesPanel
    states: StatesPanel
    battery: BatteryPanel
    cycle: CyclePanel
    board_log: BoardLogPanel
    queue: QueuePanel
    sessions: SessionsPanel
    log: LogPanel

    @classmethod
    def build(
        cls,
        workspace: Workspace,
        bench: BenchLink,
        runs: Runs,
        tasks: Tasks,
        outputs: Outputs,
        requirements: RequirementsFile,
    ) -> Self:
        return cls(
            bench_panel := BenchPanel(workspace, bench, tasks, outputs),
            SupplyPanel(workspace, bench),
            RunPanel(workspace, bench, runs, outputs, bench_panel),
            RecordPanel(workspace, bench, runs, outputs, bench_panel),
            PreviewPanel(tasks),
            waveform := WaveformPanel(workspace),
            MeterPanel(workspace, bench),
            LatencyPanel(workspace),
            InferencesPanel(workspace),
            QualityPanel(workspace, requirements),
            RegressionPanel(workspace),
            EnergyPanel(workspace),
            ResultsPanel(workspace),
            SessionPanel(workspace),
            ComparePanel(workspace),
            LimitsPanel(workspace),
            ChangesPanel(workspace),
            StatesPanel(workspace, waveform.view.marks),
            BatteryPanel(workspace),
            CyclePanel(workspace),
            BoardLogPanel(workspace),
            QueuePanel(workspace, runs),
            SessionsPanel(workspace, outputs.folder),
            LogPanel(workspace, bench, outputs),
        )

    @property
    def all(self) -> list[Panel]:
        return [getattr(self, field.name) for field in fields(self)]
