"""Sequences, optionals and strings as the state of a loop."""

import time

import numpy as np
import pytest

import primir
from tests.python.ops.models import branches, make_model


def loop(body, start):
    """`body` makes `next` of `state`, `count` times."""
    graph = f"trip (int64 i, bool go, state) => (again, next) {{ again = Identity(go); {body} }}"
    return f"{start}; y = Loop<body = {graph}>(count, True, start)"


APPEND = loop("next = SequenceInsert(state, i)", "start = SequenceEmpty<dtype=7>()")


@pytest.mark.parametrize("debug", [False, True], ids=["folded", "debug"])
def test_each_run_starts_from_an_empty_sequence(debug):
    executable = primir.compile(make_model("int64 count", APPEND), debug=debug)
    for count in (3, 0, 5):
        assert executable.run({"count": count}) == [list(range(count))]


def test_appending_takes_linear_time():
    executable = primir.compile(make_model("int64 count", APPEND), threads=1)

    def seconds(count):
        start = time.thread_time()
        executable.run({"count": count})
        return time.thread_time() - start

    # Quadratic time would give a ratio of 400.
    assert seconds(10_000) < 100 * seconds(500)


def test_an_optional_is_filled_on_the_first_trip():
    double = branches("e = OptionalGetElement(state); r1 = Concat<axis=0>(e, e)", "r0 = Identity(x)")
    body = f"has = OptionalHasElement(state); r = If{double}(has); next = Optional(r)"
    executable = primir.compile(make_model("int64 count, float[n] x", loop(body, "start = Optional<type=float[]>()")))
    results = [executable.run({"count": count, "x": np.ones(2, np.float32)})[0] for count in range(4)]
    assert [result if result is None else result.size for result in results] == [None, 2, 4, 8]


def test_strings_outlive_the_trip_that_made_them():
    model = make_model("int64 count, string[n] w", loop("next = StringConcat(state, w)", "start = Identity(w)"))
    assert primir.compile(model).run({"count": 2, "w": ["ab", "c"]})[0].tolist() == ["ababab", "ccc"]
