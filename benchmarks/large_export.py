"""Peak memory of whole processes that export, reload and run a model with 3 GB of weights, and the time to check it."""

import sys
import tempfile
from pathlib import Path

from benchmarks.large_file import measure

LAYERS, WIDTH = 48, 4096
WEIGHT_MEGABYTES = LAYERS * WIDTH * (WIDTH + 1) * 4 / 1e6
MAX_MEMORY_RATIO = 1.3
MAX_CHECK_SECONDS = 0.3

EXPORT = f"""
import sys, primir
net = primir.nn.SequentialCell([primir.nn.Dense({WIDTH}, {WIDTH}) for _ in range({LAYERS})])
primir.export(net, "f32[batch,{WIDTH}]", file_name=sys.argv[1])
"""
RELOAD = """
import sys, primir
net = primir.nn.GraphCell(primir.load(sys.argv[1]))
assert all(parameter.abs().max() > 0 for parameter in net.get_parameters())
"""
RUN = f"""
import sys, primir
primir.nn.GraphCell(primir.load(sys.argv[1]))(primir.ops.ones((1, {WIDTH})))
"""


def main() -> None:
    print(f"{WEIGHT_MEGABYTES:,.0f} MB of weights")
    within_limits = True
    for suffix in ("mindir", "onnx"):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"large.{suffix}")
            for step, code in {"export": EXPORT, "reload": RELOAD, "reload and run": RUN}.items():
                seconds, megabytes = measure(sys.executable, "-c", code, path, rounds=1)
                print(f"{suffix:8}{step:16}{seconds:6.2f} s{megabytes / WEIGHT_MEGABYTES:6.2f} times the weights")
                within_limits &= megabytes < MAX_MEMORY_RATIO * WEIGHT_MEGABYTES or code is RUN
            seconds, megabytes = measure(Path(sys.executable).with_name("primir"), "check", path)
            print(f"{suffix:8}{'check':16}{seconds:6.2f} s{megabytes:6.0f} MB")
            within_limits &= seconds < MAX_CHECK_SECONDS
    if not within_limits:
        sys.exit(f"the limits are {MAX_MEMORY_RATIO} times the weights, and {MAX_CHECK_SECONDS} s for a check")


if __name__ == "__main__":
    main()
