"""Wall time and peak memory of a process that checks BERT with its weights embedded. The file is in the page cache."""

import subprocess
import sys
import tempfile
from pathlib import Path

import onnx

from benchmarks import corpus

MAX_SECONDS = 0.3
MAX_MEGABYTES = 100
ROUNDS = 3

WITH_ONNX = """
import sys, onnx
onnx.shape_inference.infer_shapes(onnx.load(sys.argv[1]), check_type=True, strict_mode=True, data_prop=True)
"""

# On Linux a child's peak memory starts from its parent's, so a small process stands between this one and the command.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def measure(*command: str | Path, rounds: int = ROUNDS) -> tuple[float, float]:
    """The shortest time in seconds, and the highest peak of resident memory in megabytes."""
    runs = [subprocess.check_output([sys.executable, "-c", LAUNCHER, *command]).split() for _ in range(rounds)]
    return min(float(seconds) for seconds, _ in runs), max(float(megabytes) for _, megabytes in runs)


def save_with_weights(folder: Path) -> Path:
    external = corpus.materialize(corpus.unpack(folder / "corpus") / "bert_base.onnx", folder / "external")
    path = folder / external.name
    onnx.save(onnx.load(external), path)
    return path


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = save_with_weights(Path(folder))
        print(f"{path.name}, {path.stat().st_size / 1e6:.0f} MB")
        ours = measure(Path(sys.executable).with_name("primir"), "check", path)
        theirs = measure(sys.executable, "-c", WITH_ONNX, path)
    for name, (seconds, megabytes) in {"primir check": ours, "onnx": theirs}.items():
        print(f"{name:14}{seconds:6.2f} s{megabytes:7,.0f} MB")
    if ours[0] >= MAX_SECONDS or ours[1] >= MAX_MEGABYTES:
        sys.exit(f"primir check must stay under {MAX_SECONDS} s and {MAX_MEGABYTES} MB")


if __name__ == "__main__":
    main()
