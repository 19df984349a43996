"""The window at a bench whose instruments were started by hand, and are entered as real ones."""

from dataclasses import replace

import pytest

from bench.demo import SAMPLE_FOLDER
from bench.settings import BenchSettings
from firmware.image import build_image
from gui.waveform.viewport import Mode
from instruments.manual_steps import ManualStep
from instruments.virtual.bench import start_virtual_bench
from instruments.virtual.options import Fault, MeterKind, SupplyKind, VirtualOptions
from recordings.contents import Phase, Status
from recordings.session import open_session
from tests.gui.recorded import write_detector

MODEL = SAMPLE_FOLDER / "medium.tflite"


@pytest.fixture
def instruments(request, user):
    changes = getattr(request, "param", {})
    options = replace(VirtualOptions(image=build_image(MODEL).data), **changes)
    with start_virtual_bench(options) as bench:
        yield bench
        user.workbench.shut_down()  # While there is still a supply to switch off.


def connect(user, instruments):
    panel = user.panels.bench
    user.click(user.window.welcome.own_button)
    user.type(panel.addresses["supply"].entry, instruments.supply.resource)
    user.fill(panel.forms["supply"], "Voltage", "3.3 V")
    for name, value in instruments.meter.to_table().items():
        panel.forms["meter"].set_value(name, value)
    user.type(panel.addresses["board"].entry, instruments.board_port or "")
    panel.forms["board"].set_value("drive", instruments.board_port and instruments.drive)
    user.click(panel.connect_button)
    user.wait_until(lambda: user.error or panel.check_button.isEnabled())
    assert user.error is None


def start_run(user, name, repeats, **plan):
    run = user.panels.run
    user.click_tab("Run")
    run.model.set(MODEL)
    run.plan.set_table(
        {"repeats": repeats, "warmups": 1, "reference_loads": False, "sleep": "0 s", **plan}
    )
    user.type(run.out.entry, name)
    user.click(run.start_button)


def start_long_run(user, name):
    def has_rows():
        live = user.workspace.live
        return live is not None and live.name == name and len(live.inferences) > 3

    start_run(user, name, 5000)
    user.wait_until(lambda: user.error or has_rows())
    assert user.error is None


def wait_for_the_end(user):
    user.wait_until(lambda: not user.workbench.runs.active)
    user.settle()


def test_the_supply_by_hand_and_a_recording_with_inferences_by_hand(user, instruments, tmp_path):
    supply, run, viewport = user.panels.supply, user.panels.record, user.view.viewport
    connect(user, instruments)
    assert "DP8" in user.panels.bench.instruments["supply"].status.text()
    assert not instruments.true_rail().output_on
    user.wait_until(lambda: user.panels.meter.readings["Current"].text().startswith("<"))
    assert user.panels.meter.readings["Charge"].text() == "–"

    user.type(supply.voltage, "5 V", enter=True)
    user.wait_until(lambda: user.error)
    assert "3.6 V" in user.error
    assert (supply.voltage.text(), supply.on_button.text()) == ("3.3 V", "Switch on at 3.3 V")
    user.type(supply.voltage, "3.4 V")
    user.wait_until(lambda: not supply.on_button.isEnabled())
    user.click(supply.set_button)
    user.wait_until(lambda: supply.on_button.text() == "Switch on at 3.4 V")
    user.click(supply.on_button)
    user.wait_until(lambda: supply.status.text() == "● Output on, CV")
    assert instruments.true_rail().voltage_v == pytest.approx(3.4, abs=0.02)
    user.wait_until(lambda: user.panels.meter.readings["Voltage"].text()[:4] in ("3.39", "3.40"))

    user.click(supply.off_button)
    user.wait_until(lambda: user.panels.meter.readings["Voltage"].text() == "0.000 V")
    user.click(supply.on_button)
    user.wait_until(lambda: supply.status.text() == "● Output on, CV")

    user.click_tab("Record")
    user.click(run.record_button)
    user.wait_until(lambda: user.workbench.bench.saving and user.view.lanes.shown)
    user.press("Space")
    held_s, recorded_s = viewport.start_s, viewport.duration_s
    user.wait_until(lambda: viewport.duration_s > recorded_s + 0.1)
    assert (viewport.mode, viewport.start_s) == (Mode.FIXED, held_s)
    user.press("Shift+Space")
    assert viewport.mode is Mode.LIVE

    user.pick(user.panels.waveform.span, "10 ms")
    user.click(user.panels.waveform.trigger_button)
    user.click(user.panels.waveform.trigger.arm_button)
    user.click(run.one_button)
    user.wait_until(lambda: viewport.mode is Mode.FIXED)
    triggered_s = viewport.start_s + 0.001
    user.type(run.count, 3)
    user.click(run.many_button)
    user.wait_until(lambda: len(user.workspace.live.inferences) == 4)
    user.click(run.stop_button)
    wait_for_the_end(user)
    session = user.workspace.session
    assert list(session.inferences["phase"]) == [Phase.MANUAL] * 4
    assert session.inferences["start"][0] / session.waveform.rate_hz == pytest.approx(triggered_s)

    user.choose_menu("Save the bench file…")
    user.choose_files(tmp_path / "desk.toml")
    saved = BenchSettings.load(tmp_path / "desk.toml")
    assert (saved.supply.voltage, saved.board.port) == (3.4, instruments.board_port)

    user.choose_menu("Keys and gestures")
    user.activate(user.dialog())
    assert instruments.true_rail().output_on
    user.press("F12")
    user.wait_until(lambda: not instruments.true_rail().output_on)


