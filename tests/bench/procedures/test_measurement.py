import hashlib
from datetime import date

import numpy as np
import pytest

from analysis.energy.figures import analyse_energy
from bench.demo import SAMPLE_FOLDER
from bench.plan import Plan
from bench.requests import MeasureRequest
from core.errors import BenchError, CancelledError, InputError
from instruments.virtual.options import MeterKind, SupplyKind
from recordings.contents import DatasetArray, Origin, Phase, Setup, Status, WindowMethod
from recordings.session import open_session
from recordings.writer import SessionWriter
from tests.bench.rig import INPUTS, QUICK, start_timing
from tests.models.builder import ModelBuilder, write_classifier

SMALLEST = SAMPLE_FOLDER / "small.tflite"


def rows_of(session, phase):
    return session.inferences[session.inferences["phase"] == phase]


def energy_j(session):
    return analyse_energy(session).figures["energy.per_inference"].value


def true_energy_j(rig, session):
    """What the modelled load drew in a lone timed inference: the commonest pulse of that width."""
    duration_s = np.median(rows_of(session, Phase.TIMING)["duration_s"])
    pulses = rig.virtual.true_pulses()
    return np.median([p.energy_j for p in pulses if abs(p.duration_s / duration_s - 1) < 0.1])


def plan(**settings):
    return Plan.from_table(QUICK.to_table() | settings, "test")


def test_session_holds_every_raw_fact(rig, files, tmp_path):
    rig.connect(
        conditions={"operator": "李雷", "temperature": "23 C"},
        meter={"calibrated": date(2026, 3, 1)},
    )
    out = tmp_path / "测量 1.h5"
    request = files.request(
        out, float_model=files.float_model, tags={"bits": "8"}, keep_inputs=True
    )
    assert rig.measure(request) == [out]
    assert not rig.is_on
    with open_session(out) as session:
        setup, rows = session.setup, session.inferences
        assert (session.status, setup.origin) == (Status.COMPLETE, Origin.SIMULATED)
        counts = [len(rows_of(session, phase)) for phase in map(Phase, range(2, 7))]
        assert counts == [1, 2, 12, 3, INPUTS]
        is_accuracy = rows["phase"] == Phase.ACCURACY
        order = rows["input_index"][is_accuracy]
        assert order.tolist() != sorted(order) == list(range(INPUTS))
        assert rows["label"][is_accuracy].tolist() == files.labels[order].tolist()
        for outputs in (
            session.outputs[is_accuracy][order.argsort()],
            session.array(DatasetArray.QUANTIZED_OUTPUTS),
            session.array(DatasetArray.FLOAT_OUTPUTS),
        ):
            assert outputs.argmax(axis=1).tolist() == files.labels.tolist()
        assert session.array(DatasetArray.INPUTS).shape == (INPUTS, 384)
        widths_s = (rows["stop"] - rows["start"]) / setup.meter.rate_hz
        assert widths_s == pytest.approx(rows["window_cycles"] / 160e6, abs=2e-5)
        assert (rows["start"][1:] > rows["stop"][:-1]).all()
        assert session.layer_cycles.sum(axis=1) == pytest.approx(rows["cycles"], rel=0.05)
        assert [span.phase for span in session.spans] == [1, 8, 9, 10, 11]
        assert setup.board.model_sha256 == hashlib.sha256(files.model.read_bytes()).hexdigest()
        assert setup.memory.weights_bytes >= 384 * 24
        assert setup.memory.stack_bytes > 0
        assert (setup.rail.voltage_v, setup.window_method) == (3.3, WindowMethod.MARKER)
        assert setup.conditions["Operator"] == "李雷"
        assert setup.conditions["Ambient temperature"] == "23 °C"
        assert setup.conditions["Meter calibrated"] == "2026-03-01"
        assert session.tags == {"bits": "8"}
        assert len(session.supply_readings) > 0


