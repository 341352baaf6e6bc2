"""Loop and Scan: their types, requirements, results and exports, against ONNX Runtime."""

import numpy as np
import onnx
import pytest

import primir
from benchmarks.corpus import evaluate
from tests.python.formats.models import diagnostics, output_shapes, parse, run, stated_types

INPUTS = "float[n, 3] x, float[m, 3] z"
SETUP = """zero = Constant <value_int = 0> ()  one = Constant <value_int = 1> ()  two = Constant <value_int = 2> ()
    three = Constant <value_int = 3> ()  many = Constant <value_int = 100> ()  first = Constant <value_ints = [0]> ()
    endless = Constant <value_int = 9223372036854775807> ()  nought = Constant <value_float = 0.0> ()
    yes = Constant <value = bool {1}> ()  no = Constant <value = bool {0}> ()
    x_shape = Shape(x)  n = Gather(x_shape, zero)  z_shape = Shape(z)  m = Gather(z_shape, zero)"""
SIZES = [{"n": n, "m": m} for n in (0, 1, 2, 5) for m in (0, 1, 2, 6)]
KEEP = "again = Identity(c)"
GROW = "next = Concat <axis = 0> (s, z)"


def model_of(nodes, outputs="y", inputs=INPUTS, opset=18):
    return parse(f"({inputs}) => ({outputs}) {{ {SETUP} {nodes} }}", opset)


def loop(operands, body, results="y", gives="next", state="s"):
    """`i` counts the trips, `c` is the condition and `again` the next one."""
    inputs = ", ".join(filter(None, ["int64 i", "bool c", state]))
    return f"{results} = Loop <body = step ({inputs}) => (bool again, {gives}) {{ {body} }}> ({operands})"


def feed(n, m):
    rng = np.random.default_rng([n, m])
    return {"x": rng.uniform(1, 2, (n, 3)).astype(np.float32), "z": rng.uniform(1, 2, (m, 3)).astype(np.float32)}


def accepts(report, sizes):
    return all(evaluate(needed.condition, sizes) for needed in report.requires)


def compare(model, tmp_path, sizes=SIZES):
    """Requirements, shapes, values and rewritten files agree with ONNX Runtime."""
    report = primir.check(model)
    assert not report.diagnostics
    executables = [primir.compile(model, threads=1), primir.compile(model, threads=1, debug=True)]
    primir.export(model, file_name=str(tmp_path / "again.onnx"), file_format="ONNX", opset=18)
    rewritten = [onnx.load(tmp_path / "again.onnx"), primir.onnx.infer_shapes(model)]
    for binding in sizes:
        inputs = feed(**binding)
        try:
            expected = run(model, **inputs)
        except Exception:  # ONNX Runtime's errors have no common base.
            assert not accepts(report, binding), binding
            with pytest.raises(primir.ShapeError):
                executables[0].run(inputs)
            continue
        assert accepts(report, binding), binding
        bound = primir.check(model, dims=binding)
        results = [executable.run(inputs) for executable in executables]
        for position, want in enumerate(expected):
            got = [result[position] for result in results]
            for shape in (report.outputs[position].shape, bound.outputs[position].shape):
                for size, real in zip(shape, got[0].shape, strict=True) if shape is not None else ():
                    assert "unk" in str(size) or evaluate(size, binding) == real, (binding, shape)
            # Without a trip, ONNX Runtime does not know the sizes of an item.
            if want.size == 0 and want.shape[0] == 0:
                assert [value.shape[0] for value in got] == [0, 0]
                continue
            for value in got + [run(other, **inputs)[position] for other in rewritten if binding == sizes[-1]]:
                np.testing.assert_allclose(value, want, rtol=1e-5, strict=True)
    return report


def shapes_of(report):
    """With `?` for each size that depends on data."""
    return [
        None if output.shape is None else tuple("?" if "unk" in str(size) else size for size in output.shape)
        for output in report.outputs
    ]


