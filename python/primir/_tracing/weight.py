"""A value that a model keeps from one run to the next."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from primir._base.errors import TraceError
from primir._native import Node, Storage
from primir._tracing.frames import Site
from primir._tracing.trace import Trace, current
from primir._tracing.value import Value, first_use


class Weight(Value):
    """A graph reads it afresh on each run, and assigns to it at its end."""

    name: str
    _site: Site | None = None
    _storage: Storage | None = None
    """What compiled graphs share. It is allocated when it is first read or written."""

    def _shared(self) -> Storage:
        if self._storage is None:
            with first_use():
                self._storage = self._storage or Storage(self._dtype.name, self.shape)
        return self._storage

    def _store(self, array: NDArray[Any]) -> None:
        if self._array is not None and np.may_share_memory(array, self._array):
            array = array.copy()
        self._shared().write(array)
        self._array, self._fill = self._shared().read(), None

    def _stored(self) -> NDArray[Any]:
        if self._fill is not None:
            with first_use():
                if self._fill is not None:
                    self._store(self._filled())
        if self._array is None:  # The storage is that of a model from a file.
            self._array = self._shared().read()
        return self._array

    def _values(self) -> NDArray[Any]:
        if current.trace is not None:
            raise TraceError(
                f"the values of the parameter '{self.name}' may change after the model is compiled\n"
                "compute with ops and Tensor methods instead of NumPy or Python, "
                f"or read it outside {current.trace.frontend.entry_name}"
            )
        return self._stored()

    def _is_traced(self) -> bool:
        return current.trace is not None

    def _check_assignable(self, trace: Trace, directly: bool) -> None:
        if not directly:
            raise TraceError(
                f"whether this changes the parameter '{self.name}' depends on a branch or a loop\n"
                f"assign to a copy, made with {trace.frontend.words.copy}, or assign inside the branches"
            )

    def _leaf_in(self, trace: Trace) -> Node:
        if id(self) not in trace.weights:
            node = trace.root.draft.add_weight(self.name, self._shared(), trace.place_at("", "", self._site))
            trace.weights[id(self)] = self, node
        return trace.weights[id(self)][1]
