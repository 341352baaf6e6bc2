"""Reshape to computed sizes, any of which may turn out to be 0 or -1, against the specification for all small sizes."""

import itertools
import math
import random

import pytest

import primir
from tests.python.ops.formulas import admits, evaluate, sizes_of
from tests.python.ops.models import make_model

SIZES = "a = Shape<end=1>(s); b = Shape<start=1, end=2>(s); c = Shape<start=2>(s)"
# A formula, and the operand or the node that computes it.
ENTRIES = {
    **{str(number): f"Identity([{number}])" for number in (-1, 0, 1, 2)},
    **{symbol: f"Identity({symbol})" for symbol in "abc"},
    "a*b": "Mul(a, b)",
    "b*c": "Mul(b, c)",
    "2*a": "Mul(a, [2])",
    "b//2": "Div(b, [2])",
    "a + 1": "Add(a, [1])",
    "c - 1": "Sub(c, [1])",
    "a - b": "Sub(a, b)",
    "min(a, 1)": "Min(a, [1])",
}
SHAPES = ("a", "a,b", "b,a", "a,2", "a,a", "a,b,c", "a,b,2", "2,c")


def reshaped(shape, target, allowzero):
    """What the specification gives, or None where it does not allow the target."""
    if min(target) < -1 or target.count(-1) > 1 or (not allowzero and 0 in target[len(shape) :]):
        return None
    sizes = [shape[axis] if size == 0 and not allowzero else size for axis, size in enumerate(target)]
    if -1 in sizes:
        if 0 in sizes:
            return None
        sizes[sizes.index(-1)] = math.prod(shape) // -math.prod(sizes)
    return tuple(sizes) if math.prod(sizes) == math.prod(shape) else None


@pytest.mark.parametrize("allowzero", [0, 1])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_valid_binding_is_admitted_and_right(shape, allowzero):
    rng = random.Random(f"{shape} {allowzero}")
    for _ in range(60):
        target = rng.choices([*ENTRIES, "-1", *shape.split(",")], k=rng.randint(1, 3))
        entries = "; ".join(f"e{i} = {ENTRIES[entry]}" for i, entry in enumerate(target))
        names = ", ".join(f"e{i}" for i in range(len(target)))
        body = f"{SIZES}; {entries}; t = Concat<axis=0>({names}); y = Reshape<allowzero={allowzero}>(x, t)"
        model = make_model(f"float[a,b,c] s, float[{shape}] x", body, outputs=["y"])
        report = primir.check(model, raise_on_error=False)
        for sizes in itertools.product(range(5), repeat=3):
            binding = dict(zip("abc", sizes, strict=True))
            expected = reshaped(evaluate(f"[{shape}]", binding), [evaluate(e, binding) for e in target], allowzero)
            # Counts that agree only because an axis is empty are deliberately an error.
            if expected is None or (not report.ok and 0 in expected and "but the shape" in report.errors[0].message):
                continue
            assert report.ok and admits(report, binding), (target, binding, str(report))
            inferred = zip(sizes_of(report.outputs[0], binding), expected, strict=True)
            assert all(size in (None, real) for size, real in inferred), (target, binding, str(report))
