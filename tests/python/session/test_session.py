"""`primir.onnx` in the place of `onnxruntime`. Most tests run on both, so ONNX Runtime says what they expect."""

import json
import queue
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

import primir
from tests.python.domains.sample import domain_model

CPU = "CPUExecutionProvider"
X = np.float32([[1, -2, 3], [4, 5, -6]])


def parsed(text, ir_version=9):
    return onnx.parser.parse_model(f'<ir_version: {ir_version}, opset_import: ["" : 18, "ai.onnx.ml" : 3]> net {text}')


SCALED = "(float[n,3] x, float[k] w) => (float[n,3] y, float[n,3] z) <float[1] w = {2}> {y = Mul(x, w) z = Relu(x)}"
DATA = parsed(SCALED).SerializeToString()


@pytest.fixture(params=[primir.onnx, onnxruntime], ids=["primir", "onnxruntime"])
def ort(request):
    request.param.set_default_logger_severity(3)
    return request.param


def described(session):
    lists = session.get_inputs(), session.get_outputs(), session.get_overridable_initializers()
    return [[(arg.name, arg.type, arg.shape, str(arg)) for arg in args] for args in lists]


def test_paths_bytes_and_output_names(ort, save):
    for source in (DATA, save(DATA), str(save(DATA))):
        session = ort.InferenceSession(source, providers=[CPU])
        for names, expected in [
            (None, [2 * X, X.clip(0)]),
            ([], [2 * X, X.clip(0)]),
            (("z", "y", "z"), [X.clip(0), 2 * X, X.clip(0)]),
        ]:
            results = session.run(names, {"x": X})
            assert type(results) is list
            np.testing.assert_array_equal(results, expected, strict=True)
        assert (session.get_providers(), session.get_provider_options()) == ([CPU], {CPU: {}})


@pytest.mark.parametrize(
    "model",
    [
        parsed(SCALED),
        parsed(SCALED, ir_version=3),
        parsed("(float[n,?,3] x) => (float[m,q,?] a, float[] b, float[?,?,?] c) {a = Relu(x) b = Relu(x) c = Relu(x)}"),
        parsed(
            "(double[] x, bool s, string[1] t, float[2] h) => (double[] a, int64[?,?] b) {a = Neg(x) b = NonZero(h)}"
        ),
        parsed("(bfloat16[2] x, uint8[-1] u) => (bfloat16[2] y) {y = Identity(x)}"),
        parsed(
            "(seq(float[n]) s, optional(int32[2]) o) => (seq(float[n]) t, bool b)"
            "{t = Identity(s) b = OptionalHasElement(o)}"
        ),
        primir.onnx.infer_shapes(
            domain_model(
                "map(string, float) x",
                'r = ml.DictVectorizer<string_vocabulary=["a"]>(x); y = ml.ZipMap<classlabels_int64s=[1]>(r)',
            )
        ),
    ],
)
def test_inputs_and_outputs_are_described_alike(model):
    data = model.SerializeToString()
    assert described(primir.onnx.InferenceSession(data)) == described(onnxruntime.InferenceSession(data))


@pytest.mark.parametrize("filled", [False, True])
def test_metadata(filled):
    model = parsed(SCALED)
    if filled:
        model.producer_name, model.domain, model.doc_string, model.model_version = "maker", "org.x", "about", 7
        model.graph.doc_string = "é"
        helper.set_model_props(model, {"character": "a\n字", "empty": ""})
    ours, theirs = (x.InferenceSession(model.SerializeToString()).get_modelmeta() for x in (primir.onnx, onnxruntime))
    assert vars(ours) == {name: getattr(theirs, name) for name in dir(theirs) if not name.startswith("_")}


def test_an_initializer_is_overridden_for_one_run(ort):
    session = ort.InferenceSession(DATA)
    for w in ([5], [1, 2, 3], None, [7]):
        feed = {"x": X} if w is None else {"x": X, "w": np.float32(w)}
        np.testing.assert_array_equal(session.run(["y"], feed)[0], X * (w or 2))


def test_an_overridden_shape_and_inputs_that_contradict_their_labels(ort):
    graph = "(float[n] x, float[n] u, int64[2] s) => (float[] y, float[] v) <int64[2] s = {2, -1}>"
    graph += "{y = Reshape(x, s) v = Neg(u)}"
    session = ort.InferenceSession(parsed(graph).SerializeToString())
    feed = {"x": X.ravel(), "u": X[0]}
    assert [y.shape for y in session.run(None, feed)] == [(2, 3), (3,)]
    assert [y.shape for y in session.run(None, feed | {"s": np.array([-1, 1])})] == [(6, 1), (3,)]


