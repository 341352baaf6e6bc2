"""Names, control flow, requirements and refusals."""

import inspect

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

import primir
from primir import nn, ops
from primir._tracing.size import require
from tests.python.onnx_export.exporting import checked_export, conditions, export
from tests.python.ops.models import branches, make_model
from tests.python.ops.oracles import run_reference, runtime_session

KEY = "primir.requires"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def run(model, **feed):
    return runtime_session(model).run(None, {name: np.asarray(x, "f") for name, x in feed.items()})


def test_values_carry_formulas_and_nodes_their_lines(path):
    def pooled(image):
        return ops.relu(image[:, :, ::2])

    written = checked_export(pooled, path, "f32[batch,3,H]")
    assert [value.name for value in written.graph.input] == ["image"]
    for value in [*written.graph.value_info, *written.graph.output]:
        assert [d.dim_param or d.dim_value for d in value.type.tensor_type.shape.dim] == ["batch", 3, "(H + 1)//2"]
    line = inspect.getsourcelines(pooled)[1] + 1
    assert all(node.doc_string.endswith(f"test_graphs.py:{line}") for node in written.graph.node)


def test_weights_keep_their_names(path):
    written = checked_export(nn.Dense(3, 4), path, "f32[n,3]")
    assert {"weight", "bias"} <= {tensor.name for tensor in written.graph.initializer}


def test_an_output_may_be_an_input_a_constant_or_another_output(path):
    def results(output0):
        y = ops.neg(output0)
        return output0, y, y, primir.Tensor([7.0])

    written = checked_export(results, path, "f32[n]")
    assert [y.tolist() for y in run(written, output0=[2])] == [[2], [-2], [-2], [7]]
    through = checked_export(make_model("float[n] x", "y = Identity(x)", outputs=["y", "x"]), path)
    assert [value.name for value in through.graph.output] == ["y", "x"]


def test_dead_nodes_go_even_if_they_cannot_be_written(path):
    written = checked_export(make_model("float[n] x", "a = test.Odd(x); b = Abs(x); y = Neg(x)", outputs=["y"]), path)
    assert [node.op_type for node in written.graph.node] == ["Neg"]


def test_a_branch_on_data_and_one_on_sizes(path):
    @primir.jit
    def choose(x, y):
        if x.sum() > 0:
            x, y = y, x * 2
        if x.shape[0] > 2:
            x = x[:2]
        return x, y

    written = checked_export(choose, path, "f32[n]", "f32[n]")
    assert [node.op_type for node in written.graph.node].count("If") == 2
    assert [z.tolist() for z in run(written, x=[1, 2, 3], y=[4, 5, 6])] == [[4, 5], [2, 4, 6]]
    assert [z.tolist() for z in run(written, x=[-1], y=[4])] == [[-1], [4]]


def test_a_branch_that_cannot_run_is_left_out(path):
    body = f"c = Not(False); r = If {branches('r1 = Neg(x)', 'r0 = test.Odd(x)')} (c)"
    assert [node.op_type for node in checked_export(make_model("float[n] x", body), path).graph.node] == ["Neg"]


@pytest.mark.parametrize("opset", [17, 23])
def test_nested_loops_with_a_branch_and_a_growing_state(opset, path):
    def grow(x, limit):
        trail = x
        while x.sum() < limit:
            step = x * 0
            while step.sum() < 2:
                step = step + 1
            x = x * 2 if x.sum() > 4 else x + step
            trail = ops.concat([trail, x])
        return x, trail

    written = checked_export(grow, path, "f32[n]", "f32[]", opset=opset)
    assert "Loop" in [node.op_type for node in written.graph.node]
    assert [y.tolist() for y in run(written, x=[1], limit=9)] == [[10], [1, 3, 5, 10]]
    assert [y.tolist() for y in run(written, x=[1, 2], limit=0)] == [[1, 2], [1, 2]]
    read_back = primir.compile(written).run({"x": np.ones(1, "f"), "limit": np.array(9, "f")})
    assert [y.tolist() for y in read_back] == [[10], [1, 3, 5, 10]]


