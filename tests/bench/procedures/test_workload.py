import numpy as np
import pytest

from bench.plan import Plan
from bench.procedures.loading import load_workload
from bench.procedures.workload import random_stimulus
from bench.requests import MeasureRequest
from core.progress import ignore_progress
from core.workload import TensorFacts
from models.datasets.options import DatasetOptions
from recordings.contents import DatasetArray
from tests.models.builder import ModelBuilder, write_classifier

INPUTS = np.random.default_rng(0).uniform(-1, 1, (60, 16)).astype(np.float32)


@pytest.fixture
def load(tmp_path):
    np.savez(tmp_path / "data.npz", x=INPUTS, y=np.arange(60) // 30)

    def load(model, data=tmp_path / "data.npz", **settings):
        request = MeasureRequest(tmp_path / "runs" / "run.h5", model, data, **settings)
        return load_workload(request, None, ignore_progress)

    return load


def test_inputs_run_shuffled_and_the_host_runs_both_sets_of_kernels(load, tmp_path):
    workload = load(write_classifier(tmp_path / "net.tflite", classes=2), plan=Plan(inputs=25))
    stimuli = workload.accuracy_stimuli(25)
    indices = [stimulus.index for stimulus in stimuli]
    assert {stimulus.label for stimulus in stimuli[:8]} == {0, 1}
    assert workload.dataset.facts.location == "../data.npz"
    for which in (DatasetArray.QUANTIZED_OUTPUTS, DatasetArray.DELEGATE_OUTPUTS):
        outputs = workload.host_outputs[which]
        assert (outputs[indices].argmax(1) == INPUTS[indices, :2].argmax(1)).all()
        assert not np.delete(outputs, indices, axis=0).any()


def test_variants_score_the_same_inputs_and_none_that_calibrated_them(load, tmp_path):
    model = write_classifier(tmp_path / "net.tflite", classes=2, dtype="float32")
    baseline, variant = (load(model, precision=each) for each in ("float32", "int16"))
    unscored = {f"Input {index}" for index in set(range(60)) - set(variant.order)}
    assert baseline.order == variant.order
    assert len(unscored) == 16
    assert unscored == set(variant.model.calibration_inputs)
    assert variant.float_model.sha256 == baseline.model.sha256
    assert variant.timing_stimuli()[0].values[0].dtype == np.int16


def write_scaler(path, weights):
    model = ModelBuilder()
    operands = (model.tensor((1, 16), "float32"), model.constant(np.float32(weights)), -1)
    model.operator("FULLY_CONNECTED", operands, model.tensor((1, 16), "float32"), "FullyConnected")
    return model.write(path)


def test_only_the_error_of_an_autoencoder_is_kept(load, tmp_path):
    model = write_scaler(tmp_path / "half.tflite", np.eye(16) / 2)
    workload = load(model)
    errors = np.square(INPUTS / 2).mean(axis=1, keepdims=True)
    assert workload.host_outputs[DatasetArray.QUANTIZED_OUTPUTS] == pytest.approx(errors)
    stimulus = workload.timing_stimuli()[0]
    output = INPUTS[stimulus.index] / 2
    assert workload.stored_output(stimulus, output) == pytest.approx(errors[stimulus.index])
    assert load(model, keep_inputs=True).stored_output(stimulus, output) is output


def test_a_pruned_model_is_told_why_it_is_no_faster(load, tmp_path):
    (warning,) = load(write_scaler(tmp_path / "pruned.tflite", np.tri(16, k=-1)), None).warnings
    assert warning.startswith("53 % of the weights are zero, but that makes the model no faster")
    assert load(write_scaler(tmp_path / "dense.tflite", np.ones((16, 16))), None).warnings == ()


def test_a_stream_keeps_its_order_and_its_state_along_each_recording(load, public_data, tmp_path):
    (tmp_path / "frames").mkdir()
    for name, frames in zip(
        "abc", np.random.default_rng(0).uniform(0, 20, (3, 12, 40)), strict=True
    ):
        np.savetxt(tmp_path / "frames" / f"{name}.csv", frames)
    model = public_data / "users-models" / "voice_activity.tflite"
    workload = load(model, tmp_path / "frames", dataset_options=DatasetOptions(window=3))
    stimuli = workload.accuracy_stimuli(None)
    assert [each.index % 4 for each in stimuli] == [0, 1, 2, 3] * 3
    assert [each.continues for each in stimuli] == [False, True, True, True] * 3
    assert workload.dataset.facts.preparation.endswith("state kept along each recording")


@pytest.mark.parametrize("dtype", ["bool", "int32", "int64"])
def test_random_flags_and_indices_are_valid_for_any_table(dtype):
    (values,) = random_stimulus([TensorFacts((50,), dtype)]).values
    assert (values.dtype, set(values.tolist())) == (dtype, {0, 1})
