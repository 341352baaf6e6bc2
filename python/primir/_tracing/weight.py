"""A value that a model keeps from one run to the next."""

import weakref
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from primir._base.errors import TraceError
from primir._native import Node, Storage
from primir._tracing.frames import Site
from primir._tracing.trace import Trace, current
from primir._tracing.value import Value, first_use


def checksum(array: NDArray[Any]) -> int:
    return zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


class _Loan:
    """A copy of a weight that NumPy holds, and that is kept equal to it.

    The storage itself cannot be lent: graphs must learn of each change, and new data must leave old arrays alone.
    """

    def __init__(self, values: NDArray[Any]) -> None:
        self.array = values.copy()
        self.checksum = checksum(self.array)
        self.borrowers = 0


class _Borrower:
    """The base of an array that was lent. It lives as long as any view of that array."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array
        self.__array_interface__ = array.__array_interface__


class Weight(Value):
    """A graph reads it afresh on each run, and assigns to it at its end."""

    name: str
    _site: Site | None = None
    _storage: Storage | None = None
    """What compiled graphs share. It is allocated when it is first read or written."""

    _has_values = True
    """False if filling it will fail, so that it is not worth any memory."""
    _may_be_on_gpu = False
    """Whether the storage has to fetch newer elements before `_array` is read."""
    _loan: _Loan | None = None
    _parts: "weakref.WeakValueDictionary[int, Value] | None" = None
    """Its views, by their ids."""

    def _note_view(self, view: Value) -> None:
        if self._parts is None:
            self._parts = weakref.WeakValueDictionary()
        self._parts[id(view)] = view

    def _leave_views(self) -> None:
        """Lets the views and the arrays that were taken so far keep the present values."""
        trace, parts = current.trace, [] if self._parts is None else list(self._parts.values())
        for part in parts:
            if trace is None and part._owner is self:
                part._stand_alone()
            elif trace is not None and part._view is not None and part._scope.is_open:
                trace.scope.changes[id(part)] = part, part._node_in(trace)
        if trace is None:
            self._loan = None

    def _shared(self) -> Storage:
        if self._storage is None:
            with first_use():
                self._storage = self._storage or Storage(self._dtype.name, self.shape)
        return self._storage

    def _store(self, array: NDArray[Any]) -> None:
        if self._array is not None and np.may_share_memory(array, self._array):
            array = array.copy()
        self._will_change()
        self._shared().write(array)
        self._array, self._fill = self._shared().read(), None
        self._update_loan()

    def _will_change(self) -> None:
        super()._will_change()
        if self._array is not None:
            self._shared().touch()

    def _will_change_on_gpu(self) -> None:
        """Leaves the storage alone, which would fetch its elements and have them sent again."""
        super()._will_change()

    def _fetch(self) -> None:
        if self._may_be_on_gpu:
            self._shared().read()
            self._may_be_on_gpu = False

    def _refresh(self) -> None:
        """Takes over what a GPU has computed, and what has been written through NumPy."""
        self._fetch()
        if (loan := self._loan) is not None and (now := checksum(loan.array)) != loan.checksum:
            loan.checksum = now
            self._will_change()
            self._shared().write(loan.array)

    def _update_loan(self) -> None:
        if (loan := self._loan) is not None:
            self._fetch()
            loan.array[...] = self._array
            loan.checksum = checksum(loan.array)

    def _exposed(self, array: NDArray[Any]) -> NDArray[Any]:
        # A row of a table is not worth a copy of the table.
        if self._array is None or array.__array_interface__ != self._array.__array_interface__:
            return array.copy()
        loan = self._loan = self._loan or _Loan(array)
        borrower = _Borrower(loan.array)
        loan.borrowers += 1
        weakref.finalize(borrower, self._end_loan, loan)
        return np.asarray(borrower).view(array.dtype)

    def _end_loan(self, loan: _Loan) -> None:
        loan.borrowers -= 1
        if loan.borrowers == 0 and loan is self._loan:
            self._refresh()
            self._loan = None

    def _stored(self) -> NDArray[Any]:
        if self._fill is not None:
            with first_use():
                if self._fill is not None:
                    self._store(self._filled())
        if self._array is None:  # The storage is that of a model from a file.
            self._array = self._shared().read()
        self._refresh()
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
