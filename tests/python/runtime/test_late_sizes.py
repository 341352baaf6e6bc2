"""Branches, loop bodies and what follows a size that depends on data are planned and fused like the rest."""

import numpy as np
import pytest

import primir
from tests.python.ops.oracles import runtime_session
from tests.python.runtime.cases import normal, ops_run, with_weights
from tests.python.runtime.compare import assert_same

LAYER = "p = MatMul({x}, w); a = Add(p, b); {y} = Relu(a)"
WEIGHTS = {"w": normal(8, 8), "b": normal(8)}


def assert_agrees(model, feeds):
    executable, session = primir.compile(model), runtime_session(model)
    for feed in feeds:
        assert_same(executable.run(feed), session.run(None, feed))
    return ops_run(executable, feeds[0])


def masked(*kept):
    return {"x": normal(len(kept), 8), "keep": np.array(kept, bool)}


def test_a_layer_after_a_selection_is_fused():
    body = "s = Compress<axis=0>(x, keep); " + LAYER.format(x="s", y="y")
    feeds = [masked(1, 0, 1), masked(1, 1, 1), masked(0, 0, 0), masked(0, 1, 1), masked(*[1] * 50), masked(1, 0, 1)]
    assert assert_agrees(with_weights("float[n,8] x, bool[n] keep", body, **WEIGHTS), feeds) == {
        "Compress": 1,
        "MatMul": 1,
    }


def test_a_size_is_found_even_if_only_the_size_is_used():
    body = "i = NonZero(keep); s = Shape(i); c = ConstantOfShape(s); y = Exp(c)"
    assert_agrees(with_weights("float[n,8] x, bool[n] keep", body), [masked(1, 0, 1), masked(0, 0, 1)])


def test_values_of_earlier_stages_survive_the_later_ones():
    stages = "; ".join(
        f"s{i} = Compress<axis=0>(h{i}, keep); e{i} = Tanh(s{i}); t{i} = ReduceSum(e{i}, [0]);"
        f"h{i + 1} = Add(h{i}, t{i})"
        for i in range(5)
    )
    model = with_weights("float[n,8] x, bool[n] keep", f"h0 = Sin(x); first = Cos(x); {stages}; y = Mul(h5, first)")
    assert_agrees(model, [masked(1, 0, 0, 0), masked(1, 1, 1, 1), masked(*[1, 0] * 20), masked(0, 1, 0, 0)])


def test_late_sizes_that_do_not_fit_are_an_error_and_leave_no_trace():
    body = "a = Compress<axis=0>(x, keep); b = Compress<axis=0>(x, other); y = Add(a, b)"
    model = with_weights("float[n,8] x, bool[n] keep, bool[n] other", body)
    executable = primir.compile(model)
    good = masked(1, 1, 0) | {"other": np.array([0, 1, 1], bool)}
    for _ in range(2):
        with pytest.raises(primir.ShapeError, match="Add"):
            executable.run(good | {"other": np.ones(3, bool)})
        assert_same(executable.run(good), runtime_session(model).run(None, good))


def test_a_later_condition_does_not_shape_an_earlier_node():
    """Only the last Reshape needs four rows at most, and it cannot say so before its own size is found."""
    body = """a = Compress<axis=0>(x, keep); head = Slice(a, [0], [4], [0]); e = Exp(head)
        b = Compress<axis=0>(x, other); both = Concat<axis=0>(a, b); y = Reshape(both, [4, 8])"""
    executable = primir.compile(with_weights("float[n,8] x, bool[n] keep, bool[n] other", body))
    with pytest.raises(primir.ShapeError, match="Reshape"):
        executable.run(masked(*[1] * 5000) | {"other": np.zeros(5000, bool)})


def test_branches_are_fused_with_the_weights_that_they_capture():
    body = f"""y = If(flag) <then_branch = yes () => (u) {{ {LAYER.format(x="x", y="u")} }},
        else_branch = no () => (v) {{ s = Compress<axis=0>(x, keep); v = MatMul(s, w) }}>"""
    model = with_weights("float[n,8] x, bool[n] keep, bool flag", body, ["y"], **WEIGHTS)
    feeds = [masked(*kept) | {"flag": np.array(flag)} for kept in ([1, 0], [1, 1, 1], [0, 1]) for flag in (True, False)]
    assert assert_agrees(model, feeds) == {"MatMul": 1}


def test_a_branch_takes_an_argument_in_any_layout():
    body = """t = Transpose(x); y = If(flag) <then_branch = yes () => (u) { f = Flatten<axis=0>(t); u = Exp(f) },
        else_branch = no () => (v) { v = Neg(t) }>"""
    model = with_weights("float[n,8] x, bool flag", body, ["y"])
    assert_agrees(model, [{"x": normal(3, 8), "flag": np.array(flag)} for flag in (True, False)])


def test_a_loop_whose_state_grows_and_whose_slices_follow_the_counter():
    body = f"""y = Loop(count, , x) <body = trip (int64 i, bool go, state) => (again, longer) {{
        again = Identity(go); first = Unsqueeze(i, [0]); rest = Slice(state, first, [1000], [0])
        {LAYER.format(x="rest", y="more")}; less = Tanh(more); longer = Concat<axis=0>(state, less) }}>"""
    model = with_weights("float[n,8] x, int64 count", body, ["y"], **WEIGHTS)
    assert_agrees(
        model, [{"x": normal(n, 8), "count": np.array(count)} for n, count in [(2, 4), (1, 0), (3, 2), (2, 4)]]
    )


@pytest.mark.parametrize("spread", [1, 30])
def test_suppression_of_many_boxes(spread):
    random = np.random.default_rng(0)
    corners = random.random((1, 900, 2), np.float32) * spread
    boxes = np.concatenate([corners, corners + random.random((1, 900, 2), np.float32) ** 4 * 3], 2)
    body = "y = NonMaxSuppression(boxes, scores, [500], [0.25], [0.125])"
    model = with_weights("float[1,n,4] boxes, float[1,2,n] scores", body)
    assert_agrees(model, [{"boxes": boxes, "scores": random.random((1, 2, 900), np.float32)}])
