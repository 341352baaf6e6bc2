"""Files that are no models, and models that are malformed."""

import gzip
import io
import multiprocessing
import pickle
import random
import zipfile

import onnx
import pytest
from google.protobuf.message import DecodeError
from onnx import helper

import primir
from benchmarks import corpus
from tests.python.formats.models import diagnostics, output_shapes, parse

SAMPLE = parse("""(float[n, 6] x, bool flag, float[?, 2] other) => (float[n, 2, 3] y, z)
    <int64[3] target = {0, 2, -1}, float[2, 2] w = {1, 2, 3, 4}> {
    y = If <then_branch = yes () => (a) { a = Reshape(x, target) },
            else_branch = no () => (b) { s = Constant <value_ints = [-1, 3, 2]> ()
                                         r = Reshape(x, s)
                                         b = Transpose <perm = [0, 2, 1]> (r) }> (flag)
    product = Gemm <alpha = 0.5> (other, w)
    left, right = Split <axis = 1, num_outputs = 2> (product)
    z = custom.Op(left, right)
}""")


def torch_zip():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("archive/data.pkl", pickle.dumps({}, protocol=2))
    return archive.getvalue()


NOT_MODELS = {
    "empty": b"",
    "truncated": SAMPLE.SerializeToString()[:200],
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 435000000\n",
    "PyTorch": torch_zip(),
    "pickle": pickle.dumps({"weights": [1.0]}, protocol=4),
    "gzip": gzip.compress(SAMPLE.SerializeToString()),
    "web page": b"<!DOCTYPE html>\n<html></html>",
    "JSON": b'{"irVersion": "8"}',
    "safetensors": b'\x0a\0\0\0\0\0\0\0{"a": {} }',
    "text syntax": onnx.printer.to_text(SAMPLE).encode(),
    "text format": str(SAMPLE).encode(),
    "no graph": onnx.ModelProto(ir_version=8).SerializeToString(),
    "another format": b"\xff" * 64,
}


@pytest.mark.parametrize("cause", NOT_MODELS)
def test_a_file_that_is_no_model(cli, save, cause):
    result = cli("check", save(NOT_MODELS[cause]).name)
    assert (result.returncode, result.stdout) == (2, "")
    assert "'model.onnx'" in result.stderr and cause in result.stderr


@pytest.mark.parametrize(("path", "cause"), [("absent.onnx", "No such file"), (".", "folder"), ("", "No such file")])
def test_a_path_that_is_no_file(cli, path, cause):
    result = cli("check", path)
    assert (result.returncode, result.stdout) == (2, "")
    assert f"'{path}'" in result.stderr and cause in result.stderr


def test_a_file_above_the_limit_of_the_format(save):
    path = save(SAMPLE)
    with path.open("ab") as file:
        file.truncate(2**31)
    with pytest.raises(primir.FileError, match="2 GiB"):
        primir.check(path)


