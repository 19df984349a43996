"""Reads what a Keras file is made of, and refuses any file that could run code as it loads.

Keras's own `safe_mode` is not enough: tf_keras runs a Lambda layer from an .h5 file in spite of
it, and imports any module that a file names. So only what is listed here may be named.
"""

import io
import json
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py

from core.errors import InputError
from core.files import ZIP_SIGNATURE, first_bytes
from core.tables.archive import archive_errors, open_archive
from models.graph import MAX_MODEL_BYTES


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SPATIAL = _names(
    """Conv SeparableConv DepthwiseConv Cropping UpSampling ZeroPadding SpatialDropout
    AveragePooling MaxPooling GlobalAveragePooling GlobalMaxPooling"""
)
_LAYERS = {f"{name}{rank}D" for name in _SPATIAL for rank in (1, 2, 3)} | _names(
    """Model Functional Sequential InputLayer Dense EinsumDense Embedding Identity Masking
    Conv1DTranspose Conv2DTranspose Conv3DTranspose Flatten Reshape Permute RepeatVector
    Activation ELU LeakyReLU PReLU ReLU Softmax ThresholdedReLU
    Add Average Concatenate Dot Maximum Minimum Multiply Subtract
    BatchNormalization GroupNormalization LayerNormalization RMSNormalization UnitNormalization
    Normalization Rescaling Resizing CenterCrop RandomCrop
    RandomBrightness RandomContrast RandomFlip RandomRotation RandomTranslation RandomZoom
    Dropout AlphaDropout GaussianDropout GaussianNoise ActivityRegularization
    RNN SimpleRNN LSTM GRU SimpleRNNCell LSTMCell GRUCell StackedRNNCells
    Bidirectional TimeDistributed Attention AdditiveAttention MultiHeadAttention"""
)
# Keras 3 saves arithmetic on tensors, such as x + y or x[:, 0], under these names.
_OPERATIONS = _names(
    """Abs Absolute Cast Clip Divide Exp ExpandDims GetItem Log Matmul Max Mean Min Negative Pad
    NotEqual Power Relu Relu6 Sigmoid Split Sqrt Square Squeeze Stack Sum Tanh Transpose
    TrueDivide"""
)
_SETTINGS = _names(
    """Constant GlorotNormal GlorotUniform HeNormal HeUniform LecunNormal LecunUniform Ones Zeros
    Orthogonal OrthogonalInitializer IdentityInitializer RandomNormal RandomUniform TruncatedNormal
    VarianceScaling L1 L2 L1L2 OrthogonalRegularizer MaxNorm MinMaxNorm NonNeg UnitNorm
    Policy DTypePolicy FloatDTypePolicy TensorShape
    __keras_tensor__ __tuple__ __slice__ __ellipsis__ __numpy__ __tensor__"""
)
_CLASSES = _LAYERS | _OPERATIONS | _SETTINGS
_ACTIVATIONS = _names(
    """celu elu exponential gelu hard_sigmoid hard_silu hard_swish hard_tanh leaky_relu linear
    log_sigmoid log_softmax mish relu relu6 selu sigmoid silu softmax softmax_v2 softplus softsign
    swish tanh LeakyReLU"""
)
# Keras 2 saves the same arithmetic as layers that name a function of TensorFlow.
_FUNCTION_LAYERS = _names("TFOpLambda SlicingOpLambda")
_FUNCTIONS = _names(
    """__operators__.add __operators__.getitem cast clip_by_value concat expand_dims identity
    math.abs math.add math.maximum math.minimum math.multiply math.reduce_max math.reduce_mean
    math.reduce_sum math.sigmoid math.sqrt math.square math.subtract math.tanh math.truediv
    nn.bias_add nn.relu nn.relu6 nn.softmax reshape split stack unstack
    compat.v1.pad compat.v1.squeeze compat.v1.transpose"""
)
_PACKAGES = _names("keras tf_keras")
_SUBPACKAGES = _names(
    "activations constraints dtype_policies engine initializers layers mixed_precision models ops"
    " regularizers"
)
_FUNCTION_MODULES = _names("builtins tensorflow.python.ops.gen_nn_ops tensorflow.python.ops.nn_ops")
_MAX_CONFIGURATION_BYTES = 2**26


@dataclass(frozen=True)
class KerasFile:
    major_version: int
    suffix: str  # Keras chooses its reader by the suffix, and users rename files.


def is_keras_hdf5(path: Path) -> bool:
    try:
        with h5py.File(path, "r", locking=False) as file:
            return "keras_version" in file.attrs or "model_config" in file.attrs
    except OSError:
        return False


