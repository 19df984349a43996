"""Reads and checks everything that a measurement is given, before the board is powered."""

import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.procedures.workload import TIMED_INPUTS, Workload
from bench.requests import MeasureRequest
from core.errors import InputError, Setting
from core.progress import OnProgress, Progress
from core.workload import ModelFacts
from firmware.memory.matching import check_network
from firmware.memory.read import read_memory
from firmware.st_nodes import networks_near
from models.datasets.calibration import choose_calibration
from models.datasets.loading import Dataset, load_dataset
from models.formats.loading import ModelFile, load_model
from models.graph import read_graph
from models.host import HostModel, Kernels, computes_in_integers, is_streaming
from recordings.contents import DatasetArray

_PRUNED_SHARE = 0.4  # Quantising alone seldom rounds so many weights to zero.


def load_workload(
    request: MeasureRequest, board_model: ModelFacts | None, on_progress: OnProgress
) -> Workload:
    """`board_model` is what the board says of itself, for a request that names no model."""
    model = load_model(request.model, on_progress) if request.model else None
    facts, path = (model.facts, model.path) if model else (board_model, None)
    assert facts
    twin = _read_float_twin(request, facts, on_progress)
    memory = read_memory(request.memory) if request.memory else None
    if memory and request.memory and model:
        check_network(memory, request.memory, model)
    workload = Workload(
        facts,
        path,
        streams=is_streaming(read_graph(path)) if path else facts.stateful,
        keeps_inputs=request.keep_inputs,
        memory=memory,
        st_networks=networks_near(filter(None, (request.memory, request.model))),
        warnings=_pruning_advice(facts),
    )
    if request.data is None:
        return workload
    on_progress(Progress(f"Reading {request.data.name}", 0, 0))
    dataset = load_dataset(request.data, facts, request.dataset_options, on_progress)
    held_out: frozenset[int] = frozenset()
    if model and request.precision:
        model, twin, dataset, held_out = _variant(request, model, dataset, on_progress)
        workload = replace(workload, model=model.facts, model_path=model.path)
    described = replace(dataset.facts, location=_location(request.data, request.out))
    if facts.stateful:
        is_kept = workload.streams and dataset.recordings is not None
        state = "state kept along each recording" if is_kept else "state reset for each input"
        preparation = "; ".join(filter(None, (described.preparation, state)))
        described = replace(described, preparation=preparation)
    workload = replace(
        workload,
        dataset=replace(dataset, facts=described),
        order=[index for index in _shuffled(dataset, workload.streams) if index not in held_out],
        warnings=(*workload.warnings, *dataset.warnings),
    )
    return _with_host_outputs(workload, twin, request.plan.inputs, on_progress)


def _variant(
    request: MeasureRequest, model: ModelFile, dataset: Dataset, on_progress: OnProgress
) -> tuple[ModelFile, ModelFile | None, Dataset, frozenset[int]]:
    """Return the variant, its float twin, its dataset, and the inputs that no variant scores."""
    from models.variants import float_layers, float_variant, quantized_variant

    assert request.data
    assert request.precision
    twin = float_variant(model)
    calibration = choose_calibration(
        dataset, request.data, request.calibration, twin.facts, request.dataset_options, on_progress
    )
    if request.precision == "float32":
        return twin, None, dataset, calibration.held_out
    variant = quantized_variant(twin, request.precision, calibration, on_progress)
    dataset = dataset.for_variant(variant.facts.inputs)
    if kinds := float_layers(variant):
        warning = f"These operators could not be quantised, and run in float32: {', '.join(kinds)}."
        dataset = replace(dataset, warnings=(*dataset.warnings, warning))
    return variant, twin, dataset, calibration.held_out


def _location(data: Path, session: Path) -> str:
    """Relative, so that it still holds when a project's folder is moved."""
    try:
        return Path(os.path.relpath(data.resolve(), session.resolve().parent)).as_posix()
    except ValueError:  # On another drive.
        return data.resolve().as_posix()