@pytest.mark.parametrize("meter", [MeterKind.PPK2, MeterKind.SCOPE])
@pytest.mark.parametrize("marker_wire", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_smallest_demo_model_is_within_2_percent_of_the_truth(
    other_rig, tmp_path, meter, marker_wire
):
    rig = other_rig(SMALLEST, meter=meter, marker_wire=marker_wire)
    (out,) = rig.measure(MeasureRequest(tmp_path / "small.h5", SMALLEST, plan=QUICK))
    with open_session(out) as session:
        assert energy_j(session) == pytest.approx(true_energy_j(rig, session), rel=0.02)
        method = WindowMethod.MARKER if marker_wire else WindowMethod.TIMING
        assert session.setup.window_method is method
        assert ((rows_of(session, Phase.TIMING)["start"] >= 0) == marker_wire).all()


@pytest.mark.slow
def test_slow_decoupling_is_given_time_to_settle(other_rig, tmp_path):
    model = SAMPLE_FOLDER / "large.tflite"
    rig = other_rig(model, meter=MeterKind.SCOPE, decoupling_f=1e-3)  # 2 ms with the 2 Ω shunt.
    (out,) = rig.measure(MeasureRequest(tmp_path / "large.h5", model, plan=QUICK))
    with open_session(out) as session:
        assert session.setup.quiet_s >= 0.008
        assert energy_j(session) == pytest.approx(true_energy_j(rig, session), rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(("meter", "allowed"), [(MeterKind.PPK2, 0.005), (MeterKind.SCOPE, 0.02)])
def test_kws_energy_is_the_truth(other_rig, public_data, tmp_path, meter, allowed):
    model = public_data / "models" / "kws_ref_model.tflite"
    rig = other_rig(model, meter=meter)
    (out,) = rig.measure(MeasureRequest(tmp_path / "kws.h5", model, plan=plan(repeats=20)))
    with open_session(out) as session:
        assert energy_j(session) == pytest.approx(true_energy_j(rig, session), rel=allowed)


def test_board_describes_its_own_model_and_memory_comes_from_the_users_file(rig, files, tmp_path):
    memory = tmp_path / "firmware.map"
    memory.write_text(
        "Memory Configuration\n\n"
        "Name             Origin             Length             Attributes\n"
        "RAM              0x20000000         0x000c0000         xrw\n"
        "FLASH            0x08000000         0x00200000         xr\n"
        "*default*        0x00000000         0xffffffff\n\n"
        "Linker script and memory map\n\n"
        ".text           0x08000000     0x3000\n"
        ".bss            0x20000000      0x800\n"
        "OUTPUT(firmware.elf elf32-littlearm)\n"
    )
    (out,) = rig.measure(files.request(tmp_path / "own.h5", model=None, memory=memory))
    with open_session(out) as session:
        outputs = session.outputs[session.inferences["phase"] == Phase.ACCURACY]
        order = rows_of(session, Phase.ACCURACY)["input_index"]
        assert outputs.argmax(axis=1).tolist() == files.labels[order].tolist()
        assert session.array(DatasetArray.QUANTIZED_OUTPUTS) is None
        assert (session.setup.memory.flash_bytes, session.setup.memory.ram_bytes) == (0x3000, 0x800)


def test_another_model_is_refused_until_it_is_flashed(rig, files, tmp_path):
    other = write_classifier(tmp_path / "other.tflite", inputs=256, hidden=(8,))
    request = files.request(tmp_path / "other.h5", model=other, data=None)
    with pytest.raises(BenchError, match=r"holds another model.*--flash"):
        rig.measure(request)
    assert not request.out.exists()
    try:
        rig.measure(files.request(request.out, model=other, data=None, flash=True))
    finally:
        rig.run(rig.client.flash(files.model))
    assert not rig.is_on
    with open_session(request.out) as session:
        assert session.setup.board.model_sha256 == hashlib.sha256(other.read_bytes()).hexdigest()


def test_each_point_of_a_sweep_is_a_tagged_session(rig, files, tmp_path):
    sweep = {"voltage": ["1.8 V"], "clock": ["160 MHz", "48 MHz"], "instruction_cache": [False]}
    request = files.request(tmp_path / "s.h5", data=None, plan=plan(sweep=sweep, regulator="ldo"))
    paths = rig.measure(request)
    assert [path.name for path in paths] == [
        "s-1.8V-160MHz-cache-off.h5",
        "s-1.8V-48MHz-cache-off.h5",
    ]
    with open_session(paths[1]) as session:
        board = session.setup.board
        assert (board.clock_hz, board.regulator, board.instruction_cache) == (48e6, "ldo", False)
        assert session.setup.rail.voltage_v == 1.8
        assert session.supply_readings["voltage_v"].max() == pytest.approx(1.8, abs=0.02)
        assert session.tags == {
            "sweep": "s",
            "voltage": "1.8 V",
            "clock": "48 MHz",
            "instruction_cache": "off",
        }


def test_no_file_is_overwritten_unasked_and_only_a_session_ever_is(rig, files, tmp_path):
    out = tmp_path / "kept.h5"
    SessionWriter(out, Setup(Origin.IMPORTED)).close()
    earlier = out.read_bytes()
    with pytest.raises(InputError, match="already exists"):
        rig.measure(files.request(out))
    assert out.read_bytes() == earlier
    with pytest.raises(InputError, match="is an input"):
        rig.measure(files.request(files.data, overwrite=True))
    with pytest.raises(InputError, match="is not a session"):
        rig.measure(files.request(files.float_model, overwrite=True))
    with pytest.raises(InputError, match="Cannot write"):
        rig.measure(files.request(out / "inside.h5"))
    assert not any(line.text.startswith("On at") for line in rig.client.poll().log)


def test_overwrite_keeps_the_good_session_until_the_new_one_is_complete(rig, files, tmp_path):
    out = tmp_path / "run.h5"
    SessionWriter(out, Setup(Origin.IMPORTED)).close()
    earlier = out.read_bytes()
    running = start_timing(rig, files, out, overwrite=True)
    rig.client.stop()
    with pytest.raises(CancelledError, match=r"recorded is in .*run-unfinished\.h5"):
        rig.run(running)
    assert out.read_bytes() == earlier
    assert rig.measure(files.request(out, data=None, overwrite=True)) == [out]
    assert rig.client.state.recording.path == out
    with open_session(out) as new, open_session(tmp_path / "run-unfinished.h5") as broken:
        assert (new.setup.origin, broken.status) == (Origin.SIMULATED, Status.INTERRUPTED)


def test_run_that_cannot_fit_the_disk_is_refused_before_it_starts(rig, files, tmp_path):
    endless = QUICK.model_copy(update={"repeats": 10**12})
    request = files.request(tmp_path / "big.h5", plan=endless)
    with pytest.raises(BenchError, match="its disk has"):
        rig.measure(request)
    assert not request.out.exists()
    assert not rig.is_on


def test_with_no_board_a_model_that_the_host_cannot_run_is_an_error(rig, files, tmp_path):
    model = ModelBuilder()
    source, result = (model.tensor((1, 384), "int8", scale) for scale in (0.02, 0.5))
    model.operator("SOFTMAX", [source], result, "Softmax", beta=1.0)  # Its scale must be 1/256.
    rig.connect(board=None)
    request = files.request(tmp_path / "run.h5", model=model.write(tmp_path / "odd.tflite"))
    with pytest.raises(InputError, match="odd"):
        rig.measure(request)
    assert not request.out.exists()


def test_without_a_meter_there_is_latency_but_no_energy(other_rig, files, tmp_path):
    rig = other_rig(files.model, meter=MeterKind.NONE, supply=SupplyKind.HAND_SET)
    (out,) = rig.measure(files.request(tmp_path / "run.h5"))
    assert not rig.is_on
    with open_session(out) as session:
        assert session.setup.origin is Origin.SIMULATED
        assert (rows_of(session, Phase.TIMING)["duration_s"] > 0).sum() == 12
        assert energy_j(session) is None


@pytest.mark.slow
def test_without_a_supply_there_is_current_but_no_energy_or_cold_start(other_rig, files, tmp_path):
    rig = other_rig(files.model, supply=SupplyKind.NONE)
    (out,) = rig.measure(files.request(tmp_path / "run.h5", data=None))
    with open_session(out) as session:
        assert energy_j(session) is None
        assert len(rows_of(session, Phase.COLD)) == 0
        assert (rows_of(session, Phase.TIMING)["start"] > 0).all()


@pytest.mark.slow
def test_without_a_board_there_are_idle_power_and_the_hosts_outputs(rig, files, tmp_path):
    rig.connect(board=None)
    (out,) = rig.measure(files.request(tmp_path / "run.h5"))
    with open_session(out) as session:
        assert analyse_energy(session).figures["power.idle"].value == pytest.approx(8e-3, rel=0.2)
        assert energy_j(session) is None
        assert not session.has_output.any()
        assert len(session.array(DatasetArray.QUANTIZED_OUTPUTS)) == INPUTS


@pytest.mark.slow
def test_meter_can_be_the_supply(other_rig, files, tmp_path):
    rig = other_rig(SMALLEST, supply=SupplyKind.METER)
    (out,) = rig.measure(MeasureRequest(tmp_path / "run.h5", SMALLEST, plan=QUICK))
    assert not rig.is_on
    with open_session(out) as session:
        assert energy_j(session) == pytest.approx(true_energy_j(rig, session), rel=0.02)
