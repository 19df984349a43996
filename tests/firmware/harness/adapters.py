"""Builds an adapter against the stand-in for its library."""

from firmware.drop_in import Runtime
from tests.firmware.harness.probe import STANDINS
from tools.build_firmware import compile_objects

# The C type, and the name that the legacy API, the st-ai API and TFLM each give it.
TYPES = {
    "int8": ("int8_t", "AI_BUFFER_FORMAT_S8", "STAI_FORMAT_S8", "kTfLiteInt8"),
    "uint8": ("uint8_t", "AI_BUFFER_FORMAT_U8", "STAI_FORMAT_U8", "kTfLiteUInt8"),
    "int16": ("int16_t", "AI_BUFFER_FORMAT_S16", "STAI_FORMAT_S16", "kTfLiteInt16"),
    "float32": ("float", "AI_BUFFER_FORMAT_FLOAT", "STAI_FORMAT_FLOAT32", "kTfLiteFloat32"),
    "int32": ("int32_t", "AI_BUFFER_FORMAT_S32", "STAI_FORMAT_S32", "kTfLiteInt32"),
    "uint16": ("uint16_t", "AI_BUFFER_FORMAT_U16", "STAI_FORMAT_U16", "kTfLiteUInt16"),
}
RUNTIMES = (Runtime.ST_LEGACY, Runtime.ST_AI, Runtime.TFLM)


def compile_in_project(folder, sources, runtime, dtype, in_pool, out, ends=1):
    standin = STANDINS / runtime.replace("-", "_")
    c_type, *formats = TYPES[dtype]
    flags = ["-Os", f"-DVALUE={c_type}", f"-DFORMAT={formats[RUNTIMES.index(runtime)]}"]
    flags += [f"-DQUANTIZED={dtype != 'float32':d}", f"-DIN_POOL={in_pool:d}", f"-DENDS={ends}"]
    sources = [*sources, *standin.glob("*.c*")]
    return compile_objects("project", sources, [folder, standin, STANDINS], flags, out)