ROW = "row = Gather(x, i)"
LOOPS = {
    "unrolled": (loop("three, yes, x", f"{KEEP} {GROW}"), [("n + 3*m", 3)]),
    "unrolled doubling": (loop("three, yes, x", f"{KEEP} next = Concat <axis = 0> (s, s)"), [("8*n", 3)]),
    "long": (loop("many, yes, x", f"{KEEP} {GROW}"), [("n + 100*m", 3)]),
    "symbolic": (loop("n, yes, x", f"{KEEP} {GROW}"), [("n*m + n", 3)]),
    "for": (loop('n, "", x', f"{KEEP} {GROW}"), [("n*m + n", 3)]),
    "doubling": (loop("m, yes, x", f"{KEEP} next = Concat <axis = 0> (s, s)"), [("?", 3)]),
    "no trip": (loop("zero, yes, x", f"{KEEP} {GROW}"), [("n", 3)]),
    "not started": (loop("three, no, x", f"{KEEP} {GROW}"), [("n", 3)]),
    "negative count": ("k = Sub(n, two)" + loop("k, yes, x", f"{KEEP} {GROW}"), [("n + m*max(n - 2, 0)", 3)]),
    "one trip": (loop('"", yes, x', f"again = Not(c) {GROW}"), [("n + m", 3)]),
    "decided condition": (loop('"", yes, x', f"again = Less(i, two) {GROW}"), [("n + 3*m", 3)]),
    "while": (
        "go = Less(zero, n)"
        + loop("endless, go, zero, x", f"k2 = Add(k, one) again = Less(k2, n) {GROW}", "count, y", "k2, next", "k, s"),
        [("n*m + n", 3)],
    ),
    "while in steps of two": (
        "go = LessOrEqual(one, n)"
        + loop('"", go, one', "next = Add(s, two) again = LessOrEqual(next, n) item = Neg(z)", "k, y", "next, item"),
        [("(n + 1)//2", "m", 3)],
    ),
    "stopped by data": (
        loop("n, yes, x", f"{GROW} sum = ReduceSum <keepdims = 0> (s) k = Cast <to = 7> (sum) again = Less(k, many)"),
        [("?", 3)],
    ),
    "rows": (loop("n, yes", f"{KEEP} {ROW}", gives="row", state=""), [("n", 3)]),
    "rows of another": (loop("m, yes", f"{KEEP} {ROW}", gives="row", state=""), [("m", 3)]),
    "sum from a scalar": (
        "k = Add(n, one)" + loop("k, yes, nought", f"{KEEP} next = Add(s, z)"),
        [("m", 3)],
    ),
    "sum from a scalar, perhaps without a trip": (loop("n, yes, nought", f"{KEEP} next = Add(s, z)"), [None]),
    "counted size": (
        loop("n, yes, m", f"{KEEP} next = Add(s, two)", "k") + "y = Range(zero, k, one)",
        [("2*n + m",)],
    ),
    "stacked sizes": (
        loop("two, yes", f"{KEEP} size = Add(i, n)", "sizes", "size", "") + "y = Expand(nought, sizes)",
        [("n", "n + 1")],
    ),
    "growing item": (loop("n, yes, x", f"{KEEP} {GROW} item = Neg(s)", "k, y", "next, item"), [("n", "n", 3)]),
    "nested": (
        loop(
            "n, yes, x",
            f"""{KEEP} next = Loop <body = inner (int64 j, bool d, t) => (bool e, longer) {{
                e = Identity(d)  longer = Concat <axis = 0> (t, x) }}> (m, yes, s)""",
        ),
        [("n*n*m + n", 3)],
    ),
    "branch on the trip": (
        loop(
            "n, yes, x",
            f"""{KEEP} starts = Equal(i, zero) next = If <then_branch = a () => (u) {{ u = Neg(s) }},
                else_branch = b () => (v) {{ v = Add(s, x) }}> (starts)""",
        ),
        [("n", 3)],
    ),
    "scalars declared as lists": (
        """y = Loop <body = step (int64[1] i, bool c) => (bool again, item) {
            again = Identity(c)  item = Gather(x, i) }> (n, yes)""",
        [("n", 1, 3)],
    ),
}