def check_keras_file(path: Path) -> KerasFile:
    """Raise InputError unless the file is a Keras model of listed parts only."""
    is_archive = first_bytes(path, 4) == ZIP_SIGNATURE
    try:
        version, configuration = _read_archive(path) if is_archive else _read_hdf5(path)
        major_version = int(version.split(".")[0])
        configuration.pop("compile_config", None)  # Models are loaded uncompiled.
        unlisted = next(_unlisted(configuration), None)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is a damaged Keras file ({error}). Save it again.") from error
    if unlisted == "PruneLowMagnitude":
        raise InputError(f"{path} is still wrapped for pruning. Call strip_pruning, and save it.")
    if unlisted is not None:
        raise InputError(
            f'{path} uses "{unlisted[:80]}", which is not among the Keras layers that are safe to '
            "load: a model file is never allowed to run code. Replace it with a built-in layer, or "
            "convert the model yourself with tf.lite.TFLiteConverter."
        )
    return KerasFile(major_version, ".keras" if is_archive else ".h5")


def _read_hdf5(path: Path) -> tuple[str, dict[str, Any]]:
    with h5py.File(path, "r", locking=False) as file:
        if "model_config" not in file.attrs:
            raise InputError(
                f"{path} is an HDF5 file with no Keras model in it, such as a session or weights "
                "alone. Save the whole model with model.save()."
            )
        _refuse_outside_weights(file, path)
        version = file.attrs.get("keras_version", "2")
        text = version.decode() if isinstance(version, bytes) else str(version)
        return text, json.loads(file.attrs["model_config"])


def _read_archive(path: Path) -> tuple[str, dict[str, Any]]:
    with open_archive(path) as archive, archive_errors(path):
        # Keras would also load weights from an .npz file, which can hold pickled code.
        needed = ("metadata.json", "config.json", "model.weights.h5")
        if set(needed) - set(archive.namelist()) or "model.weights.npz" in archive.namelist():
            raise InputError(
                f"{path} is a ZIP archive, but not a .keras file. Export a PyTorch model as ONNX. "
                "If the archive holds a model's file, unpack it and name that file."
            )
        metadata, configuration, weights = (_read_member(archive, name) for name in needed)
    with h5py.File(io.BytesIO(weights), "r") as file:
        _refuse_outside_weights(file, path)
    return json.loads(metadata)["keras_version"], json.loads(configuration)


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    limit_bytes = _MAX_CONFIGURATION_BYTES if name.endswith(".json") else MAX_MODEL_BYTES
    if archive.getinfo(name).file_size > limit_bytes:
        raise ValueError(f"its {name} is too large")
    return archive.read(name)


def _refuse_outside_weights(file: h5py.File, path: Path) -> None:
    """HDF5 can take an array from any other file, which neither the hash nor the cache covers."""

    def outside_name(name: str, link: object) -> str | None:
        if isinstance(link, h5py.HardLink):
            item = file[name]
            is_outside = isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)
            return name if is_outside else None
        return name if isinstance(link, h5py.ExternalLink) else None

    if name := file.visititems_links(outside_name):
        raise InputError(
            f'{path} takes "{name[:80]}" from another file. Save the model again with '
            "model.save(), which puts all its weights in one."
        )


def _unlisted(node: Any) -> Iterator[str]:
    """Yield each class, function and module in a configuration that is not listed."""
    if isinstance(node, dict):
        yield from _unlisted_object(node)
        for key in ("activation", "recurrent_activation"):
            if isinstance(node.get(key), str) and node[key] not in _ACTIVATIONS:
                yield node[key]
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _unlisted(child)


def _unlisted_object(node: dict[str, Any]) -> Iterator[str]:
    if "class_name" not in node:
        return
    name, module = node["class_name"], node.get("module")
    if name == "function":
        if node["config"] not in _ACTIVATIONS:
            yield str(node["config"])
    elif name in _FUNCTION_LAYERS:
        if node["config"]["function"] not in _FUNCTIONS:
            yield f"tf.{node['config']['function']}"
    elif name not in _CLASSES:
        yield str(name)
    registered = node.get("registered_name")
    if registered not in (None, name) and registered not in _ACTIVATIONS:
        yield str(registered)
    is_function_module = name == "function" and module in _FUNCTION_MODULES
    if module is not None and not is_function_module and not _is_keras_module(module):
        yield module


def _is_keras_module(module: str) -> bool:
    package, *inner = (part for part in module.split(".") if part != "src")
    return package in _PACKAGES and not module.startswith("src") and {*inner[:1]} <= _SUBPACKAGES
