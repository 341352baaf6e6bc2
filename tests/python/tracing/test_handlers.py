"""A handler is a branch: the graph serves the sizes that the eager call serves, with its results."""

import contextlib
import io

import numpy as np
import pytest

import primir
from primir import Tensor, ops


def fallback(x):
    try:
        return x.reshape(4, -1).sum(0)
    except ValueError:
        return x.reshape(1, -1).sum(0)


def partly_done(x):
    try:
        x = x + 1
        x = x.reshape(2, -1)[0]
        x = x * 3
        x = x.reshape(3, -1)[0]
    except Exception:
        x = -x
    else:
        x = x + 100
    finally:
        x = x * 2
    return x


def catches_all(x):
    try:
        y = x.reshape(-1, 3)[:, 0]
    except:  # noqa: E722
        y = x
    return y + 1


def checked(x):
    assert len(x) >= 3
    if len(x) % 2:
        raise KeyError("odd")
    return x[2:]


def assertions(x):
    try:
        return checked(x)
    except AssertionError:
        return x * 0
    except KeyError:
        return x + 5


def suppressed(x):
    with contextlib.suppress(ValueError):
        x = x + ops.ones(4)
    return x


def in_a_loop(x):
    for parts in (4, 3):
        try:
            x = x.reshape(parts, -1)[0]
            break
        except ValueError:
            continue
    return x


def in_a_branch(x):
    try:
        if len(x) > 4:
            x = x.reshape(2, -1)[0]
    except ValueError:
        x = -x
    return x


@pytest.mark.parametrize(
    "function", [fallback, partly_done, catches_all, assertions, suppressed, in_a_loop, in_a_branch]
)
def test_a_caught_failure_is_no_requirement(function):
    executable = primir.compile(function, "f32[n]")
    assert not executable.report.requires
    for n in range(1, 14):
        x = np.arange(n, dtype=np.float32)
        assert executable.run({"x": x})[0].tolist() == function(Tensor(x)).tolist()


def other_class(x):
    try:
        return x.reshape(4, -1)
    except KeyError:
        return x


def raises_again(x):
    try:
        return x.reshape(4, -1)
    except ValueError as error:
        raise RuntimeError("no rows") from error


def sometimes_raises_again(x):
    try:
        return x.reshape(4, -1)
    except ValueError:
        if x.dtype is primir.float32:
            raise
        return x


@pytest.mark.parametrize("function", [other_class, raises_again, sometimes_raises_again])
def test_a_failure_that_ends_the_program_is_one(function):
    assert [needed.condition for needed in primir.check(function, "f32[n]").requires] == ["n % 4 == 0"]


def test_a_handler_that_data_would_decide_is_refused():
    with pytest.raises(primir.TraceError, match="no size of an input"):
        primir.check(lambda x: fallback(x[x > 0]), "f32[n]")


def test_many_deep_returns_are_traced_once_each(tmp_path, monkeypatch):
    guard = (
        "    x = x * 0.5\n    if x.sum() > 0:\n        if x.max() < 1:\n            return x\n        x = x - 0.25\n"
    )
    (tmp_path / "guards.py").write_text("def f(x):\n" + guard * 12 + "    print('the end')\n    return -x\n")
    monkeypatch.syspath_prepend(tmp_path)
    from guards import f

    with contextlib.redirect_stdout(output := io.StringIO()):
        executable = primir.compile(f, "f32[n]")
    assert output.getvalue() == "the end\n"
    for x in np.array([[1, 0], [100, 3], [-4, 1], [1e6, 0]], np.float32):
        assert executable.run({"x": x})[0].tolist() == f(x).tolist()


def third_or_first(x, caught):
    try:
        return x[2]
    except caught:
        return x[0] * 10


def test_only_a_handler_of_index_errors_is_a_branch_for_an_index():
    function = primir.jit(lambda x: third_or_first(x, IndexError), input_signature="f32[n]")
    assert [function(Tensor(x)).item() for x in ([1.0], [1.0, 2.0, 3.0])] == [10, 3]
    report = primir.check(lambda x: third_or_first(x, ValueError), "f32[n]")
    assert [needed.condition for needed in report.requires] == ["n >= 3"]
    with pytest.raises(primir.ShapeError, match="out of range"):
        primir.check(lambda x: third_or_first(x, ValueError), "f32[2]")
