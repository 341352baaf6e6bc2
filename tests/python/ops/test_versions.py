"""Operators whose rules differ between opsets, and versions that are too old."""

import numpy as np
import pytest

import primir
from tests.python.ops.models import make_model


def test_split_needs_sizes_or_a_count_from_opset_18():
    assert primir.check(make_model("float[4] x", "a, b = Split(x)", 17)).ok
    for node in ("Split(x)", 'Split(x, "")'):
        with pytest.raises(primir.ShapeError, match="needs either 2 inputs or the attribute num_outputs"):
            primir.check(make_model("float[4] x", f"a, b = {node}", 18))


@pytest.mark.parametrize("opset", [7, 10])
def test_the_old_clip_has_the_range_of_float32_by_default(opset):
    executable = primir.compile(make_model("float[2] x", "y = Clip<max=1.0>(x)", opset))
    assert executable.run({"x": np.float32([-np.inf, 2])})[0].tolist() == [np.finfo(np.float32).min, 1]


def test_a_version_that_is_too_old_is_refused_as_such():
    with pytest.raises(primir.ShapeError, match=r"primir does not support Add at opset 6 \(older than 7\)"):
        primir.compile(make_model("float[2] x", "y = Add(x, x)", 6))
