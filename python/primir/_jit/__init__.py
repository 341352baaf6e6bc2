"""Compiled calls of Python functions, and the graphs of their gradients."""
