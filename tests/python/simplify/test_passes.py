"""What each pass does and leaves alone. ONNX Runtime runs both forms, with each dynamic axis a size of its own."""

import itertools

import numpy as np
import onnx
import pytest

from primir.onnx import simplify
from tests.python.differential.judge import REFUSALS
from tests.python.ops.models import branches, make_model
from tests.python.ops.oracles import runtime_session


def operators(graph):
    return " ".join(node.op_type for node in graph.node if node.op_type != "Constant")


def feeds(model):
    random = np.random.default_rng(0)
    types = {value.name: value.type.tensor_type for value in model.graph.input}
    dynamic = sum(not dim.HasField("dim_value") for kind in types.values() for dim in kind.shape.dim)
    for sizes in map(iter, itertools.product((0, 1, 2, 5), repeat=dynamic)):
        yield {
            name: np.asarray(
                random.standard_normal([dim.dim_value or next(sizes) for dim in kind.shape.dim]) * 2
            ).astype(onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type))
            for name, kind in types.items()
        }


def checked(model, **options):
    result = simplify(model, **options)
    before, after = runtime_session(model), runtime_session(result)
    runs = 0
    for feed in feeds(model):
        try:
            wanted = before.run(None, feed)
        except REFUSALS:
            continue
        runs += 1
        for want, got in zip(wanted, after.run(None, feed), strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5, strict=True)
    assert runs
    assert (result.graph.input, result.graph.output) == (model.graph.input, model.graph.output)
    assert simplify(result, **options) == result
    return result


SECOND = "s = Shape(x); b = Slice(s, [1], [2]);"
SIZES = SECOND + "a = Slice(s, [0], [1]);"
KERNEL = "[[[1.0, 2.0]], [[3.0, -1.0]]]"
NORM = """m = ReduceMean<axes=[-1]>(x); d = Sub(x, m); p = Pow(d, 2.0); v = ReduceMean<axes=[-1]>(p); e = Add(v, 0.01)
    r = Sqrt(e); q = Div(d, r); g = Mul(q, [1.0, 2.0, 3.0]); y = Add(g, [0.5, 0.0, 1.0])"""
RMS = """p = Pow(x, 2.0); v = ReduceMean(p, [-1]); e = Add(v, 0.01); r = Sqrt(e); i = Reciprocal(r); q = Mul(x, i)
    y = Mul([1.0, 2.0, 3.0], q)"""
GELU = "d = Div(x, 1.4142135); e = Erf(d); a = Add(e, 1.0); m = Mul(x, a); y = Mul(m, 0.5)"
CHOICE = branches("r1 = Relu(x)", "r0 = Neg(x)")

