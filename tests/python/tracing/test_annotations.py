"""jaxtyping's annotations declare a model's inputs, and are checked for all sizes."""

import functools

import pytest

import primir
from primir import Tensor, nn, ops


class Float:
    """Makes what jaxtyping 0.3 makes: a class with these two fields."""

    def __class_getitem__(cls, item):
        return type(f"Float[Tensor, '{item[1]}']", (), {"dim_str": item[1], "dtypes": ("float16", "float32")})


def annotated(function, **annotations):
    function.__annotations__ = {name.removesuffix("_"): text for name, text in annotations.items()}
    return function


def tensor(sizes):
    return Float[Tensor, sizes]


def as_text(sizes):
    """As under `from __future__ import annotations`, with names that are imported for type checkers alone."""
    return f"jt.Float[Array, '{sizes}']"


both_forms = pytest.mark.parametrize("form", [tensor, as_text])


def conditions(report):
    return [needed.condition for needed in report.requires]


@both_forms
def test_they_declare_the_inputs(form):
    class Net(nn.Cell):
        def construct(self, x, y, scale=None):
            return x @ y

    annotated(Net.construct, x=form("batch _ k"), y=form("k cols=8"), scale=form(""), return_=form("batch _ 8"))
    report = primir.check(Net())
    assert [value.type for value in report.inputs] == ["float32[batch, x_dim1, k]", "float32[k, 8]"]
    assert not report.requires
    assert primir.check(Net(), "f16[2,3,4]", "y=f16[4,8]").outputs[0].type == "float16[2, 3, 8]"
    assert primir.check(Net(), "f32[2,3,k]").outputs[0].shape == (2, 3, 8)


@pytest.mark.parametrize(
    ("text", "dtype"), [("Int", "int64"), ("UInt8", "uint8"), ("Bool", "bool"), ("BFloat16", "bfloat16")]
)
def test_the_usual_dtype_of_a_family(text, dtype):
    assert primir.check(annotated(lambda x: x, x=f"{text}[T, 'n']")).inputs[0].dtype == dtype


@both_forms
@pytest.mark.parametrize(
    ("sizes", "required"),
    [
        ("n 2*m", []),
        ("... 2*m", []),
        ("*any other", []),
        ("n {parts}*m", []),
        ("#n _", []),
        ("n 8", ["m == 4"]),
        ("n//2*2 _", ["n % 2 == 0"]),
    ],
)
def test_a_result_that_may_differ_is_a_requirement(form, sizes, required):
    function = annotated(lambda x, parts=2: ops.concat([x] * parts, 1), x=form("n m"), return_=form(sizes))
    assert conditions(primir.check(function)) == required


@both_forms
@pytest.mark.parametrize("sizes", ["n m+1", "n", "n m 1", "n+1 ...", "*batch m"])
def test_a_wrong_annotation_of_an_inner_function_is_an_error_at_its_line(form, sizes):
    def inner(x, other):
        return x

    annotated(inner, x=form("n m"), other=form("*batch"), return_=form(sizes))
    with pytest.raises(
        primir.ShapeError, match=rf"py:{inner.__code__.co_firstlineno}: the result of .*inner is float32"
    ):
        primir.check(lambda x: inner(x, x), "f32[n,m]")


def test_dtypes_tuples_and_optionals():
    def function(pair):
        return pair[0], None, [pair[1].int()]

    annotated(function, pair=tuple[tensor("n"), tensor("m")], return_="tuple[Float[T, 'n'], Float[T, 'm'] | None, int]")
    assert [value.name for value in primir.check(function).inputs] == ["pair.0", "pair.1"]
    other = annotated(lambda x: function((x, x)), x=tensor("n"), return_=tuple[int, int, list[tensor("n")] | None])
    with pytest.raises(primir.DTypeError, match=r"the result\[2\]\[0\] of .* is int32\[n\]"):
        primir.check(other)


def test_an_open_rank_needs_an_input():
    with pytest.raises(primir.UsageError, match="give each input its type"):
        primir.check(annotated(lambda x: x, x=tensor("*batch 3")))


def test_a_run_time_checker_is_passed_over():
    scope = {}
    exec(compile("def wrapper(x): return x.shape[0] in {1, 2}", "site/jaxtyping/_decorator.py", "exec"), scope)
    function = functools.wraps(annotated(lambda x: -x, x=tensor("n")))(scope["wrapper"])
    assert primir.check(function).outputs[0].shape == ("n",)