def test_a_pulled_plug_the_off_key_and_closing_each_end_a_run_safely(user, instruments, tmp_path):
    connect(user, instruments)
    start_long_run(user, "pulled")
    instruments.inject(Fault.METER_UNPLUGGED)
    wait_for_the_end(user)
    assert "Check the cable" in user.error
    assert user.workspace.session.status is Status.FAILED
    assert user.panels.results.document.toPlainText().startswith("▲ The run did not finish")
    assert not user.panels.meter.isVisible()
    assert not instruments.true_rail().output_on

    instruments.clear(Fault.METER_UNPLUGGED)
    user.click(user.window.notice.buttons["Reconnect"])
    start_long_run(user, "switched off")
    user.press("F12")
    wait_for_the_end(user)
    assert (user.error, user.workspace.session.status) == (None, Status.INTERRUPTED)
    assert not instruments.true_rail().output_on

    start_long_run(user, "closed")
    user.window.close()
    user.click_text(user.dialog(), "Cancel")
    assert user.window.isVisible()
    assert instruments.true_rail().output_on
    user.window.close()
    user.click_text(user.dialog(), "Stop and close")
    assert not user.window.isVisible()
    assert not instruments.true_rail().output_on
    with open_session(tmp_path / "sessions" / "closed.h5") as session:
        assert session.status is Status.INTERRUPTED
        assert len(session.inferences) > 3


@pytest.mark.slow
def test_the_window_stays_open_to_warn_of_an_output_that_stays_on(user, instruments):
    connect(user, instruments)
    user.click(user.panels.supply.on_button)
    user.wait_until(lambda: "Output on" in user.panels.supply.status.text())
    instruments.inject(Fault.STUCK_OUTPUT)
    user.window.close()
    assert user.window.isVisible()
    assert "front panel" in user.error


@pytest.mark.slow
@pytest.mark.parametrize("instruments", [{"image": None}], indirect=True)
def test_a_blank_board_fails_the_check_until_it_is_flashed(user, instruments, tmp_path):
    connect(user, instruments)
    user.click(user.panels.bench.check_button)
    user.wait_until(lambda: user.error)
    assert user.error.startswith("The check failed. Firmware")

    user.click(user.window.notice.buttons["Flash now"])
    user.choose_files(SAMPLE_FOLDER / "small.tflite")
    user.wait_until(lambda: user.error or "small.tflite" in user.window.status.message.text())
    assert user.error is None

    user.click(user.panels.bench.check_button)
    user.wait_until(lambda: user.error or "check passed" in user.window.status.message.text())
    assert user.error is None
    user.click(user.panels.bench.calibrate_button)
    dialog = user.dialog()
    user.click(dialog.suggest_button)
    user.wait_until(dialog.suggest_button.isEnabled)
    assert 300 < dialog.resistor.value() < 1000  # 3.3 V, and between 3 and 11 mA.
    dialog.close()
    user.activate(user.window)
    user.panels.bench.catch_up()
    steps = user.panels.bench.check.findings
    lines = [steps.itemAt(index).widget().text() for index in range(steps.count())]
    assert any(line.startswith("✓") and "marker" in line.lower() for line in lines)

    user.drop(write_detector(tmp_path / "earlier.h5"))
    user.click_tab("Measure")
    start_run(user, "refused", 5)
    wait_for_the_end(user)
    assert "holds another model" in user.error
    assert user.workspace.session.name == "earlier"
    user.choose_menu("Close all")
    user.settle()

    log = user.panels.log
    user.click_tab("Log")
    assert "*IDN?" not in log.text.toPlainText()
    user.click(log.show_traffic)
    log.catch_up()
    assert "*IDN?" in log.text.toPlainText()
    user.click_text(log, "Save traffic…")
    user.choose_files(tmp_path / "wire.jsonl")
    user.wait_until((tmp_path / "wire.jsonl").exists)
    assert "*IDN?" in (tmp_path / "wire.jsonl").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("instruments", [{"meter": MeterKind.SCOPE}], indirect=True)
