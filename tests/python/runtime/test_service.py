"""What a long-lived process does around a model: threads, `fork`, signals and exit."""

import os
import subprocess
import sys
import weakref

import numpy as np
import pytest

import primir
from primir import Tensor, ops
from tests.python.children import in_child
from tests.python.ops.models import make_model

ENDLESS = """
def settle(x):
    while x.sum() > 0:
        x = x * 1
    return x
"""
ENDLESS_LOOP = (
    "s = ReduceSum<keepdims=0>(x); c = Greater(s, 0.0); y = Loop<body = b (int64 i, bool go, float[1] a) => "
    "(bool on, float[1] z) { on = Identity(go); z = Abs(a) }>(, c, x)"
)
FORK = """
def in_fork(check):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(0 if check() else 1)
    assert os.waitpid(child, 0)[1] == 0

def custom(kernel):
    op = ops.custom_op(lambda x: x)
    op.kernel(kernel)
    return lambda x: op(x)

def beside(work):
    def repeat():
        while True:
            work()
    threading.Thread(target=repeat, daemon=True).start()
"""


@pytest.mark.parametrize("threads", [1, 2])
def test_a_child_runs_the_model_that_another_thread_was_running(threads, tmp_path):
    code = f"""
net = nn.SequentialCell([nn.Dense(256, 256, "ones", "zeros"), nn.ReLU(), nn.Dense(256, 256, "ones", "zeros")])
executable = primir.compile(net, "f32[n,256]", threads={threads})
name = executable.report.inputs[0].name
is_right = lambda rows=64: (executable.run({{name: np.ones((rows, 256), "f")}})[0] == 256 * 256).all()
beside(is_right)
beside(lambda: ops.matmul(ops.ones((300, 300)), ops.ones((300, 300))))
for rows in range(1, 16):
    time.sleep(0.003)
    in_fork(lambda: is_right(rows) and ops.matmul(ops.ones((9, 300)), ops.ones((300, 9))).min() == 300)
"""
    in_child(tmp_path, FORK + code)


def test_a_fork_waits_neither_for_an_endless_loop_nor_for_a_custom_op(tmp_path):
    code = """
compiled = primir.jit(settle)
compiled(ops.zeros(1))
beside(lambda: compiled(ops.ones(1)))
parent, entered = os.getpid(), threading.Event()

def wait_in_parent(x):
    entered.set()
    time.sleep(1000 if os.getpid() == parent else 0)
    return x + 1

slow = primir.compile(custom(wait_in_parent), "f32[1]")
feed = {slow.report.inputs[0].name: np.ones(1, "f")}
beside(lambda: slow.run(feed))
entered.wait()
time.sleep(0.1)
in_fork(lambda: compiled(ops.zeros(1)).item() == 0 and slow.run(feed)[0] == 2)
"""
    in_child(tmp_path, ENDLESS + FORK + code)


def test_threads_share_a_jit_function_a_gradient_and_a_new_cell(tmp_path):
    code = """
    from concurrent.futures import ThreadPoolExecutor
    sys.setswitchinterval(1e-5)
    net = nn.SequentialCell(nn.Dense(8, 8, "ones", "zeros"), nn.ReLU(), nn.Dense(8, 8, "ones", "zeros"))
    function, gradient = primir.jit(net), primir.grad(lambda x: (x * x).sum())
    with ThreadPoolExecutor(6) as pool:
        sums = pool.map(lambda i: function(ops.ones((i % 37 + 1, 8))).sum().item(), range(300))
        assert list(sums) == [512 * (i % 37 + 1) for i in range(300)]
        sums = pool.map(lambda i: gradient(ops.ones(i % 19 + 1)).sum().item(), range(100))
        assert list(sums) == [2 * (i % 19 + 1) for i in range(100)]
        for _ in range(30):
            new = nn.Dense(300, 300)
            x = Tensor(shape=(1, 300), dtype=primir.float32, init=primir.common.initializer.Normal())
            results = [y.tolist() for y in pool.map(lambda call: call(x), [new, primir.jit(new)] * 3)]
            expected = x.asnumpy() @ new.weight.asnumpy().T + new.bias.asnumpy()
            np.testing.assert_allclose(results, [expected] * 6, atol=1e-5)
    """
    in_child(tmp_path, code)


@pytest.mark.parametrize(
    "model",
    [
        'primir.compile(settle, "f32[1]")',
        f'primir.compile(make_model("float[1] x", "{ENDLESS_LOOP}"))',
    ],
    ids=["while", "onnx"],
)
def test_ctrl_c_ends_a_loop_and_leaves_the_model_usable(model, tmp_path):
    code = f"""
executable = {model}
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    executable.run({{"x": np.ones(1, "f")}})
except KeyboardInterrupt:
    print(executable.run({{"x": np.zeros(1, "f")}})[0])
"""
    assert in_child(tmp_path, ENDLESS + code) == "[0.]\n"


