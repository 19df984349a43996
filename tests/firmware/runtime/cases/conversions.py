"""Operators that change a tensor's type or its scale."""


def _stored(case, dtype):
    scale, zero_point = case.spread(0.05, 3), case.between(-128, 127)
    if dtype in ("int16", "int32"):
        return case.tensor([1, 600], dtype, scale / 256)
    return case.tensor([1, 600], dtype, scale, zero_point + 128 * (dtype == "uint8"))


def quantize(case):
    pairs = {
        "float32": [("float32", "int8"), ("float32", "int16")],
        "int8": [("int8", "int8"), ("uint8", "int8"), ("int8", "uint8"), ("int8", "int16")],
        "int16": [("int16", "int8"), ("int16", "int16"), ("int16", "int32")],
    }
    source, output = (_stored(case, dtype) for dtype in case.pick(*pairs[case.dtype]))
    case.operator("QUANTIZE", [source], output)


def dequantize(case):
    source = _stored(case, "uint8" if case.dtype == "float32" else case.dtype)
    case.operator("DEQUANTIZE", [source], case.tensor([1, 600], "float32"))


def cast(case):
    source = case.tensor([1, 100], case.dtype)
    whole = case.operator("CAST", [source], case.tensor([1, 100], "int32"))
    case.outputs = [whole, case.operator("CAST", [whole], case.tensor([1, 100], "float32"))]
