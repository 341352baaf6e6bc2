"""Time until a model is ready, and peak memory of a process that loads and runs it, beside ONNX Runtime's."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import corpus
from benchmarks.peers import Feed
from benchmarks.published_files import FILES, fetched
from benchmarks.run_speed import SIZES, runnable_models

ROUNDS = 3

# Importing is not timed. The peak is read from /proc, as that of getrusage starts from the parent's.
PROCESS = """
import json, re, sys, time, numpy
{imports}
model, feed = sys.argv[1], dict(numpy.load(sys.argv[2]))
start = time.perf_counter()
{load}
loaded = time.perf_counter()
{run}
ran = time.perf_counter()
{run}
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
print(json.dumps([loaded - start, ran - start, peak]))
"""
OURS = PROCESS.format(
    imports="import primir, primir._runtime", load="net = primir.compile(model, threads=2)", run="net.run(feed)"
)
THEIRS = PROCESS.format(
    imports="import onnxruntime\noptions = onnxruntime.SessionOptions()\noptions.intra_op_num_threads = 2",
    load="net = onnxruntime.InferenceSession(model, options)",
    run="net.run(None, feed)",
)


def corpus_models(names: list[str]) -> Iterator[tuple[Path, Feed]]:
    for model, sizes in runnable_models(names or list(SIZES)):
        yield model, corpus.make_inputs(corpus.load_truth(model), sizes)


def published_models(names: list[str], folder: Path) -> Iterator[tuple[Path, Feed]]:
    for name in names or FILES:
        yield fetched(name, folder), FILES[name].feeds[0]


def compare(model: Path, feed: Feed) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Path(scratch, "inputs.npz")
        np.savez(inputs, allow_pickle=False, **feed)
        commands: list[list[str | Path]] = [[sys.executable, "-c", code, model, inputs] for code in (OURS, THEIRS)]
        rounds = [[json.loads(subprocess.check_output(command)) for command in commands] for _ in range(ROUNDS)]
    columns = []
    for column, unit in enumerate((1e3, 1e3, 1e-6)):
        ours, theirs = (unit * statistics.median(both[side][column] for both in rounds) for side in (0, 1))
        columns.append(f"{ours:.0f} / {theirs:.0f} = {ours / theirs:.2f}")
    return columns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of models in the corpus, or of published files")
    parser.add_argument("--published", type=Path, metavar="FOLDER", help="take published files, which are kept here")
    options = parser.parse_args()
    models = published_models(options.names, options.published) if options.published else corpus_models(options.names)
    print(f"{'primir / ONNX Runtime':24}{'ms to load':>22}{'to the first result':>22}{'peak MB':>22}")
    for model, feed in models:
        print(f"{model.stem:24}" + "".join(f"{column:>22}" for column in compare(model, feed)), flush=True)


if __name__ == "__main__":
    main()
