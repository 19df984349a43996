"""What was run: the model, its memory and the dataset. None is unknown."""

from dataclasses import dataclass, field
from enum import StrEnum

# What a board takes and gives, in the order of mj_dtype in firmware/harness/mj_model.h.
DTYPES = ("int8", "uint8", "int16", "float32", "int32", "bool", "int64")


@dataclass(frozen=True)
class TensorFacts:
    shape: tuple[int, ...]  # Without the batch axis.
    dtype: str  # As numpy names it, such as "int8" or "float32".
    scale: float = 1.0  # real = (stored - zero_point) * scale
    zero_point: int = 0
    name: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class LayerFacts:
    name: str
    operator: str
    macs: int | None = None
    input_shape: tuple[int, ...] | None = None  # Without the batch axis.
    output_shape: tuple[int, ...] | None = None
    weights: int | None = None  # How many.
    sparsity: float | None = None  # The fraction of them that are zero.


@dataclass(frozen=True)
class ModelFacts:
    name: str
    sha256: str | None = None
    input: TensorFacts | None = None
    output: TensorFacts | None = None  # The first, which is the one that is scored.
    macs: int | None = None
    layers: tuple[LayerFacts, ...] = ()  # In the order of the board's per-layer cycle counts.
    other_inputs: tuple[TensorFacts, ...] = ()
    other_outputs: tuple[TensorFacts, ...] = ()
    md5: str | None = None  # Of the user's own file, as ST's generator signs it.
    stateful: bool = False
    source_name: str | None = None  # The file that this model was converted or quantised from.
    source_sha256: str | None = None
    calibration: str | None = None  # Where the inputs that quantised it came from, in words.
    calibration_inputs: tuple[str, ...] = ()  # Their names.

    @property
    def inputs(self) -> tuple[TensorFacts, ...]:
        return (self.input, *self.other_inputs) if self.input else ()

    @property
    def outputs(self) -> tuple[TensorFacts, ...]:
        return (self.output, *self.other_outputs) if self.output else ()


@dataclass(frozen=True)
class MemoryItem:
    """A region, a section or a symbol."""

    name: str
    size_bytes: int
    capacity_bytes: int | None = None


class MemoryScope(StrEnum):
    NETWORK = "network"  # The model and its kernels.
    PROGRAM = "program"  # A whole application.


@dataclass(frozen=True)
class MemoryFacts:
    """What deploying the model needs. Our harness and unused kernels are counted apart."""

    source: str
    flash_bytes: int | None = None
    ram_bytes: int | None = None  # Without `stack_bytes`, which only a run can tell.
    weights_bytes: int | None = None
    activations_bytes: int | None = None
    stack_bytes: int | None = None
    harness_flash_bytes: int | None = None
    harness_ram_bytes: int | None = None
    unused_kernel_bytes: int | None = None
    macs: int | None = None  # As an ST Edge AI report counts them.
    regions: tuple[MemoryItem, ...] = ()
    sections: tuple[MemoryItem, ...] = ()
    largest_symbols: tuple[MemoryItem, ...] = ()
    scope: MemoryScope | None = None
    network: str | None = None  # The network's name, where the file gives it.
    reserved_stack_bytes: int | None = None  # The part of `ram_bytes` that is set aside as stack.


class Task(StrEnum):
    CLASSIFICATION = "classification"
    ANOMALY = "anomaly"  # Scored by reconstruction error; label 0 is normal.
    SEGMENTATION = "segmentation"
    DETECTION = "detection"
    REGRESSION = "regression"


@dataclass(frozen=True)
class DatasetFacts:
    name: str
    classes: tuple[str, ...]
    task: Task = Task.CLASSIFICATION
    size: int | None = None
    sha256: str | None = None
    scaling: str | None = None  # How stored values became the model's input, in words.
    clipped_fraction: float | None = None  # Of input values beyond the quantised range.
    synthetic: bool = False
    location: str | None = None  # Its path, relative to the session's folder.
    preparation: str | None = None  # Resizing, windows and preprocessing, in words.
    resize: str | None = None
    window: int | None = None
    hop: int | None = None
    preprocessed: bool = False
    class_order_assumed: bool = False  # Nothing stated the order, so the names were sorted.
    picture_size: tuple[int, ...] = ()  # Their height and width as stored.
    picture_levels: tuple[float, ...] = ()  # A fingerprint of the pictures that survives resizing.
