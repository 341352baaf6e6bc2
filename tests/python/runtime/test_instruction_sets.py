"""The tuned kernels on each instruction set. One that this processor lacks gives way to the next below it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.python.children import in_child

KERNEL_TESTS = ["integer_products", "packed_codes", "convolutions", "recurrent", "fusion", "special_values"]


@pytest.mark.parametrize("most", ["portable", "avx2", "avx2-vnni", "avx512"])
def test_kernels(most):
    names = KERNEL_TESTS if most in ("portable", "avx2") else KERNEL_TESTS[:1]
    files = [Path(__file__).with_name(f"test_{name}.py") for name in names]
    command = [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", *files]
    done = subprocess.run(command, env=os.environ | {"PRIMIR_MAX_ISA": most}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:]


def test_an_unknown_name_is_refused(tmp_path):
    code = """
        try:
            primir.compile(make_model("float[n] x", "y = Neg(x)"))
        except primir.UsageError as error:
            print(error)
    """
    assert "PRIMIR_MAX_ISA is 'sse', but must be one of portable" in in_child(tmp_path, code, PRIMIR_MAX_ISA="sse")
