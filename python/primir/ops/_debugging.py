"""Primitives that show values and give no result."""

from primir._tensors.tensor import Tensor
from primir.ops.primitive import Primitive

__all__ = ["HistogramSummary", "ImageSummary", "Print", "ScalarSummary", "TensorSummary", "print_"]


def print_(*input_x: object) -> None:
    """Prints each argument on a line. In a compiled model it does so once, while tracing, as `print` does."""
    print(*input_x, sep="\n")


class Print(Primitive):
    """`print_` as a primitive."""

    def __call__(self, *args: object) -> None:
        print_(*args)


class _Summary(Primitive):
    def __call__(self, name: str, value: Tensor) -> None:
        pass


class ScalarSummary(_Summary):
    """Offers a number to a collector of summaries. primir has none, so nothing is kept."""


class TensorSummary(_Summary):
    """`ScalarSummary` for a tensor."""


class HistogramSummary(_Summary):
    """`ScalarSummary` for the distribution of a tensor's values."""


class ImageSummary(_Summary):
    """`ScalarSummary` for an image."""
