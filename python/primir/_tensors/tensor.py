"""The tensor class. `primir.ops` gives it its methods, and tensor.pyi lists them."""

from primir._tensors.construction import Constructed


class Tensor(Constructed):
    """An array of numbers. While a model is traced, it has a type but no values.

    Slices, reshapes and transposes are views: an assignment to one reaches the tensor that it was taken from.
    """

    __module__ = "primir.common.tensor"  # Unpickling imports it, and with that the methods.