def test_random_ops_follow_their_distributions(path):
    written = checked_export(lambda x: (ops.rand(x.shape), ops.randn(x.shape)), path, "f32[n]")
    uniform, normal = run(written, x=np.zeros(40_000))
    assert 0 <= uniform.min() <= uniform.max() <= 1
    np.testing.assert_allclose([uniform.mean(), normal.mean(), normal.std()], [0.5, 0, 1], atol=0.05)


def demanding(x, y):
    n, m = x.shape
    require(n % 3 == 1, "a remainder")
    require((m <= 40) | (m == 2 * n), "alternatives")
    return ops.neg(x), ops.neg(y)


def test_requirements_come_back_with_their_places_and_are_enforced(path):
    written = checked_export(demanding, path, "f32[n,m]", "f32[k]")
    assert [node.op_type for node in written.graph.node] == ["Neg", "Neg"]
    before = primir.check(demanding, "f32[n,m]", "f32[k]").requires
    assert len(before) == 2
    assert primir.check(path).requires == before
    again = checked_export(path, path.with_name("again.onnx"))
    assert again.metadata_props == written.metadata_props

    for debug in (False, True):
        executable = primir.compile(path, debug=debug)
        assert executable.run({"x": np.ones((4, 2), "f"), "y": np.ones(1, "f")})[0].sum() == -8
        with pytest.raises(ValueError, match=r"n % 3 == 1"):
            executable.run({"x": np.ones((3, 2), "f"), "y": np.ones(1, "f")})
    assert conditions(primir.check(path, "f32[rows,2]")) == ["rows % 3 == 1"]
    assert not primir.check(path, "f32[3,2]", raise_on_error=False).ok


def test_a_symbol_that_is_only_part_of_a_size_comes_back(path):
    def bounded(x):
        require(x.shape[0] <= 21, "a limit")
        return x[1::2]

    checked_export(bounded, path, "f32[2*n + 1]")
    report = primir.check(path)
    assert (report.inputs[0].shape, report.outputs[0].shape) == (("2*n + 1",), ("n",))
    assert conditions(report) == ["n <= 10"]


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool<count_include_pad=1", "LpPool"])
@pytest.mark.parametrize("window", ["kernel_shape=[2,3],pads=[1,0,1,0]", "kernel_shape=[3,1],pads=[0,0,2,0]"])
def test_a_window_that_would_start_in_the_padding(op, window, path):
    body = f"y = {op}{',' if '<' in op else '<'}{window},strides=[2,2],ceil_mode=1>(x)"
    model, x = make_model("float[n,1,5,4] x", body), np.arange(20).reshape(1, 1, 5, 4)
    np.testing.assert_allclose(run(checked_export(model, path), x=x), run(model, x=x), rtol=1e-6)


@pytest.mark.parametrize("sizes", ["7,8", "h,w"])
@pytest.mark.parametrize("padding", ["SAME_UPPER", "SAME_LOWER"])
def test_a_dilated_convolution_that_pads_itself(padding, sizes, path):
    body = f'y = Conv<auto_pad="{padding}",dilations=[3,2],strides=[2,3]>(x, k)'
    model = make_model(f"float[1,1,{sizes}] x, float[1,1,2,3] k", body)
    feed = {"x": np.arange(56, dtype="f").reshape(1, 1, 7, 8), "k": np.arange(6, dtype="f").reshape(1, 1, 2, 3)}
    np.testing.assert_array_equal(run(checked_export(model, path), **feed), run_reference(model, feed))