CASES = {
    "constants": ("float[n] x", "a = Sqrt([4.0]); b = Neg(a); y = Add(x, b)", "Add"),
    "a constant that would be large": ("float[1] x", "a = Expand(1.5, [9000]); y = Add(x, a)", "Expand Add"),
    "quantised weights": ("float[n] x", "w = DequantizeLinear(int8:[3], 0.5); y = Add(x, w)", "DequantizeLinear Add"),
    "a cast that is undefined": ("int64[n] x", "a = Log(-1.0); c = Cast<to=7>(a); y = Add(x, c)", "Cast Add"),
    "an empty window": ("float[n] x", "s = Size(x); z = Sub(s, s); y = HannWindow(z)", "Size Sub HannWindow"),
    "repeats": ("float[n] x", "a = Add(x, 2.0); b = Add(x, 2.0); y = Mul(a, b)", "Add Mul"),
    "copied sizes": ("float[n,m,6] x", SIZES + "t = Concat<axis=0>(a, b, [2, 3]); y = Reshape(x, t)", "Reshape"),
    "a derived size": (
        "float[n,m,6] x",
        SIZES + "p = Mul(a, b); t = Concat<axis=0>(p, [6]); y = Reshape(x, t)",
        "Reshape",
    ),
    "no -1 beside a size that may be 0": (
        "float[n,m,6] x",
        SIZES + "p = Mul(b, [6]); t = Concat<axis=0>(a, p); y = Reshape<allowzero=1>(x, t)",
        "Shape Shape Mul Concat Reshape",
    ),
    "one name for two axes": ("float[n] x, float[n] z", "s = Shape(z); y = Expand(x, s)", "Shape Expand"),
    "sizes that the graph makes equal": (
        "float[n,2] x, float[2,m] z",
        "p = MatMul(z, x); s = Shape(x); e = Expand(x, s); y = MatMul(p, z); w = Relu(e)",
        "MatMul MatMul Relu",
    ),
    "a slice to the end": ("float[n,m] x", SECOND + "y = Slice(x, [1], b, [1])", "Slice"),
    "a slice of everything": ("float[n] x", "a = Slice(x, [0], [9223372036854775807]); y = Relu(a)", "Relu"),
    "a slice of nearly everything": ("float[n] x", "a = Slice(x, [0], [1000000000]); y = Relu(a)", "Slice Relu"),
    "a reversal": ("float[n] x", "a = Slice(x, [-1], [-9223372036854775807], [0], [-1]); y = Relu(a)", "Slice Relu"),
    "slices of two axes": ("float[n,m] x", "a = Slice(x, [1], [3], [0]); y = Slice(a, [0], [-1], [1])", "Slice"),
    "slices that divide an axis": (
        "float[n,4] x",
        "y = Slice(x, [1], [9], [1]); z = Slice(x, [0], [1], [-1])",
        "Split",
    ),
    "transposes": ("float[n,m,2] x", "a = Transpose<perm=[1,2,0]>(x); y = Transpose<perm=[0,2,1]>(a)", "Transpose"),
    "concatenations": ("float[n,m] x", "a = Concat<axis=1>(x, x); r = Neg(x); y = Concat<axis=-1>(r, a)", "Neg Concat"),
    "concatenations along two axes": (
        "float[2,2] x",
        "a = Concat<axis=1>(x, x); b = Concat<axis=1>(x, x); y = Concat<axis=0>(a, b)",
        "Concat Concat",
    ),
    "reshapes": ("float[n,m] x", "a = Unsqueeze(x, [0]); y = Unsqueeze(a, [2])", "Unsqueeze"),
    "neutral operands": ("float[n] x", "a = Mul(1.0, x); b = Sub(a, 0.0); c = Cast<to=1>(b); y = Relu(c)", "Relu"),
    "the sign of zero": ("float[n] x", "a = Add(x, 0.0); y = Relu(a)", "Add Relu"),
    "a neutral operand that broadcasts": ("float[n] x", "a = Mul(x, [[1.0]]); y = Relu(a)", "Mul Relu"),
    "a branch that sizes decide": ("float[n,3] x", SECOND + f"c = Equal(b, [3]); y = If{CHOICE}(c)", "Relu"),
    "a branch that they do not": (
        "float[n] x",
        f"s = Shape(x); c = Equal(s, [1]); y = If{CHOICE}(c)",
        "Shape Equal If",
    ),
    "a batch norm and a padding": (
        "float[n,1,4] x",
        f"""p = Pad(x, [0, 0, 1, 0, 0, 2]); c = Conv<pads=[1,0]>(p, {KERNEL}, [1.0, 2.0])
        y = BatchNormalization(c, [2.0, -1.0], [0.5, 0.25], [1.0, 3.0], [4.0, 0.5])""",
        "Conv",
    ),
    "a scale and a bias after a convolution": (
        "float[n,1,4] x",
        f"""c = Conv(x, {KERNEL}); m = Mul([[2.0], [-3.0]], c); a = Add(m, [[[0.5], [1.5]]]); b = Neg(a)
        y = Add(b, 4.0)""",
        "Conv",
    ),
    "a bias along another axis": ("float[n,1,3] x", f"c = Conv(x, {KERNEL}); y = Add(c, [1.0, 2.0])", "Conv Add"),
    "a scale of a higher rank": ("float[n,1,3] x", f"c = Conv(x, {KERNEL}); y = Mul(c, [[[[2.0]]]])", "Conv Mul"),
    "a scale that adds channels": (
        "float[n,1,3] x",
        "c = Conv(x, [[[1.0, 2.0]]]); y = Mul(c, [[2.0], [3.0]])",
        "Conv Mul",
    ),
    "a batch norm after a transposed convolution": (
        "float[n,4,3] x",
        f"""c = ConvTranspose<group=2>(x, {(np.arange(16.0).reshape(4, 2, 2) - 5).tolist()})
        y = BatchNormalization(c, [2.0, -1.0, 3.0, 0.5], [0.5, 0.25, 0.0, 1.0], [1.0, 3.0, 2.0, 0.0],
                               [4.0, 0.5, 1.0, 2.0])""",
        "ConvTranspose",
    ),
    "a cast there and back": ("float[n] x", "a = Cast<to=11>(x); b = Cast<to=1>(a); y = Relu(b)", "Relu"),
    "a cast by way of a wider type": ("int8[n] x", "a = Cast<to=7>(x); y = Cast<to=1>(a)", "Cast"),
    "a cast that truncates": ("float[n] x", "a = Cast<to=6>(x); y = Cast<to=1>(a)", "Cast Cast"),
    "a cast that loses the sign": ("int8[n] x", "a = Cast<to=13>(x); y = Cast<to=1>(a)", "Cast Cast"),
    "a cast that rounds": ("int32[n] x", "a = Cast<to=1>(x); y = Cast<to=6>(a)", "Cast Cast"),
    "weights that a cast dequantises": (
        "float[n,128] x",
        f"w = Cast<to=1>(int8:{list(range(128))}); s = Mul(w, 0.5); y = Add(x, s)",
        "Cast Mul Add",
    ),
    "a pool that is wider than its input": (
        "float[n,1,1] x",
        "p = MaxPool<kernel_shape=[2], strides=[2]>(x); s = Shape<start=2>(p); y = Neg(s)",
        "MaxPool Shape Neg",
    ),
    "a pool that may be wider than its input": (
        "float[1,1,n] x",
        """p = MaxPool<kernel_shape=[2], strides=[2]>(x); a = Shape<start=2>(p); s = Shape<start=2>(x)
        b = Div(s, [2]); y = Concat<axis=0>(a, b)""",
        "MaxPool Shape Shape Div Concat",
    ),
    "a transposed convolution that leaves gaps": (
        "float[n,1,3] x",
        'c = ConvTranspose<strides=[3], auto_pad="SAME_UPPER">(x, [[[1.0]]]); y = Shape<start=2>(c)',
        "ConvTranspose Shape",
    ),
    "a -1 beside a batch that may be empty": (
        "float[n,4,6] x",
        "s = Shape<end=1>(x); t = Concat<axis=0>(s, [-1, 2, 3]); y = Reshape<allowzero=1>(x, t)",
        "Reshape",
    ),
    "a -1 that does not rule out an empty batch": (
        "float[n,4] x",
        f"""s = Shape<end=1>(x); t = Concat<axis=0>(s, [-1, 2]); w = Reshape<allowzero=1>(x, t)
        c = Equal(s, [0]); y = If{branches("r1 = Size(s)", "r0 = Size(x)")}(c)""",
        "Shape Reshape Equal If",
    ),
    "a pool that ONNX Runtime rounds up": (
        "float[n,1,5] x",
        'p = MaxPool<kernel_shape=[2], strides=[2], auto_pad="VALID", ceil_mode=1>(x); y = Shape<start=2>(p)',
        "MaxPool Shape",
    ),
    "one weight under two batch norms": (
        "float[n,1,4] x",
        f"""w = Neg({KERNEL}); a = Conv(x, w); b = Conv<strides=[2]>(x, w)
        y = BatchNormalization(a, [2.0, -1.0], [0.5, 0.25], [1.0, 3.0], [4.0, 0.5])
        z = BatchNormalization(b, [3.0, 1.0], [0.0, 1.0], [2.0, 0.5], [1.0, 2.0])""",
        "Conv Conv BatchNormalization BatchNormalization",
    ),
    "a quantised activation": (
        "float[n] x",
        "q = QuantizeLinear(x, 0.25, uint8:4); r = DequantizeLinear(q, 0.25, uint8:4); y = Identity(r)",
        "QuantizeLinear DequantizeLinear",
    ),
    "a 0 that copies from a reshaped operand": (
        "float[n,6,2] x",
        "a = Reshape(x, [-1, 4]); y = Reshape(a, [0, 2, 2])",
        "Reshape",
    ),
    "outputs that equal an input or each other": (
        "float[n] x",
        "a = Identity(x); same = Identity(a); y = Relu(a); z = Relu(x)",
        "Identity Relu Identity",
    ),
    "a padding with ones": (
        "float[n,1,4] x",
        f"p = Pad(x, [0, 0, 1, 0, 0, 2], 1.0); y = Conv(p, {KERNEL})",
        "Pad Conv",
    ),
    "a product with a bias": ("float[n,2] x", "p = MatMul(x, [[1.0], [2.0]]); y = Add([3.0], p)", "Gemm"),
    "a negated choice": ("float[n] x", "c = Less(x, 0.5); d = Not(c); y = Where(d, x, 7.0)", "Less Where"),
    "hard swish": ("float[n] x", "g = HardSigmoid<alpha=0.16666667>(x); y = Mul(g, x)", "HardSwish"),
    "a root mean square": ("float[n,3] x", RMS, "RMSNormalization"),
}


