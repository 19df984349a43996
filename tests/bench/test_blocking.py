import os
import subprocess
import sys

import pytest

from api import InputError, Phase, evaluate, open_bench, open_session
from tests.bench.rig import QUICK
from tools.start import ROOT


def test_script_switches_records_and_measures_and_leaving_switches_off(
    rig, bench_file, files, tmp_path, monkeypatch
):
    steps = []

    def script(bench):
        bench.set_supply(3.0)
        bench.supply_on()
        assert bench.state.rail.voltage_v == pytest.approx(3.0, abs=0.02)
        with bench.recording(tmp_path / "hand.h5"):
            bench.infer(2)
        assert rig.is_on
        with (
            pytest.raises(InputError, match="already exists"),
            bench.recording(tmp_path / "hand.h5"),
        ):
            pytest.fail("The block of a refused recording must not run.")
        monkeypatch.chdir(tmp_path)
        bench.measure(str(files.model), data=files.data, plan=QUICK, out=".", scaling="real")
        bench.supply_on()
        raise ZeroDivisionError

    with (
        pytest.raises(ZeroDivisionError),
        open_bench(bench_file, on_progress=lambda progress: steps.append(progress.step)) as bench,
    ):
        script(bench)
    assert not rig.is_on
    assert steps
    with open_session(tmp_path / "hand.h5") as by_hand, open_session(tmp_path / "model.h5") as run:
        assert by_hand.inferences["phase"].tolist() == [Phase.MANUAL] * 2
        assert run.setup.rail.voltage_v == 3.0
        assert evaluate([run]).sessions[0].figures["accuracy.top1"].value == 1
        assert " ".join(run.setup.command) == (
            "measure model.tflite --bench bench.toml --out model.h5 --data data.npz "
            "--scaling real --plan plan.toml"
        )


@pytest.mark.slow
def test_a_script_without_a_main_guard_runs_once(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from api import open_bench\n"
        "print('begun', flush=True)\n"
        "with open_bench('virtual') as bench:\n"
        "    bench.supply_on()\n"
    )
    result = subprocess.run(
        [sys.executable, script],
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (result.returncode, result.stdout) == (0, "begun\n"), result.stderr
