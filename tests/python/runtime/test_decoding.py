"""A cache that comes back as the next input is extended where it lies."""

import numpy as np
import pytest

import primir
from tests.python.ops.oracles import runtime_session
from tests.python.runtime.cases import normal, with_weights
from tests.python.runtime.compare import assert_same

ATTENDING = with_weights(
    "float[n,2,s,8] x, float[n,2,p,8] past",
    """present = Concat<axis=2>(past, x); k = Transpose<perm=[0,1,3,2]>(present); a = MatMul(x, k); w = Softmax(a)
    y = MatMul(w, present)""",
    ["y", "present"],
)


def decode(executable, steps, batch=2):
    caches = [normal(batch, 2, 3, 8)]
    session = runtime_session(ATTENDING)
    for step in range(steps):
        feed = {"x": normal(batch, 2, 1 + step % 2, 8, seed=step), "past": caches[-1]}
        results = executable.run(feed)
        assert_same(results, session.run(None, feed))
        caches.append(results[1])
    return caches


@pytest.mark.parametrize("batch", [1, 3])
def test_few_tokens_copy_the_cache_and_earlier_ones_stay_as_they_were(batch):
    caches = decode(primir.compile(ATTENDING, threads=3), 100, batch)
    assert len({cache.ctypes.data for cache in caches}) < 16
    for cache in caches:
        np.testing.assert_array_equal(cache, caches[-1][:, :, : cache.shape[2]])


def test_two_continuations_of_one_cache_do_not_meet():
    executable = primir.compile(ATTENDING)
    past = decode(executable, 6)[-1]
    tokens = [normal(2, 2, 1, 8, seed=seed) for seed in (10, 11)]
    for token, (_, present) in zip(tokens, [executable.run({"x": x, "past": past}) for x in tokens], strict=True):
        np.testing.assert_array_equal(present, np.concatenate([past, token], 2))


def test_only_a_cache_that_shares_its_memory_is_read_only():
    executable = primir.compile(ATTENDING)
    caches = decode(executable, 3)
    assert [cache.flags.writeable for cache in caches] == [True, True, False, False]
    fresh = executable.run({"x": normal(2, 2, 1, 8), "past": caches[-1].copy()})[1]
    assert fresh.flags.writeable and fresh.flags.c_contiguous
    assert all(cache.flags.writeable for cache in decode(primir.compile(ATTENDING, skip=["caches"]), 3))


@pytest.mark.parametrize("lengths", [[4, 4], [4, 2]])
def test_grouped_query_attention_appends_in_place_unless_a_sequence_is_padded(lengths):
    inputs = (
        "float[n,1,32] q, float[n,1,16] k, float[n,1,p,16] keys, float[n,1,p,16] values, int32[n] last, int64[n,t] mask"
    )
    body = """size = Shape(mask); length = Gather(size, 1); total = Cast<to=6>(length)
        y, k2, v2 =
            com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=1>(q, k, k, keys, values, last, total)"""
    model = with_weights(inputs, body)
    executable, session = primir.compile(model), runtime_session(model)
    given = [(normal(2, 1, 4, 16), normal(2, 1, 4, 16, seed=1))]
    copies = []
    for step in range(30):
        feed = {
            "q": normal(2, 1, 32, seed=step),
            "k": normal(2, 1, 16, seed=step),
            "mask": np.ones((2, 5 + step), "i8"),
        }
        feed |= {"keys": given[-1][0], "values": given[-1][1], "last": np.int32(lengths) + step}
        y, *present = executable.run(feed)
        assert_same([y], session.run(["y"], feed))
        given.append(present)
        copies.append(present[0].copy())
    for (keys, _), copy in zip(given[1:], copies, strict=True):
        np.testing.assert_array_equal(keys, copy)
    assert (len({keys.ctypes.data for keys, _ in given}) < 12) == (lengths == [4, 4])


@pytest.mark.parametrize(
    ("inputs", "shape"), [("int64[n,p] past, int64[n,1] x", (2, 1)), ("float[n,p,4] past, float[n,1,4] x", (2, 1, 4))]
)
def test_tokens_and_results_that_are_only_collected_stay_ordinary_arrays(inputs, shape):
    executable = primir.compile(with_weights(inputs, "y = Concat<axis=1>(past, x)"))
    past = x = np.ones(shape, executable.report.inputs[0].dtype)
    for _ in range(4):
        [past] = executable.run({"past": past, "x": x})
        assert past.flags.writeable and past.flags.c_contiguous
