"""Answers for other tools: limits as numbers, `--emit` and `primir diff`."""

import json
import shlex

import numpy as np
import onnx
import pytest
from google.protobuf import text_format

import primir
from tests.python.formats.models import parse, run


def with_table(graph, rows):
    model = parse(graph)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.zeros(rows, np.float32), "table"))
    return model


def decoder(rows=1024):
    graph = """(float[batch,seq] x, float[batch,past] cache) => (y) <int64 zero = {0}, int64 one = {1}> {
        keys = Concat<axis=1>(cache, x)
        shape = Shape(keys)
        total = Gather(shape, one)
        places = Range(zero, total, one)
        found = Gather(table, places)
        y = Add(keys, found) }"""
    return with_table(graph, rows)


def blocks(width, inputs="float[batch,n] x"):
    return parse(f"""({inputs}) => (y) <int64[3] target = {{0, -1, {width}}}> {{ y = Reshape(x, target) }}""")


def image(step):
    """The halves of its skip connection agree only for multiples of `step`."""
    return parse(f"""(float[batch,1,H] x) => (y) <int64[3] repeats = {{1, 1, {step}}}> {{
        small = MaxPool<kernel_shape=[{step}], strides=[{step}]>(x)
        large = Tile(small, repeats)
        y = Concat<axis=1>(x, large) }}""")


def test_symbols_have_their_limits_as_numbers():
    free = {"min": 0, "max": None, "multiple_of": 1}
    assert primir.check(image(32)).to_dict()["symbols"] == {"batch": free, "H": free | {"multiple_of": 32}}
    limited = free | {"max": 1024}
    assert primir.check(decoder()).to_dict()["symbols"] == {"batch": free, "seq": limited, "past": limited}
    model = with_table("(float[1,1,W] x) => (y) { y = Conv(x, table) }", (1, 1, 7))
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = "image width"
    assert primir.check(model).to_dict()["symbols"] == {"image width": free | {"min": 7}}


def test_an_empty_cache_counts_for_the_limits():
    model = parse("""(float[seq] x, float[past] cache) => (y) {
        keys = Concat<axis=0>(cache, x)
        y = Add(keys, x) }""")
    assert run(model, x=np.ones(5, "f4"), cache=np.ones(0, "f4"))[0].shape == (5,)
    assert primir.check(model).to_dict()["symbols"]["seq"]["max"] is None


def test_like_lines_are_folded():
    inputs = [f"float[n,{3 if layer == 5 else 2}] past_{layer}_{part}" for layer in range(6) for part in "kv"]
    report = primir.check(parse(f"({', '.join(inputs)}) => (y) {{ y = Relu(past_0_k) }}"))
    names = [line.split()[1] for line in str(report).splitlines() if line.startswith("input")]
    assert names == ["past_{0..4}_k", "past_{0..4}_v", "past_5_k", "past_5_v"]
    assert len(report.to_dict()["inputs"]) == 12
    spaced = primir.check(relu(", ".join(["float[n] x", *(f"float[n] k{i}" for i in (1, 4, 12, 20, 28))])))
    assert [line.split()[1] for line in str(spaced).splitlines()[1:3]] == ["k1", "k{4..28..8}"]


def profile(result):
    assert result.returncode == 0, result.stderr
    flags = dict(word.split("=", 1) for word in shlex.split(result.stdout))
    assert list(flags) == ["--minShapes", "--optShapes", "--maxShapes"]
    return list(flags.values())


def test_trtexec_gets_the_ranges_that_are_asked_for(cli, save):
    result = cli("check", save(image(32)), "--emit", "trtexec", "--range", "batch=1:8:16", "--range", "H=32:640")
    assert (profile(result), result.stderr) == (["x:1x1x32", "x:8x1x128", "x:16x1x640"], "")
    assert profile(cli("check", save(image(32)), "--emit", "trtexec", "--dim", "H=64")) == ["x:1x1x64"] * 3
    assert cli("check", save(image(32)), "--emit", "trtexec", "--range", "H=32:100").returncode == 1
    assert cli("check", save(image(32)), "--emit", "trtexec", "--range", "W=32:64").returncode == 2


def test_each_corner_of_a_profile_runs(cli, save):
    result = cli("check", save(decoder()), "--emit", "trtexec")
    totals = []
    for corner in profile(result):
        shapes = dict(spec.split(":") for spec in corner.split(","))
        inputs = {name: np.ones([*map(int, shape.split("x"))], "f4") for name, shape in shapes.items()}
        totals.append(run(decoder(), **inputs)[0].shape[1])
    assert (totals[0], totals[2]) == (2, 1024) and "batch goes up to 1 here" in result.stderr


def named(name):
    model = parse("(float[n] x, int64 k) => (y) { y = Relu(x) }")
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    return model