@pytest.mark.parametrize("name", CASES)
def test_what_is_left(name):
    inputs, body, left = CASES[name]
    assert operators(checked(make_model(inputs, body)).graph) == left


@pytest.mark.parametrize(("body", "opset", "op"), [(NORM, 17, "LayerNormalization"), (GELU, 20, "Gelu")])
def test_an_operator_is_used_only_if_the_opset_has_it(body, opset, op):
    assert operators(checked(make_model("float[n,3] x", body, opset)).graph) == op
    earlier = make_model("float[n,3] x", body, opset - 1)
    assert operators(checked(earlier).graph) == operators(earlier.graph)


@pytest.mark.parametrize(("count", "left"), [(3, 0), (100, 100)])
def test_many_small_constants_do_not_add_up_to_a_large_file(count, left):
    fills = "; ".join(f"a{i} = Expand({i}.5, [1000])" for i in range(count))
    result = checked(make_model("float[1] x", f"{fills}; y = Sum(x, {', '.join(f'a{i}' for i in range(count))})"))
    assert operators(result.graph).count("Expand") == left
    assert result.ByteSize() < 20_000


def test_a_faulty_branch_does_not_keep_the_result_from_loading():
    choice = branches("r1 = Relu(x)", "t = Abs([5, 7]); w = Reshape(x, t); r0 = MatMul(w, [[1.0], [2.0]])")
    checked(make_model("float[2,2] x, bool c", f"d = Or(c, True); y = If{choice}(d)"), skip=["branches"])
    checked(make_model("float[2,2] x, float c", f"d = Less(c, 100.0); y = If{choice}(d)"))


