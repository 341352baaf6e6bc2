"""Numbers for sizes that depend on data."""

import json

import numpy as np
import pytest

import primir
from tests.python.formats.models import parse, run

PICKED = parse("""(float[n, 4] x, bool[n] keep) => (float[kept, 2] y, int64[1, ?] places, int64[2] shape)
    <float[4, 2] w = {1, 2, 3, 4, 5, 6, 7, 8}> {
    rows = Compress<axis = 0>(x, keep)
    y = MatMul(rows, w)
    places = NonZero(keep)
    shape = Shape(rows) }""")


def shapes(**dims):
    return [value.shape for value in primir.check(PICKED, dims=dims).outputs[:2]]


def test_a_fresh_symbol_or_its_label_takes_a_number():
    assert shapes() == [("unk0", 2), (1, "unk1")]
    assert shapes(unk0=7) == shapes(kept=7) == [(7, 2), (1, "unk1")]
    assert shapes(unk1=3, unk0=0, n=5) == [(0, 2), (1, 3)]


def test_a_size_that_the_data_cannot_give_is_a_fault():
    with pytest.raises(primir.ShapeError, match="unk0=7"):
        shapes(n=5, unk0=7)
    with pytest.raises(primir.UsageError, match="no input has a size called 'unk9'"):
        shapes(unk9=7)


@pytest.mark.parametrize("skip", [(), "all"])
def test_a_run_refuses_data_that_gives_another_size(skip):
    executable = primir.compile(PICKED, dims={"unk0": 2}, skip=skip)
    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    feed = {"x": x, "keep": np.array([True, False, True])}
    for got, wanted in zip(executable.run(feed), run(PICKED, **feed), strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)
    for keep in ([True, True, True], [False, False, True]):
        with pytest.raises(primir.ShapeError):
            executable.run({"x": x, "keep": np.array(keep)})


def test_costs_count_what_follows(cli, save):
    done = cli("show", save(PICKED), "--json", "--dim", "n=10", "--dim", "kept=7", "--dim", "unk1=7")
    assert str(json.loads(done.stdout)["costs"]["flops"]) == str(2 * 7 * 4 * 2)


@pytest.mark.parametrize("command", ["infer", "export", "simplify"])
def test_no_file_promises_such_a_size(cli, save, tmp_path, command):
    done = cli(command, save(PICKED), "--dim", "unk0=2", "-o", "out.onnx")
    assert (done.returncode, "unk0" in done.stderr, (tmp_path / "out.onnx").exists()) == (2, True, False)
