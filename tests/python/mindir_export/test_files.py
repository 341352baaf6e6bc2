"""The record's promise, the weights' file, and what is refused."""

import random

import numpy as np
import pytest

import primir
from primir import ops
from tests.python.mindir_export.exporting import RECORD, RECORD_VERSION, encode, export, fields, replace_fields
from tests.python.mindir_export.fixtures import FOLDER
from tests.python.mindir_export.programs import BIAS, PROGRAMS, VOCABULARY, WEIGHT
from tests.python.ops.models import make_model
from tests.python.runtime.compare import assert_same

HEAD = PROGRAMS["head"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.mindir"


@pytest.fixture
def head(path):
    assert export(HEAD.build(), path, *HEAD.specs) == []
    return path


@pytest.mark.parametrize("fixture", sorted(FOLDER.glob("*/*.npz")), ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_files_of_earlier_versions_run(fixture):
    arrays = dict(np.load(fixture))
    executable = primir.compile(fixture.with_suffix(".mindir"))
    for run in sorted({name.split()[1] for name in arrays}):
        feed = {value.name: arrays[f"input {run} {i}"] for i, value in enumerate(executable.report.inputs)}
        assert_same(executable.run(feed), [y for name, y in arrays.items() if name.startswith(f"output {run} ")])


def test_version_1_keeps_names_and_formulas():
    report = primir.check(FOLDER / "v1/head.mindir")
    assert [(x.name, x.shape) for x in report.inputs] == [("x", ("batch", "n", 4)), ("whole", ("batch", "2*n", 4))]
    assert report.outputs[0].shape == ("batch", "2*n", 80)


@pytest.mark.parametrize(("program", "version"), [(HEAD, 1), (VOCABULARY, 2)])
def test_the_oldest_version_that_suffices_is_written_and_has_fixtures(program, version, path):
    export(program.build(), path, *program.specs)
    assert dict(fields(path.read_bytes()))[RECORD_VERSION] == version
    assert (FOLDER / f"v{version}").is_dir()


@pytest.mark.parametrize("external_weights", [False, True])
def test_strings_are_kept(external_weights, path):
    warnings = export(VOCABULARY.build(), path, external_weights=external_weights)
    assert "MindSpore does not compute with string" in warnings[0]
    (x,) = VOCABULARY.feeds[0]
    assert_same(primir.compile(path).run({"x": x}), VOCABULARY.expected(x))


def test_a_constant_output_that_mindspore_cannot_hold_gives_a_warning(path):
    (warning,) = export(make_model("", 'y = Constant<value = string[2] {"a", "b"}>()'), path)
    assert "MindSpore cannot hold string" in warning
    assert primir.compile(path).run({})[0].tolist() == ["a", "b"]


def test_strings_that_a_record_lacks_are_never_taken_for_empty(head):
    replace_fields(head, {RECORD: with_tensor((1, b"string"), (2, 2), (3, b""))})
    assert primir.check(head).ok
    with pytest.raises(primir.FileError, match="without the strings"):
        primir.compile(head).run({})
    replace_fields(head, {RECORD_VERSION: 2})
    with pytest.raises(primir.FileError, match=r"string\[2\] has 0 strings"):
        primir.check(head)


def test_the_same_model_gives_the_same_bytes(head, tmp_path):
    export(HEAD.build(), tmp_path / "other.mindir", *HEAD.specs)
    assert (tmp_path / "other.mindir").read_bytes() == head.read_bytes()


def test_a_weight_is_stored_once(head):
    assert [head.read_bytes().count(weight.tobytes()) for weight in (WEIGHT, BIAS)] == [1, 1]


def test_external_weights_are_laid_out_as_mindspore_reads_them(path):
    calls = []
    export(HEAD.build(), path, *HEAD.specs, external_weights=True, progress=lambda *counts: calls.append(counts))
    (weights,) = path.parent.glob("*.weights")
    assert weights.read_bytes() == b"\1" + bytes(63) + WEIGHT.tobytes()
    assert WEIGHT.tobytes() not in path.read_bytes()
    assert calls[-1] == (WEIGHT.nbytes, WEIGHT.nbytes)
    weights.unlink()
    assert primir.check(path).ok


def test_inputs_can_be_given_other_types(head):
    assert primir.check(head, dims={"n": 3}).outputs[0].shape == ("batch", 6, 80)
    assert primir.check(head, "f32[1,t,4]", "whole=f32[1,2*t,4]").outputs[0].shape == (1, "2*t", 80)
    with pytest.raises(primir.ShapeError, match=r"programs\.py:\d+"):
        primir.check(head, "f32[1,2,4]", "f32[1,5,4]")


@pytest.mark.parametrize(
    ("specs", "dims", "message"),
    [
        (["y=f32[1]"], {}, "no input called 'y'.*x, whole"),
        (["f32[1]"] * 3, {}, "more types than inputs"),
        (["f32[1]", "x=f32[1]"], {}, "two types"),
        ([], {"m": 1}, "no input has a size called 'm'.*batch, n"),
    ],
)
def test_options_that_do_not_fit(head, specs, dims, message):
    with pytest.raises(primir.UsageError, match=message):
        primir.check(head, *specs, dims=dims)


def test_an_op_that_mindspore_lacks_gives_a_warning(path):
    model = make_model("float[1,n,4] boxes, float[1,1,n] scores", "[pick] y = NonMaxSuppression(boxes, scores, [3])")
    (warning,) = export(model, path)
    assert warning.startswith("NonMaxSuppression 'pick': MindSpore has no such op")
    feed = {"boxes": np.float32([[[0, 0, 1, 1], [2, 2, 3, 3]]]), "scores": np.float32([[[0.1, 0.9]]])}
    assert primir.compile(path).run(feed)[0].tolist() == [[0, 0, 1], [0, 0, 0]]


def test_an_op_defined_in_python_is_refused(head):
    before = head.read_bytes()

    @ops.custom_op
    def double(x):
        return x

    with pytest.raises(ValueError, match=r"test_files\.py:\d+.*defined in Python"):
        export(lambda x: double(x), head, "f32[n]")
    assert head.read_bytes() == before


def graph_of(*nodes, output=0):
    """A record whose only value is a graph."""
    return encode([(3, encode([(15, encode([*((2, encode(node)) for node in nodes), (3, output)]))]))])


def nested_tuples(depth, width):
    values = [encode([(4, 0)]), *(encode([(11, encode([(1, i)] * width))]) for i in range(depth)), encode([(15, b"")])]
    return encode((3, value) for value in values)


def with_tensor(*tensor):
    return encode([(3, encode([(10, encode(tensor))]))]) + graph_of([(6, 0)])


@pytest.mark.parametrize(
    ("replacements", "message"),
    [
        ({RECORD_VERSION: 3}, "newer primir.*version 3"),
        ({RECORD_VERSION: None}, "has no version"),
        ({RECORD: None}, "has no graph"),
        ({RECORD: b"\xff\xff"}, "cannot be decoded"),
        ({RECORD: graph_of([(7, encode([(1, 0)]))])}, "node 0, which is not defined"),
        ({RECORD: graph_of([(6, 0)])}, "value 0, which is not defined"),
        ({RECORD: graph_of([(4, b"")])}, "has no type"),
        ({RECORD: graph_of([(4, encode([(1, b"float32[")]))])}, "damaged"),
        ({RECORD: with_tensor((1, b"float32"), (2, 3), (3, b"1234"))}, "takes 12 bytes, but has 4"),
        ({RECORD: with_tensor((1, b"float33"))}, "no dtype called 'float33'"),
        ({RECORD: with_tensor((1, b"float32"), (4, b"main:gone"))}, "'main:gone' is missing"),
        (
            {RECORD: with_tensor((1, b"float32"), (4, b"main:dense.bias"))},
            r"should be float32\[\], but is float32\[80\]",
        ),
        ({RECORD: nested_tuples(1000, 1)}, "nested too deep"),
        ({RECORD: nested_tuples(60, 2)}, "repeat each other"),
    ],
)
def test_a_bad_record_is_refused_with_the_cause(head, replacements, message):
    replace_fields(head, replacements)
    with pytest.raises(primir.FileError, match=message):
        primir.check(head)


def test_a_file_that_is_cut_anywhere_is_refused(head):
    whole = head.read_bytes()
    pairs = fields(whole)
    for length in {*range(0, len(whole), 97), *(len(encode(pairs[:count])) for count in range(len(pairs)))}:
        head.write_bytes(whole[:length])
        with pytest.raises(primir.FileError):
            primir.check(head)


def test_damage_to_a_record_gives_only_primirs_errors(path):
    export(PROGRAMS["branches"].build(), path, "f32[n,4]")
    record = dict(fields(path.read_bytes()))[RECORD]
    rng = random.Random(0)
    refused = 0
    for _ in range(500):
        damaged = bytearray(record)
        damaged[rng.randrange(len(record))] = rng.randrange(32)
        replace_fields(path, {RECORD: bytes(damaged)})
        try:
            primir.check(path)
        except primir.Error:
            refused += 1
    assert refused > 100


def test_an_edited_graph_is_read_in_place_of_the_record(path):
    table = primir.Tensor(np.arange(300, dtype=np.float32))
    export(lambda x: ops.sin(x) + table, path, "f32[n,1]")
    assert primir.check(path).inputs[0].shape == ("n", 1)
    pairs = fields(path.read_bytes())
    edited = [(n, x if n == RECORD or isinstance(x, int) else x.replace(b"Sin", b"Cos")) for n, x in pairs]
    path.write_bytes(encode(edited))
    x = np.ones((2, 1), np.float32)
    np.testing.assert_allclose(primir.compile(path).run({"x": x})[0], np.cos(x) + table.asnumpy(), rtol=1e-6)
