"""The time of a compiled training step beside eager PyTorch's, on 2 threads each. The two take turns.

ResNet-18 has a batch of 16 images of 64 by 64, and momentum. BERT has 4 layers, 8 sequences of 128 tokens, and AdamW.
"""

import os
import statistics
import sys
import time

os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "2"

from benchmarks.training_problems import Problem, Step, bert, in_torch, resnet, torch_python
from primir import jit, nn

WARM_UP, ROUNDS = 2, 7
MAX_RATIO = 1
PAUSE = 0.2
"""Seconds for the other side's threads to stop spinning."""


def medians(problem: Problem, optimizer: nn.Optimizer, python: str) -> list[Step]:
    """Ours, and then PyTorch's."""
    step = jit(nn.TrainOneStepCell(problem, optimizer))

    def ours() -> Step:
        wall, cpu = time.perf_counter(), time.process_time()
        loss = step(*problem.batch).item()
        return Step(time.perf_counter() - wall, time.process_time() - cpu, loss)

    runs: tuple[list[Step], list[Step]] = [], []
    with in_torch(problem, python) as ask:

        def theirs() -> Step:
            return ask("step")

        for _ in range(WARM_UP + ROUNDS):
            for steps, work in zip(runs, (ours, theirs), strict=True):
                steps.append(work())
                time.sleep(PAUSE)
    if not abs(runs[0][0].loss - runs[1][0].loss) <= 1e-3 * runs[1][0].loss:
        sys.exit(f"the first loss is {runs[0][0].loss}, but PyTorch's is {runs[1][0].loss}")
    return [Step(*map(statistics.median, zip(*steps[WARM_UP:], strict=True))) for steps in runs]


def main() -> None:
    python, ratios = torch_python(__doc__), []
    print(f"{'':8}{'primir':>12}{'PyTorch':>12}{'ratio':>8}{'in CPU time':>14}")
    for make, optimizer in (
        (resnet, lambda weights: nn.Momentum(weights, 0.01, 0.9)),
        (bert, lambda weights: nn.AdamWeightDecay(weights, 1e-5, weight_decay=0.01)),
    ):
        problem = make()
        ours, theirs = medians(problem, optimizer(problem.trainable_params()), python)
        ratios.append(ours.seconds / theirs.seconds)
        times = "".join(f"{side.seconds * 1000:9.0f} ms" for side in (ours, theirs))
        print(f"{problem.name:8}{times}{ratios[-1]:8.2f}{ours.cpu_seconds / theirs.cpu_seconds:14.2f}", flush=True)
    if max(ratios) > MAX_RATIO:
        sys.exit(f"a step must take at most {MAX_RATIO} times as long as PyTorch's")


if __name__ == "__main__":
    main()
