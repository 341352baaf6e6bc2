"""Costs against counts made by hand, and against the shapes that ONNX Runtime gave for real models."""

import math
import random
from collections import Counter

import numpy as np
import onnx
import pytest

import primir
from benchmarks import corpus
from primir import nn, ops
from primir._driver.loading import load
from primir._show.costs import Costs
from primir._show.flow import flow_of
from primir._show.sums import maxima, maximum_text, product_of
from primir._show.tables import costs_as_json
from tests.python.formats.models import parse


def costs_of(model, *specs):
    checked = load(model, specs).checked
    assert checked.ok, checked.diagnostics()
    return costs_as_json(Costs(flow_of(checked)))


def value(formula, sizes):
    return corpus.evaluate(formula, sizes)


def in_opset(version, text):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {version}]> g {text}')


@pytest.mark.parametrize(
    ("inputs", "node", "flops"),
    [
        ("float[b,m,7] x, float[7,5] w", "MatMul(x, w)", "2*b*m*7*5"),
        ("float[7,m] x, float[7,5] w", "Gemm<transA=1>(x, w)", "2*m*7*5"),
        ("int8[m,7] x, int8[7,5] w", "MatMulInteger(x, w)", "2*m*7*5"),
        ("float[b,6,m] x, float[8,3,3] w", "Conv<group=2, strides=[2]>(x, w)", "2*b*8*((m-3)//2+1)*3*3"),
        ("float[b,6,m] x, float[6,4,3] w", "ConvTranspose<strides=[2]>(x, w)", "2*b*6*m*4*3"),
        ("float[m,b,6] x, float[1,20,6] w, float[1,20,5] r", "LSTM<hidden_size=5>(x, w, r)", "2*m*b*20*(6+5)"),
        ("float[b,2,m] x", "MaxPool<kernel_shape=[3]>(x)", "b*2*(m-2)*3"),
        ("float[b,1] x, float[m] w", "Add(x, w)", "b*m"),
        ("int64[b,1] x, int64[m] w", "Add(x, w)", "0"),
        ("float[b,m] x", "Softmax(x)", "5*b*m"),
        ("float[b,m] x", "ReduceSumSquare(x)", "2*b*m"),
        ("float[b,m] x", "Transpose(x)", "0"),
        ("float[b,m,7] x, float[b,5,7] w", 'Einsum<equation="bik,bjk->bij">(x, w)', "2*b*m*5*7"),
        ("float[b,4,m,8] q, float[b,2,9,8] k, float[b,2,9,6] v", "Attention(q, k, v)", "b*4*m*9*(2*8 + 5 + 2*6)"),
        (
            "float[b,m,32] q, float[b,9,16] k, float[b,9,12] v",
            "Attention<q_num_heads=4, kv_num_heads=2>(q, k, v)",
            "b*4*m*9*(2*8 + 5 + 2*6)",
        ),
    ],
    ids=lambda text: text.partition("(")[0] if text[0].isupper() else "",
)
def test_flops_of_one_op(inputs, node, flops):
    costs = costs_of(in_opset(23, f"({inputs}) => (y) {{ y = {node} }}"))
    assert costs["left_out"] == []
    for sizes in ({"b": 1, "m": 3}, {"b": 5, "m": 22}):
        assert value(costs["flops"], sizes) == value(flops, sizes)


@pytest.mark.parametrize(
    ("inputs", "node", "flops"),
    [
        ("float[b,m,32] q, float[b,9,32] k, float[b,9,24] v", "MultiHeadAttention<num_heads=4>(q, k, v)", "b*4*m*9*33"),
        ("float[b,m,6] x, float[6,96] w, float[96] c", "Attention<num_heads=4>(x, w, c)", "2*b*m*6*96 + b*4*m*m*37"),
        ("float[b,7,m] x, float[7,5] w", "FusedMatMul<transA=1>(x, w)", "2*b*m*7*5"),
    ],
    ids=["MultiHeadAttention", "Attention", "FusedMatMul"],
)
def test_flops_of_fused_ops(inputs, node, flops):
    """With heads of 8 and values of 6 or 8, a score costs 2*8 + 5 + 2*6 or 2*8 + 5 + 2*8."""
    model = in_opset(17, f"({inputs}) => (y) {{ y = com.microsoft.{node} }}")
    model.opset_import.add(domain="com.microsoft", version=1)
    assert value(costs_of(model)["flops"], {"b": 5, "m": 22}) == value(flops, {"b": 5, "m": 22})


def simulated_peak(graph, truth, run):
    """Frees each recorded value after its last use. Constants are part of the program."""
    sizes = {name: math.prod(shapes[run]) * np.dtype(dtype).itemsize for name, (dtype, shapes) in truth.values.items()}
    uses = Counter([name for node in graph.node for name in node.input] + [output.name for output in graph.output])
    live = {}
    peak = 0
    for node in graph.node:
        if node.op_type != "Constant":
            live |= {name: sizes[name] for name in node.output if name}
        peak = max(peak, sum(live.values()))
        uses.subtract(node.input)
        live = {name: size for name, size in live.items() if uses[name]}
    return peak + sum(array.nbytes for array in corpus.make_inputs(truth, truth.bindings[run]).values())


