"""Keeps Python's collector of cycles out of a trace.

With PyTorch's libraries imported, one full collection takes longer than most traces, and finds next to nothing.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collections() -> Iterator[None]:
    """Of traces that overlap, the first decides, so that a busy process still collects."""
    if is_first := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if is_first:
            gc.enable()
