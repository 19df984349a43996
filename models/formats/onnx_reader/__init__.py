"""Converts ONNX models, float or QDQ, to .tflite. The existing converters can give wrong models."""
