"""A file past each limit of docs/checking.md gets its answer within 2 GB and 10 seconds of processor time."""

import os
import resource

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests.python.formats.test_functions import function, model_of, nest
from tests.python.ops.models import make_model


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def chain(inputs, first, step, count):
    """`step` makes `{new}` from `{old}`, and has `{i}` for names of its own."""
    steps = (step.format(old=f"v{i}", new=f"v{i + 1}", i=i) for i in range(count))
    return make_model(inputs, "; ".join([f"v0 = {first}", *steps]), outputs=[f"v{count}"])


def length_prefixed(number, payload):
    size, encoded = len(payload), bytearray([number << 3 | 2])
    while size >= 128:
        encoded.append(size & 127 | 128)
        size >>= 7
    return bytes([*encoded, size]) + payload


def nested_branches(depth):
    """Encoded here, since Protocol Buffers refuses to nest so deep."""
    result = helper.make_graph([], "g", [], [helper.make_empty_tensor_value_info("x")])
    graph = result.SerializeToString()
    for level in range(depth):
        branch = onnx.AttributeProto(name="then_branch", type=onnx.AttributeProto.GRAPH).SerializeToString()
        node = helper.make_node("If", ["c"], [f"y{level}"], else_branch=result).SerializeToString()
        output = length_prefixed(12, helper.make_empty_tensor_value_info(f"y{level}").SerializeToString())
        graph = length_prefixed(1, node + length_prefixed(5, branch + length_prefixed(6, graph))) + output
    model = make_model("float[n] x, bool c", "", outputs=[])
    graph += model.graph.SerializeToString()
    model.ClearField("graph")
    return model.SerializeToString() + length_prefixed(7, graph)


def nested_loops(depth):
    body = f"out{depth} = Concat<axis=0>(in{depth}, x)"
    for i in range(depth, 0, -1):
        signature = f"(int64 i{i}, bool c{i}, in{i}) => (c{i}, out{i})"
        body = f'out{i - 1} = Loop<body = b{i} {signature} {{ {body} }}>(30, "", in{i - 1})'
    return make_model("float[n] x", f"in0 = Neg(x); {body}", outputs=["out0"])


def passed_attribute():
    """A megabyte that doubles with each level of calls."""
    twice = "c = local.F{0}<t: tensor = @t>(a)  b = local.F{0}<t: tensor = @t>(c)"
    levels = [function(f"F{i + 1} <t> (a) => (b) {{ {twice.format(i)} }}") for i in range(14)]
    last = function("F0 <t> (a) => (b) { b = Constant<value: tensor = @t>() }")
    model = model_of("y = local.F14(x)", last, *levels)
    model.graph.node[0].attribute.append(helper.make_attribute("t", numpy_helper.from_array(np.ones(2**18, "f4"))))
    return model


def sized_by(text):
    model = make_model("float[n] x, float[m] z", "y = Add(x, z)")
    model.graph.input[1].type.tensor_type.shape.dim[0].dim_param = text
    return model


GROWING_SIZE = "a{i} = Mul({old}, m); b{i} = Add(a{i}, {old}); c{i} = Div(b{i}, [3]); {new} = Max(c{i}, a{i})"

# How to build the model, the exit status, and what is printed.
CASES = {
    "rank of an input": (lambda: make_model(f"float[{','.join('1' * 100_000)}] x", "y = Neg(x)"), 1, "64"),
    "rank that doubles": (lambda: chain("int64[1,1] x", "Neg(x)", "{new} = Gather({old}, {old})", 100), 1, "64"),
    "nested graphs": (lambda: nested_branches(5000), 1, "32"),
    "nested calls": (lambda: nest(20_000, "b = {}(a)"), 1, "nested more than 32"),
    "expanded calls": (lambda: nest(31, "c = {0}(a)  b = {0}(c)"), 1, "1,000,000 nodes"),
    "passed attributes": (passed_attribute, 2, "256 MiB"),
    "nested loops": (lambda: nested_loops(12), 0, "float32["),
    "size": (lambda: chain("float[2] x", "Neg(x)", "{new} = Concat<axis=0>({old}, {old})", 100), 1, "overflow"),
    "formula": (lambda: chain("float[n] x, float[k] z", "Shape(x); m = Shape(z)", GROWING_SIZE, 5000), 0, "int64[1]"),
    "nested formula": (lambda: sized_by("(" * 10**6 + "n" + ")" * 10**6), 0, "ok"),
    "followed elements": (
        lambda: chain("float[n] x", "Shape(x)", "{new} = Concat<axis=0>({old}, {old})", 40),
        0,
        f"int64[{2**40}]",
    ),
    "folded constant": (
        lambda: make_model("float[n] x", f"r = Range(0, {10**12}, 1); s = Mul(r, r); y = ReduceMax(s)"),
        0,
        "int64[1]",
    ),
    "conditions": (
        lambda: make_model(
            ", ".join(f"float[a{i},b{i}] x{i}" for i in range(2000)),
            "; ".join(f"s{i} = Shape(x{i + 1}); y{i} = Reshape(x{i}, s{i})" for i in range(1999)),
        ),
        0,
        "requires",
    ),
    "period": (
        lambda: make_model("float[n] x", "; ".join(f"y{p} = Reshape(x, [-1, {p}])" for p in (9973, 9967, 9949))),
        0,
        "n % ",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_past_a_limit(name, cli, save):
    build, status, says = CASES[name]
    # OpenBLAS reserves address space for each core.
    result = cli("check", save(build()), preexec_fn=cap, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    printed = result.stdout + result.stderr
    assert (result.returncode, says in printed) == (status, True), printed[-1000:]


def test_a_file_too_large_for_the_format(cli, save):
    path = save(make_model("float[n] x", "y = Neg(x)"))
    os.truncate(path, 3 * 2**30)
    for limits, says in ((None, "limit of 2 GiB"), (cap, "bytes cannot be mapped")):
        result = cli("check", path, preexec_fn=limits)
        assert (result.returncode, says in result.stderr) == (2, True), result.stderr
