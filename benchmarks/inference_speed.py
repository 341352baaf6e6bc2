"""How many times faster `primir.onnx.infer_shapes` is than onnx's inference, from ModelProto to ModelProto."""

import math
import statistics
import time
from collections.abc import Callable

import onnx

import primir
from benchmarks import corpus

ROUNDS = 9


def infer_with_onnx(model: onnx.ModelProto) -> onnx.ModelProto:
    return onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True, data_prop=True)


def seconds(infer: Callable[[onnx.ModelProto], onnx.ModelProto], model: onnx.ModelProto) -> float:
    start = time.perf_counter()
    infer(model)
    return time.perf_counter() - start


def main() -> None:
    print(f"{'model':24}{'nodes':>7}{'primir ms':>11}{'onnx ms':>10}{'speed-up':>10}")
    speedups = []
    for name in corpus.model_names():
        model = onnx.load_from_string(corpus.files()[f"{name}.onnx"])
        ours = theirs = math.inf
        # The two take turns, so that a busy spell of the machine slows both.
        for _ in range(ROUNDS):
            ours = min(ours, seconds(primir.onnx.infer_shapes, model))
            theirs = min(theirs, seconds(infer_with_onnx, model))
        speedups.append(theirs / ours)
        print(f"{name:24}{len(model.graph.node):7,}{ours * 1e3:11.2f}{theirs * 1e3:10.2f}{speedups[-1]:10.2f}")
    print(f"speed-up: {statistics.geometric_mean(speedups):.2f} in the geometric mean, {min(speedups):.2f} at worst")


if __name__ == "__main__":
    main()
