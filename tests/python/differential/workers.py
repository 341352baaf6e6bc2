"""Judges seeds in other processes, because ONNX Runtime can crash or hang, and a crash of primir has to be reported."""

import collections
import multiprocessing
import signal
import traceback
from dataclasses import dataclass, field
from multiprocessing.connection import wait

from tests.python.differential.cases import case_of
from tests.python.differential.judge import Verdict, judge, observe

CPU_SECONDS = 5
WALL_SECONDS = 120
RUNTIME_CRASHES = "graphs on which ONNX Runtime crashes or hangs"
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload([__name__])


@dataclass
class Tally:
    counts: collections.Counter = field(default_factory=collections.Counter)
    faults: dict[int, list[str]] = field(default_factory=dict)
    """By seed."""

    def add(self, seed, verdict):
        self.counts.update(verdict.counts)
        self.counts["graphs"] += 1
        if verdict.faults:
            self.faults[seed] = verdict.faults


def work(seeds, results, in_runtime, observe, judge):
    for seed in seeds:
        # Unhandled, either signal ends the process, also inside native code.
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        signal.alarm(WALL_SECONDS)
        try:
            case = case_of(seed)
            in_runtime.value = True
            runs = observe(case)
            in_runtime.value = False
            verdict = judge(case, runs)
        except Exception:
            verdict = Verdict(faults=[f"crash: {traceback.format_exc()}"])
        in_runtime.value = False
        results.send((dict(verdict.counts), verdict.faults))


class Worker:
    def __init__(self, seeds, steps):
        self.seeds, self.steps, self.done = seeds, steps, 0
        self.results, sender = CONTEXT.Pipe(duplex=False)
        self.in_runtime = CONTEXT.RawValue("b")
        self.process = CONTEXT.Process(target=work, args=(seeds, sender, self.in_runtime, *steps), daemon=True)
        self.process.start()
        sender.close()

    def collect(self, tally):
        """Takes one result. Gives the worker that goes on, if any."""
        try:
            verdict = Verdict(*self.results.recv())
        except EOFError:
            return self.successor(tally)
        tally.add(self.seeds[self.done], verdict)
        self.done += 1
        return self

    def successor(self, tally):
        self.process.join()
        self.results.close()
        rest = self.seeds[self.done :]
        # An earlier graph may have damaged the heap, so a graph is blamed only if it ends a new process.
        if rest and self.done == 0:
            if self.in_runtime.value:
                tally.add(rest[0], Verdict({RUNTIME_CRASHES: 1}))
            else:
                tally.add(rest[0], Verdict(faults=[f"crash: the process ended with status {self.process.exitcode}"]))
            rest = rest[1:]
        return Worker(rest, self.steps) if rest else None


def judge_seeds(seeds, jobs=1, steps=(observe, judge)):
    tally = Tally()
    workers = [Worker(seeds[job::jobs], steps) for job in range(jobs)]
    while workers:
        ready = wait([worker.results for worker in workers])
        workers = [worker.collect(tally) if worker.results in ready else worker for worker in workers]
        workers = [worker for worker in workers if worker]
    return tally
