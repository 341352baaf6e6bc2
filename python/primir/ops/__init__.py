"""Functions and primitives."""
