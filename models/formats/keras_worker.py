"""Runs in the Keras environment, and so imports nothing of Microjoule's.

Arguments: a checked model file, and the major version of the Keras that saved it. Beside the model
it reads probes.npy, and writes result.json, unchecked.bin (the .tflite) and trials.npz (what the
original gives for the probes).
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_RECURRENT = {"GRU", "LSTM", "RNN", "SimpleRNN"}


def convert(source: Path, is_keras_2: bool) -> dict[str, Any]:
    os.environ |= {"KERAS_BACKEND": "tensorflow", "TF_USE_LEGACY_KERAS": str(int(is_keras_2))}
    import tensorflow as tf

    if is_keras_2:
        import tf_keras as keras
    else:
        import keras
        from keras.src.api_export import REGISTERED_NAMES_TO_OBJS

        # Keras 3 no longer reads the name that its first versions saved in each recurrent layer.
        old_name = "keras.initializers.OrthogonalInitializer"
        REGISTERED_NAMES_TO_OBJS[old_name] = keras.initializers.Orthogonal

    original = keras.models.load_model(source, compile=False, safe_mode=True)
    names = [tensor.name.split(":")[0] for tensor in original.inputs]
    inputs = [
        keras.Input(_fixed_shape(tensor), batch_size=1, dtype=tensor.dtype, name=f"input_{number}")
        for number, tensor in enumerate(original.inputs)
    ]
    model = _without_loops(original, is_keras_2)
    outputs = [
        keras.layers.Activation("linear", name=f"output_{number}")(tensor)
        for number, tensor in enumerate(_call(model, inputs))
    ]
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(inputs, outputs))
    source.with_name("unchecked.bin").write_bytes(converter.convert())

    layers = list(_layers(original.get_config()))
    trials: dict[str, list[NDArray[Any]]] = {}
    for probe in np.load(source.with_name("probes.npy")):
        values = [
            _probe_input(np.roll(probe, number), tensor, layers)
            for number, tensor in enumerate(inputs)
        ]
        answers = _call(original, [tf.constant(value) for value in values])
        for end, arrays in (("input", values), ("output", answers)):
            for number, array in enumerate(arrays):
                trials.setdefault(f"{end}_{number:04}", []).append(np.asarray(array))
    np.savez(source.with_name("trials.npz"), allow_pickle=False, **trials)
    return {"inputs": names, "stateful": any(layer["config"].get("stateful") for layer in layers)}


def _fixed_shape(tensor: Any) -> tuple[int, ...]:
    shape = tuple(tensor.shape[1:])
    if None in shape:
        raise ValueError(f"its input has the shape {shape}. Give every axis but the batch a length")
    return shape


def _call(model: Any, inputs: list[Any]) -> list[Any]:
    """Return the outputs as a list, whether the model takes and gives lists or dictionaries."""
    import tensorflow as tf

    structure = inputs[0] if len(inputs) == 1 else tf.nest.pack_sequence_as(model.input, inputs)
    return list(tf.nest.flatten(model(structure, training=False)))


def _layers(node: Any) -> Iterator[dict[str, Any]]:
    """Yield the configuration of every layer, also of those inside other layers."""
    if isinstance(node, dict) and "class_name" in node and isinstance(node.get("config"), dict):
        yield node
    if isinstance(node, dict | list | tuple):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _layers(child)


def _without_loops(model: Any, is_keras_2: bool) -> Any:
    """Unroll recurrent layers, except the LSTM of Keras 2, which becomes one operator."""
    configuration = model.get_config()
    looping = [
        layer["config"]
        for layer in _layers(configuration)
        if layer["class_name"] in _RECURRENT and not (is_keras_2 and _fuses(layer))
    ]
    if not looping:
        return model
    for settings in looping:
        settings["unroll"] = True
    unrolled = type(model).from_config(configuration)
    if not unrolled.built:
        unrolled.build(model.input_shape)
    unrolled.set_weights(model.get_weights())
    return unrolled


def _fuses(layer: dict[str, Any]) -> bool:
    usual = {
        "activation": "tanh",
        "recurrent_activation": "sigmoid",
        "recurrent_dropout": 0,
        "use_bias": True,
        "stateful": False,
        "return_state": False,
    }
    is_usual = all(layer["config"].get(key) == value for key, value in usual.items())
    return is_usual and layer["class_name"] == "LSTM"


def _probe_input(probe: NDArray[Any], tensor: Any, layers: list[dict[str, Any]]) -> NDArray[Any]:
    values = np.resize(probe, tuple(tensor.shape))
    words = [layer["config"]["input_dim"] for layer in layers if layer["class_name"] == "Embedding"]
    if words:  # The inputs are then indices into a table.
        values = np.floor(np.abs(values) * 1000) % min(words)
    return values.astype(getattr(tensor.dtype, "name", tensor.dtype))


def main() -> None:
    source = Path(sys.argv[1])
    try:
        result = convert(source, is_keras_2=int(sys.argv[2]) < 3)
    except Exception as error:  # Keras and the converter raise errors of every kind.
        text = " ".join(str(error).split()).rstrip(".")
        result = {"error": f"{text if len(text) < 600 else f'{text[:300]} ... {text[-300:]}'}."}
    source.with_name("result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main()
