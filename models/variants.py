"""Makes a float model's int8 and int16 variants, with litert-quantizer."""

import io
import warnings
from collections.abc import Sequence
from contextlib import redirect_stderr
from dataclasses import replace

from core.errors import InputError, MicrojouleError
from core.progress import OnProgress, Progress
from models.cache import cache_model
from models.datasets.calibration import CalibrationSet
from models.flatbuffer import pack_model, unpack_model
from models.formats.loading import ModelFile, load_model
from models.graph import read_graph
from models.host import HostModel, Tensors, computes_in_integers
from models.rewriting import (
    SIGNATURE,
    add_names,
    add_spare_outputs,
    fix_shapes,
    quantize_lone_operators,
    remove_unused,
    requantize_clipped_biases,
    takes_indices,
    widen_weights,
)


def float_variant(model: ModelFile) -> ModelFile:
    """Return the model itself, or a copy in float32 if only its weights are quantised."""
    if computes_in_integers(read_graph(model.path)):
        raise InputError(
            f"{model.facts.source_name or model.path} is already quantised. Variants are made "
            "from the float model."
        )
    unpacked = unpack_model(model.path.read_bytes())
    if not widen_weights(unpacked):
        return model
    return _variant(model, pack_model(unpacked), model.facts.name)


def quantized_variant(
    model: ModelFile, precision: str, calibration: CalibrationSet, on_progress: OnProgress
) -> ModelFile:
    """`precision` is that of the activations, "int8" or "int16". The weights are int8 in both."""
    step = f"Quantising {model.facts.name} to {precision}"
    on_progress(Progress(step, 0, len(calibration.inputs)))
    # A model that cannot run gets its own message, and LiteRT gets to start its delegate quietly.
    HostModel(model.path).run(calibration.inputs[0])
    try:
        with warnings.catch_warnings():
            # One is about a bias that we quantise again, and one about the library's own setting.
            warnings.filterwarnings("ignore", "invalid value encountered in cast")
            warnings.filterwarnings("ignore", ".*experimental_preserve_all_tensors")
            content = _quantize(model, precision, calibration.inputs, step, on_progress)
    except MicrojouleError:
        raise
    except Exception as error:  # The library raises whatever its steps raise.
        cause = " ".join(str(error).split())
        raise InputError(
            f"{model.facts.name} cannot be quantised to {precision}: {cause}"
        ) from error
    variant = _variant(model, content, f"{model.facts.name}-{precision}")
    facts = replace(
        variant.facts, calibration=calibration.description, calibration_inputs=calibration.names
    )
    return ModelFile(variant.path, facts)


def float_layers(variant: ModelFile) -> list[str]:
    """Return the kinds of operator that have stayed in float."""
    operators = read_graph(variant.path).operators
    kinds = {op.kind for op in operators if any(each.dtype == "float32" for each in op.outputs)}
    return sorted(kinds - {"DEQUANTIZE"})


def _variant(model: ModelFile, content: bytes, name: str) -> ModelFile:
    path, source = cache_model(content, name), model.facts
    facts = replace(
        load_model(path).facts,
        source_name=source.source_name or model.path.name,
        source_sha256=source.source_sha256 or source.sha256,
    )
    return ModelFile(path, facts)


def _quantize(
    model: ModelFile, precision: str, inputs: Sequence[Tensors], step: str, on_progress: OnProgress
) -> bytes:
    from litert_quantizer import calibrator, quantizer, recipe, recipe_manager
    from litert_quantizer.utils.qsv_utils import min_max_update

    unpacked = unpack_model(model.path.read_bytes())
    fix_shapes(unpacked, inputs[0])
    graph = unpacked.subgraphs[0]
    output_count = len(graph.outputs)
    add_spare_outputs(unpacked)
    add_names(unpacked)
    content = pack_model(unpacked)
    shapes = [graph.tensors[index].shape for index in graph.inputs]
    rules = {"int8": recipe.static_wi8_ai8, "int16": recipe.static_wi8_ai16}[precision]()
    manager = recipe_manager.RecipeManager()
    manager.load_quantization_recipe(rules)
    if takes_indices(unpacked):  # Such as the numbers of words, which rounding would change.
        manager.add_quantization_config(".*", "INPUT", algorithm_key="no_quantize")
    # By default the library keeps a moving average of each range, which clips the largest values.
    ranges = calibrator.Calibrator(content, num_threads=1, qsv_update_func=min_max_update)
    for done, values in enumerate(inputs):
        on_progress(Progress(step, done, len(inputs)))
        feed = {f"input_{n}": each.reshape(shapes[n]) for n, each in enumerate(values)}
        with redirect_stderr(io.StringIO()):  # The library draws a progress bar of its own.
            ranges.calibrate({SIGNATURE: [feed]}, manager)  # Each call ends by resetting the state.
    result = quantizer.Quantizer(content, manager.get_quantization_recipe()).quantize(
        ranges.get_model_qsvs(), enable_progress_bar=False, enable_progress_report=False
    )
    quantized = unpack_model(bytes(result.quantized_model))
    requantize_clipped_biases(quantized, unpacked)
    quantize_lone_operators(quantized)
    quantized.subgraphs[0].outputs = quantized.subgraphs[0].outputs[:output_count]
    remove_unused(quantized)
    return pack_model(quantized)
