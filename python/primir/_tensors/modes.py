"""What decides, for the running thread, how an op is applied."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from primir import context
from primir._tracing import statements
from primir._tracing.trace import current


class _Modes(threading.local):
    tape: Any = None
    """Records the ops of an eager gradient."""
    stops_gradients = False
    """Under `_no_grad`."""
    makes_views = False
    """While a function runs whose results share memory with its argument."""
    twins: Any = None
    """Follows integers and bools while a gradient is traced."""
    compiles_call = False
    """While a graph is traced to run in place of a call, rather than to be checked or exported."""
    constant_inputs: tuple[int, ...] = ()
    """The positions of the graph's inputs that MindSpore would hold as constants."""
    repeats: Any = None
    """The scope of a traced gradient, and a list of what its backward pass does again."""
    statistics: Any = None
    """In a block that a graph computes again, gets each batch norm's result and the update of its statistics."""
    redraw: Any = None
    """Gets each function that draws random numbers, and gives what stands for them."""
    stream: Any = None
    """While a random op runs that has a seed of its own."""


modes = _Modes()


@contextmanager
def changed_modes(**settings: object) -> Iterator[None]:
    before = {name: getattr(modes, name) for name in settings}
    vars(modes).update(settings)
    try:
        yield
    finally:
        vars(modes).update(before)


def in_graph_mode() -> bool:
    """Whether the code that runs means what it does in one of MindSpore's graphs."""
    return current.rebinds


def compiles_by_default() -> bool:
    return bool(context.get_context("mode") == context.GRAPH_MODE)


@contextmanager
def graph_mode(is_on: bool = True) -> Iterator[None]:
    before = current.rebinds, current.statements
    if is_on:
        current.rebinds, current.statements = True, statements
    try:
        yield
    finally:
        current.rebinds, current.statements = before