def test_a_signal_ends_a_long_run_without_a_loop(tmp_path):
    code = """
    def long(x):
        for _ in range(3000):
            x = (x @ x).T
        return x

    def ring(number, frame):
        raise TimeoutError

    executable = primir.compile(long, "f32[n,n]", threads=1)
    signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        executable.run({"x": np.zeros((2000, 2000), "f")})  # It would take many minutes.
    except TimeoutError:
        print(executable.run({"x": np.ones((1, 1), "f")})[0])
    """
    assert in_child(tmp_path, code) == "[[1.]]\n"


@pytest.mark.parametrize(
    "work",
    [
        "x * 2",
        "ops.matmul(x, x)",
        "compiled(x)",
        "primir.check(model)",
        "sleepy(x)",
    ],
)
def test_the_process_exits_beside_a_daemon_thread(work, tmp_path):
    code = f"""
x, compiled = ops.ones((256, 256)), primir.jit(settle)
model = make_model("float[n] x", "y = Neg(x)").SerializeToString()
sleepy = primir.jit(custom(lambda x: time.sleep(0.001) or x))
beside(lambda: {work})
time.sleep(0.4)
"""
    in_child(tmp_path, ENDLESS + FORK + code)


def test_a_model_that_runs_itself_gets_an_error():
    def again(x):
        return executable.run({"x": x})[0]

    op = ops.custom_op(lambda x: x)
    op.kernel(again)
    executable = primir.compile(lambda x: op(x), "f32[1]")
    with pytest.raises(primir.Error, match="within its own run"):
        executable.run({"x": np.ones(1, "f")})


@pytest.mark.parametrize("closed", [(1,), (2,), (0, 1, 2)])
@pytest.mark.parametrize("command", [["check"], ["export", "-o", "out.onnx"], ["infer", "-o", "out.onnx"]])
def test_commands_work_with_closed_streams(command, closed, save, tmp_path):
    arguments = [sys.executable, "-m", "primir", *command, save(make_model("float[n] x", "y = Neg(x)"))]
    assert subprocess.run(arguments, cwd=tmp_path, preexec_fn=lambda: [*map(os.close, closed)]).returncode == 0
    if "-o" in command:
        assert primir.compile(tmp_path / "out.onnx").run({"x": np.ones(1, "f")})[0] == -1


def test_a_slice_keeps_no_earlier_slice_alive():
    whole = Tensor(np.zeros((3000, 2), "f"))
    rest = whole[1:]
    first = weakref.ref(rest)
    for _ in range(2000):
        rest = rest[1:]
    assert first() is None and rest._base is whole
    rest[0] = 7
    assert np.argwhere(whole.asnumpy()).tolist() == [[2001, 0], [2001, 1]]


def test_a_write_through_slices_of_slices_reaches_what_it_does_in_numpy():
    rng = np.random.default_rng(0)

    def entry(size):
        bounds = [rng.choice([None, *range(-size - 1, size + 2)]) for _ in range(2)]
        return (
            int(rng.integers(-size, size))
            if size and rng.random() < 0.3
            else slice(*bounds, rng.choice([None, 2, -1, -2]))
        )

    for _ in range(400):
        arrays = [np.zeros((5, 6, 4), "f")]
        tensors = [Tensor(arrays[0])]
        for _ in range(3):
            index = [entry(size) if rng.random() < 0.6 else slice(None) for size in arrays[-1].shape]
            if rng.random() < 0.4:
                index.insert(rng.integers(len(index) + 1), None)
            arrays.append(arrays[-1][(*index, ...)])
            tensors.append(tensors[-1][(*index, ...)])
        values = np.arange(1, arrays[-1].size + 1, dtype="f").reshape(arrays[-1].shape)
        arrays[-1][...], tensors[-1][...] = values, Tensor(values)
        assert [x.tolist() for x in tensors] == [x.tolist() for x in arrays]


def test_threads_that_share_an_executable_run_at_once(tmp_path):
    """A short run ends while another thread is in a loop that would take hours."""
    code = """
        body = '''y = Loop(count, , x) <body = trip (int64 i, bool go, state) => (again, next) {
            again = Identity(go); next = Add(state, 1.0) }>'''
        executable = primir.compile(make_model("float[n] x, int64 count", body, outputs=["y"]), threads=1)
        run = lambda count: executable.run({"x": np.zeros(2, "f"), "count": np.array(count)})[0]
        threading.Thread(target=run, args=[2**50], daemon=True).start()
        time.sleep(0.2)
        print(run(3))
    """
    assert in_child(tmp_path, code) == "[3. 3.]\n"
