"""Equipment that the virtual bench lacks, through the stand-ins that its drivers are tested on."""

from contextlib import closing

import numpy as np
import pytest

from bench.requests import CheckRequest
from bench.settings import BenchSettings
from bench.state import Outcome
from core.errors import BenchError
from firmware.drop_in import Runtime, harness_sources, write_harness
from firmware.image import read_program
from firmware.targets import DEFAULT_TARGET
from instruments.virtual.options import MeterKind
from instruments.virtual.port import Port
from recordings.contents import Phase
from recordings.session import open_session
from tests.bench.rig import QUICK
from tests.firmware.harness.adapters import compile_in_project
from tests.instruments.meters.standin_meters import StPowerMonitor
from tests.instruments.rig import exact_circuit
from tools.build_firmware import FIRMWARE, compile_harness, compile_objects, link


def test_st_meter_is_not_zeroed_while_it_takes_no_samples(rig):
    monitor = StPowerMonitor(exact_circuit(resistor_ohm=330), v3pwr=False)
    with closing(Port(monitor.serve, serial=True)) as port:
        table = {
            "supply": {"resource": "meter", "voltage": "3.3 V", "current_limit": "40 mA"},
            "meter": {"resource": port.address, "model": "lpm01a"},
        }
        rig.run(rig.client.connect(BenchSettings.from_table(table, "test")))
        (finding,) = rig.run(rig.client.check(CheckRequest(resistor_ohm=330)))
        rig.run(rig.client.disconnect())
    assert finding.outcome is Outcome.PASSED, finding
    assert monitor.settings["pwr"] == "off"


@pytest.mark.slow
def test_users_own_runtime_is_measured_without_its_model_file(other_rig, files, tmp_path):
    folder = write_harness(tmp_path, harness_sources(Runtime.ST_AI, None, "fan"))
    adapter = folder.glob("mj_model*.c*")
    objects = compile_in_project(folder, adapter, Runtime.ST_AI, "int8", True, tmp_path)
    elf = link(compile_harness(FIRMWARE, tmp_path) + objects, DEFAULT_TARGET, FIRMWARE, tmp_path)
    rig = other_rig(image=read_program(elf).code)
    request = files.request(tmp_path / "own.h5", model=None, data=None, memory=elf, plan=QUICK)
    with open_session(rig.measure(request)[0]) as session:
        timed = session.inferences[session.inferences["phase"] == Phase.TIMING]
        assert np.count_nonzero(timed["cycles"] > 0) == QUICK.repeats
        assert session.setup.memory.source == elf.name
        assert session.setup.memory.stack_bytes > 0
        assert session.setup.board.model_sha256 is None


COUNTING_RUNTIME = """
#include "mj_model.h"
static int8_t input[384], copy[384], output[24];
mj_model_status mj_model_open(mj_model *model)
{
    model->runtime = "A counter with no reset";
    model->input = (mj_tensor){input, sizeof input, MJ_INT8, 0.02f, 0};
    model->output = (mj_tensor){output, sizeof output, MJ_INT8, 0.5f, 0};
    model->input_copy = copy;
    return MJ_MODEL_OK;
}
mj_model_status mj_model_invoke(void)
{
    output[0]++;
    return MJ_MODEL_OK;
}
"""


@pytest.mark.slow
def test_a_runtime_that_cannot_reset_its_state_is_timed_but_not_scored(other_rig, files, tmp_path):
    (source := tmp_path / "counter.c").write_text(COUNTING_RUNTIME)
    objects = compile_objects("project", [source], [FIRMWARE / "harness"], ["-Os"], tmp_path)
    elf = link(compile_harness(FIRMWARE, tmp_path) + objects, DEFAULT_TARGET, FIRMWARE, tmp_path)
    rig = other_rig(image=read_program(elf).code, meter=MeterKind.NONE)
    out = tmp_path / "run.h5"
    with pytest.raises(BenchError, match="does not reset"):
        rig.measure(files.request(out, model=None))
    assert not out.exists()
    assert rig.measure(files.request(out, model=None, data=None)) == [out]
