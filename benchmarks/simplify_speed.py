"""The time and memory of `primir simplify` beside onnxslim's and onnxsim's, and ONNX Runtime's time on its results.

python -m benchmarks.simplify_speed [MODEL... | all]

Times are CPU times of whole processes, and no tool compares results. The two peers must be importable.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import onnx
import onnxruntime

from benchmarks import corpus
from benchmarks.run_speed import runnable_models

SAMPLE = ["resnet50", "mobilenet_v3_large", "unet", "swin_t", "bert_base", "gpt2_kv", "llama_dynamo_kv", "wav2vec2"]
PEERS = ("onnxslim", "onnxsim")
LEAST_TURNS, SECONDS_OF_TURNS = 7, 1.5

# On Linux a child's peak memory starts from its parent's, so a small process stands between this one and the command.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
"""


def measure(*command: str | Path) -> tuple[float, float]:
    """CPU seconds, and the peak of resident memory in bytes."""
    seconds, peak = subprocess.check_output([sys.executable, "-c", LAUNCHER, *command]).split()
    return float(seconds), float(peak)


def simplify(model: Path, result: Path, *options: str) -> tuple[float, float]:
    return measure(Path(sys.executable).with_name("primir"), "simplify", model, "-o", result, *options)


def declare_ranks(model: Path, truth: corpus.Truth) -> None:
    """The corpus has lost those of its outputs, without which the peers refuse a file."""
    proto = onnx.load(model, load_external_data=False)
    for output in proto.graph.output:
        shape = output.type.tensor_type.shape
        shape.SetInParent()
        shape.dim.extend(onnx.TensorShapeProto.Dimension() for _ in truth.values[output.name][1][0])
    model.write_bytes(proto.SerializeToString())


def time_of_peer(peer: str, model: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        try:
            return measure(sys.executable, "-m", peer, model, Path(folder, "result.onnx"))[0]
        except subprocess.CalledProcessError:
            return float("inf")


def slowdown(original: Path, result: Path, feed: object) -> float:
    """The ratio of the median times in ONNX Runtime, on one thread with all its optimisations."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    sessions = [onnxruntime.InferenceSession(path, options) for path in (original, result)]
    times: list[list[float]] = [[], []]
    while len(times[0]) <= LEAST_TURNS or sum(times[0]) < SECONDS_OF_TURNS / 2:
        for session, seconds in zip(sessions, times, strict=True):
            start = time.process_time()
            session.run(None, feed)
            seconds.append(time.process_time() - start)
    before, after = (statistics.median(seconds[1:]) for seconds in times)
    return after / before


def main(names: list[str]) -> None:
    columns = ["MB", "primir s", *(f"{peer} s" for peer in PEERS), "times as fast", "peak MB", "run time"]
    print(" " * 20, *(f"{column:>13}" for column in columns))
    speedups, slowdowns = [], []
    for model, sizes in runnable_models(corpus.model_names() if names == ["all"] else names or SAMPLE):
        truth = corpus.load_truth(model)
        declare_ranks(model, truth)
        size = model.stat().st_size + model.with_suffix(".weights").stat().st_size
        # In another folder every tool has to write the weights.
        with tempfile.TemporaryDirectory() as folder:
            result = Path(folder, "result.onnx")
            ours, peak = simplify(model, result, "--no-compare")
            slowdowns.append(slowdown(model, result, corpus.make_inputs(truth, sizes)))
        theirs = [time_of_peer(peer, model) for peer in PEERS]
        if min(theirs) < float("inf"):
            speedups.append(min(theirs) / ours)
        row = [size / 1e6, ours, *theirs, min(theirs) / ours, peak / 1e6, slowdowns[-1]]
        print(f"{model.stem:20}", *(f"{figure:13.2f}" for figure in row), flush=True)
    speedup, slower = map(statistics.geometric_mean, (speedups, slowdowns))
    print(f"geometric means: {speedup:.1f} times as fast as the faster peer, run time {slower:.2f} of the original's")


if __name__ == "__main__":
    main(sys.argv[1:])