# The nodes of a graph, the place at fault, and what the message must mention.
FAULTS = {
    "undefined input": ("y = Add(x, ghost)", "y", "'ghost' is not defined"),
    "undefined output": ("z = Relu(x)", "y", "nothing defines it"),
    "name defined twice": ("y = Relu(x)  [again] y = Neg(x)", "again", "'y' is defined twice"),
    "input redefined": ("[again] x = Constant <value_int = 1> ()  y = Relu(x)", "again", "'x' is defined twice"),
    "cycle": ("y = Add(x, a)  a = Relu(y)", "a", "cycle"),
    "own result used twice": ("y = Add(y, y)", "y", "cycle"),
    "undefined name used often": ("a = Add(ghost, ghost)  b = Relu(ghost)  y = Add(a, b)", "a", "'ghost'"),
    "operand missing": ("y = Add(x)", "y", "missing"),
    "operand left blank": ('y = Where(x, "", x)', "y", "missing"),
    "operand too many": ("y = Relu(x, x)", "y", "2 inputs"),
    "result too many": ("y, z = Relu(x)", "y", "2 outputs"),
    "attribute missing": ("y = Concat(x, x)", "y", "axis is missing"),
    "attribute of another type": ("y = Softmax <axis = 1.5> (x)", "y", "axis must be of type INT"),
    "attribute of another length": ("y = MaxPool <kernel_shape = [2], strides = [1, 1]> (x)", "y", "strides"),
    "attribute misspelt": ("y = Softmax <axes = 1> (x)", "y", "'axes'"),
    "attribute twice": ("y = Softmax <axis = 1, axis = 2> (x)", "y", "twice"),
    "dtype that does not exist": ("y = Cast <to = 99> (x)", "y", "99"),
    "branch missing": ("c = Cast <to = 9> (x)  y = If <then_branch = g () => (x) {}> (c)", "y", "else_branch"),
    "size that overflows": (f"r = Constant <value_ints = [1, {2**62}, 1]> ()  y = Tile(x, r)", "y", "overflow"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_malformed_model_gives_one_error_that_names_the_cause(cli, save, fault):
    nodes, where, cause = FAULTS[fault]
    model = parse(f"(float[2, 4, 8] x) => (y) {{ {nodes} }}")
    result = cli("check", save(model))
    assert result.returncode == 1
    assert cause in result.stdout and f"'{where}'" in result.stdout
    assert diagnostics(model) == [("error", where)]


@pytest.mark.parametrize(
    ("dims", "dtype", "cause"),
    [([2**62, 4], 1, "overflow"), ([-3], 1, "negative"), ([3], 1, "12 bytes"), ([2], 99, "99")],
)
def test_a_malformed_initializer(dims, dtype, cause):
    model = parse("() => (y) { y = Relu(w) }")
    model.graph.initializer.add(name="w", dims=dims, data_type=dtype, raw_data=bytes(8))
    with pytest.raises(ValueError, match=f"initializer 'w'.*{cause}") as raised:
        primir.check(model)
    assert len(raised.value.report.errors) == 1


@pytest.mark.parametrize("default", ["", "<float[2] x = {1, 2}>"])
def test_an_input_that_is_listed_twice(default):
    with pytest.raises(ValueError, match="'x' is defined twice"):
        primir.check(parse(f"(float[2] x, float[2] x) => (y) {default} {{ y = Relu(x) }}"))


def test_an_input_of_a_negative_size():
    with pytest.raises(ValueError, match=r"input 'x'.*-2"):
        primir.check(parse("(float[-2] x) => (y) { y = Relu(x) }"))


def test_a_branch_that_is_empty_can_still_be_annotated():
    model = parse("(bool c) => (y) { y = If(c) }")
    model.graph.node[0].attribute.extend(
        helper.make_attribute(name, onnx.GraphProto()) for name in ("then_branch", "else_branch")
    )
    assert diagnostics(model) == [("error", "y")]
    assert primir.onnx.infer_shapes(model, strict_mode=False) == model


def test_unsorted_nodes_and_dims_of_minus_one_are_accepted():
    model = parse("(float[-1, 3] x) => (float[-1, -1] y) { y = Transpose(a)  a = Relu(x) }")
    report = primir.check(model)
    assert report.diagnostics == ()
    assert output_shapes(model) == [(3, report.inputs[0].shape[0])]


def test_a_file_cut_at_any_offset_is_unreadable():
    whole = onnx.ModelProto(ir_version=8, graph=SAMPLE.graph, opset_import=SAMPLE.opset_import[:1]).SerializeToString()
    assert primir.check(whole).ok
    for size in range(len(whole)):
        with pytest.raises(primir.FileError, match=r"truncated|empty|damaged"):
            primir.check(whole[:size])


def check_damaged_copies(whole, copies):
    generator = random.Random(0)
    outcomes = set()
    for _ in range(copies):
        damaged = bytearray(whole)
        for _ in range(generator.randint(1, 3)):
            damaged[generator.randrange(len(whole))] ^= generator.choice([1, 2, 8, 128, generator.randrange(1, 256)])
        try:
            report = primir.check(bytes(damaged), raise_on_error=False)
        except primir.FileError:
            outcomes.add("unreadable")
            continue
        outcomes.add(str(report).splitlines()[-1].partition(":")[0])
        try:
            model = onnx.ModelProto.FromString(bytes(damaged))
        except DecodeError:
            continue
        assert len(primir.onnx.infer_shapes(model, strict_mode=False).graph.node) == len(model.graph.node)
    assert outcomes == {"ok", "failed", "unreadable"}


def check_all_damaged_copies():
    check_damaged_copies(SAMPLE.SerializeToString(), 4000)
    check_damaged_copies(corpus.files()["bilstm_tagger.onnx"], 600)
    check_damaged_copies(corpus.files()["llama_dynamo_kv.onnx"], 200)


def test_flipped_bytes_cause_no_crash_and_no_hang():
    child = multiprocessing.get_context("spawn").Process(target=check_all_damaged_copies, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0
