"""Opens a model in ONNX Runtime."""

from pathlib import Path
from typing import Any

import onnxruntime

from core.errors import InputError


def open_session(path: Path, model: Any, simplified: Path | None = None) -> Any:
    """With `simplified`, the model is saved there with its constants and batch norms folded."""
    levels = onnxruntime.GraphOptimizationLevel  # The basic one keeps to standard operators.
    level = levels.ORT_ENABLE_BASIC if simplified else levels.ORT_DISABLE_ALL
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(simplified or "")
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
    except Exception as error:  # Each of its errors derives from Exception itself.
        cause = str(error).rpartition(" : ")[2]
        raise InputError(
            f"ONNX Runtime does not accept {path}, so no conversion could be checked: {cause}"
        ) from error
