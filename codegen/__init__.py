"""Turns the op declarations and the ONNX mapping into C++ tables, op classes and the op reference."""