def test_the_body_of_a_sequence_map_is_simplified():
    body = "<body = each (float[m] v) => (float[m] r) { k = Sqrt(4.0)  r = Mul(v, k) }>"
    model = make_model("float[n] x", f"s = SequenceConstruct(x, x); t = SequenceMap{body}(s); y = SequenceAt(t, 1)")
    assert operators(checked(model).graph.node[1].attribute[0].g) == "Mul"


def test_labels_count_only_when_trusted():
    model = make_model("float[n] x, float[n] z", "s = Shape(z); e = Expand(x, s); y = Relu(e)")
    assert operators(simplify(model, trust_labels=True).graph) == "Relu"


def test_branches_are_simplified_with_outer_constants():
    choice = branches("a = Neg(k); b = Identity(x); r1 = Add(b, a)", "r0 = Identity(x)")
    result = checked(make_model("float[n] x, bool c", f"k = Sqrt([4.0]); y = If{choice}(c)"))
    assert [operators(attribute.g) for attribute in result.graph.node[0].attribute] == ["Add", "Identity"]


def test_taken_branches_may_use_the_same_names():
    choice = branches("a = Exp(x); r1 = Relu(a)", "r0 = Neg(x)")
    other = branches("a = Sin(x); r1 = Abs(a)", "r0 = Neg(x)")
    model = make_model("float[n] x", f"y = If{choice}(True); z = If{other}(True)")
    assert operators(checked(model).graph) == "Exp Relu Sin Abs"


def test_unknown_and_random_operators_stay():
    body = "i = Identity(x); a = test.Op(i); b = test.Op(i); c = RandomNormalLike(x); d = RandomNormalLike(x)"
    model = make_model("float[n] x", body + "; y = Sum(a, b, c, d)")
    assert operators(simplify(model).graph) == "Op Op RandomNormalLike RandomNormalLike Sum"


def test_a_default_is_no_constant():
    model = make_model("float[n] x, float[1] k = {1.0}", "a = Neg(k); b = Mul(x, k); y = Add(a, b)")
    assert operators(checked(model).graph) == "Neg Mul Add"


def test_an_early_format_gets_no_initializer_that_is_no_input():
    model = onnx.parser.parse_model("""<ir_version: 3, opset_import: ["": 9]>
        main (float[n] x, float[1] k = {4.0}) => (float[n] y) { a = Sqrt(k)  y = Add(x, a) }""")
    result = simplify(model)
    onnx.checker.check_model(result, full_check=True)
    assert operators(result.graph) == "Add"
    assert runtime_session(result).run(None, {"x": np.ones(1, np.float32)}) == [3]


@pytest.mark.parametrize("version", [3, 7])
def test_an_early_opset_gets_no_constant_node_of_integers(version):
    model = onnx.parser.parse_model(f"""<ir_version: {version}, opset_import: ["": 8]>
        main (float[n] x, float[3, 2] z) => (float[3, 2] y, int64[2] s) {{ s = Shape(z)  y = Reshape(x, s) }}""")
    result = simplify(model)
    onnx.checker.check_model(result, full_check=True)
    assert (operators(result.graph), simplify(result)) == ("Reshape", result)
    feed = {"x": np.ones(6, np.float32), "z": np.ones((3, 2), np.float32)}
    assert runtime_session(result).run(None, feed)[1].tolist() == [3, 2]


def test_branches_whose_shapes_an_early_opset_forbids_stay_hidden():
    choice = branches("r1 = Relu(x)", "s = Shape(z); t = Abs(s); r0 = Reshape(z, t)")
    model = make_model("float[3] x, float[1] z, bool c", f"y = If{choice}(c)", opset=10)
    assert operators(checked(model).graph.node[0].attribute[1].g) == "Shape Abs Reshape"
