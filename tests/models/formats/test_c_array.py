import hashlib

import pytest

from core.errors import InputError
from models.formats.loading import is_model_file, load_model
from tests.models.builder import write_classifier


@pytest.fixture
def model(tmp_path):
    return write_classifier(tmp_path / "tflite_learn_3.tflite").read_bytes()


def listed(content, item="0x{:02x}", row=12):
    rows = (content[start : start + row] for start in range(0, len(content), row))
    return ",\n".join("  " + ", ".join(map(item.format, each)) for each in rows)


SOURCES = {
    "xxd": lambda m: f"unsigned char m[] = {{\n{listed(m)}\n}};\nunsigned int m_len = {len(m)};\n",
    "xxd from a pipe": listed,
    "decimal, after another array": lambda m: (
        f"const int shape[] = {{1, 16}};\nalignas(16) const uint8_t m[] = {{{listed(m, '{}')},}};"
    ),
    "signed": lambda m: f"int8_t m[] = {{{listed([b - 256 * (b > 127) for b in m], '{}')}}};",
    "comments and Windows": lambda m: (
        f"/* Modèle {{0x00}} */\n#pragma once\nconst char m[] PROGMEM = {{ // 0x99,\n"
        f"{listed(m, '0X{:02X}U')} /* end */ }};"
    ).replace("\n", "\r\n"),
    "included": lambda _: 'INCBIN(incbin_model, "tflite-model/tflite_learn_3.tflite");',
}


@pytest.mark.parametrize("kind", SOURCES)
def test_an_array_gives_the_very_bytes_and_both_hashes(tmp_path, model, kind):
    path = tmp_path / "net.h"
    path.write_bytes(SOURCES[kind](model).encode())
    loaded = load_model(path)
    assert is_model_file(path)
    assert loaded.path.read_bytes() == model
    assert (loaded.facts.name, loaded.facts.source_name) == ("net", "net.h")
    assert loaded.facts.sha256 == hashlib.sha256(model).hexdigest()
    assert loaded.facts.source_sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (lambda m: "extern const unsigned char m[];", "only declares"),
        (lambda m: SOURCES["xxd"](m) * 2, "holds 2 models"),
        (lambda m: SOURCES["xxd"](m[:200]), "damaged or incomplete"),
        (lambda m: SOURCES["xxd"](m).replace("0x00,", "...,", 30), "no array"),
        (lambda m: f"char m[] = {{{listed(m)}, 300}};", '"300" in its array'),
        (lambda m: "TfLiteRegistration registrations[3];", "EON Compiler"),
    ],
)
def test_a_source_without_one_whole_model_is_refused(tmp_path, model, source, cause):
    (tmp_path / "net.cc").write_text(source(model))
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path / "net.cc")
