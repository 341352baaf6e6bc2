"""Tensors by NumPy's names."""