@pytest.mark.parametrize(("nodes", "shapes"), LOOPS.values(), ids=LOOPS)
def test_a_loop(nodes, shapes, tmp_path):
    found = shapes_of(compare(model_of(nodes), tmp_path))
    spread = [
        None if shape is None else [size if size == "?" else evaluate(size, {"n": 11, "m": 7}) for size in shape]
        for shape in found + shapes
    ]
    assert spread[: len(found)] == spread[len(found) :], found


@pytest.mark.parametrize(
    ("nodes", "needs"),
    [
        (LOOPS["rows"][0], []),
        (LOOPS["rows of another"][0], ["n >= m"]),
        (loop("three, yes", f"{KEEP} {ROW}", gives="row", state=""), ["n >= 3"]),
        (loop("n, yes", f"{KEEP} row = Gather(z, three)", gives="row", state=""), ["n == 0 or m >= 4"]),
    ],
    ids=["own rows", "other rows", "unrolled", "only if entered"],
)
def test_what_a_body_requires(nodes, needs):
    report = primir.check(model_of(nodes))
    assert [(needed.where, needed.op) for needed in report.requires] == [("row", "Gather")] * len(needs)
    for sizes in SIZES:
        assert accepts(report, sizes) == all(evaluate(condition, sizes) for condition in needs)


def test_a_trip_count_without_a_condition_ignores_that_of_the_body():
    """ONNX Runtime obeys it, against the specification, so the inferred size allows for both."""
    model = model_of(loop('three, "", x', f"again = Not(c) {GROW}"))
    assert shapes_of(primir.check(model)) == [("?", 3)]
    assert primir.compile(model).run(feed(1, 2))[0].shape == (7, 3)


def test_inner_values_are_annotated_for_any_trip():
    annotated = primir.onnx.infer_shapes(model_of(LOOPS["unrolled"][0]))
    types = stated_types(annotated.graph.node[-1].attribute[0].g)
    (before, _), (after, columns) = types["s"][1], types["next"][1]
    [counter] = set(compile(before, "", "eval").co_names) - {"n", "m"}
    sizes = {"n": 5, "m": 2, counter: 1}
    assert (evaluate(before, sizes), evaluate(after, sizes), columns) == (7, 9, 3)
    assert types["i"] == ("int64", [])


@pytest.mark.parametrize(
    ("nodes", "where", "says"),
    [
        (loop("n, yes, x", f"{KEEP} next = Cast <to = 7> (s)"), "y", "keep its dtype"),
        (loop("n, yes, x", f"again = Less(x_shape, i) {GROW}"), "y", "must have one element"),
        (loop("nought, yes, x", f"{KEEP} {GROW}"), "y", "limit"),
        (loop("n, yes, x, z", f"{KEEP} {GROW}"), "y", "body must have 4 inputs"),
        (loop('"", yes, x', f"{KEEP} {GROW}"), "y", "never ends"),
        (loop("n, yes, x", f"{KEEP} next = Gather <axis = 1> (s, three)"), "next", "out of range"),
        (loop("three, yes, x", f"{KEEP} next = ReduceSum <keepdims = 0> (s, first)"), "next", "on trip 3"),
        (loop("two, yes", f"{KEEP} item = Range(zero, i, one)", gives="item", state=""), "y", "one shape on all trips"),
    ],
)
def test_a_faulty_loop_is_reported_once(nodes, where, says):
    [error] = primir.check(model_of(nodes), raise_on_error=False).errors
    assert error.where == where
    assert says in error.message


def test_a_faulty_body_that_sizes_can_avoid_only_limits_them():
    model = model_of("k = Sub(n, two)" + loop("k, yes, x", f"{KEEP} next = Gather <axis = 1> (s, three)"))
    assert diagnostics(model) == [("warning", "next")]
    assert [needed.condition for needed in primir.check(model).requires] == ["n <= 2"]
    assert diagnostics(model, n=2) == []
    assert diagnostics(model, n=3) == [("error", "next")]
    inputs = feed(2, 1)
    np.testing.assert_array_equal(primir.compile(model).run(inputs)[0], inputs["x"])