def _shuffled(dataset: Dataset, streams: bool) -> list[int]:
    """Datasets are often sorted by class, so a run that ends early would see only some classes."""
    order = np.random.default_rng(0).permutation(len(dataset))
    if streams and dataset.recordings is not None:  # Each recording's windows stay in order.
        order = np.argsort(order[dataset.recordings], kind="stable")
    return list(order.tolist())


def _with_host_outputs(
    workload: Workload, twin: ModelFile | None, limit: int | None, on_progress: OnProgress
) -> Workload:
    def run(path: Path, kernels: Kernels, *, real: bool = False) -> NDArray[Any]:
        """Only the inputs that the board will run. The other rows stay zero."""
        assert workload.dataset
        host, outputs = HostModel(path, kernels), None
        stimuli = workload.accuracy_stimuli(limit and max(limit, TIMED_INPUTS), real=real)
        for done, stimulus in enumerate(stimuli):
            on_progress(Progress(f"Running {path.stem} on this computer", done, len(stimuli)))
            output = host.run(stimulus.values, stimulus.continues)[0]
            output = workload.stored_output(stimulus, output)
            if outputs is None:
                outputs = np.zeros((len(workload.dataset), output.size), output.dtype)
            outputs[stimulus.index] = output
        assert outputs is not None
        return outputs

    found, failure = {}, None
    if twin:
        found[DatasetArray.FLOAT_OUTPUTS] = run(twin.path, Kernels.DELEGATE, real=True)
    if path := workload.model_path:
        for which, kernels in _kernel_sets(path).items():
            try:
                found[which] = run(path, kernels)
            except InputError as error:  # The user's runtime may have operators that these lack.
                failure = error
    return replace(
        workload,
        float_model=twin.facts if twin else None,
        host_outputs=found,
        host_error=failure if found.keys() <= {DatasetArray.FLOAT_OUTPUTS} else None,
    )


def _kernel_sets(path: Path) -> dict[DatasetArray, Kernels]:
    """In float, the two sets agree, and the delegate is many times faster."""
    if not computes_in_integers(read_graph(path)):
        return {DatasetArray.QUANTIZED_OUTPUTS: Kernels.DELEGATE}
    return {
        DatasetArray.QUANTIZED_OUTPUTS: Kernels.REFERENCE,
        DatasetArray.DELEGATE_OUTPUTS: Kernels.DELEGATE,
    }


def _pruning_advice(model: ModelFacts) -> tuple[str, ...]:
    weights = sum(layer.weights or 0 for layer in model.layers)
    zeros = sum((layer.weights or 0) * (layer.sparsity or 0) for layer in model.layers)
    if zeros <= _PRUNED_SHARE * weights:
        return ()
    return (
        f"{100 * zeros / weights:.0f} % of the weights are zero, but that makes the model no "
        "faster: the kernels multiply a zero like any other weight. To save time and energy, "
        "prune whole filters or units, so that the layers become smaller.",
    )


def _read_float_twin(
    request: MeasureRequest, model: ModelFacts, on_progress: OnProgress
) -> ModelFile | None:
    path = request.float_model
    if path is None:
        return None
    if request.data is None:
        raise InputError(
            "A float model is compared on a dataset, so it also needs ", Setting("data"), "."
        )
    twin = load_model(path, on_progress)
    for role, ours, theirs in (
        ("input", model.inputs, twin.facts.inputs),
        ("output", model.outputs[:1], twin.facts.outputs[:1]),
    ):
        if theirs[0].dtype != "float32":
            raise InputError(f"{path} is not a float model: its {role} is {theirs[0].dtype}.")
        wanted, given = ([each.shape for each in tensors] for tensors in (ours, theirs))
        if ours and [*map(math.prod, wanted)] != [*map(math.prod, given)]:
            raise InputError(
                f"{path} is not a twin of {model.name}: its {role} has the shape "
                f"{' and '.join(map(str, given))}, not {' and '.join(map(str, wanted))}."
            )
    return twin
