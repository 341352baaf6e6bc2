"""Optimizers, schedules, metrics, datasets, mixed precision, Model and whole scripts against MindSpore's results."""

import functools
import json
import lzma

import pytest

import primir
from tests.python.training import losses
from tests.python.training.uses import RECORDS, families, plain, uses_of


@functools.cache
def records(family):
    return json.loads(lzma.decompress((RECORDS / f"{family}.json.xz").read_bytes()))


def leaves(value, path=""):
    if isinstance(value, dict | list) and value:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {key: leaf for name, item in items for key, leaf in leaves(item, f"{path}/{name}").items()}
    return {path: repr(value) if isinstance(value, dict | list) else value}


@pytest.mark.parametrize(("family", "name"), [(family, name) for family in families() for name in uses_of(family)])
def test_use(family, name):
    found, expected = plain(uses_of(family)[name](primir)), records(family)[name]
    # The rounding to half precision that a level brings about is far above this.
    tolerance = 1e-6 if family == "precision" else 1e-4
    assert leaves(found) == {
        path: pytest.approx(leaf, rel=tolerance, abs=tolerance / 10) if isinstance(leaf, float) else leaf
        for path, leaf in leaves(expected).items()
    }


@pytest.mark.parametrize("script", losses.SCRIPTS, ids=lambda path: path.stem)
def test_script(script):
    assert losses.difference(losses.in_primir(script), records("scripts")[script.stem]) <= losses.TOLERANCE
