"""What a session is told of its model, dataset and memory."""

import math
from contextlib import suppress
from dataclasses import replace

from bench.plan import Plan
from bench.procedures.startup import image_for
from bench.procedures.trial import Trial
from bench.procedures.workload import Workload
from bench.settings import BenchSettings
from bench.station.recording import Recording
from core.errors import InputError
from core.workload import MemoryFacts
from firmware.image import FirmwareImage
from instruments.boards.board import Handshake, board_layers
from models.host import host_runtime
from models.quantization import dequantize
from recordings.contents import DatasetArray


def describe_workload(
    recording: Recording, workload: Workload, plan: Plan, trial: Trial | None, keep_inputs: bool
) -> None:
    model, dataset, quantized = workload.model, workload.dataset, workload.quantized_outputs
    real = workload.float_outputs
    if trial and not trial.handshake.abilities.describes_model and model.output:
        # MLPerf firmware prints real values, and the host's must be stored in the same terms.
        shape, size = model.output.shape, trial.first_run.output.size
        if size != math.prod(shape):  # Its anomaly detector prints only its score.
            shape, quantized, real = (size,), None, None
        quantized = None if quantized is None else dequantize(quantized, model.output)
        model = replace(model, output=replace(trial.handshake.outputs[0], shape=shape))
    if trial:
        model = replace(model, layers=board_layers(trial.first_run, model.layers))
    ran_on_host = quantized is not None or real is not None
    recording.update_setup(
        model=model,
        float_model=workload.float_model,
        host_runtime=host_runtime() if ran_on_host else None,
        dataset=dataset.facts if dataset else None,
        plan=plan.model_dump(mode="json", exclude_none=True, exclude={"sweep"}),
    )
    if dataset:
        for which, array in (
            (DatasetArray.INPUTS, dataset.inputs if keep_inputs else None),
            (DatasetArray.MASKS, dataset.masks),
            (DatasetArray.NAMES, dataset.names),
            (DatasetArray.QUANTIZED_OUTPUTS, quantized),
            (DatasetArray.FLOAT_OUTPUTS, real),
        ):
            if array is not None:
                recording.writer.set_array(which, array)


def memory_facts(
    bench: BenchSettings,
    workload: Workload,
    handshake: Handshake | None,
    image: FirmwareImage | None,
) -> MemoryFacts | None:
    """From the user's file, or else the built-in runtime's image, or else the board's word."""
    if handshake is None or not handshake.abilities.describes_model:
        return workload.memory
    if workload.memory is None and handshake.facts.firmware_sha256 and workload.model_path:
        with suppress(InputError):  # The board then holds an image from another version.
            image = image or image_for(bench, workload.model_path)
            if image.firmware_sha256 == handshake.facts.firmware_sha256:
                return image.memory
    memory = workload.memory or MemoryFacts("the board's handshake")
    return replace(
        memory,
        weights_bytes=memory.weights_bytes or handshake.weights_bytes,
        activations_bytes=memory.activations_bytes or handshake.activations_bytes,
    )
