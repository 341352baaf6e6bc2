"""Rules that users register, and plug-ins."""

import itertools
import re
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest

import primir
from primir.onnx import rules
from primir.onnx.rules import TensorInfo, require
from tests.python.ops.formulas import admits
from tests.python.ops.models import make_model

EXAMPLE = Path(__file__).parents[3] / "examples/plugin"
NUMBERS = itertools.count()


def check(rule, body="y = OP(x)", inputs="float[n,m] x", **options):
    """Registers `rule` for an operator that no other test uses."""
    name = f"Op{next(NUMBERS)}"
    rules.register("users", name)(rule)
    return primir.check(make_model(inputs, body.replace("OP", f"users.{name}")), raise_on_error=False, **options)


def types(report):
    assert not report.diagnostics
    return [value.type for value in report.outputs]


def error(report):
    (diagnostic,) = report.diagnostics
    assert (diagnostic.severity, diagnostic.where) == ("error", "y")
    return diagnostic.message


def test_sizes_are_formulas_that_later_nodes_use():
    def rule(x):
        n, m = x.shape
        return TensorInfo("int8", (2 * n + 1, (m + 3) // 4, rules.minimum(n, 5), rules.maximum(n, n + 2), 7 + -m + m))

    assert types(check(rule, "a = OP(x); y = Transpose(a)")) == ["int8[7, n + 2, min(n, 5), (m + 3)//4, 2*n + 1]"]


@pytest.mark.parametrize(
    "condition",
    [
        "n == m",
        "n != 2",
        "n < m",
        "n <= 2",
        "3 > n",
        "n >= m + 1",
        "n % 2 == 0",
        "(n == 1) | (m == 3)",
        "(1 > 2) | (n > 1)",
    ],
)
def test_a_requirement_admits_what_the_comparison_does(condition):
    def rule(x):
        require(eval(condition, dict(zip("nm", x.shape, strict=True))), "no good")
        return x

    report = check(rule)
    for n, m in itertools.product(range(4), repeat=2):
        assert admits(report, {"n": n, "m": m}) == eval(condition)
    n, m = next((n, m) for n in range(4) for m in range(4) if not eval(condition))
    assert "no good" in error(check(rule, dims={"n": n, "m": m}))


def test_a_comparison_is_a_bool_only_if_it_is_decided():
    assert types(check(lambda x: x if x.shape[0] + 1 > 0 and not x.shape[0] < 0 else None)) == ["float32[n, m]"]
    assert "whether n == m depends on the input sizes" in error(
        check(lambda x: x if x.shape[0] == x.shape[1] else None)
    )


def test_attributes_have_the_declared_types():
    seen = []

    def rule(x, *, a: int, b: list[float], c: list[str], d: bool, e="same", f: list[int] | None = None, g=0.5):
        seen.append((a, b, c, d, e, f, g))
        return x

    assert check(rule, 'y = OP<a=1, b=[0.5], c=["p"], d=1, f=[3], g=2.0, unused=1>(x)').ok
    assert seen == [(1, [0.5], ["p"], True, "same", [3], 2.0)]
    assert "the attribute a is missing" in error(check(rule))
    assert "the attribute a must be of type INT, but is of type FLOAT" in error(check(rule, "y = OP<a=1.0>(x)"))


def test_inputs_may_be_optional_or_many_and_outputs_several():
    def rule(x, bias=None, *more):
        return TensorInfo(x.dtype, [1 if bias is None else 2, len(more)]), TensorInfo(None, None), x

    assert types(check(rule, 'y, z = OP(x, "", x, x)')) == ["float32[1, 2]", "unknown"]
    assert types(check(rule, "y = OP(x)")) == ["float32[1, 0]"]
    assert "it has 4 outputs, but the rule gives 3" in error(check(rule, "y, a, b, c = OP(x, x, x)"))
    assert "takes at most 1 operand, but has 2" in error(check(lambda x: x, "y = OP(x, x)"))


def test_the_values_of_a_shape_are_known():
    assert types(check(lambda s: TensorInfo("bool", s.values[::-1]), "s = Shape(x); y = OP(s)")) == ["bool[m, n]"]


def test_a_fresh_size_has_its_limit():
    def rule(x):
        kept = rules.fresh(at_most=x.shape[0])
        assert kept <= x.shape[0]
        return TensorInfo(x.dtype, [kept])

    report = check(rule)
    assert report.ok and report.coverage.inexact == 1


def test_a_rule_is_skipped_for_an_unknown_rank():
    assert types(check(lambda x: 1 / 0, inputs="float[] x")) == ["unknown"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda x: x.shape[5], r"the rule failed: .*test_rules.py:\d+: IndexError"),
        (lambda x: sys.exit(3), "SystemExit: 3"),
        (lambda x: None, "must give TensorInfo.* but gives None"),
        (lambda x: x.shape, r"but gives \(n, m\)"),
        (lambda x: (), "but the rule gives 0"),
        (lambda x: TensorInfo(np.float32, ()), "must give TensorInfo"),
        (lambda x: TensorInfo("float32", [1.5]), "must give TensorInfo"),
        (lambda x: TensorInfo("real", ()), "the dtype 'real', which does not exist"),
        (lambda x: TensorInfo("float32", [-1 - x.shape[0]]), "negative size"),
        (lambda x: TensorInfo("float32", [2**70]), "overflows"),
        (lambda x: TensorInfo("float32", [1] * 2000), "rank"),
        (lambda x: x.shape[0] // 0, "zero"),
        (lambda x: range(x.shape[0]), "the size n is no number"),
        (lambda x: require(x.shape[0]), "require takes a comparison"),
        (lambda x: require(x.shape[0] < 0), r"requirement at .*test_rules.py:\d+ is not met"),
    ],
)
def test_a_rule_that_fails_is_an_error_at_its_node(rule, message):
    assert re.search(message, error(check(rule)))


def test_a_size_cannot_leave_its_rule():
    kept = []

    def rule(x):
        kept.append(x.shape[0])
        return TensorInfo(x.dtype, kept)

    assert check(rule).ok
    assert "n was kept from another call" in error(check(rule))
    with pytest.raises(primir.UsageError, match="only while a rule runs"):
        kept[0] + 1


def test_a_later_rule_replaces_an_earlier_and_serves_threads():
    model = make_model("float[n] x", "y = users.Again(x)")
    for dtype in ("int8", "bool"):
        rules.register("users", "Again")(lambda x, *, dtype=dtype: TensorInfo(dtype, x.shape))
        with ThreadPoolExecutor(4) as pool:
            assert {report.outputs[0].type for report in pool.map(primir.check, [model] * 20)} == {f"{dtype}[n]"}
    with pytest.raises(primir.DTypeError, match=r"users\.Again 'y'.*no kernel"):
        primir.compile(model).run({"x": np.zeros(2, np.float32)})


def test_a_known_domain_takes_rules_for_what_it_lacks():
    rules.register("com.microsoft", "SampleOp")(lambda x: x)
    assert types(primir.check(make_model("float[n] x", "y = com.microsoft.SampleOp(x)"))) == ["float32[n]"]


@pytest.mark.parametrize(
    ("domain", "op_type", "rule", "message"),
    [
        ("", "New", lambda x: x, "default domain"),
        ("com.microsoft", "Gelu", lambda x: x, "built-in rule"),
        ("users", "", lambda x: x, "a domain and an op type"),
        ("users", "Refused", lambda x, *, size: x, "the attribute size needs one of the types"),
        ("users", "Refused", lambda x, **others: x, "the attribute others needs"),
        ("users", "Refused", lambda x, size=2: x, "attributes come after a"),
    ],
)
def test_a_malformed_rule_is_refused(domain, op_type, rule, message):
    with pytest.raises(primir.UsageError, match=message):
        rules.register(domain, op_type)(rule)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLE / "model.py"), run_name="__main__")
    return lambda *words: subprocess.run([sys.executable, "-m", "primir", *words], capture_output=True, text=True)


