import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from benchmarks import corpus


@pytest.fixture(scope="session")
def corpus_folder(tmp_path_factory):
    """The unpacked corpus, without weights."""
    return corpus.unpack(tmp_path_factory.mktemp("corpus"))


@pytest.fixture
def save(tmp_path):
    """Writes a model or bytes into the test's folder, and gives the path."""

    def write(model, name="model.onnx"):
        path = tmp_path / name
        path.write_bytes(model.SerializeToString() if isinstance(model, onnx.ModelProto) else model)
        return path

    return write


@pytest.fixture
def cli(tmp_path):
    """Runs the installed command in the test's folder. Whatever it is given, it must end without a traceback."""

    def run(*arguments, **options):
        command = [Path(sys.executable).with_name("primir"), *arguments]
        result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=60, **options)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run
