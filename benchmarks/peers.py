"""Times a model in primir, ONNX Runtime and OpenVINO, with the same threads and the file's own dynamic axes."""

import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime

import primir

SETTLE_SECONDS = 0.15
"""Each runtime's idle threads spin for a while after a run, which would take a core from the next."""
TURN_SECONDS = 0.15
LEAST_RUNS, MOST_RUNS = 3, 40
PEERS = ("ONNX Runtime", "OpenVINO")
HEADING = f"{'':24}{'primir':>13}" + "".join(f"{peer:>14}" for peer in (*PEERS, "the faster"))

Feed = dict[str, Any]
Runner = Callable[[Feed], object]


@dataclass(frozen=True)
class Timing:
    seconds: float
    peer_seconds: dict[str, float]
    """Of the peers that can run the model."""

    @property
    def ratio(self) -> float:
        """Our time over the faster peer's."""
        return self.seconds / min(self.peer_seconds.values())

    def row(self, name: str) -> str:
        ratios = {peer: f"{self.seconds / seconds:.2f}" for peer, seconds in self.peer_seconds.items()}
        columns = "".join(f"{ratios.get(peer, '-'):>14}" for peer in PEERS)
        return f"{name:24}{1e3 * self.seconds:10.2f} ms{columns}{self.ratio:14.2f}"


def session_for(model: Path, threads: int, exact: bool = False) -> onnxruntime.InferenceSession:
    """Unless it is `exact`, its faster products of bytes saturate on a processor without VNNI."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", str(int(exact)))
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def peers_for(model: Path, feed: Feed, threads: int) -> dict[str, Runner]:
    import openvino

    session = session_for(model, threads)
    peers: dict[str, Runner] = {"ONNX Runtime": lambda given: session.run(None, given)}
    # Left to itself, OpenVINO computes in bfloat16 where the processor can.
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    try:
        compiled = openvino.Core().compile_model(str(model), "CPU", settings)
        compiled(feed)
    except RuntimeError:
        print(f"OpenVINO cannot run {model.name}", file=sys.stderr)
        return peers
    return peers | {"OpenVINO": compiled}


def best_seconds(run: Runner, feed: Feed) -> float:
    time.sleep(SETTLE_SECONDS)
    seconds: list[float] = []
    while len(seconds) < LEAST_RUNS or (sum(seconds) < TURN_SECONDS and len(seconds) < MOST_RUNS):
        start = time.perf_counter()
        run(feed)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def race(executable: primir.Executable, model: Path, feed: Feed, threads: int, turns: int = 2) -> Timing:
    """Each runtime's fastest run. They take turns, so that a busy moment does not fall on one alone."""
    runners: dict[str, Runner] = {"primir": executable.run, **peers_for(model, feed, threads)}
    taken = [{name: best_seconds(run, feed) for name, run in runners.items()} for _ in range(turns)]
    best = {name: min(turn[name] for turn in taken) for name in runners}
    return Timing(best.pop("primir"), best)


def summary(timings: Sequence[Timing]) -> str:
    lines = []
    for peer in PEERS:
        if shared := [each.seconds / each.peer_seconds[peer] for each in timings if peer in each.peer_seconds]:
            lines.append(f"over {peer}'s, for {len(shared)} models: {statistics.geometric_mean(shared):.2f}")
    ratios = sorted(each.ratio for each in timings)
    lines.append(f"over the faster peer's: {statistics.geometric_mean(ratios):.2f}, and {ratios[-1]:.2f} at worst")
    if len(ratios) > 2:
        lines.append(f"the same without the best two: {statistics.geometric_mean(ratios[2:]):.2f}")
    return "\n  ".join(["geometric mean of primir's time", *lines])