def test_a_scope_asks_for_hands_and_shows_its_dead_time(user, instruments):
    connect(user, instruments)
    start_run(user, "scope", 5)
    for step in ManualStep.SHORT_PROBE_TIPS, ManualStep.RESTORE_PROBE_TIPS:
        user.wait_until(user.window.prompt.isVisible)
        instruments.ask(step)
        user.click(user.window.prompt.buttons["Done"])
    wait_for_the_end(user)
    assert user.error is None
    assert {gap.cause for gap in user.view.lanes.shown.gaps} == {"dead time"}
    assert user.view.lanes.shows_supply


@pytest.mark.slow
def test_a_sweep_opens_a_session_for_each_point(user, instruments):
    connect(user, instruments)
    start_run(user, "clocks", 5, bursts=2, sweep={"clock": ["160 MHz", "48 MHz"]})
    wait_for_the_end(user)
    assert user.error is None
    fast, slow = user.workspace.evaluation.sessions
    assert (fast.name, slow.name) == ("clocks-160MHz", "clocks-48MHz")
    assert slow.figures["latency.p50"].value > 2 * fast.figures["latency.p50"].value


@pytest.mark.slow
@pytest.mark.parametrize("instruments", [{"supply": SupplyKind.HAND_SET}], indirect=True)
def test_a_hand_set_supply_is_switched_by_asking(user, instruments):
    prompt = user.window.prompt
    connect(user, instruments)
    start_run(user, "by hand", 5, bursts=2)
    while user.workbench.runs.active:
        user.wait_until(lambda: prompt.isVisible() or not user.workbench.runs.active)
        if prompt.isVisible():
            asked = prompt.message.text()
            instruments.ask(
                ManualStep.SWITCH_SUPPLY_OFF if "off" in asked else ManualStep.SWITCH_SUPPLY_ON
            )
            user.click(prompt.buttons["Done"])
    user.settle()
    assert (user.error, user.workspace.session.status) == (None, Status.COMPLETE)
    assert not instruments.true_rail().output_on


@pytest.mark.slow
@pytest.mark.parametrize("instruments", [{"resistor_ohm": 470}], indirect=True)
def test_the_guided_calibration_keeps_the_gain_and_leaves_the_supply_off(
    user, instruments, tmp_path
):
    user.panels.bench.forms["meter"].set_value("calibration_file", tmp_path / "calibration.toml")
    connect(user, instruments)
    user.click(user.panels.bench.calibrate_button)
    dialog = user.dialog()
    for typed, words in (("330", "Check the resistor"), ("470", "put the board back")):
        user.type(dialog.resistor, typed)
        user.click(dialog.accept_button)
        user.wait_until(dialog.accept_button.isEnabled)
        assert words in (dialog.problem if dialog.problem.isVisible() else dialog.outcome).text()
        assert (tmp_path / "calibration.toml").exists() == (typed == "470")
    assert not instruments.true_rail().output_on


@pytest.mark.slow
def test_the_virtual_bench_boots_the_users_own_image(user, tmp_path):
    (tmp_path / "mine.bin").write_bytes(build_image(MODEL).data)
    user.click(user.window.welcome.own_button)
    user.pick(user.panels.bench.kind, "Virtual: my own image")
    user.settle()
    user.fill(user.panels.bench, "Image", tmp_path / "mine.bin")
    start_run(user, "mine", 5, bursts=2)  # With another image on the board, it would be refused.
    user.wait_until(lambda: user.error or user.workspace.session)
    assert (user.error, user.workspace.session.status) == (None, Status.COMPLETE)
