"""Tokens a second for a language model with 4-bit weights, beside ONNX Runtime and the bandwidth of the memory."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

import primir
from benchmarks import quantized_llama
from benchmarks.peers import SETTLE_SECONDS, Feed, session_for

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
THREADS = 2
TOKENS = 24
TURNS = 3
Tokens = Iterator[int]


def feed_of(tokens: list[int], total: int) -> Feed:
    return {"input_ids": np.array([tokens]), "attention_mask": np.ones((1, total), np.int64)}


def passing_back(run: Callable[[Feed], list[Any]], empty: Feed, prompt: list[int]) -> Tokens:
    """As most programs decode: each run gets the caches that the last one gave."""
    caches, tokens, total = empty, prompt, len(prompt)
    while True:
        logits, *presents = run(feed_of(tokens, total) | caches)
        caches, tokens, total = dict(zip(empty, presents, strict=True)), [int(logits[0, -1].argmax())], total + 1
        yield tokens[0]


def in_one_buffer(session: onnxruntime.InferenceSession, empty: Feed, prompt: list[int]) -> Tokens:
    """ONNX Runtime's fastest way: each cache is one buffer, bound both as input and as output."""
    binding, tokens, total = session.io_binding(), prompt, len(prompt)
    for name, cache in empty.items():
        room = np.zeros((*cache.shape[:2], total + TOKENS + 4, cache.shape[3]), np.float32)
        buffer = onnxruntime.OrtValue.ortvalue_from_numpy(room)
        binding.bind_ortvalue_input(name, buffer)
        binding.bind_ortvalue_output(name.replace("past", "present"), buffer)
    while True:
        for name, array in feed_of(tokens, total).items():
            binding.bind_cpu_input(name, array)
        binding.bind_output("logits")
        session.run_with_iobinding(binding)
        tokens, total = [int(binding.get_outputs()[-1].numpy()[0, -1].argmax())], total + 1
        yield tokens[0]


def timed(tokens: Tokens) -> tuple[float, list[int]]:
    """The median seconds for a token after the prompt, and the tokens."""
    time.sleep(SETTLE_SECONDS)
    made, seconds = [next(tokens)], []
    for _ in range(TOKENS):
        start = time.perf_counter()
        made.append(next(tokens))
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), made


def bandwidth() -> float:
    """Bytes a second at which NumPy's BLAS, on all cores, reads a matrix far larger than the caches."""
    matrix, seconds = np.ones((1 << 14, 1 << 13), np.float32), []
    for _ in range(7):
        start = time.perf_counter()
        matrix @ matrix[0]
        seconds.append(time.perf_counter() - start)
    return matrix.nbytes / min(seconds)


def streamed_bytes(path: Path) -> int:
    """Of the codes and scales, which every token reads."""
    graph = onnx.load(path, load_external_data=False).graph
    sizes = [{each.name: each.i for each in node.attribute} for node in graph.node if node.op_type == "MatMulNBits"]
    weights: int = sum(size["N"] * size["K"] for size in sizes)
    return weights * (quantized_llama.BLOCK // 2 + 4) // quantized_llama.BLOCK


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the models are kept")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    exact, rounding = folder / "exact.onnx", folder / "rounding.onnx"
    for path, accuracy_level in ((exact, 0), (rounding, 4)):
        if not path.exists():
            quantized_llama.write(REPOSITORY, path, accuracy_level)
    executable, session = primir.compile(rounding, threads=THREADS), session_for(rounding, THREADS)
    empty = {each.name: np.zeros((1, each.shape[1], 0, each.shape[3]), np.float32) for each in session.get_inputs()[2:]}
    prompt = np.random.default_rng(0).integers(100, 20000, 900).tolist()

    # primir never rounds the activations, so its tokens are those of the other file.
    reference = session_for(exact, THREADS)
    expected = timed(passing_back(lambda feed: reference.run(None, feed), empty, prompt[:16]))[1]
    if timed(passing_back(executable.run, empty, prompt[:16]))[1] != expected:
        raise SystemExit("the tokens differ from ONNX Runtime's")
    ways: dict[str, Callable[[list[int]], Tokens]] = {
        "primir": lambda start: passing_back(executable.run, empty, start),
        "ONNX Runtime": lambda start: passing_back(lambda feed: session.run(None, feed), empty, start),
        "ONNX Runtime, bound buffers": lambda start: in_one_buffer(session, empty, start),
    }
    most = bandwidth()
    print(f"the memory gives {most / 1e9:.1f} GB/s")
    for length in (128, 900):
        turns = [{name: timed(way(prompt[:length]))[0] for name, way in ways.items()} for _ in range(TURNS)]
        best = {name: min(turn[name] for turn in turns) for name in ways}
        cache_bytes = sum(4 * cache.shape[1] * length * cache.shape[3] for cache in empty.values())
        share = (streamed_bytes(rounding) + cache_bytes) / best["primir"] / most
        print(f"a cache of {length}: primir reads at {share:.0%} of that")
        for name, seconds in best.items():
            print(f"  {name:30}{1 / seconds:7.1f} tokens/s{seconds / best['primir']:7.2f}")


if __name__ == "__main__":
    main()
