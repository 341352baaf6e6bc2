"""The methods of Tensor that read and write its parts."""

import weakref
from collections.abc import Iterator

from primir._base.errors import TraceError
from primir._tensors.tensor import Tensor
from primir._tracing.size import Size
from primir._tracing.trace import current
from primir.ops import _indexing


class IndexMethods(Tensor):
    def __getitem__(self, index: object) -> Tensor:
        parsed = _indexing.parse(self, index)
        part = _indexing.read(self, parsed)
        if not parsed.is_basic:
            return part
        if self._part_of is None or current.trace is not None:
            part._part_of = self, parsed
        elif part.size != 0:
            whole, place = self._part_of
            part._part_of = whole, _indexing.within(whole.shape, place, parsed)
            part._between = (*(other for other in self._between if other() is not None), weakref.ref(self))
        return part

    def __setitem__(self, index: object, value: object) -> None:
        self._assign(_indexing.parse(self, index), value)

    def _assign(self, index: _indexing.Index, value: object) -> None:
        changed = _indexing.written(self._present(), index, value)
        if self._part_of is not None:
            whole, place = self._part_of
            whole._assign(place, changed)
        for reference in self._between:
            if (other := reference()) is not None:
                other._become(other._present())
        self._become(changed)

    def _present(self) -> Tensor:
        """The value that an assignment starts from. The whole may have changed since a part was taken."""
        if self._part_of is None:
            return self
        whole, place = self._part_of
        return _indexing.read(whole._present(), place)

    def __iter__(self) -> Iterator[Tensor]:
        length = self._length()
        if isinstance(length, Size):
            raise TraceError(
                f"iterating over a tensor needs its length, but that is the symbolic size {length}\n"
                "index the tensor in a while loop, compute on all of it at once, or give the size a number"
            )
        return (self[i] for i in range(length))
