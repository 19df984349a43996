"""Checks that a memory file describes the model that it is given with."""

import re
from pathlib import Path

from core.errors import InputError
from core.files import read_bytes
from core.workload import MemoryFacts
from firmware.memory.program import MAX_PROGRAM_BYTES
from models.formats.loading import ModelFile
from models.graph import read_graph

_COMPRESSED = re.compile(rb"compression *: *(low|medium|high|[48])", re.I)
_HEAD_BYTES = 2**16


def check_network(memory: MemoryFacts, path: Path, model: ModelFile) -> None:
    """Each runtime stores weights and counts MACs in its own way, so only a clear gap refuses."""
    content, facts = read_bytes(path, MAX_PROGRAM_BYTES), model.facts
    if facts.md5 and facts.md5.encode() in content:  # ST's reports and programs hold it as text.
        return
    graph = read_graph(model.path)
    flowing = {t for operator in graph.operators for t in operator.inputs if t and not t.constant}
    weights_bytes = sum(values.nbytes for values in graph.constants)
    # ST expands int8 weights that feed float layers. Of an ONNX file, it makes such layers itself.
    is_onnx = (facts.source_name or "").lower().endswith(".onnx")
    may_expand = is_onnx or any(tensor.dtype == "float32" for tensor in flowing)
    expanded_bytes = may_expand * 4 * sum(values.size for values in graph.constants)
    most_bytes = max(model.path.stat().st_size, expanded_bytes)  # TFLM holds the whole file.
    least_bytes = weights_bytes / 9 if _COMPRESSED.search(content[:_HEAD_BYTES]) else weights_bytes
    # ST also counts biases, activations and pooling as MACs.
    macs, elements = facts.macs, sum(tensor.size for tensor in flowing)
    if (
        memory.weights_bytes
        and not 0.8 * least_bytes - 256 <= memory.weights_bytes <= 1.1 * most_bytes + 256
    ):
        found, expected = f"{memory.weights_bytes:,} bytes of weights", weights_bytes
    elif memory.macs and macs and not 0.8 * macs <= memory.macs <= 1.2 * macs + 10 * elements + 256:
        found, expected = f"{memory.macs:,} MACs", macs
    else:
        return
    raise InputError(
        f"{path} describes another network than {facts.source_name or model.path}: it has {found}, "
        f"and the model has {expected:,}. Give the file of this model's build. If ST Edge AI "
        "compressed its weights, give that tool's text report."
    )
