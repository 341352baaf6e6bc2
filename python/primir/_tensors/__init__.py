"""Tensors and parameters as MindSpore has them, and how an op is applied to them."""
