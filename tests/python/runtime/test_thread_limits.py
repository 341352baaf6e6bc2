"""OpenMP may give a team fewer threads than were asked for. The values are NumPy's all the same."""

import pytest

from tests.python.children import in_child

CHECKS = """
rng = np.random.default_rng(0)
sample = lambda *shape: rng.standard_normal(shape).astype("f")
a, b, x, w = sample(512, 512), sample(512, 512), sample(8, 16, 20, 20), sample(16, 16, 1, 1)
net = nn.Conv2d(16, 16, 1)
gradient = primir.grad(lambda x: net(x).sum(), None, net.trainable_params())
product = primir.compile(make_model("float[n,k] a, float[k,m] b", "y = MatMul(a, b)"), threads=4)
convolution = primir.compile(make_model("float[8,16,20,20] x, float[16,16,1,1] w", "y = Conv(x, w)"))
backward = primir.compile(lambda x: gradient(x)[0], Tensor(x), threads=4)

def check():
    results = [
        (product.run({"a": a, "b": b})[0], a @ b),
        (ops.matmul(Tensor(a), Tensor(b)).asnumpy(), a @ b),
        (convolution.run({"x": x, "w": w})[0], np.einsum("nchw,oc->nohw", x, w[:, :, 0, 0])),
        (backward.run({"x": x})[0][:, :, 0, 0], np.tile(x.sum((0, 2, 3)), (16, 1))),
    ]
    print(all(np.abs(got - right).max() <= 1e-4 * np.abs(right).max() for got, right in results))
"""
each_instruction_set = pytest.mark.parametrize("isa", ["AVX2", "ALL"])


@each_instruction_set
@pytest.mark.parametrize(
    "setting", ["OMP_THREAD_LIMIT=1", "OMP_THREAD_LIMIT=2", "OMP_DYNAMIC=true", "OMP_MAX_ACTIVE_LEVELS=0"]
)
def test_under_a_limit(setting, isa, tmp_path):
    settings = dict([setting.split("=")], OMP_NUM_THREADS="5", ONEDNN_MAX_CPU_ISA=isa)
    assert in_child(tmp_path, CHECKS + "check()", **settings) == "True\n"


@each_instruction_set
@pytest.mark.parametrize("levels", ["1", "2"])
def test_inside_a_parallel_region_and_outside_it_in_turn(levels, isa, tmp_path):
    code = """
import ctypes
openmp = ctypes.CDLL("libgomp.so.1")
body = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: check() if openmp.omp_get_thread_num() == 0 else None)
for _ in range(2):
    check()
    openmp.GOMP_parallel(body, None, 2, 0)
"""
    settings = {"OMP_NUM_THREADS": "3", "OMP_MAX_ACTIVE_LEVELS": levels, "ONEDNN_MAX_CPU_ISA": isa}
    assert in_child(tmp_path, CHECKS + code, **settings) == "True\n" * 4