@pytest.mark.parametrize(
    "node", ["Pad(a, [1, 2], 0.0, [2])", "Resize<axes=[2,3]>(a,,,[5, 7])", "Resize<axes=[3]>(a,,[2.0])"]
)
def test_a_list_of_axes_survives_onnx_runtimes_optimiser(node, path):
    model = make_model(
        "float[n,h,w,3] x", f"a = Transpose<perm=[0,3,1,2]>(x); b = {node}; y = Transpose<perm=[0,2,3,1]>(b)"
    )
    x = np.arange(144, dtype="f").reshape(2, 4, 6, 3)
    np.testing.assert_array_equal(
        onnxruntime.InferenceSession(export(model, path)).run(None, {"x": x}), run(model, x=x)
    )


def stating(text):
    model = make_model("float[n,m] x", "y = Neg(x)")
    helper.set_model_props(model, {KEY: text})
    return model


@pytest.mark.parametrize(
    "condition", ["min(m, n) >= 2", "m*n <= 99", "m != n", "broadcast(m, n) <= 7", "max(m, n) % 2 == 0", "m//n == 2"]
)
def test_every_kind_of_formula_is_read(condition):
    report = primir.check(stating(condition))
    names = {"broadcast": lambda a, b: b if a == 1 else a}
    for n in range(1, 12):
        for m in (1, n) if "broadcast" in condition else range(1, 12):
            sizes = names | {"n": n, "m": m}
            assert all(eval(found, sizes) for found in conditions(report)) == eval(condition, sizes)


@pytest.mark.parametrize(
    "text",
    [
        "n",
        "n >",
        "n > 1",
        "n = 1",
        "k >= 1",
        "n//0 >= 1",
        "n >= 1 >= 2",
        " or ",
        "\t\t",
        "n >= 99999999999999999999",
        "n + 9223372036854775807 >= -9223372036854775807",
        "__import__('os') == 1",
        pytest.param("(" * 100_000 + "n >= 1", id="deep"),
    ],
)
def test_malformed_metadata_is_a_warning(text):
    report = primir.check(stating(f"{text}\nm <= 5"))
    assert conditions(report) == ["m <= 5"]
    (warning,) = report.diagnostics
    assert warning.severity == "warning"
    assert KEY in warning.message
    assert len(warning.message) < 200


def test_assigning_to_a_weight_is_refused(path):
    with pytest.raises(primir.ShapeError, match=r"Assign '.*mean.*cannot change its weights"):
        export(nn.BatchNorm2d(3).set_train(), path, "f32[n,3,4,4]")
    assert not path.exists()


@pytest.mark.parametrize(
    ("inputs", "body", "opset", "message"),
    [
        (
            "float[n] x",
            "y = test.Odd(x)",
            18,
            "test.Odd 'y': cannot be written as ONNX at opset 18: primir does not know",
        ),
        ("float[n,m] x, int64[1] a", "y = ReduceMax(x, a)", 17, "ReduceMax 'y'.*axes.*must be constant below opset 18"),
        ("float[n] x", "y = Cast<to=17>(x)", 18, "Cast 'y'.*has no float8_e4m3fn"),
        ("string[n] x", 's = Constant<value_string="a">(); y = Equal(x, s)', 18, "Equal does not take string"),
        ("float[2] x, float[3] z", "y = Add(x, z)", 18, "Add 'y'"),
    ],
)
def test_a_refusal_names_the_op_its_place_and_the_reason(inputs, body, opset, message, path):
    with pytest.raises(primir.ShapeError, match=message):
        export(make_model(inputs, body), path, opset=opset)
    assert not path.exists()


@pytest.mark.parametrize("opset", [-1, 16, 30])
def test_other_opsets_are_refused(opset, path):
    with pytest.raises(primir.UsageError, match="from 17 to 29"):
        export(make_model("float[n] x", "y = Neg(x)"), path, opset=opset)


@pytest.mark.parametrize("opset", range(17, 30))
def test_the_format_version_is_the_oldest_for_the_opset(opset, path):
    written = checked_export(make_model("float[n] x", "y = Neg(x)"), path, opset=opset)
    assert written.opset_import[0].version == opset
    assert written.ir_version == min(row[1] for row in onnx.helper.VERSION_TABLE if row[2] == opset)
