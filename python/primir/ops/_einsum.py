"""Einstein summation."""

import re
from collections.abc import Sequence

from primir._base.errors import UsageError
from primir._tensors.apply import apply, promote
from primir._tensors.tensor import Tensor
from primir.ops.primitive import Primitive

__all__ = ["Einsum", "einsum"]


def _terms(equation: str, count: int) -> list[str]:
    """Those of the operands. A malformed equation is the caller's mistake, not a fault of the shapes."""
    inputs, _, output = equation.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if not all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", term) for term in (*terms, output)):
        raise UsageError(f"each term of an equation must be letters and at most one '...', but it is '{equation}'")
    if len(terms) != count:
        raise UsageError(f"the equation '{equation}' needs {len(terms)} operands, but has {count}")
    if any(label not in inputs or output.count(label) > 1 for label in output.replace("...", "")):
        raise UsageError(f"each label of the result must occur in it once, and in an operand, but it is '{equation}'")
    return terms


def einsum(equation: str, *operands: Tensor) -> Tensor:
    """Sums products over the axes whose labels are not in the result, as NumPy does, from left to right."""
    terms, tensors = _terms(equation, len(operands)), list(promote(*operands))
    # The op wants each ellipsis to stand for equally many axes.
    ranks = {i: x.ndim - len(terms[i]) + 3 for i, x in enumerate(tensors) if "..." in terms[i]}
    for i, rank in ranks.items():
        if 0 <= rank < max(ranks.values()):
            first = terms[i].index("...")
            tensors[i] = apply("onnx.Unsqueeze", tensors[i], list(range(first, first + max(ranks.values()) - rank)))
    return apply("onnx.Einsum", *tensors, equation=equation)


class Einsum(Primitive):
    """`einsum` as a primitive, which takes a tuple of operands."""

    def __init__(self, equation: str) -> None:
        self.equation = equation

    def __call__(self, x: Sequence[Tensor]) -> Tensor:
        return einsum(self.equation, *x)
