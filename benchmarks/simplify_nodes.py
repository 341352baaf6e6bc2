"""Counts the nodes that `primir simplify`, onnxslim and onnxsim leave, and runs each result in ONNX Runtime.

python -m benchmarks.simplify_nodes [--published FOLDER] [NAME...]

It takes models of the corpus, or else the published files. A peer's result counts only if it keeps the outputs.
primir's must keep them at sizes of 0 and 1 too, pass `onnx.checker` if the original does, and stay the same in a
second run.
"""

import argparse
import ctypes
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from benchmarks import corpus
from benchmarks.peers import Feed
from benchmarks.published_files import FILES, fetched
from benchmarks.run_speed import runnable_models
from benchmarks.simplify_speed import PEERS, declare_ranks, measure, simplify

SAMPLE = ["bert_opset11", "bert_dynamo", "deberta_v2", "t5", "llama_32_kv", "llama_dynamo_kv", "segformer", "swin_t"]
SAMPLE += ["wav2vec2", "shufflenet_v2_x1_0", "deeplabv3_mobilenet", "unet"]
TOLERANCE = 1e-3
"""As a share of an output's largest magnitude."""
NOISE = 1e-6
"""ONNX Runtime's sigmoid moves in steps of 3e-8, which is much if all of its results are near 0."""
M_PERTURB = -6
"""The option by which glibc fills new memory with one byte."""

Runs = list[tuple[Feed, list[Any]]]


def count(nodes: Iterable[onnx.NodeProto]) -> int:
    """With those of sub-graphs, but without constants, which a tool may as well write as initializers."""
    return sum((node.op_type != "Constant") + sum(count(each.g.node) for each in node.attribute) for node in nodes)


def nodes_in(path: Path) -> int:
    model = onnx.load(path, load_external_data=False)
    return count(model.graph.node) + sum(count(function.node) for function in model.functions)


def outputs_of(path: Path, feed: Feed) -> Any:
    """ONNX Runtime's optimisations are off, since they would hide what a tool has changed."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.add_session_config_entry("session.x64quantprecision", "1")
    # Its quantised LSTM leaves a result unwritten for an empty sequence, which must not count as a difference.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = options.enable_mem_reuse = False
    ctypes.CDLL(None).mallopt(M_PERTURB, 0x46)
    return onnxruntime.InferenceSession(path, options).run(None, feed)


def runs_of(path: Path, feeds: Sequence[Feed]) -> Runs:
    """Those that ONNX Runtime takes. Each has a process of its own, because an empty input can end that."""
    runs = []
    for feed in feeds:
        with ProcessPoolExecutor(1) as pool:
            run = pool.submit(outputs_of, path, feed)
            if run.exception() is None:
                runs.append((feed, run.result()))
    return runs


def smallest_feeds(path: Path, feed: Feed) -> Iterator[Feed]:
    """`feed` with each dynamic size in turn cut to 0 and to 1. Axes without a name go by their position."""
    labels = {
        value.name: [None if dim.dim_value > 0 else dim.dim_param or axis for axis, dim in enumerate(dims)]
        for value in onnx.load(path, load_external_data=False).graph.input
        if value.name in feed and (dims := value.type.tensor_type.shape.dim)
    }
    for label in dict.fromkeys(label for each in labels.values() for label in each if label is not None):
        for size in (0, 1):
            yield feed | {
                name: feed[name][tuple(slice(size if other == label else None) for other in each)]
                for name, each in labels.items()
            }


def is_close(old: Any, new: Any) -> bool:
    if (old.dtype, old.shape) != (new.dtype, new.shape):
        return False
    if old.dtype.kind != "f":
        return np.array_equal(old, new)
    largest = np.abs(old[np.isfinite(old)]).max(initial=0)
    return np.allclose(old, new, 0, TOLERANCE * largest + NOISE, equal_nan=True)


def keeps(result: Path, wanted: Runs) -> bool:
    runs = runs_of(result, [feed for feed, _ in wanted])
    return len(runs) == len(wanted) and all(
        len(old) == len(new) and all(map(is_close, old, new)) for (_, old), (_, new) in zip(wanted, runs, strict=True)
    )


def passes_checker(path: Path) -> bool:
    try:
        onnx.checker.check_model(path)
    except onnx.checker.ValidationError:
        return False
    return True


def fault_of(model: Path, result: Path, wanted: Runs) -> str:
    again = result.with_name("again.onnx")
    simplify(result, again, "--no-compare")
    if not keeps(result, wanted):
        return "the outputs differ"
    if passes_checker(model) and not passes_checker(result):
        return "onnx.checker refuses it"
    return "a second run changes it" if onnx.load(again) != onnx.load(result) else ""


def nodes_of_peer(peer: str, model: Path, wanted: Runs) -> int | None:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.onnx")
        try:
            measure(sys.executable, "-m", peer, model, result)
        except subprocess.CalledProcessError:
            return None
        return nodes_in(result) if keeps(result, wanted) else None


def corpus_models(names: list[str]) -> Iterator[tuple[Path, list[Feed]]]:
    for model, _ in runnable_models(names or SAMPLE):
        truth = corpus.load_truth(model)
        declare_ranks(model, truth)
        yield model, [corpus.make_inputs(truth, binding) for binding in truth.bindings]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--published", type=Path, metavar="FOLDER", help="where the published files are kept")
    options = parser.parse_args()
    published = ((fetched(name, options.published), FILES[name].feeds) for name in options.names or FILES)
    print(" " * 20, *(f"{column:>10}" for column in ("small runs", "original", "primir", *PEERS)))
    faults, ratios = 0, []
    for model, feeds in published if options.published else corpus_models(options.names):
        usual, small = runs_of(model, feeds), runs_of(model, list(smallest_feeds(model, feeds[-1])))
        if len(usual) < len(feeds):
            sys.exit(f"ONNX Runtime cannot run {model.name}")
        with tempfile.TemporaryDirectory() as folder:
            result = Path(folder, "result.onnx")
            simplify(model, result, "--no-compare")
            ours, fault = nodes_in(result), fault_of(model, result, usual + small)
        theirs = [nodes_of_peer(peer, model, usual) for peer in PEERS]
        if any(theirs):
            ratios.append(ours / min(filter(None, theirs)))
        faults += bool(fault)
        row = [len(small), nodes_in(model), ours, *(nodes or "-" for nodes in theirs)]
        print(f"{model.stem:20}", *(f"{figure:>10}" for figure in row), fault, flush=True)
    if not ratios:
        sys.exit("neither peer gave a result. They must be importable")
    mean, more = statistics.geometric_mean(ratios), sum(ratio > 1 for ratio in ratios)
    print(f"over the better peer's nodes: {mean:.2f} in the geometric mean, and more in {more} of {len(ratios)}")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
