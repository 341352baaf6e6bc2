"""The tensor class. `primir.ops` gives it its methods, and tensor.pyi lists them."""

import weakref
from typing import Any, Self

from primir._tensors.construction import Constructed


class Tensor(Constructed):
    """An array of numbers. While a model is traced, it has a type but no values.

    Tensors are values: a change to one leaves those that were computed from it alone. The one exception is that an
    assignment to a part which was taken with integers and slices also reaches the whole, so `x[0][1] = v` changes `x`.
    """

    __module__ = "primir.common.tensor"  # Unpickling imports it, and with that the methods.

    _between: "tuple[weakref.ref[Tensor], ...]" = ()
    """The parts of the whole that this one was taken through. Holding them would keep every earlier slice."""

    def __deepcopy__(self, memo: object) -> Self:
        copy = super().__deepcopy__(memo)
        copy._part_of, copy._between = None, ()
        return copy

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_part_of": None, "_between": ()}
