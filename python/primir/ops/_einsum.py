"""Einstein summation, as transposes and matrix products."""

import re
from collections.abc import Sequence
from typing import TypeAlias

from primir._errors import ShapeError, UsageError
from primir._tracing.apply import apply, promote
from primir._tracing.size import proves, require
from primir.common.tensor import Tensor
from primir.ops._arithmetic import mul
from primir.ops._linear import _grouped, matmul
from primir.ops._reduce import reduce_sum
from primir.ops.primitive import Primitive

__all__ = ["Einsum", "einsum"]

_Term: TypeAlias = tuple[Tensor, list[str]]
"""A tensor and a label for each axis. The axes of an ellipsis are labelled .1, .2 and so on from the last."""


def _labels(text: str, ellipsis_rank: int) -> list[str]:
    head, dots, tail = text.partition("...")
    return [*head, *(f".{i}" for i in range(ellipsis_rank if dots else 0, 0, -1)), *tail]


def _parse(equation: str, tensors: Sequence[Tensor]) -> tuple[list[_Term], list[str]]:
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    texts = inputs.split(",")
    if not all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", text) for text in (*texts, output)):
        raise UsageError(f"each term of an equation must be letters and at most one '...', but it is '{equation}'")
    if len(texts) != len(tensors):
        raise UsageError(f"the equation '{equation}' needs {len(texts)} operands, but has {len(tensors)}")
    terms = [(x, _labels(text, x.ndim - len(text) + 3)) for x, text in zip(tensors, texts, strict=True)]
    for (x, labels), text in zip(terms, texts, strict=True):
        if len(labels) != x.ndim:
            raise ShapeError(f"the term '{text}' must label each axis of {x._type_text()}")
    used = [label for _, labels in terms for label in labels]
    if not arrow:
        output = "..." + "".join(sorted(label for label in used if label.isalpha() and used.count(label) == 1))
    result = _labels(output, len({label for label in used if not label.isalpha()}))
    if len(set(result)) < len(result) or not set(result) <= set(used):
        raise UsageError(f"each label of the result must occur in it once, and in an operand, but it is '{equation}'")
    return terms, result


def _without_repeats(x: Tensor, labels: list[str]) -> _Term:
    """Takes the diagonal of axes with one label."""
    for first, label in enumerate(labels):
        if label in labels[first + 1 :]:
            second, shape = labels.index(label, first + 1), x.shape
            require(shape[first] == shape[second], f"the axes '{label}' of {x._type_text()} must have one size")
            others = [axis for axis in range(x.ndim) if axis not in (first, second)]
            flat = _grouped(x, *([axis] for axis in others), [first, second])
            diagonal = mul(apply("onnx.Range", 0, shape[first], 1), shape[first] + 1)
            return _without_repeats(apply("Gather", flat, diagonal, -1), [*(labels[axis] for axis in others), label])
    return x, labels


def _summed(x: Tensor, labels: list[str], needed: set[str]) -> _Term:
    axes = [axis for axis, label in enumerate(labels) if label not in needed]
    return reduce_sum(x, axes) if axes else x, [label for label in labels if label in needed]


def _contract(left: _Term, right: _Term, needed: set[str]) -> _Term:
    for label in left[1]:
        # An axis of size 1 broadcasts, which a matrix product cannot do for those that it sums over.
        if label in right[1] and label not in needed:
            sizes = [x.shape[labels.index(label)] for x, labels in (left, right)]
            if proves(sizes[0] == 1) != proves(sizes[1] == 1):
                one, other = (left, right) if proves(sizes[0] == 1) else (right, left)
                return _contract(_summed(*one, set(one[1]) - {label}), other, needed)
            require(sizes[0] == sizes[1], f"the axes '{label}' must have one size, but have {sizes[0]} and {sizes[1]}")
    (a, a_labels), (b, b_labels) = _summed(*left, needed | set(right[1])), _summed(*right, needed | set(left[1]))
    batch = [label for label in a_labels if label in b_labels and label in needed]
    inner = [label for label in a_labels if label in b_labels and label not in needed]
    rows, columns = (
        [label for label in a_labels if label not in b_labels],
        [label for label in b_labels if label not in a_labels],
    )

    def matrices(x: Tensor, labels: list[str], *groups: list[str]) -> Tensor:
        return _grouped(x, *([labels.index(label) for label in group] for group in (*zip(batch), *groups)))

    product = matmul(matrices(a, a_labels, rows, inner), matrices(b, b_labels, inner, columns))
    if len(rows) != 1 or len(columns) != 1:
        outer = [a.shape[a_labels.index(label)] for label in rows] + [
            b.shape[b_labels.index(label)] for label in columns
        ]
        product = apply("Reshape", product, (*product.shape[:-2], *outer))
    return product, batch + rows + columns


def einsum(equation: str, *operands: Tensor) -> Tensor:
    """Sums products over the axes whose labels are not in the result, as NumPy does, from left to right."""
    terms, result = _parse(equation, promote(*operands))
    term, *rest = (_without_repeats(*each) for each in terms)
    while rest:
        other, *rest = rest
        term = _contract(term, other, set(result).union(*(labels for _, labels in rest)))
    x, labels = _summed(*term, set(result))
    return (
        apply("Identity", x) if labels == result else apply("Transpose", x, [labels.index(label) for label in result])
    )


class Einsum(Primitive):
    """`einsum` as a primitive, which takes a tuple of operands."""

    def __init__(self, equation: str) -> None:
        self.equation = equation

    def __call__(self, x: Sequence[Tensor]) -> Tensor:
        return einsum(self.equation, *x)
