"""Layers."""

from primir.nn.cell import Cell

__all__ = ["Cell"]
