"""A table limits the sizes that its indices are computed from. ONNX's reference evaluator gives the indices."""

import itertools
import random

import numpy as np
import onnx
import onnx.reference
import pytest

import primir
from primir import ops
from tests.python.formats.models import parse
from tests.python.requirements.conditions import admits, checked, printed

PRELUDE = """
    B = Shape<end=1>(x)  S = Shape<start=1, end=2>(x)  P = Shape<start=2>(x)  BS = Shape<end=2>(x)
    b = Squeeze(B)  s = Squeeze(S)  p = Squeeze(P)
    r = Range(zero, s, one)  rb = Range(zero, b, one)  col = Unsqueeze(r, last)
"""
CONSTANTS = """<int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64 three = {3}, int64 five = {5},
    int64 back = {-1}, int64[1] first = {0}, int64[1] second = {1}, int64[1] last = {-1}, int64[1] pair = {2},
    int64[1] far = {9223372036854775807}, int64[1] before = {-9223372036854775807}>"""
ONES = "ones = ConstantOfShape<value = int64[1] {1}>(BS)"
TABLE = (7, 5)
SIZES = [dict(zip("bsp", sizes, strict=True)) for sizes in itertools.product([0, 1, 3], range(12), [0, 2, 8])]


def graph(nodes, output="i", kind="int64"):
    model = parse(f"(float[b, s, p] x, float[7, 5] table) => ({kind}[] {output}) {CONSTANTS} {{ {PRELUDE} {nodes} }}")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.arange(300)[None], "ids"))
    return model


def indices_for_all_sizes(nodes):
    evaluator = onnx.reference.ReferenceEvaluator(graph(nodes))
    for sizes in SIZES:
        yield sizes, evaluator.run(None, {"x": np.zeros([*sizes.values()], "f"), "table": np.zeros(TABLE, "f")})[0]


def fit(indices, size):
    return bool(np.all((-np.array(size) <= indices) & (indices < size)))


CHAINS = {
    "range": "i = Identity(r)",
    "after_a_cache": "end = Add(p, s)  i = Range(p, end, one)",
    "backwards": "i = Range(s, zero, back)",
    "strided": "i = Range(one, s, three)",
    "shifted_and_scaled": "m = Mul(r, two)  i = Add(m, p)",
    "scaled_by_a_size": "i = Mul(r, p)",
    "from_the_end": "i = Sub(back, r)",
    "negated": "i = Neg(r)",
    "halved": "m = Mul(r, three)  i = Div(m, two)",
    "remainder": "nine = Mul(three, three)  i = Mod(r, nine)",
    "through_floats": "f = Cast<to=1>(r)  g = Add(f, f)  n = Cast<to=6>(g)  i = Cast<to=7>(n)",
    "expanded": "i = Expand(r, BS)",
    "tiled": "u = Unsqueeze(r, first)  times = Concat<axis=0>(B, pair)  i = Tile(u, times)",
    "flattened": "e = Expand(r, BS)  t = Transpose(e)  i = Reshape(t, last)",
    "sliced_constant": "end = Add(P, S)  i = Slice(ids, P, end, second)",
    "sliced_range": "i = Slice(r, pair, last)",
    "flipped": "f = Slice(r, last, before, first, last)  i = Add(f, p)",
    "row_of_a_constant": "row = Gather(ids, zero)  i = Slice(row, first, S)",
    "looked_up": "row = Squeeze(ids)  i = Gather(row, r)",
    "joined": "old = Range(zero, p, one)  new = Add(r, p)  i = Concat<axis=0>(old, new)",
    "side_by_side": "twice = Add(col, col)  i = Concat<axis=1>(col, twice)",
    "after_a_token": "new = Add(r, one)  i = Concat<axis=0>(first, new)",
    "relative": "d = Sub(col, r)  i = Add(d, two)",
    "distance": "d = Sub(col, r)  i = Abs(d)",
    "outer_product": "i = Mul(col, rb)",
    "clipped": "d = Sub(r, col)  low = Neg(five)  c = Clip(d, low, five)  i = Add(c, five)",
    "clipped_to_fit": "i = Clip(r, zero, five)",
    "min_and_max": "m = Min(r, p)  i = Max(m, one)",
    "counted": f"{ONES}  c = CumSum(ones, one)  i = Sub(c, one)",
    "counted_back": f"{ONES}  i = CumSum<reverse=1, exclusive=1>(ones, back)",
    "wrapped": "below = Less(r, zero)  up = Add(r, five)  i = Where(below, up, r)",
}


@pytest.mark.parametrize("name", CHAINS)
def test_requirements_hold_exactly_where_the_indices_fit(name):
    report = checked(graph(CHAINS[name] + " y = Gather(table, i)", "y", "float"))
    for sizes, indices in indices_for_all_sizes(CHAINS[name]):
        assert admits(report, sizes) == fit(indices, TABLE[0]), (sizes, str(report))


