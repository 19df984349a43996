"""Unpacks a .tflite file into the schema's objects, which can be edited, and packs them again."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


def unpack_model(content: bytes) -> Any:
    """Weights that follow the flatbuffer are moved into it, since TFLM misreads them there."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    for buffer in model.buffers:
        if buffer.offset > 1:
            buffer.data = np.frombuffer(content, np.uint8, buffer.size, buffer.offset)
            buffer.offset = buffer.size = 0
    return model


class _AligningBuilder(flatbuffers.Builder):  # type: ignore[misc]
    def CreateNumpyVector(self, values: Any) -> int:  # noqa: N802
        # The schema wants weights on 16 bytes, as 64-bit biases need. The generated code omits it.
        if values.dtype == np.uint8:
            self.Prep(16, values.nbytes)
        return int(super().CreateNumpyVector(values))


def pack_model(model: Any) -> bytes:
    builder = _AligningBuilder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
