"""Tensors that a cell keeps and that are no parameters."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any

from primir._base.errors import DTypeError, UsageError
from primir._tensors.layer import Layer
from primir._tensors.tensor import Tensor


class WithBuffers(Layer):
    """A buffer is a plain attribute whose name is noted. As in MindSpore, a cell's checkpoint does not hold it."""

    _buffer_names: tuple[str, ...] = ()

    @property
    def _buffers(self) -> Mapping[str, Tensor | None]:
        return MappingProxyType({name: vars(self)[name] for name in self._buffer_names if name in vars(self)})

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Sets an attribute that `buffers` lists."""
        if not name or "." in name:
            raise UsageError(f"{name!r} cannot name a buffer: it must not be empty or hold a dot")
        if hasattr(self, name) and name not in self._buffer_names:
            raise UsageError(f"{name!r} cannot name a buffer: the cell has another attribute of that name")
        if not isinstance(tensor, Tensor | None):
            raise DTypeError(f"a buffer must be a Tensor or None, not {type(tensor).__name__}")
        if name not in self._buffer_names:
            vars(self)["_buffer_names"] = (*self._buffer_names, name)
        vars(self)[name] = tensor
        self._touch()

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """The buffers with their paths; under `recurse`, those of inner cells too."""
        seen = set()
        cells: Any = self.cells_and_names(name_prefix=prefix) if recurse else [(prefix, self)]
        for path, cell in cells:
            for name, tensor in cell._buffers.items():
                if tensor is not None and not (remove_duplicate and id(tensor) in seen):
                    seen.add(id(tensor))
                    yield f"{path}.{name}" if path else name, tensor

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """The tensors of `named_buffers`."""
        return (tensor for _, tensor in self.named_buffers(recurse=recurse))
