"""Runs MindIR files in real MindSpore, which has a Python of its own.

`MindSpore` starts this file as a script there, and hands it one folder after another.
"""

import importlib
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

Arrays = list[NDArray[Any]]
SECONDS_FOR_A_MODEL = 900
# The exit status of a process that has reported its error.
ANSWERED = 3


class MindSporeError(Exception):
    """MindSpore refused a file, or crashed on it."""


def write_runs(path: Path, runs: Sequence[Sequence[NDArray[Any]]]) -> None:
    np.savez(path, len(runs), *(array for run in runs for array in run))


def read_runs(path: Path) -> list[Arrays]:
    with np.load(path) as stored:
        count, *arrays = (stored[name] for name in stored.files)
    each = len(arrays) // int(count)
    return [arrays[i * each : (i + 1) * each] for i in range(count)]


class MindSpore:
    def __init__(self, python: Path) -> None:
        self._python = python.absolute()
        self._process: subprocess.Popen[str] | None = None

    def run(self, model: Path, inputs: Sequence[NDArray[Any]]) -> Arrays:
        """The model's results."""
        return self.run_each(model, [inputs])[0]

    def run_each(self, model: Path, feeds: Sequence[Sequence[NDArray[Any]]]) -> list[Arrays]:
        """The results for several inputs of the same sizes. The arrays pass through files in the model's folder."""
        if self._process is None:
            pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
            self._process = subprocess.Popen(
                [self._python, "-P", __file__], stdin=pipe, stdout=pipe, stderr=quiet, text=True, cwd=model.parent
            )
        assert self._process.stdin and self._process.stdout
        write_runs(model.with_name("inputs.npz"), feeds)
        print(model.resolve(), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline().strip()
        if answer != "ok":
            raise MindSporeError(answer or "MindSpore did not start")
        return read_runs(model.with_name("outputs.npz"))

    def close(self) -> None:
        if self._process is not None:
            self._process.communicate()
        self._process = None


def flat(result: Any) -> Arrays:
    if isinstance(result, tuple | list):
        return [array for item in result for array in flat(item)]
    return [] if result is None else [np.asarray(result) if isinstance(result, int | float) else result.asnumpy()]


def serve(answers: TextIO) -> bool:
    """Whether it got to the end of the requests. It stops at an error, which can leave MindSpore unable to go on."""
    import mindspore as ms

    for line in sys.stdin:
        model = Path(line.rstrip("\n"))
        signal.alarm(SECONDS_FOR_A_MODEL)
        try:
            # A graph with control flow can be compiled for only one set of sizes, so each request loads it again.
            cell = ms.nn.GraphCell(ms.load(str(model)))
            feeds = read_runs(model.with_name("inputs.npz"))
            write_runs(model.with_name("outputs.npz"), [flat(cell(*map(ms.Tensor, feed))) for feed in feeds])
        except Exception as error:
            print(*f"{type(error).__name__}: {error}".split(), file=answers, flush=True)
            return False
        signal.alarm(0)
        print("ok", file=answers, flush=True)
    return True


def main() -> None:
    """Importing MindSpore takes seconds, so the process that goes on after an error is a fork of one that has it."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    importlib.import_module("mindspore")
    while True:
        if os.fork() == 0:
            os._exit(0 if serve(answers) else ANSWERED)
        status = os.waitstatus_to_exitcode(os.wait()[1])
        if status == 0:
            os._exit(0)
        if status != ANSWERED:
            print("MindSpore crashed", file=answers, flush=True)


if __name__ == "__main__":
    main()