@pytest.mark.parametrize("name", ["resnet50", "inception_v3", "bert_base", "llama_dynamo_kv", "gpt2_kv", "unet"])
def test_the_peak_is_that_of_the_observed_values(corpus_folder, name):
    path = corpus_folder / f"{name}.onnx"
    truth, graph, costs = corpus.load_truth(path), onnx.load(path, load_external_data=False).graph, costs_of(path)
    runs = [run for run, sizes in enumerate(truth.bindings) if all(sizes.values())]
    assert runs and costs["left_out"] == []
    for run in runs:
        assert value(costs["peak_bytes"], truth.bindings[run]) == simulated_peak(graph, truth, run)


@pytest.mark.parametrize("seed", range(20))
def test_dropping_dominated_sums_keeps_the_maximum(seed):
    choose = random.Random(seed)
    factors = ["a", "b", "a + b", "a//2", "(b + 1)//2", "a % 3", "min(a, 4)", "max(a - b, 0)"]
    sums = []
    for _ in range(30):
        total = Counter()
        for _ in range(3):
            total.update(product_of((str(choose.randint(1, 5)), *choose.sample(factors, choose.randint(0, 2)))))
        sums.append(dict(total))
    kept = maxima(sums)
    assert len(kept) < len(sums)
    for sizes in ({"a": a, "b": b} for a in (1, 2, 3, 5, 40) for b in (1, 2, 7, 90)):
        assert value(maximum_text(kept), sizes) == max(value(maximum_text([total]), sizes) for total in sums)


def test_attention_shows_its_square(corpus_folder):
    costs = costs_of(corpus_folder / "bert_base.onnx")
    assert "batch*seq*seq" in costs["flops"] and "batch*seq*seq" in costs["peak_bytes"]


def test_layers_of_a_file_without_paths_come_from_its_weights(corpus_folder):
    costs = costs_of(corpus_folder / "resnet18_dynamo.onnx")
    assert {"layer1", "layer2", "layer3", "layer4"} <= {item.get("name") for item in costs["items"]}


def test_layers_come_from_the_modules_that_the_exporter_recorded():
    model = parse("(float[n] x) => (y) { a = Relu(x) b = Relu(a) y = Relu(b) }")
    for node, scopes in zip(model.graph.node, (["net", "net.0"], ["net", "net.1"], ["head"]), strict=True):
        node.metadata_props.add(key="pkg.torch.onnx.name_scopes", value=repr(["", *scopes, "relu"]))
    assert [(item["name"], item["flops"]) for item in costs_of(model)["items"]] == [("net", "2*n"), ("head", "n")]


class Twice(nn.Cell):
    def __init__(self):
        super().__init__()
        self.dense = nn.Dense(4, 4, has_bias=False)

    def construct(self, x):
        return self.dense(ops.relu(self.dense(x)))


@pytest.mark.parametrize("suffix", [None, "onnx", "mindir"])
def test_a_shared_weight_counts_once_in_every_format(tmp_path, suffix):
    if suffix:
        primir.export(Twice(), "f32[n,4]", file_name=(path := tmp_path / f"net.{suffix}"))
    costs = costs_of(path) if suffix else costs_of(Twice(), "f32[n,4]")
    assert (costs["parameters"], costs["weight_bytes"], costs["flops"]) == (16, 64, f"{2 * 2 * 16 + 4}*n")
    assert costs["peak_bytes"] == f"{3 * 16}*n"


def test_each_call_of_a_model_has_its_own_sizes(tmp_path):
    primir.export(Twice(), "f32[n,4]", file_name=tmp_path / "net.mindir")
    inner = nn.GraphCell(primir.load(str(tmp_path / "net.mindir")))
    costs = costs_of(lambda x, y: (inner(x), inner(y)), "f32[a,4]", "f32[b,4]")
    assert (costs["parameters"], costs["flops"]) == (16, "68*a + 68*b")


def test_what_depends_on_data_is_left_out_and_said():
    costs = costs_of(parse("(float[n] x, bool[n] keep) => (y) { a = Exp(x) b = Compress(a, keep) y = Exp(b) }"))
    assert (costs["flops"], costs["peak_bytes"]) == ("n", "9*n")
    assert costs["left_out"] == ["the FLOPs of 1 node (Exp)", "the memory of 2 values"]


def test_costs_may_exceed_64_bits():
    nodes = " ".join(f"v{i + 1} = Exp(v{i})" for i in range(40))
    assert costs_of(parse(f"(float[{2**59}] v0) => (v40) {{ {nodes} }}"))["flops"] == 40 * 2**59
