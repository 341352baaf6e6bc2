"""Sizes that a placeholder leaves open."""

from primir._tracing.symbol import Symbol

__all__ = ["Symbol"]
