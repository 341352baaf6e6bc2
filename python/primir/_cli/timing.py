"""Times a model in one runtime, in a process of its own, so that neither memory nor threads are another's."""

import argparse
import multiprocessing
import re
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from primir._base.arrays import dtype_named
from primir._base.errors import Error
from primir._checking.description import description_of
from primir._cli.models import load_model
from primir._driver.compile import Executable
from primir._driver.samples import Feed

Runtime = Callable[[argparse.Namespace, Feed], Callable[[], Callable[[], list[Any]]]]
"""Imports what it needs, and gives a function that loads the model, which gives one that runs it."""

WARM_UP_SHARE = 0.1
LEAST_RUNS = 5


class UnmeasuredError(Error):
    """A runtime failed, or its process ended."""


@dataclass(frozen=True)
class Timing:
    load_seconds: float
    first_seconds: float
    seconds: list[float]
    peak_bytes: int
    """Beyond what the process held with the runtime imported and the inputs made."""
    results: list[Any]


def in_primir(arguments: argparse.Namespace, feed: Feed) -> Callable[[], Callable[[], list[Any]]]:
    from primir import _runtime  # noqa: F401
    from primir.onnx.rules import load_plugin

    for source in arguments.plugin:
        load_plugin(source)

    def load() -> Callable[[], list[Any]]:
        model, _ = load_model(arguments.model, arguments, to_run=True)
        executable = Executable(model, threads=arguments.threads, debug=False, device=arguments.device)
        return lambda: executable.run(feed)

    return load


def in_onnx_runtime(arguments: argparse.Namespace, feed: Feed) -> Callable[[], Callable[[], list[Any]]]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = arguments.threads
    options.log_severity_level = 4
    description = description_of(arguments.model)
    declared = {value.name: value for value in (*description.inputs, *description.defaults)}
    for name, value in arguments.values:
        array, shape = np.array(value, dtype_named(str(declared[name].dtype))), declared[name].shape
        feed = feed | {name: array.reshape([1] * len(shape)) if shape and not array.ndim else array}

    def load() -> Callable[[], list[Any]]:
        session = onnxruntime.InferenceSession(arguments.model, options, providers=["CPUExecutionProvider"])
        return lambda: session.run(None, feed)

    return load


def _memory(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _times(run: Callable[[], object], seconds: float, least: int) -> list[float]:
    times: list[float] = []
    now = time.perf_counter()
    end = now + seconds
    while now < end or len(times) < least:
        start = time.perf_counter()
        run()
        now = time.perf_counter()
        times.append(now - start)
    return times


def _measure(runtime: Runtime, arguments: argparse.Namespace, feed: Feed) -> Timing:
    load = runtime(arguments, feed)
    before = _memory("VmRSS")
    start = time.perf_counter()
    run = load()
    loaded = time.perf_counter()
    results = run()
    first = time.perf_counter() - loaded
    seconds = 0 if arguments.runs else arguments.seconds
    _times(run, WARM_UP_SHARE * seconds, 1)
    # The list of times must not count, and a run needs no more memory than the two before it.
    peak = _memory("VmHWM") - before
    return Timing(loaded - start, first, _times(run, seconds, arguments.runs or LEAST_RUNS), peak, results)


def _child(pipe: Connection, runtime: Runtime, arguments: argparse.Namespace, feed: Feed) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.stdout = sys.stderr
    try:
        pipe.send(_measure(runtime, arguments, feed))
    except Exception as error:  # Another runtime has exceptions of its own, which need not survive pickling.
        pipe.send(str(error).strip() or type(error).__name__)


def measure(runtime: Runtime, arguments: argparse.Namespace, feed: Feed) -> Timing:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_child, args=(theirs, runtime, arguments, feed), daemon=True)
    process.start()
    theirs.close()
    try:
        answer: Timing | str | None = ours.recv()
    except EOFError:
        answer = None
    process.join()
    if isinstance(answer, Timing):
        return answer
    raise UnmeasuredError(answer or f"its process ended with the status {process.exitcode}")
