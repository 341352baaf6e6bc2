import os
import warnings
from pathlib import Path

import pytest

from primir._base import devices
from tests.python.cuda.stand_in import BUILT, IS_REAL, LIBRARIES, StandIn


@pytest.fixture(scope="package", autouse=True)
def gpu(tmp_path_factory):
    """The stand-in, or None on a real GPU. All workers of a test run share the kernels that they compile."""
    if not IS_REAL and not (BUILT / LIBRARIES[0]).exists():
        pytest.skip("the stand-in for a GPU is built by ./build.sh test")
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "kernels"
    folder = Path(os.environ.get("PRIMIR_STAND_IN_FOLDER", folder))
    folder.mkdir(exist_ok=True)
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        patch.setenv("PRIMIR_STAND_IN_FOLDER", str(folder))
        patch.setenv("PRIMIR_CACHE_DIR", str(folder))
        stand_in = None if IS_REAL else StandIn()
        warnings.simplefilter("ignore")
        devices.opened("cuda")
        warnings.resetwarnings()
        yield stand_in


@pytest.fixture
def stand_in(gpu):
    if gpu is None:
        pytest.skip("only the stand-in counts calls")
    yield gpu
    gpu.limit_memory()
