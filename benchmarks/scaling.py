"""How the time and memory of checking grow with the nodes of a model, and with the models of a process."""

import gc
import re
import sys
import tempfile
from pathlib import Path

import onnx
from onnx import helper

import primir
from benchmarks import corpus
from benchmarks.large_file import measure

SMALL, LARGE = 100_000, 1_000_000
MAX_GROWTH = 12
MODELS = 10_000
MAX_GAINED_MEGABYTES = 1

BLOCK = onnx.parser.parse_graph("""block (x) => (y) {
    size = Shape(x)  product = MatMul(x, weight)  split = Reshape(product, heads)
    turned = Transpose<perm=[0,2,1,3]>(split)  soft = Softmax(turned)  back = Transpose<perm=[0,2,1,3]>(soft)
    merged = Reshape(back, size)  sum = Add(merged, x)  longer = Concat<axis=1>(sum, x)
    y = Slice(longer, one, end, one, two)
}""")


def stack_of_blocks(nodes: int) -> onnx.ModelProto:
    constants = {"heads": [0, 0, 4, 16], "one": [1], "two": [2], "end": [2**63 - 1]}
    graph = onnx.parser.parse_graph("stack (float[batch,seq,64] y0, float[64,64] weight) => () {}")
    graph.initializer.extend(helper.make_tensor(name, 7, [len(values)], values) for name, values in constants.items())
    for level in range(1, nodes // len(BLOCK.node) + 1):
        names = {name: name for name in [*constants, "weight"]} | {"x": f"y{level - 1}"}
        for node in BLOCK.node:
            inputs = [names.get(name) or f"{name}{level}" for name in node.input]
            output = [f"{node.output[0]}{level}"]
            graph.node.add(op_type=node.op_type, input=inputs, output=output, attribute=node.attribute)
    graph.output.add(name=graph.node[-1].output[0])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])


def growth_with_nodes() -> float:
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        for nodes in (len(BLOCK.node), SMALL, LARGE):
            onnx.save(stack_of_blocks(nodes), path)
            figures.append(measure(Path(sys.executable).with_name("primir"), "check", path))
            print(f"{nodes:10,} nodes{figures[-1][0]:7.2f} s{figures[-1][1]:7,.0f} MB")
    # What any process takes would hide some of the growth.
    seconds, megabytes = ((large - idle) / (small - idle) for idle, small, large in zip(*figures, strict=True))
    print(f"beyond the first row, time grows {seconds:.1f}-fold and memory {megabytes:.1f}-fold")
    return float(max(seconds, megabytes))


def resident_megabytes() -> float:
    gc.collect()
    return int(re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def growth_with_models() -> float:
    """Each model has names of its own for its sizes, and every other one is faulty."""
    model = corpus.files()["resnet50.onnx"]
    marks = []
    for number in range(MODELS):
        spec = f"f32[batch{number}, {3 + number % 2}, height{number}, width{number}]"
        if primir.check(model, spec, raise_on_error=False).ok != (number % 2 == 0):
            sys.exit(f"the wrong verdict for {spec}")
        if number + 1 in (MODELS // 10, MODELS):
            marks.append(resident_megabytes())
            print(f"{number + 1:10,} models{marks[-1]:7.1f} MB")
    return marks[1] - marks[0]


if __name__ == "__main__":
    gained, growth = growth_with_models(), growth_with_nodes()
    if gained > MAX_GAINED_MEGABYTES or growth > MAX_GROWTH:
        sys.exit(f"the limits are {MAX_GAINED_MEGABYTES} MB for the models and {MAX_GROWTH}-fold for the nodes")
