"""primir as its users install it, outside the checkout. `./build.sh installs` builds dist/ and runs these."""

import email
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ORACLES = ROOT / "build/oracles/bin"
LENET = ["lenet.py:LeNet", "--input", "x=f32[batch,1,32,32]"]
# Each is before and after primir in some order, with and without the others in between.
NEIGHBOURS = ["primir._runtime", "onnx", "onnxruntime", "torch", "mindspore"]
ORDERS = [*(NEIGHBOURS[i:] + NEIGHBOURS[:i] for i in range(len(NEIGHBOURS))), NEIGHBOURS[::-1]]

ALL_COMPUTE = """
import numpy as np
import primir
x = np.arange(64 * 64, dtype=np.float32).reshape(64, 64) % 7
model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 18]> g (float[n,n] x) => (float[n,n] y) '
                                '{ y = MatMul(x, x) }')
for _ in range(2):
    results = [
        primir.compile(model).run({"x": x})[0],
        onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0],
        (torch.tensor(x) @ torch.tensor(x)).numpy(),
        mindspore.ops.matmul(mindspore.Tensor(x), mindspore.Tensor(x)).asnumpy(),
    ]
    assert all(np.array_equal(result, x @ x) for result in results)
print("agreed")
"""

EVERY_NARROW_DTYPE = """
from primir._base.arrays import dtype_named
for name in ("bfloat16", "int2", "uint2", "int4", "float4_e2m1fn", "float6_e2m3fn", "float8_e8m0fnu"):
    assert dtype_named(name).name == name
"""


def run(*command, cwd=None):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(folder, *arguments):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", *arguments)
    return folder / "bin"


def built(pattern):
    [path] = ROOT.glob(f"dist/{pattern}")
    return path


def assert_works(programs, folder):
    shutil.copy(ROOT / "examples/lenet.py", folder)
    primir, python = programs / "primir", programs / "python"
    assert "float32[batch, 10]" in run(primir, "check", *LENET, cwd=folder)
    assert "dagre" in run(primir, "show", *LENET, "--html", cwd=folder)
    run(python, "-c", "import numpy; numpy.savez('in.npz', x=numpy.ones((3, 1, 32, 32), 'f4'))", cwd=folder)
    for name in ("lenet.onnx", "lenet.mindir"):
        run(primir, "export", *LENET, "-o", name, cwd=folder)
        run(primir, "run", name, "in.npz", "-o", "out.npz", cwd=folder)
        shape = run(python, "-c", "import numpy; print(numpy.load('out.npz')['output'].shape)", cwd=folder)
        assert shape == "(3, 10)\n"


def test_the_wheel_works_and_needs_only_the_c_and_cpp_runtimes(tmp_path):
    assert_works(install(tmp_path / "env", built("*.whl")), tmp_path)
    assert {path.name for path in tmp_path.glob("env/lib/*/site-packages/*.pth")} <= {"distutils-precedence.pth"}
    [module] = tmp_path.glob("env/lib/*/site-packages/primir/_runtime*.so")
    needed = [line.split() for line in run("ldd", module).splitlines() if "=>" in line]
    outside = {name.split(".")[0] for name, _, path, *_ in needed if not path.startswith(str(tmp_path))}
    assert outside <= {"libc", "libm", "libz", "libdl", "libpthread", "libgcc_s", "libstdc++"}


def test_the_wheel_has_the_licences_of_all_that_it_contains():
    with zipfile.ZipFile(built("*.whl")) as wheel:
        names = [name for name in wheel.namelist() if not name.endswith("/")]
        texts = {name.partition("/licenses/")[2]: wheel.read(name).decode() for name in names if "/licenses/" in name}
        [metadata] = (email.message_from_bytes(wheel.read(name)) for name in names if name.endswith("/METADATA"))
    assert sorted(metadata.get_all("License-File")) == sorted(texts)
    libraries = {re.match(r"primir.libs/lib([^-_]+)", name)[1] for name in names if name.startswith("primir.libs/")}
    assert "gomp" in libraries
    assert [library for library in libraries if not any(library.lower() in name for name in texts)] == []
    assert "Wenzel Jakob" in texts["pybind11"] and "GCC RUNTIME LIBRARY EXCEPTION" in texts["libgomp1"]
    assert set(re.findall(r"common-licenses/[\w.-]*\w", "\n".join(texts.values()))) <= texts.keys()


def test_the_oldest_stated_versions_work(tmp_path):
    stated = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    programs = install(tmp_path / "env", built("*.whl"), *(each.replace(">=", "==") for each in stated))
    assert_works(programs, tmp_path)
    run(programs / "python", "-c", EVERY_NARROW_DTYPE)


def test_an_install_from_git_works(tmp_path):
    # With the same build folder, ccache can serve this build from the checkout's.
    assert_works(install(tmp_path / "env", f"git+{ROOT.as_uri()}", "--config-settings=build-dir=build"), tmp_path)


def test_the_sdist_has_every_source_file():
    with tarfile.open(built("*.tar.gz")) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    assert set(run("git", "ls-files", cwd=ROOT).splitlines()) <= packed


@pytest.fixture(scope="module")
def beside_oracles(tmp_path_factory):
    """A folder of packages to add to the environment that has MindSpore and PyTorch."""
    folder = tmp_path_factory.mktemp("packages")
    run(ORACLES / "pip", "install", "--target", folder, built("*.whl"), "numpy<2", "onnx", "onnxruntime")
    return folder


@pytest.mark.parametrize("order", ORDERS, ids="-".join)
def test_one_process_holds_the_other_frameworks_too(beside_oracles, order):
    code = f"import {', '.join(order)}{ALL_COMPUTE}"
    assert "agreed" in run(ORACLES / "python", "-c", code, cwd=beside_oracles)