ROWS = {
    "grid": "u = Unsqueeze(rb, last)  zeros = Mul(r, zero)  a = Add(u, zeros)  k = Add(a, p)  c = Expand(r, BS)"
    "  ku = Unsqueeze(k, last)  cu = Unsqueeze(c, last)  i = Concat<axis=-1>(ku, cu)",
    "diagonal": "i = Concat<axis=1>(col, col)",
    "ramp": "step = Range(zero, two, one)  i = Add(col, step)",
}


@pytest.mark.parametrize("name", ROWS)
@pytest.mark.parametrize("use", ["y = GatherND(table, i)", "v = GatherND(table, i)  y = ScatterND(table, i, v)"])
def test_each_column_of_indices_meets_its_own_axis(name, use):
    report = checked(graph(f"{ROWS[name]} {use}", "y", "float"))
    for sizes, indices in indices_for_all_sizes(ROWS[name]):
        assert admits(report, sizes) == fit(indices, TABLE), (sizes, str(report))


@pytest.mark.parametrize(
    "use", ["y = GatherElements(table, col)", "v = Cast<to=1>(col)  y = ScatterElements(table, col, v)"]
)
def test_elements(use):
    assert printed(graph(use, "y", "float")) == ["s <= 7"]


STEPS = [
    *(f"{op}({{0}}, {other})" for op in ("Add", "Sub", "Mul", "Min", "Max") for other in ("two", "p", "back", "{0}")),
    *(f"{op}({{0}}, three)" for op in ("Div", "Mod", "Mod<fmod=1>")),
    *(f"{op}({{0}})" for op in ("Neg", "Abs", "Transpose")),
    *(f"Slice({{0}}, {bounds})" for bounds in ("second, far", "first, P", "last, before, last, last", "P, last, last")),
    *(f"Concat<axis={axis}>({{0}}, {{0}})" for axis in (0, -1)),
    "Sub(five, {0})",
    "Clip({0}, back, p)",
    "CumSum({0}, back)",
    "Reshape({0}, last)",
    "Unsqueeze({0}, first)",
]


@pytest.mark.parametrize("seed", range(4))
def test_random_chains_never_exclude_sizes_that_fit(seed):
    rng = random.Random(seed)
    limited = 0
    for _ in range(12):
        nodes = rng.choice(["v0 = Identity(r)", "v0 = Sub(col, rb)", "v0 = Expand(r, BS)", "v0 = Expand(p, BS)"])
        count = rng.randint(1, 4)
        nodes += "".join(f"  v{k + 1} = {rng.choice(STEPS).format(f'v{k}')}" for k in range(count))
        nodes += f"  i = Identity(v{count})"
        report = checked(graph(nodes + " y = Gather(table, i)", "y", "float"))
        limited += bool(report.requires)
        for sizes, indices in indices_for_all_sizes(nodes):
            if fit(indices, TABLE[0]) and (report.ok or indices.size):
                assert admits(report, sizes), (nodes, sizes, str(report))
    assert limited


def test_an_empty_batch_excuses_any_length():
    assert printed(graph("i = Expand(r, BS)  y = Gather(table, i)", "y", "float")) == ["s <= 7 or b == 0"]


def test_too_long_a_sequence_is_an_error_whatever_the_batch():
    (error,) = checked(graph("i = Expand(r, BS)  y = Gather(table, i)", "y", "float"), s=200).errors
    assert "the index 199 is out of range for axis 0 of size 7" in error.message
    assert error.message.endswith("work: s=7")


@pytest.mark.parametrize(
    "nodes",
    [
        "i = BitwiseAnd(r, three)",
        "i = Sign(r)",
        "big = Constant<value_int=4294967296>()  m = Mul(r, big)  i = Cast<to=6>(m)",
        """sum = ReduceSum<keepdims=0>(x)  c = Cast<to=9>(sum)
           i = If(c) <then_branch = yes () => (int64[] t) { t = Identity(r) },
                      else_branch = no () => (int64[] e) { e = Mul(r, zero) }>""",
        """i = Loop(five, , r) <body = trip (int64 n, bool go, int64[] v) => (bool on, int64[] w) {
               on = Identity(go)  w = Div(v, two) }>""",
    ],
    ids=["masked", "same_type", "wrapped_around", "joined", "carried"],
)
def test_what_is_not_followed_demands_nothing(nodes):
    assert admits(checked(graph(nodes + " y = Gather(table, i)", "y", "float")), {"b": 1, "s": 100, "p": 1})


def test_a_guarded_lookup_limits_only_its_branch():
    def model(x, table):
        length = x.shape[0]
        return table[ops.arange(length)] if length <= 200 else x

    assert printed(model, "f32[n]", "f32[200]") == []
    for length, runs in {150: True, 151: False, 201: True}.items():
        assert primir.check(model, "f32[n]", "f32[150]", dims={"n": length}, raise_on_error=False).ok == runs


def test_a_lookup_does_not_decide_a_later_test_while_tracing(capsys):
    def model(x, table):
        y = table[ops.arange(x.shape[0])]
        if x.shape[0] > 200:
            print("traced")
            y = -y
        return y

    assert [needed.condition for needed in primir.check(model, "f32[n]", "f32[200]").requires] == ["n <= 200"]
    assert "traced" in capsys.readouterr().out