def test_an_unknown_op_in_a_body_is_counted_once():
    [warning] = primir.check(model_of(loop("three, yes, x", f"{KEEP} next = custom.Step(s)"))).diagnostics
    assert "its results are unknown" in warning.message


def test_a_deep_nest_of_loops_takes_a_bounded_number_of_passes():
    nodes = "v0 = Concat <axis = 0> (s0, z)"
    for level in range(25):
        inputs = f"int64 i{level}, bool c{level}, s{level}"
        body = f"b ({inputs}) => (c{level}, v{level}) {{ {nodes} }}"
        nodes = f"v{level + 1} = Loop <body = {body}> (three, yes, s{level + 1})"
    report = primir.check(model_of(f"s25 = Identity(x) {nodes}", "v25"))
    assert not report.diagnostics and report.outputs[0].dtype == "float32"


def scan(operands, attributes, body, results="y, w", inputs="s, a", gives="next, item"):
    return f"{results} = Scan <{attributes}, body = step ({inputs}) => ({gives}) {{ {body} }}> ({operands})"


START = "start = ReduceSum <keepdims = 0> (z, first)"
RUNNING = "next = Add(s, a) item = Mul(next, a)"
FILLED = [sizes for sizes in SIZES if sizes["n"] and sizes["m"]]
SCANS = {
    "plain": (START + scan("start, x", "num_scan_inputs = 1", RUNNING), [(3,), ("n", 3)]),
    "backwards": (
        START + scan("start, x", "num_scan_inputs = 1, scan_input_directions = [1], scan_output_axes = [-1]", RUNNING),
        [(3,), (3, "n")],
    ),
    "columns": (
        scan(
            "x, z",
            "num_scan_inputs = 2, scan_input_axes = [1, -1],scan_output_directions = [1, 0], scan_output_axes = [1, 0]",
            "next = Concat <axis = 0> (s, a) item = Neg(a)",
        ),
        [("m + n", 3), (3, "m")],
    ),
    "zipped": (scan("x, z", "num_scan_inputs = 2", RUNNING), [("n", 3), ("n", 3)]),
    "sizes": (
        scan("one, x_shape", "num_scan_inputs = 1", "next = Mul(s, a) item = Identity(next)", "k, sizes")
        + "y = Range(zero, k, one) w = Expand(nought, sizes)",
        [("3*n",), ("n", "3*n")],
    ),
}


@pytest.mark.parametrize(("nodes", "shapes"), SCANS.values(), ids=SCANS)
def test_a_scan(nodes, shapes, tmp_path):
    assert shapes_of(compare(model_of(nodes, "y, w"), tmp_path, FILLED)) == shapes


@pytest.mark.parametrize("dims", [{}, {"n": 0}])
def test_a_scan_of_nothing_keeps_its_state(dims):
    inputs = feed(0, 2)
    state, items = primir.compile(model_of(SCANS["backwards"][0], "y, w"), dims=dims).run(inputs)
    np.testing.assert_allclose(state, inputs["z"].sum(0))
    assert items.shape == (3, 0)


@pytest.mark.parametrize("lengths", ['""', "lengths"])
@pytest.mark.parametrize("direction", [0, 1])
def test_a_scan_of_opset_8_takes_a_batch(lengths, direction):
    nodes = scan(
        f"{lengths}, start, x",
        f"num_scan_inputs = 1, directions = [{direction}]",
        "next = Add(s, a) item = Mul(next, k)",
        inputs="float[2] s, float[2] a",
        gives="float[2] next, float[2] item",
    )
    model = parse(f"(float[b, 2] start, float[b, t, 2] x, int64[b] lengths, float k) => (y, w) {{ {nodes} }}", 8)
    assert output_shapes(model) == [("b", 2), ("b", "t", 2)]
    values = np.random.default_rng(0).normal(size=(3, 5, 2)).astype(np.float32)
    inputs = {"start": values[:, 0].copy(), "x": values, "lengths": np.array([5, 2, 1]), "k": np.array(2, np.float32)}
    for got, want in zip(primir.compile(model).run(inputs), run(model, **inputs), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-5, strict=True)


