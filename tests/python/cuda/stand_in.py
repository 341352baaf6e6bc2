"""Loads the libraries of tests/stand_in in place of NVIDIA's, unless PRIMIR_TEST_GPU asks for a real GPU."""

import ctypes
import os
from pathlib import Path

BUILT = Path(__file__).resolve().parents[3] / "build/tests/stand_in"
LIBRARIES = ("libcuda.so.1", "libnvrtc.so.13", "libcublasLt.so.13", "libcudnn.so.9")
IS_REAL = bool(os.environ.get("PRIMIR_TEST_GPU"))


class StandIn:
    def __init__(self, libraries=LIBRARIES):
        self._driver, *_ = [ctypes.CDLL(BUILT / name) for name in libraries]
        self._driver.StandInCount.restype = ctypes.c_int64

    def count(self, name):
        return self._driver.StandInCount(name.encode())

    def counting(self, *names):
        """Gives a function that tells by how much these counts have grown since."""
        before = [self.count(name) for name in names]
        return lambda: tuple(self.count(name) - start for name, start in zip(names, before, strict=True))

    def limit_memory(self, spare=None):
        self._driver.StandInLimitMemory(ctypes.c_size_t(-1 if spare is None else self.count("bytes in use") + spare))
