"""Faults, memory, graphs, DLPack and decoding."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import primir
from tests.python.cuda.compare import agree
from tests.python.ops.oracles import runtime_session
from tests.python.runtime.cases import normal, with_weights
from tests.python.runtime.compare import assert_same
from tests.python.runtime.test_decoding import ATTENDING

LAYERS = with_weights(
    "float[n,8] x", "a = MatMul(x, w); b = Softmax(a); c = MatMul(b, w); d = Softmax(c); y = Neg(d)", w=normal(8, 8)
)
X = normal(4, 3)
FAULTS = [
    ("int64[n] i", "y = Gather<axis=1>(x, i)", [0, 2, -3], [[0, 3, 7], [1, -4, 3], [2**40, -(2**50)], [-(2**63)]]),
    ("int32[n,3] i", "y = GatherElements(x, i)", [[0, 1, 3]], [[[0, 1, 2], [3, 9, 4]]]),
    ("int64[n,2] i", "y = GatherND(x, i)", [[3, 2]], [[[3, 3], [4, 0]], [[0, 0], [-5, 3]]]),
    ("int64[n,1] i", "u = Gather(x, [0]); y = ScatterND(x, i, u)", [[3]], [[[4]]]),
    ("int64[n] i", "a = Div(7, i); b = Add(a, 1); y = Gather(x, b)", [7], [[7, 0], [1]]),
    ("int64[n] i", "a = Gather(x, i); b = NonZero(a); y = Neg(b)", [1], [[4]]),
    (
        "int64[] i",
        """c = Greater(i, 0); y = If<then_branch=t () => (float[3] a) { a = Gather(x, i) },
            else_branch=e () => (float[3] b) { b = Gather(x, i) }>(c)""",
        1,
        [9, -9],
    ),
]


def message_of(executable, feed):
    with pytest.raises(primir.ShapeError) as caught:
        executable.run(feed)
    return str(caught.value)


@pytest.mark.parametrize(("index", "body", "good", "faulty"), FAULTS)
def test_a_fault_has_the_words_of_the_cpu_and_the_executable_works_afterwards(index, body, good, faulty):
    model, dtype = with_weights(f"float[4,3] x, {index}", body), index[:5]
    on_cpu, on_gpu = primir.compile(model), primir.compile(model, device="cuda")
    sound = {"x": X, "i": np.array(good, dtype)}
    for indices in faulty * 3:
        feed = {"x": X, "i": np.array(indices, dtype)}
        assert message_of(on_gpu, feed) == message_of(on_cpu, feed)
        assert_same(on_gpu.run(sound), on_cpu.run(sound))


@pytest.mark.parametrize("rows", [1, 5])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = Gemm(x, w, c)", 42400),
        ("p = Gemm(x, w, c); y = Relu(p)", 42400),
        ("y = Gemm<alpha=0.125>(x, w)", 12800),
        ("y = Gemm<alpha=0.125, transB=1>(x, x)", 12800),
    ],
)
@pytest.mark.parametrize("columns", [7, 8])
def test_a_product_of_halves_may_pass_their_range_on_its_way(body, expected, rows, columns):
    w, c = np.full((64, columns), 40, np.float16), np.full(columns, -60000, np.float16)
    executable = primir.compile(with_weights("float16[n,64] x", body, w=w, c=c), device="cuda")
    assert set(executable.run({"x": np.full((rows, 64), 40, np.float16)})[0].flat) == {expected}


def test_a_convolution_may_have_more_axes_than_cudnn_takes():
    model = with_weights("float[n,2,3,3,3,3] x", "c = Conv(x, w); y = Relu(c)", w=normal(3, 2, 2, 2, 2, 2))
    feed = {"x": normal(2, 2, 3, 3, 3, 3)}
    assert_same(primir.compile(model, device="cuda").run(feed), primir.compile(model).run(feed))


def test_an_executable_works_after_the_gpu_was_full():
    model = with_weights("float[n] x, float[m,1] z", "a = Add(x, z); y = ReduceSum(a)")
    executable = primir.compile(model, device="cuda")
    with pytest.raises(primir.AllocationError, match=r"cannot allocate .* on cuda:0"):
        executable.run({"x": np.ones(2**22, "f"), "z": np.ones((2**22, 1), "f")})
    assert executable.run({"x": np.ones(3, "f"), "z": np.ones((2, 1), "f")})[0].item() == 12


def test_free_blocks_are_given_up_before_memory_runs_out(stand_in):
    executable = primir.compile(with_weights("float[n] x", "y = Neg(x)"), device="cuda")
    stand_in.limit_memory(12 << 20)
    for size in range(2**19, 2**20, 2**16):
        assert executable.run({"x": executable._upload(np.ones(size, "f"))})[0].numpy().sum() == -size


def test_all_memory_goes_back_with_the_executable(stand_in):
    primir.compile(LAYERS, device="cuda")
    used = stand_in.counting("bytes in use")
    executable = agree(LAYERS, {"x": normal(500, 8)})
    assert used() > (0,)
    del executable
    assert used() == (0,)


def test_a_run_at_the_same_sizes_is_one_graph_and_new_sizes_compile_nothing(stand_in):
    executable = agree(LAYERS, feed := {"x": normal(20, 8)})
    calls = stand_in.counting("replays", "launches", "products", "captures", "allocations")
    executable.run(feed)
    assert calls() == (1, 0, 0, 0, 0)
    modules = stand_in.counting("modules")
    for rows in (1, 3, 77, 1000):
        executable.run({"x": normal(rows, 8)})
    assert modules() == (0,)


def test_threads_may_share_an_executable_or_have_their_own():
    shared, expected = primir.compile(LAYERS, device="cuda"), primir.compile(LAYERS)

    def work(seed):
        for executable in [shared, primir.compile(LAYERS, device="cuda")] * 5:
            assert_same(executable.run(feed := {"x": normal(3 + seed, 8, seed=seed)}), expected.run(feed))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8)))


class Foreign:
    """A tensor of another library."""

    def __init__(self, array):
        self.array, self.streams = array, []

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, *, stream):
        self.streams.append(stream)
        return self.array.__dlpack__(stream=stream)


def test_tensors_come_and_go_by_dlpack_without_a_copy(stand_in):
    executable, x = primir.compile(LAYERS, device="cuda"), normal(300, 8)
    given = Foreign(executable._upload(x))
    copied = stand_in.counting("bytes uploaded", "bytes downloaded")
    [once] = executable.run({"x": given})
    [twice] = executable.run({"x": Foreign(once)})
    # 1 is DLPack's number for the default stream.
    assert copied() == (0, 0) and given.streams == [1]
    assert (twice.shape, twice.dtype, twice.device, twice.__dlpack_device__()) == (
        (300, 8),
        np.float32,
        "cuda:0",
        (2, 0),
    )
    del executable
    session = runtime_session(LAYERS)
    assert_same([twice.numpy()], session.run(None, {"x": session.run(None, {"x": x})[0]}))
    with pytest.raises(TypeError, match=r"copy it with \.numpy\(\)"):
        np.asarray(twice)


def test_a_class_with_a_table_for_exchanges_is_asked_only_off_the_default_stream(stand_in):
    api, address = ctypes.pythonapi, ctypes.c_void_p
    pointer_of = ctypes.PYFUNCTYPE(address, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_GetPointer", api))
    capsule_of = ctypes.PYFUNCTYPE(ctypes.py_object, address, ctypes.c_char_p, address)(("PyCapsule_New", api))
    executable, x = primir.compile(LAYERS, device="cuda"), normal(3, 8)
    array, name, stream = executable._upload(x), b"dlpack_exchange_api", 0
    capsule = array.__dlpack__()

    @ctypes.CFUNCTYPE(ctypes.c_int, address, address)
    def describe(_, tensor):
        ctypes.memmove(tensor, pointer_of(capsule, b"dltensor"), 48)
        return 0

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.POINTER(address))
    def current_stream(_kind, _number, result):
        result[0] = stream
        return 0

    # DLPackExchangeAPI of version 1.3, as in dlpack.h.
    table = (address * 7)(1 | 3 << 32, 0, 0, 0, 0, *(ctypes.cast(f, address) for f in (describe, current_stream)))
    given = type("Quick", (Foreign,), {"__dlpack_c_exchange_api__": capsule_of(table, name, None)})(array)
    for stream, asked in [(0, []), (64, [1])]:  # noqa: B007
        assert_same([executable.run({"x": given})[0].numpy()], runtime_session(LAYERS).run(None, {"x": x}))
        assert given.streams == asked


def test_a_tensor_on_another_device_is_refused(stand_in):
    x = primir.compile(LAYERS, device="cuda:1")._upload(normal(2, 8))
    with pytest.raises(primir.UsageError, match="'x' is on cuda:1, but the model is compiled for cuda:0"):
        primir.compile(LAYERS, device="cuda").run({"x": Foreign(x)})
    with pytest.raises(primir.UsageError, match="'x' cannot be read as an array"):
        primir.compile(LAYERS).run({"x": x})


def test_pytorch_tensors_are_read_after_the_stream_that_writes_them(gpu):
    if gpu is not None:
        pytest.skip("PyTorch needs a real GPU")
    torch = pytest.importorskip("torch")
    executable = primir.compile(with_weights("float[n,m] x", "y = Neg(x)"), device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        for value in range(1, 6):
            x = torch.zeros(2048, 1024, device="cuda")
            torch.cuda._sleep(50_000_000)
            [y] = executable.run({"x": x.add_(value).T})
            assert (torch.from_dlpack(y) == -value).all()


def test_a_cache_grows_in_place_on_the_gpu_and_its_graph_is_only_updated(stand_in):
    layers = with_weights(
        "float[n,2,s,8] x, float[n,2,p,8] past",
        """h = MatMul(x, m); present = Concat<axis=2>(past, h); k = Transpose<perm=[0,1,3,2]>(present)
        a = MatMul(h, k); w = Softmax(a); y = MatMul(w, present)""",
        ["y", "present"],
        m=normal(8, 8) / 3,
    )
    executable, session = primir.compile(layers, device="cuda"), runtime_session(layers)
    past = normal(2, 2, 3, 8)
    caches = [executable._upload(past)]
    for step in range(100):
        if step == 10:
            calls = stand_in.counting("modules", "captures", "allocations")
        x = normal(2, 2, 1, 8, seed=step)
        moved = stand_in.counting("bytes uploaded", "bytes downloaded")
        y, cache = executable.run({"x": x, "past": caches[-1]})
        assert moved() == (0, 0)
        expected, past = session.run(None, {"x": x, "past": past})
        assert_same([y.numpy()], [expected])
        caches.append(cache)
    modules, captures, allocations = calls()
    assert modules == 0 and captures <= 1 and allocations < 30
    for cache in caches[::9]:
        assert_same([cache.numpy()], [past[:, :, : cache.shape[2]]])
    with pytest.raises(BufferError, match="only as a copy"):
        caches[-1].__dlpack__(copy=False)


def test_two_continuations_of_one_cache_do_not_meet():
    executable = primir.compile(ATTENDING, device="cuda")
    past = executable._upload(normal(2, 2, 3, 8))
    for step in range(5):
        past = executable.run({"x": normal(2, 2, 1, 8, seed=step), "past": past})[1]
    tokens = [normal(2, 2, 1, 8, seed=seed) for seed in (10, 11, 12)]
    results = [
        executable.run({"x": x, "past": given}) for x, given in zip(tokens, [past, past, Foreign(past)], strict=True)
    ]
    for token, (_, present) in zip(tokens, results, strict=True):
        np.testing.assert_array_equal(present.numpy(), np.concatenate([past.numpy(), token], 2))


def test_a_profile_has_the_times_of_the_gpu(stand_in):
    executable = agree(LAYERS, feed := {"x": normal(20, 8)})
    timings = stand_in.counting("timings")
    steps = [step for step in executable.profile(feed).steps if step.op != "UploadIfChanged"]
    assert timings() == (len(steps),) and all(step.seconds > 0 for step in steps)
