"""Sequences and optionals in executables, on the command line, in gradients and in exports."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper

import primir
from primir import _runtime
from primir._driver.loading import load
from primir.onnx import backend
from tests.python.containers.cases import CASES, INDEX, MIXED, OPTIONAL, OR_ZEROS, PAIRS, ROWS, SEQUENCE
from tests.python.onnx_export.exporting import checked_export, conditions
from tests.python.ops.models import make_model
from tests.python.ops.node_tests import tensors_in
from tests.python.ops.oracles import runtime_session
from tests.python.runtime.compare import assert_same

X = np.arange(12, dtype=np.float32).reshape(4, 3)


@pytest.mark.parametrize("debug", [False, True], ids=["folded", "debug"])
@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_results_are_those_of_onnx_runtime(case, debug):
    executable = primir.compile(case.model, debug=debug)
    for _, feed, expected in case.runs():
        assert_same([*tensors_in(executable.run(feed))], [*tensors_in(expected)])


def test_empty_tensors_and_sequences():
    assert primir.compile(make_model("float[n,3] x", PAIRS)).run({"x": X[:0]}) == [[]]
    model = make_model(SEQUENCE, "k = SequenceLength(s); t = SequenceInsert(s, [[1.0]], 0)")
    length, (only,) = primir.compile(model).run({"s": []})
    assert (length, only.tolist()) == (0, [[1]])


def test_results_share_no_memory_with_inputs_or_each_other():
    model = make_model(
        f"{SEQUENCE}, {OPTIONAL}", "a = Identity(s); b = Identity(s); c = SequenceAt(s, 0); d = Identity(o)"
    )
    (a,), (b,), c, d = primir.compile(model).run({"s": (X,), "o": X})
    arrays = [X, a, b, c, d]
    assert all(np.array_equal(array, X) for array in arrays)
    assert not any(np.shares_memory(one, other) for i, one in enumerate(arrays) for other in arrays[:i])


def test_a_sequence_is_not_changed_by_those_made_from_it():
    body = "a = SequenceInsert(s, [[1.0]]); b = SequenceInsert(s, [[2.0]]);"
    body += "e = SequenceErase(a); c = SequenceInsert(e, [[3.0]])"
    results = primir.compile(make_model(SEQUENCE, body, outputs="abc")).run({"s": [X]})
    assert [[tensor.flat[0] for tensor in result] for result in results] == [[0, 1], [0, 2], [0, 3]]


def test_an_optional_may_be_left_out():
    executable = primir.compile(make_model(OPTIONAL, f"has = OptionalHasElement(o); y = If{OR_ZEROS}(has)"))
    assert [executable.run(feed)[0].shape for feed in ({}, {"o": X}, {"o": None})] == [(1, 3), (4, 3), (1, 3)]


@pytest.mark.parametrize(
    ("inputs", "body", "feed", "message"),
    [
        (SEQUENCE, "y = Identity(s)", {"s": X}, "must be a list of arrays, not ndarray"),
        (SEQUENCE, "y = Identity(s)", {}, "the input 's' is missing"),
        (SEQUENCE, "y = Identity(s)", {"s": [X, X.astype(int)]}, r"but holds int64\[4, 3\]"),
        (SEQUENCE, "y = Identity(s)", {"s": [X, X.T]}, r"but holds float32\[3, 4\]"),
        (SEQUENCE, "y = SequenceAt(s, 1)", {"s": [X]}, "requires s_length >= 2, but s_length = 1"),
        (SEQUENCE, "y = ConcatFromSequence<axis=1>(s)", {"s": [X, X[:2]]}, "cannot be joined"),
        (
            SEQUENCE,
            "a = SequenceAt(s, 0); y = MatMul([[1.0]], a)",
            {"s": [X]},
            r"requires (\w+) == 1, but \1 = 4; \1 is axis 0 of what SequenceAt 'a' gives",
        ),
        ("seq(float[]) s", "y = ConcatFromSequence<axis=2>(s)", {"s": [X]}, "axis 2 is out of range for rank 2"),
        ("seq(float[n]) s, float[n] x", "y = Identity(s)", {"s": [X[0]], "x": X[:, 0]}, r"but holds float32\[3\]"),
        (OPTIONAL, "y = Identity(o)", {"o": X.T}, r"must be optional\(float32\[n, 3\]\), but is float32\[3, 4\]"),
        (OPTIONAL, "y = OptionalGetElement(o)", {"o": None}, "the optional is empty"),
        (INDEX, f"{MIXED}; y = SequenceAt(s, i)", {"x": X, "i": 2}, "position 2 is out of range"),
        (INDEX, f"{MIXED}; y = SequenceInsert(s, x, i)", {"x": X, "i": -(2**63)}, "out of range"),
        (INDEX, "y = SplitToSequence(x, i)", {"x": X, "i": 0}, "must be 1 or more"),
        ("float[n,3] x, int64[2] i", "y = SplitToSequence(x, i)", {"x": X, "i": [5, -1]}, "a negative one"),
        ("float[n,3] x, int64[2] i", "y = SplitToSequence(x, i)", {"x": X, "i": [1, 1]}, "add up to 2"),
        ("map(int64, float) m", "y = Identity(m)", {}, r"is missing; it must be map\(int64 to float32\)"),
        ("seq(map(int64, float)) m", "y = Identity(m)", {"m": []}, "no operator takes a sequence of maps"),
    ],
)
def test_bad_inputs(inputs, body, feed, message):
    with pytest.raises(primir.Error, match=message):
        primir.compile(make_model(inputs, body)).run(feed)


def test_one_node_runs_on_a_sequence():
    node = helper.make_node("ConcatFromSequence", ["s"], ["y"], axis=0)
    assert backend.run_node(node, [[X, X[:1]]])[0].shape == (5, 3)


def run_command(folder, model, **inputs):
    onnx.save(model, folder / "model.onnx")
    np.savez(folder / "in.npz", **inputs)
    command = [sys.executable, "-m", "primir", "run", "model.onnx", "in.npz", "-o", "out.npz"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_an_archive_holds_strings_and_optionals_but_no_sequences(tmp_path):
    refused = run_command(tmp_path, make_model("float[n,3] x", ROWS), x=X)
    assert refused.returncode == 2
    assert "cannot hold the output 's', which is sequence(n of float32[3])" in refused.stderr
    assert not (tmp_path / "out.npz").exists()

    model = make_model(f"string[2] w, {OPTIONAL}", "y = StringConcat(w, w); z = Identity(o)")
    assert run_command(tmp_path, model, w=np.array(["é", "ab"])).returncode == 0
    assert {name: array.tolist() for name, array in np.load(tmp_path / "out.npz").items()} == {"y": ["éé", "abab"]}


BYPASSED = [
    f"{ROWS}; a = SequenceAt(s, 1); b = SequenceAt(s, -1); y = Mul(a, b)",
    f"{ROWS}; z = ConcatFromSequence<axis=0, new_axis=1>(s); y = Mul(z, z)",
    f"{PAIRS}; a = SequenceAt(s, -1); y = Mul(a, a)",
    f"{PAIRS}; k = SequenceLength(s); f = Cast<to=1>(k); y = Mul(x, f)",
    "s = SplitToSequence<axis=-1>(x, int32:2); a = SequenceAt(s, 0); b = SequenceAt(s, 1); y = Mul(a, b)",
    "s = SplitToSequence<axis=1>(x, [1, 2]); t = SequenceErase(s, 0); y = ConcatFromSequence<axis=1>(t)",
    "s = SplitToSequence<axis=1, keepdims=0>(x); y = ConcatFromSequence<axis=0, new_axis=1>(s)",
    f"{MIXED}; q = Mul(x, x); t = SequenceInsert(s, q, -1); u = Identity(t); y = ConcatFromSequence<axis=0>(u)",
]
KEPT = f"{MIXED}; y = SequenceAt(s, i)"


def runner_of_gradients(model):
    checked = load(model, (), None).checked
    return checked, _runtime.runner_of_gradients(checked, [0], 1)[0]


@pytest.mark.parametrize("rows", [4, 5])
@pytest.mark.parametrize("body", BYPASSED, ids=range(len(BYPASSED)))
def test_gradients_flow_through_known_parts(body, rows):
    """The models are at most quadratic, so central differences are exact."""
    model = make_model("float[n,3] x", body)
    session = runtime_session(model)
    x = np.arange(3 * rows, dtype=np.float32).reshape(rows, 3)
    seed = np.random.default_rng(0).integers(-3, 4, session.run(None, {"x": x})[0].shape).astype(np.float32)

    def loss(at):
        return (session.run(None, {"x": at})[0] * seed).sum()

    steps = np.eye(x.size, dtype=np.float32).reshape(-1, *x.shape)
    expected = np.reshape([(loss(x + step) - loss(x - step)) / 2 for step in steps], x.shape)
    _checked, runner = runner_of_gradients(model)
    np.testing.assert_array_equal(runner.run({"x": x, "seed0": seed})[-1], expected)


@pytest.mark.parametrize("body", BYPASSED, ids=range(len(BYPASSED)))
def test_known_parts_are_exported_without_sequences(body, tmp_path):
    model = make_model("float[n,3] x", body)
    written = checked_export(model, tmp_path / "out.onnx")
    assert conditions(primir.check(written)) == conditions(primir.check(model))
    for x in (X, X[:3]):
        assert_same(runtime_session(written).run(None, {"x": x}), runtime_session(model).run(None, {"x": x}))


def test_other_sequences_are_refused_by_name(tmp_path):
    model = make_model(INDEX, KEPT)
    with pytest.raises(primir.ShapeError, match="SequenceConstruct 's': cannot be differentiated"):
        runner_of_gradients(model)
    for name, text in (("ONNX", "SequenceConstruct 's': cannot be written"), ("MINDIR", "'s': cannot be written")):
        with pytest.raises(primir.ShapeError, match=text):
            primir.export(
                model, file_name=str(tmp_path / "out"), file_format=name, opset=18 if name == "ONNX" else None
            )
    assert not list(tmp_path.iterdir())
