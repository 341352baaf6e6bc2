"""The CUDA back end beside PyTorch on one GPU: inference in float16, decoding, and training steps in float32.

Each part runs in a new process with empty caches, and primir goes first, so that it pays for loading the libraries.
Inputs are on the GPU already. A time is the median of 50 calls, each with its wait for the GPU.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch

import primir
from benchmarks import torch_models, torch_trainer, training_problems
from benchmarks.gpu_workloads import WORKLOADS, Workload, decoder
from primir import nn

WARM_UP, CALLS = 10, 50
GOALS = {"of eager": 0.5, "of compiled": 1.1, "of its first result": 0.1, "of the bandwidth": 0.5, "of its step": 1}
TRAININGS: dict[str, Callable[[Any], nn.Optimizer]] = {
    "resnet": lambda weights: nn.Momentum(weights, 0.01, 0.9),
    "bert": lambda weights: nn.AdamWeightDecay(weights, 1e-5, weight_decay=0.01),
}


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def median(call: Callable[[], object]) -> float:
    return statistics.median([seconds(call) for _ in range(WARM_UP + CALLS)][WARM_UP:])


def compiled(workload: Workload) -> Callable[..., list[Any]]:
    executable = primir.compile(workload.forward, *workload.types, device="cuda")
    names = [value.name for value in executable.report.inputs]
    return lambda *inputs: executable.run(dict(zip(names, inputs, strict=True)))


def infer(name: str) -> bool:
    workload = WORKLOADS[name]()
    inputs = [x.cuda() for x in workload.inputs]
    start = time.perf_counter()
    run = compiled(workload)
    result = torch.from_dlpack(run(*inputs)[0])
    first, ours = time.perf_counter() - start, median(lambda: run(*inputs))

    workload.module.cuda()
    expected = workload.forward(*inputs)
    error = ((result - expected).abs().max() / expected.abs().max()).item()
    eager = median(lambda: workload.forward(*inputs))
    fixed = torch.compile(workload.forward, dynamic=False, mode="reduce-overhead")
    their_first, theirs = seconds(lambda: fixed(*inputs)), median(lambda: fixed(*inputs))
    ratios = {"of eager": ours / eager, "of compiled": ours / theirs, "of its first result": first / their_first}
    print(f"{name}: {1e3 * ours:.3f} ms, first result in {first:.1f} s, differs by {error:.1e};", end=" ")
    print(", ".join(f"{ratio:.2f} {label}" for label, ratio in ratios.items()))
    if len(inputs[0]) != 1:
        del ratios["of eager"]
    return error < 0.05 and all(ratio <= GOALS[label] for label, ratio in ratios.items())


def decode() -> bool:
    workload = decoder(gives_cache=True)
    run = compiled(workload)
    ids, *cache = (x.cuda() for x in workload.inputs)

    def token() -> None:
        cache[:] = run(ids, *cache)[1:]

    # A token reads every weight but the table of embeddings. A copy reads and writes.
    read = sum(x.nbytes for x in workload.module.parameters()) - workload.module.get_input_embeddings().weight.nbytes
    source, target = (torch.zeros(2**30, dtype=torch.uint8, device="cuda") for _ in range(2))
    bandwidth, ours = 2 * source.nbytes / median(lambda: target.copy_(source)), median(token)
    share = float(read / ours / bandwidth)
    print(f"decoding: {1e3 * ours:.3f} ms a token; {share:.2f} of the bandwidth, {bandwidth / 1e9:.0f} GB/s")
    return share >= GOALS["of the bandwidth"]


def train(name: str) -> bool:
    problem = getattr(training_problems, name)()
    weights = {key: torch.tensor(x.asnumpy(), device="cuda") for key, x in problem.net.parameters_and_names()}
    primir.set_device("GPU")
    step = primir.jit(nn.TrainOneStepCell(problem, TRAININGS[name](problem.trainable_params())))
    loss, ours = step(*problem.batch).item(), median(lambda: step(*problem.batch).item())

    torch.backends.cudnn.allow_tf32 = False
    optimizer = torch_trainer.OPTIMIZERS[name](
        x.requires_grad_() for key, x in weights.items() if ".moving_" not in key
    )
    batch = [torch.tensor(x.asnumpy()) for x in problem.batch]

    def their_step() -> float:
        *inputs, labels = (x.cuda() for x in batch)
        optimizer.zero_grad()
        with torch.device("cuda"):
            value = torch.nn.functional.cross_entropy(getattr(torch_models, name)(weights, *inputs), labels.long())
        value.backward()
        optimizer.step()
        return float(value.item())

    expected, theirs = their_step(), median(their_step)
    print(f"{name}: {1e3 * ours:.2f} ms a step, loss {loss:.4f} for {expected:.4f}; {ours / theirs:.2f} of its step")
    return bool(abs(loss - expected) <= 1e-3 * expected and ours <= GOALS["of its step"] * theirs)


def measure(part: str) -> bool:
    if part in TRAININGS:
        return train(part)
    with torch.no_grad():
        return decode() if part == "decoding" else infer(part)


def passes_alone(part: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        caches = dict.fromkeys(
            ["PRIMIR_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH"], folder
        )
        command = [sys.executable, "-m", "benchmarks.gpu_speed", "--here", part]
        return subprocess.run(command, env=os.environ | caches).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*WORKLOADS, "decoding", *TRAININGS])
    parser.add_argument("--here", action="store_true", help="measure one part in this process, with its caches")
    options = parser.parse_args()
    if options.here:
        sys.exit(not measure(options.parts[0]))
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}", flush=True)
    if missed := [part for part in options.parts if not passes_alone(part)]:
        sys.exit(f"{', '.join(missed)} failed, or missed a goal: {GOALS}")


if __name__ == "__main__":
    main()