def test_names_stay_text(cli, save):
    assert profile(cli("check", save(named("$(a b):0")), "--emit", "trtexec"))[0] == "'$(a b):0':1"
    assert cli("check", save(named("a,b")), "--emit", "trtexec").returncode == 2
    name = 'a"\n}\\ é'
    lines = cli("check", save(named(name)), "--emit", "triton").stdout.splitlines()
    assert text_format.Parse(next(line for line in lines if "name:" in line), onnx.ValueInfoProto()).name == name
    assert "dims: [ 1 ] reshape: { shape: [ ] }" in " ".join(" ".join(lines).split())


@pytest.mark.parametrize(("options", "size", "batch"), [([], 0, "-1, "), (["--range", "batch=1:8"], 8, "")])
def test_triton_batches_on_request(cli, save, options, size, batch):
    text = cli("check", save(image(32)), "--emit", "triton", *options).stdout
    assert " ".join(text.split()) == (
        f'# The model requires H % 32 == 0 backend: "onnxruntime" max_batch_size: {size} '
        f'input [ {{ name: "x" data_type: TYPE_FP32 dims: [ {batch}1, -1 ] }} ] '
        f'output [ {{ name: "y" data_type: TYPE_FP32 dims: [ {batch}2, -1 ] }} ]'
    )


def test_an_input_with_a_value_is_still_an_input_of_the_file(cli, save):
    model = save(parse("(float[n] x, int64[2] size) => (y) { y = Reshape(x, size) }"))
    done = cli("check", model, "--emit", "triton", "--value", "size=[-1,4]")
    assert 'name: "size" data_type: TYPE_INT64 dims: [ 2 ]' in " ".join(done.stdout.split())
    assert "# The model requires n % 4 == 0" in done.stdout
    assert "only for requests with size=[-1, 4]" in done.stderr
    assert profile(cli("check", model, "--emit", "trtexec", "--value", "size=[-1,4]"))[0] == "x:4,size:2"


def choice(condition, other):
    return parse(f"""(float[n] x, {condition} c) => (y) <int64[1] two = {{2}}> {{
        b = Cast<to=9>(c)
        y = If(b) <then_branch = t () => (p) {{ p = Relu(x) }}, else_branch = e () => (q) {{ q = {other} }}> }}""")


def test_diff_looks_into_the_branches_that_a_flag_chooses(cli, save):
    wide, narrow = save(choice("bool", "Neg(x)"), "wide.onnx"), save(choice("bool", "Reshape(x, two)"), "narrow.onnx")
    done = cli("diff", wide, narrow)
    assert (done.returncode, done.stderr) == (1, "")
    assert "with c=false, Reshape 'q' requires n == 2, but the old model took n=1" in done.stdout
    assert cli("diff", narrow, wide).returncode == 0


def test_other_branches_on_data_draw_a_warning_until_a_value_decides_them(cli, save):
    model = save(choice("int64", "Reshape(x, two)"))
    for words in (["diff", model, model], ["check", model, "--emit", "trtexec"]):
        assert "the data chooses a branch of If 'y'" in cli(*words).stderr
        assert "the data chooses" not in cli(*words, "--value", "c=0").stderr


def relu(inputs, output="y"):
    return parse(f"({inputs}) => ({output}) {{ {output} = Relu(x) }}")


@pytest.mark.parametrize(
    ("old", "new", "refusal"),
    [
        (decoder(), decoder(), None),
        (decoder(512), decoder(1024), None),
        (decoder(1024), decoder(512), "<= 512, but the old model took"),
        (image(32), image(16), None),
        (image(16), image(32), "H % 32 == 0, but the old model took H=16"),
        (relu("float[n] x"), relu("float[length] x"), None),
        (relu("float[3] x"), relu("float[n] x"), None),
        (relu("float[n] x"), relu("float[1] x"), "must be float32[1], but the old model took n=2"),
        (relu("float[n,m] x"), relu("float[n,n] x"), "must be float32[n, n]"),
        (relu("float[n] x"), relu("double[n] x"), "and is float64[n]"),
        (relu("float[n] x"), relu("float[n,1] x"), "and is float32[n, 1]"),
        (relu("float[n] x"), relu("float[n] x, float[n] mask"), "'mask' is new"),
        (relu("float[n] x"), relu("float[n] x", "z"), "the output 'y' is gone"),
        (relu("float[2,6] x"), blocks(3), None),
        (relu("float[2,6] x"), blocks(4), "Reshape 'y' requires"),
    ],
)
def test_diff_fails_if_the_new_model_refuses_more(cli, save, old, new, refusal):
    result = cli("diff", save(old, "old.onnx"), save(new, "new.onnx"), "--json")
    found = [entry for entry in json.loads(result.stdout)["differences"] if entry["kind"] != "changed"]
    assert result.returncode == (refusal is not None)
    assert [(entry["kind"], refusal in entry["message"]) for entry in found] == [("refuses", True)] * bool(refusal)
