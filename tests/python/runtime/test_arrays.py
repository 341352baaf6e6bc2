"""How arrays get into and out of an executable, and how it shares a process."""

import gc
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from onnx import helper, numpy_helper

import primir
from primir.onnx import backend
from tests.python.ops.models import make_model

X = np.arange(24, dtype=np.float32).reshape(4, 6)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


class Foreign:
    """A tensor of another library, which offers nothing but DLPack."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def python(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=60).stdout


LAYOUTS = {
    "fortran": np.asfortranarray(X),
    "strided": X[::2, 1::2],
    "reversed": X[::-1, ::-1],
    "broadcast": np.broadcast_to(X[0], (3, 6)),
    "read-only": np.frombuffer(X.tobytes(), np.float32).reshape(4, 6),
    "unaligned": unaligned(X),
    "swapped": X.astype(X.dtype.newbyteorder()),
    "field": np.rec.fromarrays([X.astype(np.uint8), X]).f1,
    "one row of a field": np.rec.fromarrays([X.astype(np.uint8), X]).f1[:1, 2:3],
    "empty": X[:0],
    "empty and strided": X[::2, :0],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    x = LAYOUTS[layout]
    executable = primir.compile(make_model("float[n,m] x", "t = Transpose(x); y = Neg(t)", outputs=["y", "x"]))
    negated, same = executable.run({"x": x})
    np.testing.assert_array_equal(negated, -x.T)
    np.testing.assert_array_equal(same, x)
    assert all(y.flags.c_contiguous and y.flags.writeable and y.dtype == np.float32 for y in (negated, same))


@pytest.mark.parametrize("x", [np.array(2.0), np.float64(2), 2.0, unaligned(np.array(2.0)), np.array(2, ">f8")])
def test_a_scalar(x):
    [y] = primir.compile(make_model("double x", "y = Neg(x)")).run({"x": x})
    assert (type(y), y.shape, y) == (np.ndarray, (), -2)


def test_a_strided_array_of_bfloat16():
    x = X.astype(ml_dtypes.bfloat16).T
    [y] = primir.compile(make_model("bfloat16[n,m] x", "y = Neg(x)")).run({"x": x})
    assert y.dtype == x.dtype
    np.testing.assert_array_equal(y, -x)


@pytest.mark.parametrize("x", [X, X.T, X[::2]])
def test_dlpack_in_and_out(x):
    [y] = primir.compile(make_model("float[n,m] x", "y = Neg(x)")).run({"x": Foreign(x)})
    taken = np.from_dlpack(Foreign(y))
    assert np.shares_memory(taken, y)
    del y
    np.testing.assert_array_equal(taken, -x)


PEAK_GROWTH = """
import sys, numpy as np, primir
def peak():
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM")) * 1024
class Foreign:
    def __dlpack__(self, **options): return x.__dlpack__(**options)
executable = primir.compile(sys.argv[1])
executable.run({"x": np.ones((2, 2), np.float32)})
x = np.ones((4096, 4096), np.float32)
for given in (x, Foreign(), x.T):
    before = peak()
    executable.run({"x": given})
    print((peak() - before) / x.nbytes)
"""


def test_a_contiguous_input_is_not_copied(save):
    output = python(PEAK_GROWTH, save(make_model("float[n,m] x", "y = Gather(x, 1)")))
    contiguous, through_dlpack, transposed = map(float, output.split())
    assert max(contiguous, through_dlpack) < 0.1
    # This shows that a copy would be seen.
    assert transposed > 0.9


def test_other_threads_run_meanwhile():
    executable = primir.compile(make_model("float[n,n] x", "y = MatMul(x, x)"), threads=1)
    feed = {"x": np.ones((400, 400), np.float32)}
    executable.run(feed)
    go, ran = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: go.wait() and ran.set())
    interval = sys.getswitchinterval()
    # The interpreter no longer takes the lock away, so the other thread runs only if this one lets go of it.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        overlapped = any(executable.run(feed) and ran.is_set() for _ in range(500))
    finally:
        sys.setswitchinterval(interval)
        other.join()
    assert overlapped


def test_threads_share_an_executable():
    body = "t = Transpose(x); u = MatMul(x, t); v = Relu(u); y = Gather(v, i)"
    executable = primir.compile(make_model("float[n,m] x, int64 i", body), threads=2)

    def work(seed):
        rng = np.random.default_rng(seed)
        x = rng.integers(-3, 4, rng.integers(1, 60, 2)).astype(np.float32)
        if seed % 5 == 0:
            with pytest.raises(primir.ShapeError, match="out of range"):
                executable.run({"x": x, "i": len(x)})
        return executable.run({"x": x, "i": 0})[0], np.maximum(x @ x[0], 0)

    with ThreadPoolExecutor(4) as pool:
        for result, expected in pool.map(work, range(200)):
            np.testing.assert_array_equal(result, expected)


def test_results_outlive_the_executable_and_the_model():
    weights = np.arange(100_000, dtype=np.float32)
    model = make_model("float x", "y = Add(x, w)", outputs=["y", "w"])
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    executable = primir.compile(model.SerializeToString())
    del model
    gc.collect()
    executable.run({"x": np.float32(1)})[1].fill(-1)
    results = executable.run({"x": np.float32(1)})
    del executable
    gc.collect()
    litter = [np.full_like(weights, np.nan) for _ in range(8)]
    np.testing.assert_array_equal(results, [weights + 1, weights])
    del litter


LOADED = """
import sys, primir._cli.main
def loaded():
    maps = open("/proc/self/maps").read()
    print("loaded", "libdnnl" in maps, "_multiarray_umath" in maps)
primir._cli.main.main(["check", sys.argv[1]])
loaded()
primir.compile(sys.argv[1])
loaded()
"""


def test_checking_loads_neither_onednn_nor_numpy(save):
    output = python(LOADED, save(make_model("float[n] x", "y = Neg(x)")))
    assert output.splitlines()[-2:] == ["loaded False False", "loaded True True"]


def test_a_lone_node_takes_what_an_executable_takes():
    node = helper.make_node("Sub", ["a", "b"], ["c"])
    assert backend.run_node(node, [[3.0, 4.0], np.array(1, ">f8")])[0].tolist() == [2, 3]
    with pytest.raises(primir.UsageError, match="but gets 1"):
        backend.run_node(node, [X])


FORK_AFTER_RUNNING = """
import os, signal, sys, numpy, primir
executable = primir.compile(sys.argv[1], threads=2)
feed = {"x": numpy.ones(1 << 20, "float32")}
executable.run(feed)
child = os.fork()
signal.alarm(30)
assert executable.run(feed)[0].sum() == -(1 << 20)
sys.exit(child and os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def test_both_sides_of_a_fork_go_on_running_with_threads(save):
    path = save(make_model("float[n] x", "y = Neg(x)"))
    assert subprocess.run([sys.executable, "-c", FORK_AFTER_RUNNING, path]).returncode == 0


def test_an_input_with_a_default_keeps_it_unless_it_is_given_a_type():
    model = make_model("float[4,6] x, int64[2] target = {8, 3}", "y = Reshape(x, target)")
    assert primir.compile(model).run({"x": X})[0].shape == (8, 3)
    overridden = primir.compile(model, "target=i64[2]")
    assert overridden.run({"x": X, "target": np.array([2, 12])})[0].shape == (2, 12)
