"""Where sizes come from: `primir why`, and the notes and source lines of errors."""

import re

import pytest

import primir
from tests.python.formats.models import parse

STEM = """(float[n, 4, h, w] x) => (y)
<float[4, 4, 1, 1] k = {0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0}, float[4] b = {0,0,0,0}> {
    [conv] c = Conv <strides = [2, 1]> (x, k, b)
    r = Relu(c)
    [pool] p = MaxPool <kernel_shape = [1, 1], strides = [2, 1]> (r)
    y = Transpose <perm = [0, 3, 2, 1]> (p)
}"""


@pytest.fixture
def why(cli, save):
    """The steps for each axis, as pairs of a subject and its source."""

    def run(graph, value="y", *options):
        result = cli("why", save(parse(graph)), value, *options)
        axes = []
        for line in result.stdout.splitlines()[1:]:
            if line.startswith(("error", "failed")):
                break
            axes += [] if line.startswith(" ") else [[]]
            axes[-1].append(tuple(re.split(r"  +", line[8:], maxsplit=1)))
        return axes

    return run


def test_each_axis_is_traced_through_the_nodes_that_change_it(why):
    assert why(STEM) == [
        [("n", "the input 'x', axis 0")],
        [("w", "the input 'x', axis 3")],
        [
            ("(h + 3)//4", "MaxPool 'pool', from (h + 1)//2"),
            ("(h + 1)//2", "Conv 'conv', from h and the weight 'k'"),
            ("h", "the input 'x', axis 2"),
        ],
        [("4", "Conv 'conv', from the weight 'k'")],
    ]


def test_equal_sizes_are_not_confused(why):
    axes = why(STEM, "y", "--input", "f32[4,4,16,4]")
    assert [steps[-1][1] for steps in axes] == [
        "the input 'x', axis 0",
        "the input 'x', axis 3",
        "the input 'x', axis 2",
        "Conv 'conv', from the weight 'k'",
    ]


def test_a_size_may_be_called_like_one_that_depends_on_data(why):
    graph = "(float[{}, 1] x) => (y) {{ y = Concat <axis = 0> (x, x) }}"
    axes = why(graph.format("unk0"))
    assert axes[0][0][0] == "2*unk0"
    assert str(axes).replace("unk0", "rows") == str(why(graph.format("rows")))


def test_a_size_is_followed_through_shape_arithmetic_and_several_results(why):
    graph = """(float[n, 6] x, float[m] z) => (y) {
        a, b = Split <axis = 1, num_outputs = 2> (x)
        s = Shape <end = 1> (b)
        t = Shape(z)
        [sum] u = Add(s, t)
        y = ConstantOfShape(u)
    }"""
    [[made, *sources]] = why(graph)
    assert made[1] == "Add 'sum', from n and m"
    assert sources == [("n", "the input 'x', axis 0"), ("m", "the input 'z', axis 0")]


@pytest.mark.parametrize(
    ("nodes", "steps"),
    [
        ("a = NonZero(x)", ["NonZero 'a' loses it"]),
        ("a = custom.Op(x)", ["custom.Op 'a' has no rule"]),
        ("a = Add(x, s)", ["Add 'a' is at fault"]),
        ("t = Neg(s)  a = ConstantOfShape(t)", ["ConstantOfShape 'a' loses it", "the input 's' has them only when"]),
        ("t = ArgMax(x)  a = Expand(x, t)", ["Expand 'a' loses it", "ArgMax 't' computes them from data"]),
        ("a = Squeeze(x)", ["Squeeze 'a' loses it"]),
    ],
)
def test_a_loss_is_traced_to_its_cause(why, nodes, steps):
    found = why(f"(float[n] x, int64[1] s) => (y) {{ {nodes}  b = Abs(a)  y = Neg(b) }}")[-1]
    texts = iter(text for _, text in found)
    assert all(any(text.startswith(step) for text in texts) for step in steps), found


def test_a_node_stands_for_its_result_and_an_unknown_name_is_bad_usage(why, cli, save):
    assert why(STEM, "pool") == why(STEM, "p")
    result = cli("why", save(parse(STEM)), "nothing")
    assert result.returncode == 2 and "no value or node called 'nothing'" in result.stderr


def test_python_models_are_traced_to_their_lines(cli, tmp_path):
    (tmp_path / "net.py").write_text(
        "from primir import nn\n"
        "class Net(nn.Cell):\n"
        "    def __init__(self):\n"
        "        super().__init__()\n"
        "        self.pool = nn.MaxPool2d(2, 2)\n"
        "    def construct(self, x):\n"
        "        return self.pool(x) + 1\n"
    )
    for value in ("output", "pool", "net.py:7"):
        result = cli("why", "net.py:Net", value, "--input", "x=f32[1,3,H,8]")
        assert re.search(r"axis 2 +H//2 +MaxPool2d 'net.py:7', from H\n +H +the input 'x', axis 2", result.stdout)


FAULTY = """(float[2, 3] x, float[5, 7] w) => (y) {
    [double] a = Concat <axis = 1> (x, x)
    [act] b = Relu(a)
    [head] y = MatMul(b, w)
}"""


def message_of(model):
    return primir.check(model, raise_on_error=False).errors[0].message


def test_an_error_says_where_its_sizes_come_from():
    assert message_of(parse(FAULTY)).splitlines()[-2:] == [
        "note: 6 comes from Concat 'double', by way of Relu 'act'",
        "note: 5 comes from the input 'w'",
    ]


TORCH = "/venv/lib/site-packages/torch/nn/modules/linear.py"


@pytest.mark.parametrize(
    ("doc", "traceback", "line"),
    [
        ("net.py:12", "", "at net.py:12"),
        (f"{TORCH}(125): forward\n/my (old)/net.py(12): forward\n/run.py(3): <module>\n", "", "at /my (old)/net.py:12"),
        (
            "",
            'File "run.py", line 3, in forward\n    return self.net(x)\n'
            '  File "net.py", line 12, in forward\n    y = self.head(b)\n        ^^^^^^^^^^^^\n'
            f'  File "{TORCH}", line 125, in forward\n    return F.linear(input)',
            "at net.py:12: y = self.head(b)",
        ),
        ("", 'File "net.py", line 12, in f\r\n  \x1b[2J\r\n', r"at net.py:12: \x1b[2J"),
        ("The head. Ratio 1:2", "", None),
    ],
)
def test_an_error_has_the_line_that_the_exporter_recorded(doc, traceback, line):
    model = parse(FAULTY)
    model.graph.node[2].doc_string = doc
    if traceback:
        model.graph.node[2].metadata_props.add(key="pkg.torch.onnx.stack_trace", value=traceback)
    assert [text for text in message_of(model).splitlines() if text.startswith("at ")] == ([line] if line else [])


def test_a_name_that_two_lines_share_gets_neither():
    model = parse(FAULTY.replace("[act]", "[head]"))
    model.graph.node[1].doc_string, model.graph.node[2].doc_string = "net.py:11", "net.py:12"
    assert "net.py" not in message_of(model)