@pytest.mark.parametrize(
    ("attributes", "body", "says"),
    [
        ("num_scan_inputs = 3", RUNNING, "num_scan_inputs is 3"),
        ("num_scan_inputs = 1, scan_input_axes = [2]", RUNNING, "axis 2 is out of range"),
        ("num_scan_inputs = 1, scan_output_axes = [0, 0]", RUNNING, "one entry for each"),
        ("num_scan_inputs = 1, scan_input_directions = [2]", RUNNING, "0 or 1"),
        ("num_scan_inputs = 1, directions = [0]", RUNNING, "no attribute called 'directions'"),
        ("num_scan_inputs = 1", "next = Concat <axis = 0> (s, a) item = Neg(a)", "keep its shape"),
    ],
)
def test_a_faulty_scan(attributes, body, says):
    with pytest.raises(primir.ShapeError, match=f"Scan 'y'.*{says}"):
        primir.check(model_of(START + scan("start, x", attributes, body), "y, w"))


def collect(count, body, start="SequenceEmpty <dtype = 1> ()", join="axis = 0"):
    """Appends each trip's `item` to a sequence, and joins that."""
    steps = loop(f"{count}, yes, start", f"{KEEP} {body} next = SequenceInsert(s, item)", "all")
    return f"start = {start} {steps} y = ConcatFromSequence <{join}> (all)"


PREFIX = "end = Unsqueeze(i, first) item = Slice(x, first, end)"
MAP = """all = SequenceMap <body = each (float[] a, float[] b) => (float[] r) {{ r = {} }}> ({})
    y = ConcatFromSequence <axis = 0> (all)"""
CHUNKS = "parts = SplitToSequence(x, two)"
SEQUENCES = {
    "appended": (collect("n", "item = Neg(z)"), ("m*n", 3)),
    "stacked": (collect("n", "item = Gather(x, i)", join="axis = 1, new_axis = 1"), (3, "n")),
    "after another": (collect("n", "item = Neg(z)", "SequenceConstruct(x)"), ("m*n + n", 3)),
    "unrolled": (collect("three", PREFIX), ("min(n, 1) + min(n, 2)", 3)),
    "of growing sizes": (collect("n", PREFIX), ("?", 3)),
    "read": (
        "parts = SplitToSequence <keepdims = 0> (x) count = SequenceLength(parts)"
        + loop("count, yes", f"{KEEP} item = SequenceAt(parts, i)", gives="item", state=""),
        ("n", 3),
    ),
    "mapped one by one": (
        "pair = SequenceConstruct(x, z)" + MAP.format("Concat <axis = 0> (a, b)", "pair, x"),
        ("3*n + m", 3),
    ),
    "mapped chunks": (CHUNKS + MAP.format("Mul(a, b)", "parts, nought"), ("n", 3)),
    "mapped together": (CHUNKS + MAP.format("Concat <axis = 0> (a, b)", "parts, parts"), ("?", 3)),
}


@pytest.mark.parametrize(("nodes", "shape"), SEQUENCES.values(), ids=SEQUENCES)
def test_a_loop_over_sequences(nodes, shape):
    model = model_of(nodes)
    report = primir.check(model)
    assert not report.diagnostics
    [found] = shapes_of(report)
    executable = primir.compile(model, threads=1)
    for sizes in FILLED:
        inputs = feed(**sizes)
        [expected] = run(model, **inputs)
        assert accepts(report, sizes)
        np.testing.assert_array_equal(executable.run(inputs)[0], expected, strict=True)
        for size, stated, real in zip(found, shape, expected.shape, strict=True):
            assert size == stated == "?" or evaluate(size, sizes) == evaluate(stated, sizes) == real
