"""What a session is told of its model, dataset and memory."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.plan import Plan
from bench.procedures.board_model import with_board_layers
from bench.procedures.startup import image_for
from bench.procedures.trial import Trial
from bench.procedures.workload import Workload
from bench.settings import BenchSettings
from bench.station.recording import Recording
from core.errors import InputError
from core.workload import MemoryFacts, TensorFacts
from firmware.image import FirmwareImage
from firmware.memory.program import without_spare_arena
from instruments.boards.board import Handshake
from models.datasets.loading import Dataset
from models.host import host_runtime
from models.quantization import dequantize
from recordings.contents import DatasetArray

_ERROR_SCORE = TensorFacts((1,), "float32")


def describe_workload(
    recording: Recording, workload: Workload, plan: Plan, trial: Trial | None
) -> None:
    model, twin, host_outputs = workload.model, workload.float_model, workload.host_outputs
    if workload.stores_errors:
        model = replace(model, output=_ERROR_SCORE)
        twin = twin and replace(twin, output=_ERROR_SCORE)
    elif trial and not trial.handshake.abilities.describes_model and model.output:
        # MLPerf firmware prints real values, and the host's must be stored in the same terms.
        coding, size = model.output, trial.first_run.output.size
        is_whole = size == math.prod(coding.shape)  # Its anomaly detector prints only its score.
        host_outputs = {
            which: outputs if outputs.dtype.kind == "f" else dequantize(outputs, coding)
            for which, outputs in host_outputs.items()
            if is_whole
        }
        shape = coding.shape if is_whole else (size,)
        model = replace(model, output=replace(trial.handshake.outputs[0], shape=shape))
    if trial:
        model = with_board_layers(model, trial.handshake, trial.first_run, workload.st_networks)
    recording.update_setup(
        model=model,
        float_model=twin,
        host_runtime=host_runtime() if host_outputs else None,
        dataset=workload.dataset.facts if workload.dataset else None,
        plan=plan.model_dump(mode="json", exclude_none=True, exclude={"sweep"}),
    )
    if (dataset := workload.dataset) is None:
        return
    for which, array in (
        (DatasetArray.INPUTS, _all_inputs(dataset) if workload.keeps_inputs else None),
        (DatasetArray.MASKS, dataset.targets.masks),
        (DatasetArray.TARGETS, dataset.targets.values),
        (DatasetArray.RECORDINGS, dataset.recordings),
        (DatasetArray.NAMES, dataset.names),
        *host_outputs.items(),
    ):
        if array is not None:
            recording.writer.set_array(which, array)


def _all_inputs(dataset: Dataset) -> NDArray[Any]:
    """The model's first input, as it is sent to the board."""
    tensor = dataset.scaled[0].tensor
    rows = (dataset.inputs(index)[0] for index in range(len(dataset)))
    return np.fromiter(rows, np.dtype((tensor.dtype, tensor.shape)), len(dataset))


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
    memory = without_spare_arena(memory, handshake.activations_bytes)
    return replace(
        memory,
        weights_bytes=memory.weights_bytes or handshake.weights_bytes,
        activations_bytes=memory.activations_bytes or handshake.activations_bytes,
    )