def test_a_plugin_may_be_a_module_and_is_loaded_once(command):
    Path("my_rules.py").write_text((EXAMPLE / "rules.py").read_text() + "import sys\nprint('numpy' in sys.modules)")
    result = command("infer", "frames.onnx", "-o", "out.onnx", "--plugin", "my_rules", "--plugin", "my_rules")
    assert (result.returncode, result.stdout, result.stderr.count("False")) == (0, "", 1)
    assert onnx.load("out.onnx").graph.output[0].type.tensor_type.shape.dim[1].dim_param == "samples//160"


@pytest.mark.parametrize(
    ("source", "text", "reason"),
    [
        ("absent.py", None, "there is no such file"),
        ("absent", None, "No module named 'absent'"),
        ("bad.py", "\n1 / 0", "bad.py:2: ZeroDivisionError"),
        ("bad.py", "def f(:", "SyntaxError"),
        ("bad.so", "no library", "bad.so"),
        (primir._native.__file__, None, 'lacks the function extern "C" void primir_register_ops()'),
    ],
    ids=range(6),
)
def test_a_plugin_that_cannot_be_loaded_is_bad_usage(command, source, text, reason):
    if text:
        Path(source).write_text(text)
    result = command("check", "frames.onnx", "--plugin", source)
    assert result.returncode == 2
    assert result.stderr.startswith(f"primir: cannot load the plug-in '{source}': ")
    assert reason in result.stderr
