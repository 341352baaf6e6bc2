"""Times compiled models beside ONNX Runtime, run by run in turn."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import onnxruntime

import primir
from benchmarks import corpus

WARM_UP_RUNS = 3
SETTLE_SECONDS = 0.1
"""Both runtimes' idle threads spin for a while after a run, which would take a core from the other."""

IMAGE = {"batch": 1, "height": 224, "width": 224}
DECODING = {"batch": 1, "seq": 1, "past": 128}
SIZES = {
    "resnet50": IMAGE,
    "mobilenet_v3_large": IMAGE,
    "vit_b_16": {"batch": 1},
    "swin_t": {"batch": 1, "height": 260, "width": 292},
    "bert_base": {"batch": 1, "seq": 128},
    "gpt2_kv": DECODING,
    "llama_32_kv": DECODING,
}


def runnable_models(names: list[str]) -> Iterator[tuple[Path, dict[str, int]]]:
    """Each corpus model with seeded weights, which last until the next, and the sizes to run it at."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = corpus.unpack(Path(scratch))
        for name in names:
            source = folder / f"{name}.onnx"
            model = corpus.materialize(source, folder / "weighted")
            model.with_suffix(".truth.json").symlink_to(source.with_suffix(".truth.json"))
            yield model, SIZES.get(name) or corpus.load_truth(source).bindings[0]
            model.with_suffix(".weights").unlink()


def compare(model: Path, sizes: dict[str, int], threads: int, turns: int) -> tuple[float, float, primir.MemoryUse]:
    """The median seconds of a run for primir and for ONNX Runtime. A decoder's cache grows by one with each run."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    executable = primir.compile(model, threads=threads)
    runners: list[Callable[..., object]] = [executable.run, lambda feed: session.run(None, feed)]

    truth = corpus.load_truth(model)
    times: list[list[float]] = [[], []]
    for turn in range(WARM_UP_RUNS + turns):
        steps = [sizes | ({"past": sizes["past"] + 2 * turn + i} if "past" in sizes else {}) for i in range(2)]
        first, second = (corpus.make_inputs(truth, step) for step in steps)
        for run, seconds in zip(runners, times, strict=True):
            # Only the second of two runs is timed, so that each finds its threads awake and the other's asleep.
            time.sleep(SETTLE_SECONDS)
            run(first)
            start = time.perf_counter()
            run(second)
            seconds.append(time.perf_counter() - start)
    ours, theirs = (statistics.median(seconds[WARM_UP_RUNS:]) for seconds in times)
    return ours, theirs, executable.memory_use


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(SIZES), help="names from the corpus, or all")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--batch", type=int, help="by default 1, or what the corpus recorded first")
    parser.add_argument("--turns", type=int, default=15)
    options = parser.parse_args()
    print(f"{'':24}{'primir':>10}{'ONNX Runtime':>15}{'ratio':>8}{'arena':>11}{'over live':>11}")
    ratios = []
    for model, sizes in runnable_models(corpus.model_names() if options.models == ["all"] else options.models):
        batch = {"batch": options.batch} if options.batch else {}
        ours, theirs, memory = compare(model, sizes | batch, options.threads, options.turns)
        ratios.append(ours / theirs)
        print(
            f"{model.stem:24}{1e3 * ours:7.2f} ms{1e3 * theirs:12.2f} ms{ratios[-1]:8.2f}"
            f"{memory.arena / 1e6:8.2f} MB{memory.arena / memory.peak_live - 1:11.1%}",
            flush=True,
        )
    print(f"geometric mean of primir's time over ONNX Runtime's: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
