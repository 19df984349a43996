"""The loader refuses what is unsafe: on the host under sanitisers, and in the image."""

import subprocess
from pathlib import Path

import pytest

from core.errors import BenchError
from firmware.compiler.model import compile_model
from firmware.image import build_image
from models.graph import read_graph
from tests.firmware.emulated import emulated_board
from tests.firmware.runtime.cases.case import write_case
from tests.firmware.runtime.cases.catalogue import CASES, INTRICATE
from tests.models.builder import write_classifier

FIRMWARE = Path(__file__).parents[3] / "firmware"


@pytest.fixture(scope="module")
def fuzzer(tmp_path_factory):
    program = tmp_path_factory.mktemp("fuzz") / "fuzz_blob"
    sources = [source for source in (FIRMWARE / "runtime").glob("*.c") if source.stem != "model"]
    subprocess.run(
        [
            *("gcc", "-std=c11", "-g", "-fno-strict-aliasing", "-fno-sanitize-recover=all"),
            "-fsanitize=address,undefined,float-cast-overflow",
            *(f"-I{FIRMWARE / folder}" for folder in ("runtime", "harness")),
            *(Path(__file__).with_name("fuzz_blob.c"), *sources, "-lm", "-o", program),
        ],
        check=True,
    )
    return program


@pytest.mark.slow
def test_no_accepted_blob_strays_outside_its_memory(fuzzer, tmp_path):
    blobs, rounds = [], 250
    for add_layers, dtype in CASES:
        for seed in range(3 if add_layers in INTRICATE else 1):
            model = write_case(tmp_path / "model.tflite", add_layers, dtype, seed)
            blobs.append(tmp_path / f"{add_layers.__name__}-{dtype}-{seed}")
            blobs[-1].write_bytes(compile_model(read_graph(model)).blob)
    result = subprocess.run([fuzzer, str(rounds), *blobs], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    accepted, refused = map(int, result.stdout.split())
    assert min(accepted, refused) > len(blobs) * rounds / 10


@pytest.mark.parametrize(
    "damage",
    [
        lambda image: image[:-40],
        lambda image: image[:-40] + bytes([image[-40] ^ 1]) + image[-39:],
    ],
    ids=["half flashed", "one bit wrong"],
)
def test_image_with_a_damaged_blob_says_so(tmp_path, damage):
    image = build_image(write_classifier(tmp_path / "model.tflite")).data
    with pytest.raises(BenchError, match="damaged"):
        emulated_board(damage(image)).handshake()
