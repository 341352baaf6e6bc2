"""What is missing, the cache on disk, and the commands. Each needs a process of its own."""

import json

import numpy as np
import pytest

import primir
from tests.python.children import in_child
from tests.python.cuda.stand_in import BUILT
from tests.python.cuda.test_running import LAYERS
from tests.python.runtime.cases import normal
from tests.python.runtime.compare import assert_same

TRYING = """
    from tests.python.cuda.stand_in import StandIn
    StandIn({libraries})
    try:
        primir.compile(make_model("float[n,1,3] x, float[1,1,3] w", "y = Conv(x, w)"), device={device!r})
    except primir.UsageError as error:
        print(error)
"""
BOTH = ("libcuda.so.1", "libnvrtc.so.13")


@pytest.mark.parametrize(
    ("device", "settings", "message"),
    [
        ("cuda", {"PRIMIR_STAND_IN_HAS_NO_GPU": "1"}, "NVIDIA's driver finds no GPU"),
        ("cuda", {"PRIMIR_STAND_IN_IS_OLD": "1"}, "NVIDIA's driver is for CUDA 12.8, and primir needs one for CUDA 13"),
        ("cuda:2", {}, "there is no cuda:2, since NVIDIA's driver finds 2 GPUs"),
        ("gpu", {}, "the device must be 'cpu', 'cuda' or like 'cuda:1', not 'gpu'"),
    ],
)
def test_a_gpu_that_is_not_there_is_named(tmp_path, stand_in, device, settings, message):
    assert in_child(tmp_path, TRYING.format(libraries=BOTH, device=device), **settings) == message + "\n"


@pytest.mark.parametrize(
    ("library", "named"), [("libcuda.so.1", "driver"), ("libnvrtc.so.13", "NVRTC"), ("libcudnn.so.9", "cuDNN")]
)
def test_a_library_that_cannot_be_loaded_is_named(tmp_path, stand_in, library, named):
    for path in BUILT.glob("*.so.*"):
        (tmp_path / path.name).symlink_to(path) if path.name != library else (tmp_path / library).write_text("empty")
    code = TRYING.replace("StandIn({libraries})", "").format(device="cuda")
    said = in_child(tmp_path, code, LD_LIBRARY_PATH=str(tmp_path))
    assert "a GPU needs" in said and named in said and library in said


def test_checking_and_running_on_the_cpu_never_touch_cuda(tmp_path):
    code = """
        model = make_model("float[n] x", "y = Neg(x)")
        primir.check(model), primir.compile(model).run({"x": np.ones(2, "f")})
        print(sum(name in open("/proc/self/maps").read() for name in ("libcuda", "nvrtc", "cublas", "cudnn")))
    """
    assert in_child(tmp_path, code) == "0\n"


def test_debug_mode_is_refused():
    with pytest.raises(primir.UsageError, match="debug mode runs every node on the host"):
        primir.compile(LAYERS, device="cuda", debug=True)


def test_the_cache_on_disk_serves_other_processes_and_survives_damage(tmp_path, stand_in):
    code = """
        from tests.python.cuda.stand_in import StandIn
        gpu = StandIn()
        [y] = primir.compile(make_model("float[n] x", "y = Neg(x)"), device="cuda").run({"x": np.float32([1, 2])})
        assert y.tolist() == [-1, -2]
        print(gpu.count("compilations"))
    """
    compilations = lambda folder: int(in_child(tmp_path, code, PRIMIR_CACHE_DIR=str(folder)))  # noqa: E731
    count = compilations(tmp_path)
    first, second, *others = sorted((tmp_path / "cuda").iterdir())
    assert count == 2 + len(others) and compilations(tmp_path) == 0
    first.write_bytes(first.read_bytes()[:-9])
    second.write_bytes(others[0].read_bytes())
    others[0].write_bytes(b"")
    assert [compilations(tmp_path) for _ in range(2)] == [3, 0]
    assert compilations(first) == count


def test_the_commands_take_a_device(tmp_path, gpu, cli, save, monkeypatch):
    if gpu is not None:
        monkeypatch.setenv("LD_LIBRARY_PATH", str(BUILT))
    np.savez(tmp_path / "in.npz", **(feed := {"x": normal(6, 8)}))
    ran = cli("run", save(LAYERS), "in.npz", "-o", "out.npz", "--device", "cuda", "--profile")
    assert ran.returncode == 0 and "Upload" in ran.stdout
    assert_same([np.load(tmp_path / "out.npz")["y"]], primir.compile(LAYERS).run(feed))
    timed = json.loads(cli("bench", "model.onnx", "--device", "cuda", "--runs", "3", "--json").stdout)
    assert timed["primir"]["runs"] == 3 and timed["onnxruntime"] is None
