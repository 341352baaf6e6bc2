"""`primir.testing.assert_signature`."""

import itertools
import re
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

import primir
from examples import demo
from primir import ops
from primir._checking.statements import stated_conditions
from primir.testing import assert_signature
from tests.python.formats.models import parse

ROOT = Path(__file__).parents[3]
DOUBLED = parse("(float[n,3] x) => (y, z) { y = Concat<axis=0>(x, x) z = Shape(x) }")


def complaints(*arguments, **stated):
    with pytest.raises(AssertionError) as failure:
        assert_signature(*arguments, **stated)
    return [line[10:] for line in str(failure.value).splitlines()[1:]]


def limited(x):
    assert x.shape[0] <= 12
    assert x.shape[0] % 4 == 0
    return x


@pytest.mark.parametrize(
    "outputs",
    [
        ["float32[2*n, 3]", "int64[2]"],
        ("f32[n+n,3]", "i64[1+1]"),
        ["f32[max(n, 2*n),?]", "i64[...]"],
        {"z": "i64[2]", "y": "f32[n*2,3]"},
        {"*": "i64[2]", "y": "f32[None,-1]"},
    ],
)
def test_types_match_by_meaning(outputs):
    report = assert_signature(DOUBLED, inputs="f32[n,3]", outputs=outputs, requires=[])
    assert report == primir.check(DOUBLED)


@pytest.mark.parametrize(
    ("stated", "place"),
    [
        ("float16[2*n, 3]", "the dtype"),
        ("float16[...]", "the dtype"),
        ("float32[2*n]", "the rank"),
        ("float32[]", "the rank"),
        ("float32[2*n, 4]", "axis 1"),
        ("float32[n*n, 3]", "axis 0"),
        ("float32[2*m, 3]", "axis 0"),
        ("float32[min(2*n, 1000000), 3]", "axis 0"),
        ("float32[max(2*n, 1), 3]", "axis 0"),
        ("float32[some text, 2]", "axes 0, 1"),
        ("sequence(float32[2*n, 3])", "the type"),
    ],
)
def test_a_difference_shows_both_types(stated, place):
    expected = [f"{place} of the output 'y'", f"stated  {stated}", "found   float32[2*n, 3]"]
    assert complaints(DOUBLED, outputs=[stated, "i64[2]"]) == expected


def test_values_that_are_missing_or_not_stated_differ():
    unstated = ["the output 'z' is not stated", "found   int64[2]"]
    assert complaints(DOUBLED, outputs="f32[?,3]") == unstated
    assert complaints(DOUBLED, outputs={"y": "f32[?,3]", "w*": "i64[2]"}) == [
        "the model has no output 'w*'",
        "stated  int64[2]",
        *unstated,
    ]
    assert complaints(DOUBLED, inputs=["f32[n,3]", "bool[]"]) == ["the model has no input 1", "stated  bool[]"]


def test_an_input_that_is_no_longer_dynamic_differs():
    model = parse("(float[1,3] x) => (y) { y = Relu(x) }")
    assert complaints(model, inputs={"x": "f32[batch,3]"})[0] == "axis 0 of the input 'x'"


def test_sizes_need_to_agree_only_where_the_model_runs():
    assert_signature(limited, "f32[n]", outputs="f32[4*(n//4)]")
    assert complaints(limited, "f32[n]", outputs="f32[8*(n//8)]")[0] == "axis 0 of the output 'output'"


def test_labels_containers_and_sizes_of_data_can_be_stated():
    model = parse("(float[n] x) => (y, z, w) { y = NonZero(x) z = SequenceConstruct(x) w = Relu(x) }")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch size"
    assert_signature(model, outputs=["i64[1,?]", "sequence(float32[batch size])", "f32[batch size]"])
    assert len(complaints(model, outputs=["i64[1,batch_size]", "f32[...]", "f32[batch_size]"])) == 6