def test_lists_objects_and_strided_arrays_as_inputs(ort):
    graph = "(float[n,3] x, string[k] t, seq(float[m]) s, optional(float[1]) o)"
    graph += "=> (float[n,3] y, string[k] u, float[?] c, bool b)"
    nodes = "{y = Neg(x) u = Identity(t) c = ConcatFromSequence<axis = 0>(s) b = OptionalHasElement(o)}"
    session = ort.InferenceSession(parsed(graph + nodes).SerializeToString())
    for x in (X.astype(int).tolist(), np.asfortranarray(X), ort.OrtValue.ortvalue_from_numpy(X)):
        y, u, c, b = session.run(None, {"x": x, "t": np.array(["é", np.nan, 1], object), "s": [X[0], X[1]], "o": None})
        np.testing.assert_array_equal(y, -X, strict=True)
        assert (u.tolist(), c.tolist(), b.item()) == (["é", "nan", "1"], X.ravel().tolist(), False)


@pytest.mark.parametrize(
    ("names", "feed", "error", "message"),
    [
        (["q"], {"x": X}, primir.UsageError, "no output called 'q'; the model's outputs are: y, z"),
        ("y", {"x": X}, TypeError, "must be a list"),
        (None, {}, ValueError, "the input 'x' is missing"),
        (None, {"x": X, "q": X}, primir.UsageError, "no input called 'q'"),
        (None, {"x": X.astype(float)}, primir.DTypeError, r"must be float32\[n, 3\], but is float64"),
        (None, {"x": X.T}, primir.ShapeError, r"but is float32\[3, 2\]"),
        (None, {"x": [[1], [2, 3]]}, primir.DTypeError, "cannot be read as float32"),
        (None, {"x": X, "w": X}, primir.ShapeError, "the input 'w' must be"),
        (None, [X], primir.UsageError, "must be a dict"),
    ],
)
def test_what_onnx_runtime_refuses_is_refused(names, feed, error, message):
    with pytest.raises(Exception, match=r"\w"):
        onnxruntime.InferenceSession(DATA).run(names, feed)
    with pytest.raises(error, match=message):
        primir.onnx.InferenceSession(DATA).run(names, feed)


def test_what_is_no_model(save):
    for source, message in [
        ("absent.onnx", "absent.onnx"),
        (b"text", "as an ONNX model"),
        (save(DATA[:-9]), "model.onnx"),
    ]:
        with pytest.raises(primir.FileError, match=message):
            primir.onnx.InferenceSession(source)
    with pytest.raises(TypeError, match="not ModelProto"):
        primir.onnx.InferenceSession(parsed(SCALED))
    with pytest.raises(primir.ShapeError, match="Add"):
        primir.onnx.InferenceSession(
            parsed("(float[2] a, float[3] b) => (float[] y) {y = Add(a, b)}").SerializeToString()
        )


@pytest.mark.parametrize("name", ["SessionOptions", "RunOptions"])
def test_options_have_the_same_fields_and_defaults(name):
    ours, theirs = (getattr(x, name)() for x in (primir.onnx, onnxruntime))
    for field in dir(theirs):
        if not field.startswith("_") and not callable(default := getattr(theirs, field)):
            assert getattr(ours, field) == getattr(default, "value", default)
    with pytest.raises(AttributeError):
        ours.misspelt = 1


@pytest.mark.parametrize("name", ["GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder"])
def test_enumerations(name):
    ours, theirs = ({k: int(v) for k, v in getattr(x, name).__members__.items()} for x in (primir.onnx, onnxruntime))
    assert ours == theirs


def test_common_options(ort, tmp_path):
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_free_dimension_override_by_name("n", 2)
    options.add_free_dimension_override_by_name("unused", 2)
    session = ort.InferenceSession(DATA, sess_options=options, providers=[(CPU, {"arena_extend_strategy": 1})])
    assert session.get_session_options().get_session_config_entry("session.intra_op.allow_spinning") == "0"
    assert [session.get_inputs()[0].shape, session.get_outputs()[1].shape] == [[2, 3], [2, 3]]
    for feed in ({"x": X[:1]}, {"x": X[:1], "w": X[0]}):
        with pytest.raises(Exception, match=r"invalid dimensions|must be float32\[2, 3\]"):
            session.run(None, feed)
    np.testing.assert_array_equal(
        onnxruntime.InferenceSession(options.optimized_model_filepath).run(["y"], {"x": X})[0], 2 * X
    )


