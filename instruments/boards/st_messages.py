"""The protocol buffers of ST's Validation application, with the fields that its driver uses.

Field numbers and types are those of ST's stm32msg.proto, version 3.1.
"""

from functools import cache
from io import BytesIO
from typing import Any

Decoded = Any  # A message, whose class exists only at run time.

# A field's number, and its type: a list where it repeats. Texts are bytes, as they may be damaged.
_MESSAGES: dict[str, dict[str, tuple[int, str | list[str]]]] = {
    "Request": {
        "id": (1, "uint32"),
        "command": (2, "uint32"),
        "parameter": (3, "uint32"),
        "name": (4, "bytes"),
        "option": (5, "uint32"),
    },
    "Reply": {
        "id": (1, "uint32"),
        "state": (2, "uint32"),
        "sync": (10, "Sync"),
        "system": (11, "System"),
        "acknowledgement": (12, "Acknowledgement"),
        "log": (13, "bytes"),
        "operator": (16, "Operator"),
        "tensor": (17, "Tensor"),
        "model": (22, "Model"),
    },
    "Acknowledgement": {"parameter": (1, "uint32"), "error": (2, "uint32")},
    "Sync": {"version": (1, "uint32"), "abilities": (4, "uint32"), "runtime": (5, "uint32")},
    "System": {"device": (1, "uint32"), "clock_hz": (3, "uint32"), "configuration": (4, "uint32")},
    "Model": {
        "name": (1, "bytes"),
        "signature": (3, "bytes"),
        "runtime_version": (5, "uint32"),
        "macs": (7, "uint64"),
        "inputs": (11, ["Layout"]),
        "outputs": (13, ["Layout"]),
        "activations": (15, ["Layout"]),
        "weights": (17, ["Layout"]),
    },
    "Layout": {
        "format": (2, "uint32"),
        "size": (3, "uint32"),
        "axes": (4, "uint32"),
        "shape": (5, ["uint32"]),
        "scale": (6, "float"),
        "zero_point": (7, "int32"),
        "flags": (9, "uint32"),
    },
    "Tensor": {"contents": (2, "Contents")},
    "Contents": {
        "type": (1, "uint32"),
        "size": (2, "uint32"),
        "address": (3, "uint32"),
        "data": (4, "bytes"),
    },
    "Operator": {
        "type": (2, "uint32"),
        "id": (3, "uint32"),
        "duration_ms": (4, "float"),
        "counter_type": (5, "uint32"),
        "counters": (6, ["uint32"]),
        "stack_bytes": (7, "int32"),
    },
}


def encode(kind: str, **values: int | bytes) -> bytes:
    """Return a message with its length in front. The board requires every field, even a zero."""
    from google.protobuf.proto import serialize_length_prefixed

    message, data = _classes()[kind](**values), BytesIO()
    for name in _MESSAGES[kind]:
        setattr(message, name, getattr(message, name))
    serialize_length_prefixed(message, data)
    return data.getvalue()


def decode_reply(data: bytes) -> Decoded:
    """Raises ValueError if the bytes are not a protocol buffer."""
    from google.protobuf.message import DecodeError

    try:
        return _classes()["Reply"].FromString(data)
    except DecodeError as error:
        raise ValueError(error) from error


def part(message: Decoded, name: str) -> Decoded:
    """Return a message inside another. Raises ValueError if it was not sent."""
    if not message.HasField(name):
        raise ValueError(f"no {name}")
    return getattr(message, name)


@cache
def _classes() -> dict[str, Any]:
    from google.protobuf.descriptor_pb2 import FileDescriptorProto
    from google.protobuf.message_factory import GetMessages

    file = FileDescriptorProto(name="st_validation.proto")
    for kind, fields in _MESSAGES.items():
        message = file.message_type.add(name=kind)
        for name, (number, stated) in fields.items():
            label = "LABEL_REPEATED" if isinstance(stated, list) else "LABEL_OPTIONAL"
            held = stated[0] if isinstance(stated, list) else stated
            typed = {"type_name": held} if held in _MESSAGES else {"type": f"TYPE_{held.upper()}"}
            message.field.add(name=name, number=number, label=label, **typed)
    return dict(GetMessages([file]))