@pytest.mark.parametrize(
    "requires",
    [
        ["n % 4 == 0", "n <= 12"],
        "n < 16 and n % 4 == 0",
        ["12 >= n", "n % 2 == 0", "n % 4 != 2"],
        "n == 0 or n == 4 or 7 < n < 9 or n == 12",
        ["n % 4 == 0", "n <= 11"],
        ["n % 4 == 0", "n <= 16"],
        ["n % 4 == 0", "0 < n <= 12"],
        ["n % 2 == 0", "n <= 12"],
        ["n % 4 == 0", "n <= 12", "n > 12"],
        ["n % 4 == 0"],
        [],
    ],
)
def test_requirements_match_if_they_allow_the_same_sizes(requires):
    stated = [requires] if isinstance(requires, str) else requires
    apart = {n for n in range(100) if all(eval(x, {"n": n}) for x in stated) != (n <= 12 and n % 4 == 0)}
    if apart:
        examples = re.findall(r"n=(\d+) breaks", "\n".join(complaints(limited, "f32[n]", requires=requires)))
        assert examples and set(map(int, examples)) <= apart
    else:
        assert_signature(limited, "f32[n]", requires=requires)


@pytest.mark.parametrize(
    "text",
    ["a < b", "a > b + 1", "0 < a <= b < 4", "a < -b + 3", "a > 1 and b > 1 or a == b", "a < b % 3 or 1 < a < 3"],
)
def test_conditions_keep_the_meaning_that_python_gives_them(text):
    for a, b in itertools.product(range(6), repeat=2):
        sizes = {"a": a, "b": b}
        assert all(eval(part, sizes) for part in stated_conditions(text)) == eval(text, sizes)


def test_a_requirement_on_a_size_that_the_model_lacks_differs():
    assert complaints(DOUBLED, requires="m >= 0") == ["m >= 0 is stated, but the inputs have no size called m"]


def test_a_faulty_model_fails_with_its_error():
    with pytest.raises(AssertionError, match=r"the model is faulty\nerror .*test_assertions.py:\d+"):
        assert_signature(lambda x: ops.matmul(x, x), "f32[2,3]")


def test_unchecked_values_fail_unless_they_are_stated():
    model = parse("(float[n] x) => (y, z) { y = Relu(x) z = Mystery(x) }")
    model.graph.node[1].domain = "other"
    model.opset_import.add(domain="other", version=1)
    count, warning, advice = complaints(model, requires=[])
    assert count.startswith("1 value left unchecked") and "Mystery" in warning and advice.endswith("unchecked = 1")
    assert_signature(model, requires=[], unchecked=1)
    assert complaints(model, outputs=["f32[n]", "f32[...]"], unchecked=1)[0] == "the dtype of the output 'z'"


def test_dims_and_values_reach_the_check():
    model = parse("(float[n] x, int64[1] times) => (y) { y = Tile(x, times) }")
    assert_signature(model, dims={"n": 5}, values={"times": [3]}, outputs="f32[15]")


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        ({"outputs": "f32"}, "a type is"),
        ({"outputs": "f32[1,,2]"}, "a type is"),
        ({"outputs": [(1, 2)]}, "a type is"),
        ({"outputs": "real[1]"}, "real"),
        ({"inputs": 3}, "inputs must be"),
        ({"unchecked": -1}, "unchecked must be"),
        *(
            ({"requires": [text]}, "a requirement is")
            for text in ("n", "n = 1", "n / 2 > 1", "n in m", "n % 0 == 0", "f(n) > 1", "n > 1.5", "n" + "+n" * 9999, 1)
        ),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_malformed_statement_is_refused(stated, cause):
    with pytest.raises(primir.UsageError, match=cause):
        assert_signature(DOUBLED, **stated)


def test_pytest_passes_the_documented_tests_and_points_at_one_that_fails(tmp_path):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/testing-models.md").read_text(), re.DOTALL)[1]
    (tmp_path / "build").mkdir()
    onnx.save(demo.build_model(), tmp_path / "build/demo.onnx")
    (tmp_path / "test_documented.py").write_text(code)
    (tmp_path / "test_changed.py").write_text(code.replace("Conv2d(3, 8", "Conv2d(3, 9"))
    printed = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert "1 failed, 3 passed" in printed and "axis 1 of the output" in printed
    assert re.search(r"^test_changed.py:\d+: AssertionError", printed, re.MULTILINE)
    assert "raise AssertionError" not in printed