def test_terminate(ort):
    session, options = ort.InferenceSession(DATA), ort.RunOptions()
    assert len(session.run(None, {"x": X}, options)) == 2
    options.terminate = True
    with pytest.raises(Exception, match="terminate"):
        session.run(None, {"x": X}, run_options=options)


@pytest.mark.parametrize("providers", [["CUDAExecutionProvider"], [("CUDAExecutionProvider", {"device_id": 0}), CPU]])
def test_asking_for_a_gpu_warns(ort, providers):
    with pytest.warns(UserWarning, match="CUDAExecutionProvider") as caught:
        session = ort.InferenceSession(DATA, providers=providers)
    assert ort is onnxruntime or caught[0].filename == __file__
    assert (session.get_providers(), ort.get_device(), ort.get_available_providers()[-1]) == ([CPU], "CPU", CPU)
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        session.set_providers(providers)


def test_what_cannot_be_done_is_refused():
    options = primir.onnx.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    with pytest.raises(primir.UnsupportedError, match="forbid falling back"):
        primir.onnx.InferenceSession(DATA, options, ["CUDAExecutionProvider"])
    with pytest.raises(primir.UnsupportedError, match="not on 'cuda'"):
        primir.onnx.OrtValue.ortvalue_from_numpy(X, "cuda", 0)
    with pytest.raises(primir.UnsupportedError, match="only from a model's files"):
        options.add_initializer("w", primir.onnx.OrtValue.ortvalue_from_numpy(X))
    for providers, more in [(CPU, None), ([3], None), ([CPU], []), ([(CPU, {})], [{}])]:
        with pytest.raises(primir.UsageError, match="provider"):
            primir.onnx.InferenceSession(DATA, None, providers, more)


def test_values(ort):
    x = X.copy()
    value = ort.OrtValue.ortvalue_from_numpy(x)
    assert (value.shape(), value.data_type(), value.element_type(), value.device_name()) == (
        [2, 3],
        "tensor(float)",
        1,
        "cpu",
    )
    assert (value.data_ptr(), value.tensor_size_in_bytes(), value.is_tensor()) == (x.ctypes.data, 24, True)
    value.update_inplace(-X)
    (y,) = ort.InferenceSession(DATA).run_with_ort_values(["y"], {"x": value})
    np.testing.assert_array_equal([x, y.numpy()], [-X, -2 * X])


def test_bindings_read_and_write_the_callers_memory(ort):
    session = ort.InferenceSession(DATA)
    binding, x, z = session.io_binding(), X.copy(), np.zeros_like(X)
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("z", "cpu", 0, onnx.TensorProto.FLOAT, z.shape, z.ctypes.data)
    binding.bind_output("y")
    x *= -1
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal([z, *binding.copy_outputs_to_cpu()], [x.clip(0), x.clip(0), 2 * x])
    binding.clear_binding_outputs()
    y = ort.OrtValue.ortvalue_from_shape_and_type([2, 3], np.float32)
    binding.bind_cpu_input("x", X)
    binding.bind_ortvalue_output("y", y)
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal([y.numpy(), binding.get_outputs()[0].numpy()], [2 * X] * 2)
    binding.bind_ortvalue_input("x", ort.OrtValue.ortvalue_from_numpy(X[:1]))
    with pytest.raises(Exception, match="shape"):
        session.run_with_iobinding(binding)


def test_run_async():
    session, answers = primir.onnx.InferenceSession(DATA), queue.Queue()
    session.run_async(["y"], {"x": X}, lambda *answer: answers.put(answer), "mine")
    (y,), data, error = answers.get(timeout=30)
    assert (y.tolist(), data, error) == ((2 * X).tolist(), "mine", "")
    session.run_async(None, {}, lambda *answer: answers.put(answer), None)
    assert "is missing" in answers.get(timeout=30)[2]


def test_profiling(ort, tmp_path):
    options = ort.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
    session = ort.InferenceSession(DATA, options)
    for _ in range(2):
        session.run(None, {"x": X})
    events = json.loads(Path(session.end_profiling()).read_text())
    assert [event["name"] for event in events].count("model_run") == 2
    assert [event["args"]["op_name"] for event in events if event["cat"] == "Node"].count("Relu") == 2
    assert ort.InferenceSession(DATA).end_profiling() == ""


def test_only_a_session_loads_numpy():
    code = "import sys, primir.onnx as ort; from primir.onnx import rules; ort.SessionOptions(); ort.get_device()"
    code += "; print({'numpy', 'onnx', 'onnxruntime', 'primir._runtime'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
