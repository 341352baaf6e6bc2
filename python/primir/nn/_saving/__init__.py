"""Checkpoints, and models that are read from files."""
